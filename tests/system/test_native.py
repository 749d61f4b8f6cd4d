"""The native form of each component, beside its pythonfmu twin and under FMI's rules."""

import importlib.util
import math
import re
import subprocess
from ctypes import byref, c_double, c_uint

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.fmi2 import FMU2Slave
from support import c_host, shuffle
from support.native import HERE, example_inputs, example_values, native, stored
from support.rig import Rig, built
from support.tools import each_of, require

from driveline_fmu.components import COMPONENTS
from driveline_fmu.errors import InputError
from driveline_fmu.files import unzipped
from driveline_fmu.fmi.check import check
from driveline_fmu.fmi.export.native import build_native_fmu

DAMPED = {"damping_time": 1e-3}
MESH_LOADS = {"a.torque": (12, 3), "b.torque": (-20, 5)}
WORM = {"kind": "worm", "a.teeth": 2, "static_friction": 0.1, "dynamic_friction": 0.05}
AXLE_LOADS = {"carrier.torque": (20, 60), "left.torque": (-10, 30), "right.torque": (-5, -5), "throttle": (0.5, 0.5)}
JOINT_LOADS = {"radial_force": (1000, 300), "a.torque": (0, 2)}
SIDES = {"a.inertia": 0.1, "b.inertia": 0.2}
# Each input is a mean and the amplitude of a sine.
KINDS = [
    ("Gearbox", {"ratio[1]": 3.0, "efficiency[1]": 0.9, "drag_torque": 0.5}, {"a.torque": (0, 5)}),
    ("Gearbox", {"ratio[1]": 3.0, "ratio[2]": 2.0, "initial_speed": 100.0}, {"gear": (1.9, 1)}),
    ("GearMesh", DAMPED, MESH_LOADS),
    *(("GearMesh", DAMPED | {"kind": k, "helix_angle": 0.5}, MESH_LOADS) for k in ("helical", "bevel", "hypoid")),
    ("GearMesh", DAMPED | WORM, MESH_LOADS),
    ("RackAndPinion", DAMPED, {"a.torque": (5, 1), "b.force": (-50, 10)}),
    *(("RevoluteJoint", {"effect": e}, JOINT_LOADS) for e in ("stiction_and_sliding", "sliding_only", "stiction_only")),
    *(
        ("RevoluteJoint", {"motion": motion}, JOINT_LOADS | {f"imposed_{motion}": (0, 1)})
        for motion in ("angle", "speed", "acceleration")
    ),
    *(
        ("Differential", {"kind": kind, "preload": 5.0}, AXLE_LOADS)
        for kind in ("open", "locked", "cam_and_pawl", "salisbury", "torsen", "viscous")
    ),
    ("Inertia", {"square_damping": 0.01}, {"a.torque": (1, 5)}),
    ("Gear", SIDES | {"ratio": -3.0, "efficiency": 0.8}, {"a.torque": (0, 5), "b.torque": (9, 0)}),
    ("Clutch", SIDES | {"static_ratio": 1.2}, {"a.torque": (5, 30), "engagement": (0.1, 0.05)}),
    ("Freewheel", SIDES, {"a.torque": (3, 5)}),
    ("Planetary", {"sun.inertia": 0.1, "ring.inertia": 0.2, "carrier.inertia": 0.1}, {"sun.torque": (1, 5)}),
    ("TorsionDamper", SIDES | {"hysteresis": 1.0, "damping": 2.0, "stage[1].angle": 0.01}, {"a.torque": (0, 30)}),
    ("Motor", {"max_power": 5e3, "response_time": 0.02, "efficiency": 0.9}, {"torque_request": (10, 50)}),
    ("TorqueConverter", SIDES, {"a.torque": (50, 100), "b.torque": (-20, 0), "engagement": (0.02, 0.02)}),
    ("Engine", {"initial_speed": 200.0}, {"throttle": (0.5, 0.5), "clutch": (0.5, 0.5), "b.torque": (-5, 2)}),
    ("Chassis", {"initial_speed": 15.0}, {"left.torque": (200, 100), "steering": (0, 0.02)}),
    ("Driver", {}, {"engine_speed": (300, 100), "disc_speed": (300, 200)}),
]


def outputs_of(name):
    return [name for name, variable in COMPONENTS[name].variables().items() if variable.causality == "output"]


@pytest.mark.parametrize(("name", "values", "loads"), KINDS)
def test_twins_agree_over_two_seconds(name, values, loads):
    def inputs(time):
        waves = {key: mean + size * math.sin(7 * time) for key, (mean, size) in loads.items()}
        return {key: int(value) if key == "gear" else value for key, value in waves.items()}

    runs = []
    for fmu in (name, native(name)):
        with Rig(fmu, values) as rig:
            runs.append(rig.run(2.0, 0.02, outputs_of(name), inputs))
    for output, expected in runs[0].items():
        assert np.abs(runs[1][output] - expected).max() <= 1e-6 * np.abs(expected).max(), output


def test_twins_agree_on_the_shuffle_benchmark():
    expected, torque = (shuffle.co_simulate(1e-3, duration=2.0, archive=form)[1] for form in (str, native))
    assert np.abs(torque - expected).max() <= 1e-6 * expected.max()


@each_of(COMPONENTS)
def test_twins_have_the_same_variables(name):
    def variables(path):
        fields = ("name", "valueReference", "type", "causality", "variability", "unit", "start", "min", "max")
        return [[getattr(v, field) for field in fields] for v in fmpy.read_model_description(path).modelVariables]

    assert variables(native(name)) == variables(built(name))


@pytest.mark.parametrize("name", ["Gearbox", "Driver"])
def test_the_acceptance_test_passes_with_nothing_skipped(name):
    report = check(native(name))
    assert report.with_status("fail") + report.with_status("skip") == []


@each_of(COMPONENTS)
def test_a_c_host_steps_it_from_two_threads_and_an_odd_path(name, tmp_path):
    values, inputs = example_values(name), example_inputs(name)
    folder = c_host.unpack(build_native_fmu(COMPONENTS[name], values, platforms=HERE), tmp_path / "über + 100%")
    with Rig(name, values | {key: signal(0) for key, signal in inputs.items()}) as rig:
        expected = rig.run(0.2, 1e-3, outputs_of(name), lambda t: {key: s(t + 5e-4) for key, s in inputs.items()})
    for results in c_host.run(folder, 0.2, outputs_of(name), inputs, threads=2, rolls_back=True).threads:
        for output, found in results.items():
            assert np.abs(found - expected[output][1:]).max() <= 1e-6 * np.abs(expected[output]).max(), output
    assert c_host.run(folder, 0.2, outputs_of(name), inputs).allocations == 0


def test_the_binary_needs_the_c_library_alone_and_has_no_global_state():
    (binary,) = (c_host.unpack(native("GearMesh").read_bytes()) / "binaries").glob("*/*")
    listing = subprocess.run([require("readelf"), "-dSsW", binary], capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r"NEEDED.*\[(.*)]", listing)) == {"libc.so.6", "libm.so.6"}
    assert not re.search(r" \.t?(data|bss) ", listing)
    assert all(name.startswith("fmi2") for name in re.findall(r"GLOBAL DEFAULT +\d+ (\S+)", listing))


def test_start_values_are_compiled_in_and_come_back_at_a_reset():
    path = stored(build_native_fmu(COMPONENTS["RevoluteJoint"], {"inertia": 2.0, "a.torque": 3.0}, platforms=HERE))
    with Rig(path, {"inertia": 6.0}) as rig:
        rig.step(1.0)
        assert rig["a.speed"] == pytest.approx(0.5)
        rig.fmu.reset()
        _started(rig).fmu.doStep(0.0, 1.0)
        assert rig["a.speed"] == pytest.approx(1.5)


def test_a_serialised_state_runs_on_bit_for_bit_in_a_new_instance():
    record = outputs_of("GearMesh")
    with Rig(native("GearMesh"), {"a.torque": 10.0}, start_time=3.0) as rig, Rig(native("GearMesh")) as other:
        rig.run(0.05)
        other.fmu.setFMUstate(other.fmu.deSerializeFMUstate(rig.fmu.serializeFMUstate(rig.fmu.getFMUstate())))
        other.time = rig.time
        first, second = (each.run(0.05, record=record) for each in (rig, other))
    assert all(np.array_equal(first[name], second[name]) for name in record)


@pytest.mark.parametrize("damage", [lambda state: state[:-1], lambda state: state[:99] + b"?" + state[100:]])
def test_a_damaged_or_foreign_state_is_refused(damage):
    with Rig(native("Gearbox")) as rig, Rig(native("Driver")) as other:
        own, foreign = (each.fmu.serializeFMUstate(each.fmu.getFMUstate()) for each in (rig, other))
        for state in (damage(own), foreign):
            with pytest.raises(FMICallException):
                rig.fmu.deSerializeFMUstate(state)
            assert "not saved by this FMU" in rig.log.pop()


def _started(rig):
    rig.fmu.enterInitializationMode()
    rig.fmu.exitInitializationMode()
    return rig


FAULTS = {
    "fmi2DoStep is out of order": lambda rig: rig.step(1e-3),
    "fmi2ExitInitializationMode is out of order": lambda rig: rig.fmu.exitInitializationMode(),
    "fmi2Terminate is out of order": lambda rig: rig.fmu.terminate(),
    "fmi2SetupExperiment is out of order": lambda rig: _started(rig).fmu.setupExperiment(startTime=0.0),
    "fmi2EnterInitializationMode is out of order": lambda rig: _started(rig).fmu.enterInitializationMode(),
    "the step is -0.001 s": lambda rig: _started(rig).step(-1e-3),
    "the step is nan s": lambda rig: _started(rig).step(math.nan),
    "the step starts at 1 s": lambda rig: _started(rig).fmu.doStep(1.0, 1e-3),
    "a.speed is calculated": lambda rig: rig.set({"a.speed": 1.0}),
    "ratio[1] is fixed": lambda rig: _started(rig).set({"ratio[1]": 2.0}),
    "a.torque = inf": lambda rig: rig.set({"a.torque": math.inf}),
    "gear = 9": lambda rig: rig.set({"gear": 9}),
    "efficiency[1] = 1.5": lambda rig: (rig.set({"efficiency[1]": 1.5}), _started(rig)),
    "no Real variable has the value reference 7": lambda rig: rig.fmu.getReal([7]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_refused_at_the_call_in_the_twins_words(message):
    with Rig(native("Gearbox"), initialise=False) as rig:
        with pytest.raises(FMICallException) as refused:
            FAULTS[message](rig)
        assert refused.value.status == fmpy.fmi2.fmi2Error
        (logged,) = rig.log
        with pytest.raises(FMICallException):
            rig.step(1e-3)
    with Rig("Gearbox", initialise=False) as twin, pytest.raises(FMICallException):
        FAULTS[message](twin)
        twin.step(1e-3)
    assert message in logged
    assert logged == twin.log[0]


def test_a_warning_is_given_once_and_the_run_goes_on():
    with Rig(native("RevoluteJoint"), {"a.shaft.initial_torque": 5.0}, name="100%s") as rig:
        rig.run(0.01)
    (logged,) = rig.log
    assert logged.startswith("100%%s at t = 0 s: a.shaft.initial_torque = 5 N.m is ignored")


def test_null_pointers_and_a_wrong_guid_are_refused():
    with Rig(native("Gearbox")) as rig:
        for arguments in ((None, byref(c_uint()), 1, byref(c_double())), (rig.fmu.component, None, 1, None)):
            with pytest.raises(FMICallException):
                rig.fmu.fmi2GetReal(*arguments)
        stranger = FMU2Slave(guid="{0}", unzipDirectory=rig.fmu.unzipDirectory, modelIdentifier="Gearbox")
        with pytest.raises(Exception, match="Failed to instantiate"):
            stranger.instantiate()


def test_sources_can_be_left_out():
    members = unzipped(build_native_fmu(COMPONENTS["Gearbox"], platforms=HERE, sources=False))
    assert not [name for name in members if name.startswith("sources/")]
    assert b"SourceFiles" not in members["modelDescription.xml"]


def test_a_missing_compiler_names_the_extra(monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "ziglang" else find_spec(name))
    with pytest.raises(InputError, match=r"pip install .\.\[native]"):
        build_native_fmu(COMPONENTS["Gearbox"], {"drag_torque": 0.0123}, platforms=HERE)
