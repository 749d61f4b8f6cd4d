"""Reference inputs and results, laid out as FMI-LS-REF describes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement

from driveline_fmu.compiler.instance import Instance
from driveline_fmu.compiler.library import Source, program_of, topology_of
from driveline_fmu.compiler.python_kernels import instantiate
from driveline_fmu.compiler.topology import Table, Topology
from driveline_fmu.compiler.view import View
from driveline_fmu.errors import InputError
from driveline_fmu.fmi.export.arrays import Array, gathered
from driveline_fmu.fmi.export.ssp_xml import parameter_set, xml_file
from driveline_fmu.fmi.export.stimulus import FAILURES, STEP, stimulus_for
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.line_end import is_sent

FOLDER = "extra/org.fmi-standard.fmi-ls-ref"
MOST_STEPS = 10_000  # for a supplier's own table
_STEPS_PER_ROW = 4
_CAR_STEP, _CAR_DURATION, _LONGEST_WAIT = 5e-3, 2.0, 30.0  # s
_EXPERIMENTS, _PARAMETERS, _STIMULI, _RESULTS = "example.exp", "example.ssv", "example_in.csv", "example_out.csv"
Rows = list[list[float]]


@dataclass(frozen=True)
class _Experiment:
    step: float
    stop_time: float
    inputs: Mapping[str, InputCurve] = field(default_factory=dict)
    longest: float = 0.0  # until which it goes on for as long as nothing has moved


def reference_files(
    source: Source,
    values: Mapping[str, float],
    table: Table,
    view: View | None = None,
    arrays: Sequence[Array] | None = None,
) -> dict[str, bytes]:
    """For an FMU that starts from `values`: a part's example, an export's stimulus, or the start of a system's run."""
    try:
        return _files(source, values, table, view, arrays)
    except FAILURES as error:
        if view and view.stimulus:
            raise InputError(f"The FMU cannot run its stimulus: {error}") from None
        return {}  # the host is told why when it runs the FMU


def _files(
    source: Source, values: Mapping[str, float], table: Table, view: View | None, arrays: Sequence[Array] | None
) -> dict[str, bytes]:
    program, parameters = program_of(source), dict[str, float]()
    example, variables = program.example, program.variables
    experiment = _Experiment(example.step, example.stop_time, _held(example))
    inner = {name: name for name, v in variables.items() if not is_sent(name)}
    outputs = [name for name in inner if variables[name].causality == "output"]
    if view:
        experiment, inner, outputs = _of_export(source, values, table, view), dict(view.inner), view.named("output")
    elif not isinstance(source, Topology):
        # The example stands alone, so it undoes whatever a vehicle has baked in, its shafts above all.
        tables = {name: values[name] for name in program.tables if name in values}  # which no host can undo
        parameters = {name: variables[name].default for name in sorted(values.keys() - {*example.inputs, *tables})}
        for name, value in example.parameters.items():
            parameters[name] = variables[name].items.index(value) + 1 if isinstance(value, str) else value
        values = parameters | tables

    stimuli = _tabulated(experiment)
    rows = _results(instantiate(source, values, table), experiment, stimuli, [inner[n] for n in outputs], inner)
    if view and view.hidden:
        outputs, rows = _discreet(outputs, rows, [values[name] for name in view.hidden if name in values])
    if not _moves(rows):
        if view and view.stimulus:
            raise InputError("The stimulus moves none of the FMU's outputs, so its results would prove nothing.")
        return {}
    bound = {name: (variables[name], value) for name, value in parameters.items()}
    files = {
        "fmi-ls-manifest.xml": _manifest(),
        _EXPERIMENTS: _experiments(view.name if view else program.name, experiment.step, rows[-1][0]),
        _PARAMETERS: parameter_set("example", gathered(bound, arrays or ()), version=1 if arrays is None else 2),
        _STIMULI: timed_csv(list(experiment.inputs), stimuli),
        _RESULTS: timed_csv(outputs, rows),
    }
    return {f"{FOLDER}/{file}": content for file, content in files.items()}


def _held(example: Example) -> dict[str, InputCurve]:
    return {
        name: InputCurve(tuple(time for time, _ in changes), tuple(value for _, value in changes), whole=True)
        for name, changes in example.inputs.items()
    }


def _of_export(source: Source, values: Mapping[str, float], table: Table, view: View) -> _Experiment:
    if view.stimulus:
        curves = {name: InputCurve(times, column, whole) for name, times, column, whole in view.stimulus}
        duration = max(curve.times[-1] for curve in curves.values())
        step = max(view.step, 10.0 ** math.ceil(math.log10(duration / MOST_STEPS)))
        return _Experiment(step, math.ceil(duration / step - 1e-6) * step, curves)
    parts = list(topology_of(source).parts.values())
    own = {name: curve for name, curve in _held(parts[0].example).items() if name in view.inner}
    if len(parts) == 1 and own and not view.flanges:  # a controller knows best what it responds to
        return _Experiment(parts[0].example.step, parts[0].example.stop_time, own)
    if table:  # a maneuver is a stimulus already
        return _Experiment(_CAR_STEP, _CAR_DURATION, longest=_LONGEST_WAIT)
    instance = instantiate(source, values, table)
    instance.enter_initialisation()
    instance.exit_initialisation()
    curves = stimulus_for(view, program_of(source), instance)
    return _Experiment(STEP, max((curve.times[-1] for curve in curves.values()), default=0.2), curves)


def _tabulated(experiment: _Experiment) -> Rows:
    """Hosts interpolate between rows, so a jump is two rows at one time. The numbers are as the file will have them."""
    curves, rows = experiment.inputs.values(), Rows()
    corners = {time for curve in curves for time in curve.times if time > 0}
    for time in sorted({0.0, experiment.stop_time, *corners}):
        sides = [math.nextafter(time, 0), time] if time else [time]
        before, *after = ([float(f"{x:.12g}") for x in (time, *(curve(side) for curve in curves))] for side in sides)
        jumps = after and any(not math.isclose(a, b, abs_tol=1e-9) for a, b in zip(before, after[0], strict=True))
        rows += [before, *after] if jumps else after or [before]
    return rows


def _results(
    instance: Instance, experiment: _Experiment, stimuli: Rows, outputs: Sequence[str], inner: Mapping[str, str]
) -> Rows:
    times, *columns = zip(*stimuli, strict=True)
    ports = [instance.ports[inner[name]] for name in experiment.inputs]
    inputs = [(port, InputCurve(times, column)) for port, column in zip(ports, columns, strict=True)]

    def set_inputs(time: float) -> None:
        for port, curve in inputs:
            instance.set(port, curve(time))

    instance.set_up(0.0)
    instance.enter_initialisation()
    set_inputs(0.0)
    instance.exit_initialisation()
    step, read = experiment.step, [instance.ports[name] for name in outputs]
    rows, steps, done = [[0.0, *map(instance.get, read)]], round(experiment.stop_time / step), 0
    while not done or (done * step < experiment.longest and not _moves(rows)):
        for index in range(done, done + steps):
            set_inputs(time := round(index * step, 12))
            instance.step(time, step)
            if (index + 1) % _STEPS_PER_ROW == 0 or index + 1 == done + steps:
                rows.append([round((index + 1) * step, 12), *map(instance.get, read)])
        done += steps
    return rows


def is_still(values: Sequence[float]) -> bool:
    """Whether a signal changes by no more than rounding may account for."""
    return max(values) - min(values) <= 1e-9 + 1e-6 * abs(values[0])


def _moves(rows: Rows) -> bool:
    return not all(map(is_still, list(zip(*rows, strict=True))[1:]))


def _discreet(names: Sequence[str], rows: Rows, hidden: Iterable[float]) -> tuple[list[str], Rows]:
    """Without the start, and without any result that rests at a hidden value, as a slipping clutch's torque does."""
    secrets = {f"{abs(value):.5g}" for value in hidden} - {str(count) for count in range(10)}
    times, *columns = zip(*rows[1:], strict=True)
    kept = {
        name: [float(f"{value:.5g}") for value in column]
        for name, column in zip(names, columns, strict=True)
        if sum(f"{abs(value):.5g}" in secrets for value in column) < 2
    }
    return list(kept), [list(row) for row in zip(times, *kept.values(), strict=True)]


def timed_csv(names: Sequence[str], rows: Iterable[Sequence[float]]) -> bytes:
    lines = [",".join(["time", *names]), *(",".join(f"{value + 0.0:.12g}" for value in row) for row in rows)]
    return "".join(line + "\n" for line in lines).encode()


def _experiments(name: str, step: float, stop_time: float) -> bytes:
    root = Element("Experiments")
    times = {"startTime": "0.0", "stopTime": repr(stop_time), "stepSize": repr(step)}
    description = f"{name} on its own, with inputs held over each step"
    experiment = SubElement(root, "Experiment", {"name": "example", "description": description, **times})
    for part, source in (("Parameters", _PARAMETERS), ("Stimuli", _STIMULI), ("References", _RESULTS)):
        SubElement(experiment, part, source=source)
    return xml_file(root)


def _manifest() -> bytes:
    standard = {
        "xmlns:fmi-ls": "http://fmi-standard.org/fmi-ls-manifest",
        "fmi-ls:fmi-ls-name": "org.fmi-standard.fmi-ls-ref",
        "fmi-ls:fmi-ls-version": "1.0.0-beta.1",
        "fmi-ls:fmi-ls-description": "Layered Standard providing information on related files included in an FMU.",
    }
    root = Element("fmiReferences", standard)
    for source, media_type, role, description in (
        (_EXPERIMENTS, "application/x-ma-ls-experiments", "experiment/smoke-test", "A short example experiment"),
        (_PARAMETERS, "application/x-ssp-parameter-set", "parameter", "The example's parameters"),
        (_RESULTS, "text/csv", "result", f"The example's results, for the inputs in {_STIMULI}"),
    ):
        SubElement(root, "Related", type=media_type, source=source, role=role, description=description)
    return xml_file(root)
