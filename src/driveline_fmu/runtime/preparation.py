"""From a request to an experiment: builds what is needed, and opens it."""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.export.native import this_platform
from driveline_fmu.fmi.export.python_fmu import runs_here
from driveline_fmu.fmi.master.fmu_reader import is_ours
from driveline_fmu.fmi.master.libraries import is_python
from driveline_fmu.fmi.master.master import Grid
from driveline_fmu.fmi.master.ssp_reader import open_system
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.fmi.package.cut import Cut
from driveline_fmu.fmi.package.one_piece import NOT_IN_ONE_PIECE, one_piece_fmu, package_in_one_piece
from driveline_fmu.fmi.package.package import native_package, package
from driveline_fmu.fmi.package.recipe import setup_of
from driveline_fmu.runtime.experiment import Experiment, OwnExperiment
from driveline_fmu.runtime.pace import step_for
from driveline_fmu.runtime.request import Request
from driveline_fmu.runtime.setup import USUAL_DURATION, USUAL_STEP, Setup, assemble
from driveline_fmu.runtime.simulator import OnePieceSimulator, PackageSimulator, Simulator
from driveline_fmu.system.inputs import Curves, inputs_of_package, last_time

NO_PYTHONFMU = "pythonfmu has no binary for this machine, so the native form runs in its place, as with --native."
RIG_TOLERANCE = 1e-6
Opener = Callable[[str, bytes], tuple[Path, FmuSystem]]


@contextmanager
def prepare(request: Request) -> Iterator[Experiment]:
    """Build what `request` needs, and open it for as long as the block lasts."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="driveline_")))

        def opened(name: str, content: bytes) -> tuple[Path, FmuSystem]:
            (folder / name).write_bytes(content)
            return folder / name, stack.enter_context(open_system(folder / name))

        given, tolerance = request.times(), request.chosen_tolerance()
        outline = stack.enter_context(open_system(request.path)) if request.is_archive else None
        must_compile = not (request.native or runs_here()) and (outline is None or _is_our_python_package(outline))
        request = replace(request, native=True) if must_compile else request
        experiment = _of_archive(request, outline, opened) if outline else _of_system(request, opened)
        experiment.simulator.system.warnings += [NO_PYTHONFMU] * must_compile
        experiment.simulator.tolerance = tolerance or _usual_tolerance(experiment)
        if controller := request.controller:
            for name in experiment.inputs.keys() & set(controller.sets):
                raise InputError(f"{name} has two sources, a table and the controller. Keep one.")
            experiment.controller = controller
            experiment.step = controller.step_within(experiment.step, is_fixed=given.get("step") == experiment.step)
        if experiment.simulator.in_one_piece and given.get("step") == experiment.step:  # a longer one is the host's
            experiment.simulator.fixed_values = {"max_step": given["step"]}
        usual = experiment.setup.interval if isinstance(experiment, OwnExperiment) else experiment.interval
        yield experiment.sampled(given.get("interval", max(usual, given.get("step", 0))))


def _usual_tolerance(experiment: Experiment) -> float | None:
    if not isinstance(experiment, OwnExperiment):
        return None
    setup, in_one_piece = experiment.setup, experiment.simulator.in_one_piece
    if setup.maneuver:
        return setup.maneuver.tolerance if in_one_piece else None
    # With no shaft between FMUs, the solver's steps grow so long that they would damp a rig's lightest ringing.
    return RIG_TOLERANCE if in_one_piece or not (setup.system.suppliers or Cut(setup.layout).lines) else None


def _is_our_python_package(system: FmuSystem) -> bool:
    return len(system.components) > 1 and all(is_ours(each) and is_python(each) for each in system.components)


def _groups(setup: Setup | None) -> list[str]:
    return [name for name, piece in Cut(setup.layout).pieces.items() if piece.is_group] if setup else []


def _of_system(request: Request, opened: Opener) -> Experiment:
    setup, here = request.setup(), [this_platform()]
    simulator: Simulator
    if request.native and not setup.system.suppliers:
        name = setup.topology.name if setup.maneuver else setup.system.name
        archive, system = opened(f"{name}.fmu", one_piece_fmu(setup, here, sources=False))
        simulator = OnePieceSimulator(archive, system, system)
    else:
        content = native_package(setup, here, sources=False) if request.native else package(setup)
        archive, system = opened("system.ssp", content)
        system.warnings += [f"{NOT_IN_ONE_PIECE} Our parts run as separate native FMUs."] * request.native
        simulator = PackageSimulator(archive, system, system, _groups(setup))
    longest = None
    if request.step is None and not simulator.in_one_piece:
        unpaced = request.unpaced_setup() if setup.system.suppliers else setup
        if not (setup.maneuver or "step" in unpaced.system.times):
            longest = unpaced.interval
        elif setup.system.suppliers:
            longest = unpaced.step
    step = setup.one_piece_step if simulator.in_one_piece else setup.step
    times = step, setup.stop_time, _sampling(setup)
    return OwnExperiment(setup.system.name, simulator, {}, *times, setup=setup, longest_step=longest)


def _sampling(setup: Setup) -> float:
    """Work through an input is summed from the samples, so those keep up with it however few the rows are."""
    return setup.interval if setup.maneuver else min(setup.interval, setup.pace.longest_step)


def _of_archive(request: Request, outline: FmuSystem, opened: Opener) -> Experiment:
    path = request.path
    if request.maneuver is not None or (request.columns and request.input is None):
        raise InputError(f"{path.name} runs as it is, and takes no maneuver. Give a vehicle in its place.")
    setup, in_one_piece, longest = setup_of(outline), request.native, None
    inputs = {}
    if request.input is not None and setup:
        fed = setup.system.fed(Path(request.input), request.columns)
        inputs = {name: curve for name, curve in fed.inputs.items() if curve is not setup.system.inputs.get(name)}
        setup = assemble(fed, setup.maneuver, setup.overrides)
    elif request.input is not None:
        inputs = inputs_of_package(outline, Path(request.input), request.columns, outline.warnings)
    step, stop_time = _times(request, outline, inputs)
    if in_one_piece and path.suffix.lower() == ".fmu":
        outline.warnings.append(f"--native has no effect on a single FMU, so {path.name} runs as it is.")
        in_one_piece = False
    if setup and not setup.maneuver:
        setup = setup.timed(**request.times() | {"stop_time": stop_time or setup.stop_time})
        if request.step is None and "step" not in setup.system.times:
            changed = setup.changed(request.overrides)
            step = changed.one_piece_step if in_one_piece and not setup.system.suppliers else min(step, changed.step)
            longest = None if in_one_piece else outline.step
    elif request.step is None and inputs:
        step = min(step, step_for(inputs.values(), stop_time))
    if setup and setup.system.suppliers:
        paced = setup.timed(step=step).changed(request.overrides).paced(step_is_fixed=request.step is not None)
        outline.warnings += paced.overrides.warnings + [f"{NOT_IN_ONE_PIECE} The package runs as it is."] * in_one_piece
        step, in_one_piece, longest = paced.step, False, outline.step if request.step is None else None

    simulator: Simulator = PackageSimulator(path, outline, outline, _groups(setup))
    if in_one_piece:
        content = package_in_one_piece(outline, path.stem, platforms=[this_platform()], sources=False, setup=setup)
        archive, system = opened(f"{path.stem}.fmu", content)
        system.start_time, system.warnings = outline.start_time, outline.warnings
        simulator = OnePieceSimulator(archive, system, outline, _groups(setup))
        step = step if setup and not setup.maneuver else min(step, outline.step or step)
    if setup is None:
        return Experiment(path.stem, simulator, request.overrides, step, stop_time, step, inputs=inputs)
    times = step, stop_time, _sampling(setup)
    return OwnExperiment(
        path.stem, simulator, request.overrides, *times, setup=setup, from_archive=True, longest_step=longest
    )


def _times(request: Request, system: FmuSystem, inputs: Curves) -> tuple[float, float]:
    given = request.times()
    step = given.get("step", system.step or USUAL_STEP)
    stop_time = given.get("stop_time", system.stop_time)
    is_single = request.path.suffix.lower() == ".fmu"  # whose own stop time is only that of an example
    if "stop_time" not in given and last_time(inputs) > system.start_time:
        if is_single or stop_time is None:
            stop_time = last_time(inputs)
        elif last_time(inputs) > stop_time:
            system.warnings.append(f"{system.name} stops at {stop_time:g} s, before the table ends. Give --stop-time.")
    if stop_time is None or math.isinf(stop_time):
        stop_time = system.start_time + USUAL_DURATION
        system.warnings.append(f"{system.name} states no stop time, so it runs to {stop_time:g} s. Give --stop-time.")
    Grid(system.start_time, stop_time, step)  # refuses impossible times before anything is written
    return step, stop_time
