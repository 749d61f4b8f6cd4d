"""The files that a fused FMU holds beside its model."""

from collections.abc import Sequence
from html import escape
from itertools import islice

from driveline_fmu.export.connection import Connection
from driveline_fmu.export.contents import licence_files
from driveline_fmu.export.description import Interface
from driveline_fmu.export.native.model_source import Part
from driveline_fmu.export.native.rehearsal import FAILURES, rehearse
from driveline_fmu.export.reference import experiment_files, timed_csv
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.flange import is_sent

_REFERENCE_STEPS, _STEPS_PER_ROW = 200, 20
_PAGE = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>{name}</title>
<style>body {{ font: 15px sans-serif; margin: 2em }} td, th {{ text-align: left; padding: 2px 8px }}</style>
<h1>{name}</h1>
<p>{summary} It needs nothing on the host but the system's C library.
<p>The host may take any steps, even or not. The components step at no more than <code>max_step</code>, which starts
at {step:g} s. Between those steps, continuous outputs are interpolated and continuous inputs averaged.
<p>Units are SI, with angles in radians. Each component's own FMU documents its equations and signs.
<h2>Connections</h2>
<table><tr><th>From<th>To<th>Factor<th>Offset
{wires}</table>
<h2>Variables</h2>
<table><tr><th>Name<th>Causality<th>Unit<th>Description
{variables}</table>
</html>
"""


def fused_contents(interface: Interface, parts: Sequence[Part], wires: Sequence[Connection]) -> dict[str, bytes]:
    # Imported here, since a cached build does not need NumPy.
    from driveline_fmu.export.manual.icons import icon

    page, picture = _page(interface, wires).encode(), icon(parts[-1].component.__name__)
    shown = {"documentation/index.html": page, "model.png": picture}
    return shown | licence_files() | _reference(interface, parts, wires)


def _page(interface: Interface, wires: Sequence[Connection]) -> str:
    def row(*cells: object) -> str:
        return "<tr>" + "".join(f"<td>{escape(str(cell))}" for cell in cells) + "\n"

    return _PAGE.format(
        name=escape(interface.name),
        summary=escape(interface.summary),
        step=interface.step,
        wires="".join(
            row(f"{w.source}.{w.source_variable}", f"{w.target}.{w.target_variable}", w.factor, w.offset) for w in wires
        ),
        variables="".join(row(v.name, v.causality, v.unit, v.description) for v in interface.variables.values()),
    )


def _reference(interface: Interface, parts: Sequence[Part], wires: Sequence[Connection]) -> dict[str, bytes]:
    """The start of a run with the inputs left alone, as the Python form gives it."""
    outputs = [
        (part.name, name)
        for part in parts
        for name, variable in part.component.variables().items()
        if variable.causality == "output" and not is_sent(name)
    ]
    moments = islice(enumerate(rehearse(parts, wires, interface.step)), 0, _REFERENCE_STEPS + 1, _STEPS_PER_ROW)
    try:
        rows = [
            [round(number * interface.step, 12), *(now[part].get(now[part].ports[name]) for part, name in outputs)]
            for number, now in moments
        ]
    except FAILURES:
        return {}
    example = Example({}, {}, rows[-1][0], interface.step)
    return experiment_files(interface.name, example, [], timed_csv([f"{part}.{name}" for part, name in outputs], rows))
