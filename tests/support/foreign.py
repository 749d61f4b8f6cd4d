"""FMUs and packages as other people might make them, sound or faulty."""

import io
import shutil
import subprocess
import sys
import tempfile
import zipfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import fmpy
import numpy as np
from fmpy.fmi2 import FMU2Slave
from fmpy.fmi3 import FMU3Slave

from driveline_fmu.files import zipped
from driveline_fmu.fmi.master.master import simulate
from driveline_fmu.fmi.master.ssp_reader import open_system
from support.tools import require

# name, type, causality, start; in the order of the value references in probe.c
VARIABLES = [
    ("u", "Real", "input", 0),
    ("x", "Real", "output", None),
    ("y", "Real", "output", None),
    ("gain", "Real", "parameter", 1),
    ("x0", "Real", "parameter", 0),
    ("decay", "Real", "parameter", 0),
    ("twice", "Real", "calculatedParameter", None),
    ("x32", "Float32", "output", None),
    ("n_in", "Integer", "input", 0),
    ("n_out", "Integer", "output", None),
    ("mode", "Enumeration", "parameter", 1),
    ("mode_out", "Enumeration", "output", None),
    ("mode_in", "Enumeration", "input", 1),
    ("mode_seen", "Integer", "output", None),
    ("flag_in", "Boolean", "input", "false"),
    ("flag_out", "Boolean", "output", None),
    ("length", "Integer", "output", None),
    ("text_in", "String", "input", "abc"),
    ("text", "String", "parameter", "abc"),
]
BASE_UNITS = {
    "rad/s": 's="-1" rad="1"',
    "rpm": 's="-1" rad="1" factor="0.10471975511965977"',
    "K": 'K="1"',
    "degC": 'K="1" offset="273.15"',
    "m": 'm="1"',
}
NAMESPACES = " ".join(
    f'xmlns{prefix}="http://ssp-standard.org/SSP1/SystemStructure{name}"'
    for prefix, name in [("", "Description"), (":c", "Common"), (":v", "ParameterValues"), (":m", "ParameterMapping")]
)


@cache
def compiled(version, file="probe.c"):
    compiler = (
        [require("cc")] if shutil.which("cc") or not find_spec("ziglang") else [sys.executable, "-m", "ziglang", "cc"]
    )
    functions = [name for name in dir(FMU2Slave if version == 2 else FMU3Slave) if name.startswith("fmi")]
    with tempfile.TemporaryDirectory() as folder:
        rest, binary = Path(folder, "rest.c"), Path(folder, "probe")
        rest.write_text("".join(f"__attribute__((weak)) int {name}(void) {{ return 0; }}\n" for name in functions))
        source = Path(__file__).with_name(file)
        subprocess.run(
            [*compiler, "-shared", "-fPIC", "-O1", f"-DFMI={version}", source, rest, "-o", binary], check=True
        )
        return binary.read_bytes()


def probe_description(version=2, fault="sound", unit=None, items=("low", "high"), defined=True):
    """`unit` is that of u, x, y and x0."""
    variables, outputs, initial = [], [], []
    for reference, (name, kind, causality, start) in enumerate(VARIABLES):
        if version == 2 and kind == "Float32":
            continue
        variability = "fixed" if "aram" in causality else "continuous" if kind in ("Real", "Float32") else "discrete"
        common = f'name="{name}" valueReference="{reference}" causality="{causality}" variability="{variability}"'
        typed = f' unit="{unit}"' if unit and name in ("u", "x", "y", "x0") else ""
        typed += {"Enumeration": ' declaredType="Mode"'}.get(kind, "") + {"decay": ' min="0"'}.get(name, "")
        if version == 3 and kind == "String":
            variables.append(f'<String {common}><Start value="{start}"/></String>')
            continue
        typed += "" if start is None else f' start="{start}"'
        if version == 2:
            variables.append(f"<ScalarVariable {common}><{kind}{typed}/></ScalarVariable>")
        else:
            variables.append(f"<{ {'Real': 'Float64', 'Integer': 'Int32'}.get(kind, kind) } {common}{typed}/>")
        key = len(variables) if version == 2 else reference
        outputs += [key] * (causality == "output")
        initial += [key] * (start is None)
    choices = "".join(f'<Item name="{item}" value="{value}"/>' for value, item in enumerate(items, 1))
    base = f"<BaseUnit {BASE_UNITS[unit]}/>" if unit and defined else ""
    units = f'<UnitDefinitions><Unit name="{unit}">{base}</Unit></UnitDefinitions>' if unit else ""
    if version == 2:
        token, state = "guid", "state"
        types = f'<SimpleType name="Mode"><Enumeration>{choices}</Enumeration></SimpleType>'
        listed = ["".join(f'<Unknown index="{key}"/>' for key in keys) for keys in (outputs, initial)]
        structure = "<Outputs>{}</Outputs><InitialUnknowns>{}</InitialUnknowns>".format(*listed)
    else:
        token, state = "instantiationToken", "State"
        variables.append('<Float64 name="time" valueReference="99" causality="independent"/>')
        types = f'<EnumerationType name="Mode">{choices}</EnumerationType>'
        parts = (("Output", outputs), ("InitialUnknown", initial))
        structure = "".join(f'<{tag} valueReference="{key}"/>' for tag, keys in parts for key in keys)
    return f"""<fmiModelDescription fmiVersion="{version}.0" modelName="Probe" {token}="{fault}">
<CoSimulation modelIdentifier="Probe" canHandleVariableCommunicationStepSize="true"
 canGetAndSetFMU{state}="true" canSerializeFMU{state}="true"/>
{units}<TypeDefinitions>{types}</TypeDefinitions><DefaultExperiment stopTime="1" stepSize="0.01"/>
<ModelVariables>{"".join(variables)}</ModelVariables><ModelStructure>{structure}</ModelStructure>
</fmiModelDescription>"""


def probe(version=2, fault="sound", *, edit=("", ""), files=(), **options):
    """The bytes of the FMU in probe.c. `edit` is a replacement to make in its description."""
    platform = fmpy.platform if version == 2 else fmpy.platform_tuple
    description = probe_description(version, fault, **options)
    assert edit[0] in description
    binary = {f"binaries/{platform}/Probe{fmpy.sharedLibraryExtension}": compiled(version)}
    return zipped({"modelDescription.xml": description.replace(*edit), **binary, **dict(files)})


@cache
def python_fmu(statement):
    """A stock pythonfmu FMU, always of the module `model`, whose step runs `statement` to set self.y."""
    script = f"""import os, signal
from pythonfmu import Fmi2Causality, Fmi2Slave, Real
class Model(Fmi2Slave):
    def __init__(self, **options):
        super().__init__(**options)
        self.y, self.k = 0.0, 1.0
        self.register_variable(Real("y", causality=Fmi2Causality.output))
        self.register_variable(Real("k", causality=Fmi2Causality.parameter))
    def do_step(self, t, h):
        {statement}
        return True
"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.py").write_text(script)
        subprocess.run([sys.executable, "-m", "pythonfmu", "build", "-f", "model.py"], cwd=folder, check=True)
        return Path(folder, "Model.fmu").read_bytes()


def archive(*entries):
    """A ZIP file of (name or ZipInfo, content) pairs, however ill-advised."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as file:
        for entry in entries:
            file.writestr(*entry)
    return buffer.getvalue()


def connectors(**kinds):
    """Each kind may be followed by a unit: x="output rpm"."""
    parts = []
    for name, text in kinds.items():
        kind, _, unit = text.partition(" ")
        real = f'<c:Real unit="{unit}"/>' if unit else ""
        parts.append(f'<Connector name="{name}" kind="{kind}">{real}</Connector>')
    return f"<Connectors>{''.join(parts)}</Connectors>" if parts else ""


def component(name, bindings="", source="p.fmu", attributes="", **kinds):
    bindings = bindings and f"<ParameterBindings>{bindings}</ParameterBindings>"
    return f'<Component name="{name}" source="{source}" {attributes}>{connectors(**kinds)}{bindings}</Component>'


def connection(start, end, content="", attributes=""):
    for side, (element, _, name) in (("start", start.rpartition(".")), ("end", end.rpartition("."))):
        attributes += f' {side}Connector="{name}"' + (element and f' {side}Element="{element}"')
    return f"<Connection {attributes}>{content}</Connection>"


def system(name, elements, connections="", bindings="", attributes="", **kinds):
    bindings = bindings and f"<ParameterBindings>{bindings}</ParameterBindings>"
    connections = connections and f"<Connections>{connections}</Connections>"
    content = f"{connectors(**kinds)}{bindings}<Elements>{elements}</Elements>{connections}"
    return f'<System name="{name}" {attributes}>{content}</System>'


def _units(prefix):
    units = "".join(f'<c:Unit name="{name}"><c:BaseUnit {base}/></c:Unit>' for name, base in BASE_UNITS.items())
    return f"<{prefix}Units>{units}</{prefix}Units>"


def parameter_set(values):
    """A value is a float, a (float, unit) pair, or the XML of any other."""
    parts = []
    for name, value in values.items():
        if not isinstance(value, str):
            value = (
                '<v:Real value="{}" unit="{}"/>'.format(*value)
                if isinstance(value, tuple)
                else f'<v:Real value="{value}"/>'
            )
        parts.append(f'<v:Parameter name="{name}">{value}</v:Parameter>')
    body = f"<v:Parameters>{''.join(parts)}</v:Parameters>{_units('v:')}"
    return f'<v:ParameterSet {NAMESPACES} version="1.0" name="set">{body}</v:ParameterSet>'


def binding(values, attributes="", mapping=""):
    inline = f"<ParameterValues>{parameter_set(values)}</ParameterValues>"
    return f"<ParameterBinding {attributes}>{inline}{mapping}</ParameterBinding>"


def ssd(top, tail=""):
    root = "SystemStructureDescription"
    return f'<{root} {NAMESPACES} version="1.0" name="rig">{top}{_units("")}{tail}</{root}>'


def package(top, files=(), tail=""):
    return zipped({"SystemStructure.ssd": ssd(top, tail), "p.fmu": probe(), **dict(files)})


def saved(folder, content, name="rig.ssp"):
    (folder / name).write_bytes(content)
    return folder / name


def run(path, step=0.1, stop_time=1.0, **options):
    """The columns of a run by name, and under "warnings" all of those."""
    rows = []
    with open_system(path) as opened:
        outcome = simulate(
            opened, step=step, stop_time=stop_time, on_row=lambda t, row: rows.append([t, *row]), **options
        )
    columns = dict(zip(["time", *options.get("record", opened.outputs)], np.array(rows).T.tolist(), strict=True))
    return columns | {"warnings": opened.warnings + outcome.warnings}
