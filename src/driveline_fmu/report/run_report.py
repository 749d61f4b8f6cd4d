"""The diagram and the parameters in the report of a run."""

from collections import defaultdict
from collections.abc import Mapping

from driveline_fmu.fmi.export.fmi_units import display_unit, shown_as
from driveline_fmu.fmi.master.structure import FmuSystem, Value
from driveline_fmu.fmi.master.variables import declared
from driveline_fmu.modelling.line_end import is_sent
from driveline_fmu.report import Diagram, Link, ParameterRow, system_report
from driveline_fmu.system.model import Model

MOST_PLOTS = 40  # of signals that nothing but their number chooses


def diagram(model: Model | None, package: FmuSystem | None) -> Diagram:
    if model and not (package and any(each.description.modelName.endswith("Adapter") for each in package.components)):
        return system_report.diagram(model.layout)
    assert package
    nodes = [component.name for component in package.components]
    ends = [(c.source, c.source_variable, c.target) for c in package.connections]
    signals, shafts = defaultdict(list), []
    for source, variable, target in ends:
        if not is_sent(variable):
            signals[source, target].append("tooth forces" if ".force." in variable else variable)
        elif variable.endswith(".send.speed") and nodes.index(source) < nodes.index(target):
            shafts.append(Link(source, target, shaft=True))
    return Diagram(nodes, shafts + [Link(*pair, ", ".join(dict.fromkeys(names))) for pair, names in signals.items()])


def parameters(
    model: Model | None, package: FmuSystem | None, changes: Mapping[str, Value]
) -> dict[str, list[ParameterRow]]:
    rows = defaultdict(list)
    for component in package.components if package else ():
        if model is None or component.name in model.system.suppliers:
            for name, variable in component.variables.items():
                if variable.causality == "parameter":
                    value = changes.get(f"{component.name}.{name}", component.values.get(name, variable.start))
                    rows[component.name].append(ParameterRow(name, str(value), declared(variable, "unit") or ""))
    if model is None:
        return rows
    values, layout = model.values, model.layout
    for name, variable in layout.settable.items():
        part, setting = layout.split(name)[0], model.settings.get(name)
        kind = values.item(f"{part}.kind") if variable.only else ""
        unused = setting is None and (
            variable.causality == "input" or "[" in name or (kind and kind not in variable.only)
        )
        if not unused and part not in model.system.suppliers:
            unit, scale = shown_as(variable.unit, display_unit(variable))
            shown = values.item(name) if variable.items else values[name] * scale
            rows[part].append(ParameterRow(variable.name, shown, unit, setting.remark if setting else "default"))
    return rows
