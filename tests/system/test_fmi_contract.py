"""What the FMI standard asks of every pythonfmu FMU."""

import ast
import io
import math
import os
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import fmpy
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from support.rig import Rig, built
from support.tools import each_of

from driveline_fmu.components import COMPONENTS
from driveline_fmu.fmi.export import build_fmu

ROOT = Path(__file__).parents[2]
each_fmu = each_of(COMPONENTS)


def example(name, **options):
    return Rig(name, COMPONENTS[name].example.parameters, **options)


def play(rig, name, first, last, start=0.0):
    """Steps `first` to `last` of the component's example, and all outputs after them."""
    for index in range(first, last):
        for variable, points in COMPONENTS[name].example.inputs.items():
            rig[variable] = [value for time, value in points if time <= index * 1e-3][-1]
        rig.time = start + index * 1e-3
        rig.step(1e-3)
    return {key: rig[key] for key, variable in rig.variables.items() if variable.causality == "output"}


@each_fmu
def test_validator_finds_nothing(name):
    assert validate_fmu(str(built(name))) == []


@each_fmu
def test_metadata_is_complete(name):
    description = fmpy.read_model_description(built(name))
    assert description.version and description.license and description.defaultExperiment.stepSize
    assert not description.coSimulation.needsExecutionTool
    assert len({v.valueReference for v in description.modelVariables}) == len(description.modelVariables)
    for variable in description.modelVariables:
        assert variable.description
        assert variable.type != "Real" or (variable.unit and variable.nominal)
        if ".send." in variable.name or ".receive." in variable.name:
            assert (variable.type, variable.variability) == ("Real", "discrete")
    assert all(output.dependencies == [] for output in description.outputs)


@each_fmu
def test_only_the_standard_library_is_imported(name):
    with zipfile.ZipFile(built(name)) as archive:
        sources = {Path(n).stem: archive.read(n) for n in archive.namelist() if n.startswith("resources/driveline_")}
    nodes = [node for source in sources.values() for node in ast.walk(ast.parse(source))]
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {module.partition(".")[0] for module in imported} <= {*sys.stdlib_module_names, *sources, "pythonfmu"}


@each_fmu
def test_state_is_restored_bit_for_bit_also_in_a_new_instance(name):
    with example(name) as rig, example(name) as other:
        play(rig, name, 0, 60)
        state = rig.fmu.getFMUstate()
        stored = rig.fmu.serializeFMUstate(state)
        expected = play(rig, name, 60, 130)
        rig.fmu.setFMUstate(state)
        assert play(rig, name, 60, 130) == expected
        other.fmu.setFMUstate(other.fmu.deSerializeFMUstate(stored))
        assert play(other, name, 60, 130) == expected


@each_fmu
def test_reset_gives_a_new_instance(name):
    with example(name) as rig:
        expected = play(rig, name, 0, 110)
        rig.fmu.reset()
        rig.fmu.setupExperiment(startTime=0.0)
        rig.set(COMPONENTS[name].example.parameters)
        rig.fmu.enterInitializationMode()
        rig.fmu.exitInitializationMode()
        assert play(rig, name, 0, 110) == expected


@each_fmu
def test_a_later_start_time_changes_nothing(name):
    with example(name) as early, example(name, start_time=1000.0) as late:
        expected, found = play(early, name, 0, 110), play(late, name, 0, 110, start=1000.0)
    for key in expected:
        assert found[key] == pytest.approx(expected[key] + 1000 * key.endswith("send.time"), rel=1e-6, abs=1e-6), key


@each_fmu
def test_outputs_ignore_inputs_set_between_steps(name):
    with example(name) as rig, example(name) as disturbed:
        expected = play(rig, name, 0, 20)
        play(disturbed, name, 0, 19)
        disturbed.fmu.doStep(19 * 1e-3, 1e-3)
        for key, variable in disturbed.variables.items():
            if variable.causality == "input":
                disturbed[key] = 0.75 if variable.type == "Real" else 0
        assert play(disturbed, name, 20, 20) == expected


@pytest.mark.parametrize(("first", "later"), [(0.0, 1.0), (1.0, 0.0)])
def test_a_pedal_set_after_initialisation_counts_from_the_first_step(first, later):
    """With no friction and a flat curve, the engine speeds up by the lagging load's impulse over its inertia."""
    flat = {"points": 1, "curve[1].torque": 100.0, "clutch": 1.0, "inertia": 0.5, "response_time": 0.03}
    with Rig("Engine", flat | {"throttle": first, "initial_speed": 300.0}) as rig:
        rig["throttle"] = later
        rig.step(0.5)
        assert rig["speed"] - 300 == pytest.approx(100 * (0.5 * later + 0.03 * (first - later)) / 0.5, rel=1e-3)
    with Rig("Driver", {"source": "host", "host.throttle": first}) as rig:
        rig["host.throttle"] = later
        rig.step(0.5)
        assert rig["throttle"] == later


@pytest.mark.parametrize(("step", "is_told"), [(1e-3, False), (0.5, True)])
def test_a_zero_that_is_taken_for_a_masters_is_warned_of_in_a_long_step(step, is_told):
    with Rig("MotorController", {"throttle": 1.0, "available_torque": 200.0}) as rig:
        rig["throttle"] = 0.0
        rig.step(step)
        assert any("throttle was set to 0, but stays at 1" in text for text in rig.log) == is_told
        rig.step(step)
        assert rig["torque_request"] == 0


@pytest.mark.tools
def test_all_fmus_run_together_in_one_process():
    alone = {}
    for name in COMPONENTS:
        with example(name) as rig:
            alone[name] = play(rig, name, 0, 30)
    with ExitStack() as stack:
        rigs = {name: stack.enter_context(example(name)) for name in COMPONENTS}
        for index in range(30):
            together = {name: play(rig, name, index, index + 1) for name, rig in rigs.items()}
    assert together == alone


def test_two_builds_of_one_fmu_each_give_their_own_result(tmp_path):
    with ExitStack() as stack:
        rigs = {}
        for inertia in (1.0, 4.0):
            path = tmp_path / f"{inertia}.fmu"
            path.write_bytes(build_fmu(COMPONENTS["RevoluteJoint"], {"inertia": inertia}))
            rigs[inertia] = stack.enter_context(Rig(path, {"a.torque": 2.0}))
        for inertia, rig in rigs.items():
            assert rig.run(0.1, record=["a.speed"])["a.speed"][-1] == pytest.approx(0.2 / inertia)


def test_clock_jitter_over_a_long_run_is_taken_in_stride():
    with Rig("RevoluteJoint", {"inertia": 1.0, "a.torque": 1.0}, start_time=1e5) as rig:
        points = [round(1e5 + index * 1e-3, 9) for index in range(20_001)]
        for now, then in pairwise(points):
            rig.fmu.doStep(now, then - now)
        assert (rig["a.speed"], rig.log) == (pytest.approx(20.0), [])


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda rig: rig.set({"a.torque": math.nan}), "at t = 0.002 s: a.torque = nan N.m: it must be a finite number"),
        (lambda rig: rig.set({"gear": 9}), "gear = 9: it must be at least -1 and at most 8"),
        (lambda rig: rig.set({"ratio[1]": 2.0}), "ratio[1] is fixed after initialisation"),
        (lambda rig: rig.set({"a.speed": 2.0}), "a.speed is calculated by the FMU"),
        (lambda rig: rig.fmu.enterInitializationMode(), "fmi2EnterInitializationMode is out of order"),
        (lambda rig: rig.fmu.terminate(), "fmi2DoStep is out of order"),
        (lambda rig: rig.fmu.getReal([1]), "no Real variable has the value reference 1"),
        (lambda rig: setattr(rig, "time", 5.0), "the step starts at 5 s, but the FMU stands at 0.002 s"),
        (lambda rig: rig.fmu.setFMUstate(rig.fmu.deSerializeFMUstate(b"100% wrong")), "not saved by this FMU"),
    ],
)
def test_misuse_is_logged_once_and_fails_every_later_step(misuse, message, capfd):
    with Rig("Gearbox", name="box") as rig:
        rig.run(2e-3)
        misuse(rig)
        for _ in range(2):
            with pytest.raises(FMICallException):
                rig.step(1e-3)
        assert len(rig.log) == 1 and message in rig.log[0] and "box" in rig.log[0]
    assert capfd.readouterr().err.count(message) == 1


@pytest.mark.parametrize("step", [0.0, -1e-3, math.nan])
def test_an_impossible_step_is_refused(step):
    with Rig("Gearbox") as rig, pytest.raises(FMICallException):
        rig.step(step)


def test_a_step_before_initialisation_is_refused():
    with Rig("Gearbox", initialise=False) as rig, pytest.raises(FMICallException):
        rig.step(1e-3)


def test_builds_are_reproducible(tmp_path):
    script = "import sys, driveline_fmu.fmi.export as e, driveline_fmu.components as c\n"
    script += "sys.stdout.buffer.write(e.build_fmu(c.Differential))"
    environment = os.environ | {"DRIVELINE_CACHE": str(tmp_path), "PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    fresh = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True).stdout
    assert zipfile.is_zipfile(io.BytesIO(fresh)) and fresh == built("Differential").read_bytes()


CYCLES = """
import resource, sys, fmpy
from fmpy.fmi2 import FMU2Slave
folder = fmpy.extract(sys.argv[1], sys.argv[2])
guid = fmpy.read_model_description(folder).guid
for cycle in range(2020):
    if cycle == 20:
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    fmu = FMU2Slave(guid=guid, unzipDirectory=folder, modelIdentifier="GearMesh")
    fmu.instantiate()
    fmu.setupExperiment()
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    fmu.doStep(0.0, 1e-3)
    fmu.terminate()
    fmu.freeInstance()
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's measure of memory")
@pytest.mark.tools
def test_2000_cycles_leak_little_and_exit_cleanly(tmp_path):
    done = subprocess.run([sys.executable, "-c", CYCLES, built("GearMesh"), tmp_path], capture_output=True, check=True)
    assert float(done.stdout) < 25


def test_an_fmu_built_after_another_has_run_is_whole(tmp_path):
    """The first FMU to run makes its own copy of pythonfmu, which has no binaries, that of the whole process."""
    program = (
        "import sys, fmpy; from pathlib import Path; fmpy.simulate_fmu(sys.argv[1], stop_time=0.01);"
        "from driveline_fmu.components import COMPONENTS; from driveline_fmu.fmi.export import build_fmu;"
        "Path(sys.argv[2]).write_bytes(build_fmu(COMPONENTS['GearAdapter']))"
    )
    environment, later = os.environ | {"DRIVELINE_CACHE": str(tmp_path)}, tmp_path / "later.fmu"
    subprocess.run([sys.executable, "-c", program, built("Gearbox"), later], env=environment, check=True)
    assert later.read_bytes() == built("GearAdapter").read_bytes()
