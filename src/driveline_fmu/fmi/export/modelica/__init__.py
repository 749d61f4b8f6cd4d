"""A Modelica model with rotational flanges round an exported native FMU. It needs no library."""

import io
import re
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from driveline_fmu.compiler.kernels import references_of
from driveline_fmu.compiler.view import View
from driveline_fmu.fmi.export.fmi_units import nominal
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


def modelica_name(name: str) -> str:
    """`rod[1].inertia` becomes `rod_1_inertia`."""
    plain = re.sub(r"\W+", "_", name.removesuffix("]"), flags=re.ASCII)
    return f"{plain}_" if _RESERVED.fullmatch(plain) else plain


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def modelica_model(view: View, starts: Mapping[str, float], archive: bytes, file_name: str) -> str:
    """`archive` is the FMU, which the model looks for beside itself under `file_name`."""
    from jinja2 import Environment, StrictUndefined

    with zipfile.ZipFile(io.BytesIO(archive)) as members:
        root = ElementTree.fromstring(members.read("modelDescription.xml"))
    variables, references = view.variables, references_of(view.variables)
    order, names = list(variables), _unique([*(flange.name for flange in view.flanges), *variables])
    inputs, parameters = view.named("input"), view.named("parameter")

    def knowns(unknown: ElementTree.Element) -> list[str]:
        return [name for index in unknown.attrib["dependencies"].split() if (name := order[int(index) - 1]) in inputs]

    def code(name: str) -> str:
        return f"{4 * references[name] + _TYPE_CODES[variables[name].type]}.0"

    def as_real(name: str) -> str:
        forms = {"Enumeration": "Integer({})", "Boolean": "(if {} then 1 else 0)"}
        return forms.get(variables[name].type, "{}").format(names[name])

    def given(listed: Iterable[str]) -> str:
        pairs = [("-1.0", "0.0"), *((code(name), as_real(name)) for name in listed)]
        return ", ".join("{" + ", ".join(side) + "}" for side in zip(*(pairs[1:] or pairs), strict=True))

    ported = {f"{flange.name}.{short}" for flange in view.flanges for short in ("torque", "speed", "angle")}
    states = [order[int(u.attrib["index"]) - 1][4:-1] for u in root.iterfind("ModelStructure/Derivatives/Unknown")]
    torques = {f"{flange.name}.torque" for flange in view.flanges}
    templates = Environment(undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True)
    templates.filters["quoted"] = _quoted
    return templates.from_string((_HERE / "model.mo.jinja").read_text("utf-8")).render(
        view=view,
        name=modelica_name(view.name),
        version=__version__,
        file_name=quote(file_name),
        guid=root.attrib["guid"],
        indicators=root.attrib["numberOfEventIndicators"],
        names=names,
        variables=variables,
        declarations=[_parameter(names[name], variables[name], starts[name]) for name in parameters],
        signals=[name for name in inputs if name not in ported],
        outputs={order[int(u.attrib["index"]) - 1]: knowns(u) for u in root.iterfind("ModelStructure/Outputs/Unknown")},
        results=[name for name in view.named("local") if not name.startswith(("der(", "state["))],
        ported=ported,
        nominals=[min(nominal(variables[state]), variables[state].nominal or 1.0) for state in states],
        code=code,
        given=given,
        inputs=inputs,
        at_start=[*parameters, *(name for name in inputs if name not in torques)],
        glue=(_HERE / "glue.c").read_text("utf-8"),
    )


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
