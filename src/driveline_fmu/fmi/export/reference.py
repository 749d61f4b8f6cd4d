"""Reference inputs and results, laid out as FMI-LS-REF describes."""

from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement

from driveline_fmu.compiler.instance import Refusal
from driveline_fmu.compiler.library import Source, program_of
from driveline_fmu.compiler.python_kernels import instantiate
from driveline_fmu.compiler.topology import Table, Topology
from driveline_fmu.compiler.view import View, seen_through
from driveline_fmu.fmi.export.ssp_xml import parameter_set, xml_file
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.modelling.line_end import is_sent

FOLDER = "extra/org.fmi-standard.fmi-ls-ref"
_STEPS_PER_ROW = 4
_EXPERIMENTS, _PARAMETERS, _STIMULI, _RESULTS = "example.exp", "example.ssv", "example_in.csv", "example_out.csv"


def reference_files(
    component: Source, values: Mapping[str, float], table: Table, view: View | None = None
) -> dict[str, bytes]:
    """A part's example as an experiment, or the start of a system's run, for an FMU that starts from `values`."""
    try:
        return _experiment(component, values, table, view)
    except (Refusal, ArithmeticError, ValueError):  # the host is told why when it runs the FMU
        return {}


def _experiment(component: Source, values: Mapping[str, float], table: Table, view: View | None) -> dict[str, bytes]:
    program = seen_through(view, program_of(component))
    example, variables = program.example, program.variables
    if isinstance(component, Topology):
        return experiment_files(program.name, example, [], _results(component, values, table, view))
    tables = {name: values[name] for name in program.tables if name in values}  # which no host can undo
    # The example stands alone, so it undoes whatever a vehicle has baked in, its shafts above all.
    starts = {name: variables[name].default for name in sorted(values.keys() - {*example.inputs, *tables})}
    for name, value in example.parameters.items():
        starts[name] = variables[name].items.index(value) + 1 if isinstance(value, str) else value
    parameters = [(variables[name], value) for name, value in starts.items()]
    return experiment_files(program.name, example, parameters, _results(component, starts | tables, table))


def experiment_files(
    name: str, example: Example, parameters: Sequence[tuple[Variable, float]], results: bytes
) -> dict[str, bytes]:
    files = {
        "fmi-ls-manifest.xml": _manifest(),
        _EXPERIMENTS: _experiments(name, example),
        _PARAMETERS: parameter_set("example", {variable.name: (variable, value) for variable, value in parameters}),
        _STIMULI: _stimuli(example),
        _RESULTS: results,
    }
    return {f"{FOLDER}/{file}": content for file, content in files.items()}


def _inputs(example: Example, time: float) -> list[float]:
    return [[value for since, value in changes if since <= time][-1] for changes in example.inputs.values()]


def _stimuli(example: Example) -> bytes:
    # Hosts interpolate between rows, so a jump is two rows at one time.
    jumps = sorted({time for changes in example.inputs.values() for time, _ in changes} - {0.0})
    rows = [
        [time, *_inputs(example, begin)]
        for begin, end in zip([0.0, *jumps], [*jumps, example.stop_time], strict=True)
        for time in (begin, end)
    ]
    return timed_csv(list(example.inputs), rows)


def _results(component: Source, starts: Mapping[str, float], table: Table, view: View | None = None) -> bytes:
    example = program_of(component).example
    instance = instantiate(component, starts, table)
    outputs = [port for port in instance.ports.values() if port.causality == "output" and not is_sent(port.name)]
    names = view.named("output") if view else [port.name for port in outputs]
    if view:
        outputs = [instance.ports[view.inner[name]] for name in names]

    def set_inputs(time: float) -> None:
        for name, value in zip(example.inputs, _inputs(example, time), strict=True):
            instance.set(instance.ports[name], value)

    instance.set_up(0.0)
    instance.enter_initialisation()
    set_inputs(0.0)
    instance.exit_initialisation()
    rows, steps = [], round(example.stop_time / example.step)
    for index in range(steps + 1):
        time = round(index * example.step, 12)
        if index % _STEPS_PER_ROW == 0 or index == steps:
            rows.append([time, *map(instance.get, outputs)])
        if index < steps:
            set_inputs(time)
            instance.step(time, example.step)
    return timed_csv(names, rows)


def timed_csv(names: Sequence[str], rows: Iterable[Sequence[float]]) -> bytes:
    lines = [",".join(["time", *names]), *(",".join(f"{value + 0.0:.12g}" for value in row) for row in rows)]
    return "".join(line + "\n" for line in lines).encode()


def _experiments(name: str, example: Example) -> bytes:
    root = Element("Experiments")
    times = {"startTime": "0.0", "stopTime": repr(example.stop_time), "stepSize": repr(example.step)}
    description = f"{name} on its own, with inputs held over each step"
    experiment = SubElement(root, "Experiment", {"name": "example", "description": description, **times})
    for part, source in (("Parameters", _PARAMETERS), ("Stimuli", _STIMULI), ("References", _RESULTS)):
        SubElement(experiment, part, source=source)
    return xml_file(root)


def _manifest() -> bytes:
    standard = {
        "xmlns:fmi-ls": "http://fmi-standard.org/fmi-ls-manifest",
        "fmi-ls:fmi-ls-name": "org.fmi-standard.fmi-ls-ref",
        "fmi-ls:fmi-ls-version": "1.0.0-alpha.1",
        "fmi-ls:fmi-ls-description": "Layered Standard providing information on related files included in an FMU.",
    }
    root = Element("fmiReferences", standard)
    for source, media_type, role, description in (
        (_EXPERIMENTS, "application/x-ma-ls-experiments", "experiment/smoke-test", "A short example experiment"),
        (_PARAMETERS, "application/x-ssp-parameter-set", "parameter", "The example's parameters"),
    ):
        SubElement(root, "Related", type=media_type, source=source, role=role, description=description)
    return xml_file(root)
