"""A Modelica model with mechanical flanges round an export's compiled equations. It needs no library."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from driveline_fmu.compiler.kernels import references_of
from driveline_fmu.compiler.library import Source, exchange_program_of, program_of
from driveline_fmu.compiler.topology import Table
from driveline_fmu.compiler.view import View, seen_through
from driveline_fmu.fmi.export.fmi_units import nominal
from driveline_fmu.fmi.export.modelica.binary import constructor_source
from driveline_fmu.fmi.export.native.native_fmu import exchange_libraries
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.version import __version__

_HERE = Path(__file__).parent
_RESERVED = re.compile(
    "algorithm|and|annotation|block|break|class|connect|connector|constant|constrainedby|der|discrete|each|else|elseif"
    "|elsewhen|encapsulated|end|enumeration|equation|expandable|extends|external|false|final|flow|for|function|if"
    "|import|impure|in|initial|inner|input|loop|model|not|operator|or|outer|output|package|parameter|partial"
    "|protected|public|pure|record|redeclare|replaceable|return|stream|then|time|true|type|when|while|within"
    r"|Real|Integer|Boolean|String|fmu[A-Z]\w*|Fmu\w*"
)
_TYPE_CODES = {"Real": 0, "Integer": 1, "Enumeration": 1, "Boolean": 2}  # as glue.c reads them


class _Kind(NamedTuple):
    """What the model calls the things of a rotating or a translating flange."""

    library: str
    connector: str
    place: str
    place_unit: str
    flow: str
    flow_unit: str
    inertia: str
    inertia_unit: str
    stiffness: str
    damping: str
    sizes: tuple[str, str, str]  # of those three
    most: float  # by which the coupling gives before it is warned of
    excess: str
    shape: str
    colour: str


_ROTATING = _Kind(
    *("Rotational", "FmuFlange", "phi", "rad", "tau", "N.m", "fmuInertia", "kg.m2", "fmuStiffness", "fmuDamping"),
    *(("1e-6", "1e7", "1e3"), 2e-3, "twists by over 2 mrad", "Ellipse", "{95, 95, 95}"),
)
_TRANSLATING = _Kind(
    *("Translational", "FmuTranslatingFlange", "s", "m", "f", "N", "fmuMass", "kg", "fmuLinearStiffness"),
    *("fmuLinearDamping", ("1e-4", "1e9", "1e5"), 2e-4, "gives by over 0.2 mm", "Rectangle", "{0, 127, 0}"),
)


def modelica_name(name: str) -> str:
    """`rod[1].inertia` becomes `rod_1_inertia`."""
    plain = re.sub(r"\W+", "_", name.removesuffix("]"), flags=re.ASCII)
    return f"{plain}_" if _RESERVED.fullmatch(plain) else plain


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def modelica_model(
    source: Source, values: Mapping[str, float], table: Table, view: View, platforms: Sequence[str]
) -> str:
    from jinja2 import Environment, StrictUndefined

    program, exchange, starts = program_of(source), exchange_program_of(source), view.starts(values)
    guid, libraries = exchange_libraries(source, values, table, view, platforms)
    constructor, binary = constructor_source(libraries, view.name, guid, exchange.event_indicators)
    variables, references = view.variables, references_of(view.variables)
    names = _unique([*(flange.name for flange in view.flanges), *variables])
    inputs, parameters = view.named("input"), view.named("parameter")
    direct, states = view.dependencies(exchange.dependencies, program), seen_through(view, program).continuous_states

    def as_real(name: str) -> str:
        forms = {"Enumeration": "Integer({})", "Boolean": "(if {} then 1 else 0)"}
        return forms.get(variables[name].type, "{}").format(names[name])

    def typed(listed: Iterable[str]) -> str:
        rows = [(references[name], _TYPE_CODES[variables[name].type], as_real(name)) for name in listed]
        return _columns(rows or [(-1, 0, 0.0)])

    flanges = [(flange, _TRANSLATING if flange.translates else _ROTATING) for flange in view.flanges]
    ported = {name for flange in view.flanges for name in (flange.load, flange.speed, flange.place)}
    loads = {flange.load for flange in view.flanges}
    templates = Environment(undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True)
    templates.filters["quoted"] = _quoted
    return templates.from_string((_HERE / "model.mo.jinja").read_text("utf-8")).render(
        view=view,
        name=modelica_name(view.name),
        version=__version__,
        constructor=constructor,
        names=names,
        variables=variables,
        references=references,
        flanges=flanges,
        kinds=list(dict.fromkeys(kind for _, kind in flanges)),
        declarations=[_parameter(names[name], variables[name], starts[name]) for name in parameters],
        signals=[name for name in inputs if name not in ported],
        outputs={name: [known for known in direct[name] if known in inputs] for name in view.named("output")},
        results=[name for name in view.named("local") if not name.startswith(("der(", "state["))],
        ported=ported,
        nominals=[min(nominal(variables[state]), variables[state].nominal or 1.0) for state in states],
        code=lambda name: f"{references[name]}, {_TYPE_CODES[variables[name].type]}",
        given=lambda listed: _columns([(references[name], names[name]) for name in listed] or [(-1, 0.0)]),
        typed=typed,
        inputs=inputs,
        parameters=parameters,
        at_start=[*parameters, *(name for name in inputs if name not in loads)],
        glue=(_HERE / "glue.c").read_text("utf-8") + binary,
    )


def _columns(rows: Iterable[Iterable[object]]) -> str:
    """As one Modelica array each."""
    return ", ".join("{" + ", ".join(map(str, column)) + "}" for column in zip(*rows, strict=True))


def _unique(names: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        found[name] = modelica_name(name)
        while found[name] in taken:
            found[name] += "_"
        taken.add(found[name])
    return found


def _parameter(name: str, variable: Variable, start: float) -> str:
    text = _quoted(variable.description)
    if variable.items:
        kind, items = f"FmuChoice_{name}", [*map(modelica_name, variable.items)]
        declared = f"type {kind} = enumeration({', '.join(items)});\n  "
        return f"{declared}parameter {kind} {name} = {kind}.{items[int(start) - 1]} {text};"
    if variable.type == "Real":
        return f"parameter Real {name}(unit = {_quoted(variable.unit)}) = {float(start)!r} {text};"
    spelt = str(bool(start)).lower() if variable.type == "Boolean" else int(start)
    return f"parameter {variable.type} {name} = {spelt} {text};"
