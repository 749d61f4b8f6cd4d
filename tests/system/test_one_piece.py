"""A whole system as one native FMU, with one solver."""

from dataclasses import replace
from functools import cache
from itertools import accumulate

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from support import c_host, shuffle
from support.foreign import binding, component, package, system
from support.native import (
    ENGINE_TORQUE,
    HALF_SHAFT_TORQUE,
    HERE,
    in_one_piece,
    native,
    shuffle_system,
    stored,
    system_file,
)
from support.rig import Rig

from driveline_fmu import build
from driveline_fmu.components import COMPONENTS
from driveline_fmu.errors import InputError
from driveline_fmu.files import write_file
from driveline_fmu.fmi.export import build_fmu


@cache
def shuffle_fmu():
    return stored(in_one_piece(shuffle_system()))


def drive(steps, values=None, torque=shuffle.engine_torque):
    """The time and the half-shaft torque after each of the host's steps."""
    with Rig(shuffle_fmu(), values) as rig:
        torques = []
        for step in steps:
            rig[ENGINE_TORQUE] = torque(rig.time + step / 2)
            rig.step(step)
            torques.append(rig[HALF_SHAFT_TORQUE])
        assert rig.log == []
    return np.array(list(accumulate(steps))), np.array(torques)


def from_package(tmp_path, content, name="rig"):
    path = write_file(tmp_path / f"{name}.ssp", content)
    (built,) = build(path, native=True, platforms=HERE, out=tmp_path / "built", warn=lambda text: None)
    return built


HOST_STEPS = {
    "1 ms": [1e-3] * 2500,
    "odd": [7.3e-4] * 3400,
    "random": np.random.default_rng(1).uniform(1e-5, 1.5e-3, 3200).tolist(),
    "tiny first": [1e-9] + [1e-3] * 2499,
}


@pytest.mark.tools
@pytest.mark.parametrize("pattern", HOST_STEPS)
def test_it_follows_scipy_at_any_host_step(pattern):
    assert shuffle.rms_error(*drive(HOST_STEPS[pattern])) < 1e-4


def test_long_host_steps_give_what_short_ones_do():
    fine, coarse = (drive([step] * round(0.5 / step), torque=lambda _: 100.0)[1] for step in (5e-4, 0.1))
    assert coarse == pytest.approx(fine[199::200], abs=5e-4 * fine.max())


def test_the_hosts_tolerance_sets_the_error():
    folder, errors = c_host.unpack(shuffle_fmu().read_bytes()), []
    expected = replace(shuffle.train(), duration=0.8).solution(1e-3, 2e-6)[0][5]
    for tolerance in (1e-2, 1e-4, 1e-6):
        inputs = {ENGINE_TORQUE: shuffle.engine_torque}
        torque = c_host.run(folder, 0.8, [HALF_SHAFT_TORQUE], inputs, tolerance=tolerance)[HALF_SHAFT_TORQUE]
        errors.append(np.linalg.norm(torque - expected))
    assert errors[0] > 10 * errors[1] > 100 * errors[2]


def test_an_input_that_changes_after_a_long_quiet_keeps_its_impulse():
    random = np.random.default_rng(2)
    steps, torques = [0.7, *[1e-3] * 50, *random.uniform(1e-6, 4e-4, 300)], [*[3.0] * 51, *random.uniform(-50, 50, 300)]
    rotors = {"rigid": [["rotor.b", "load.a"]]} | {
        part: {"type": "Inertia", "inertia": 1} for part in ("rotor", "load")
    }
    with Rig(stored(in_one_piece(system_file(rotors)))) as rig:
        for step, torque in zip(steps, torques, strict=True):
            rig["rotor.a.torque"] = torque
            rig.step(step)
        assert rig["load.a.speed"] == pytest.approx(np.dot(steps, torques) / 2, abs=1e-12)


@pytest.mark.parametrize(
    "values",
    [
        {"bearing.preload_torque": 3.0},
        {"bearing.radial_force": 2e3},
        {"gearbox.efficiency[1]": 0.9, "gearbox.drag_torque": 1.0},
        {"final_drive.limit_damping": True, "final_drive.backlash": 0.0},
        {"differential.kind": 1},
        {"wheels.b.shaft.stiffness": 1e4, "car.a.shaft.stiffness": 1e4},
    ],
)
def test_values_set_through_fmi_act_as_they_do_in_separate_fmus(values, monkeypatch):
    times, torque = drive([1e-3] * 100, values)
    change = np.abs(torque - drive([1e-3] * 100)[1]).max()
    starts = {part: shuffle.values_of(part) for part in shuffle.PARTS}
    for name, value in values.items():
        part, _, variable = name.partition(".")
        starts[part][variable] = value
    monkeypatch.setattr(shuffle, "values_of", starts.get)
    apart = shuffle.co_simulate(5e-5, duration=0.101, archive=native)
    assert torque == pytest.approx(np.interp(times, *apart[:2]), abs=0.1 * change) and change > 0


def test_an_input_that_starts_to_change_late_is_heeded():
    with Rig(shuffle_fmu()) as rig:
        rig.step(0.1)
        rig["bearing.radial_force"] = 1e3
        rig.step(1e-3)
        assert rig["bearing.friction_torque"] == pytest.approx(-0.1 * 1e3 * 0.01)


def test_a_state_saved_within_a_solver_step_runs_on_bit_for_bit():
    with Rig(shuffle_fmu(), {ENGINE_TORQUE: 100.0}) as rig, Rig(shuffle_fmu()) as other:
        rig.step(0.3)
        rig.step(1.3e-4)
        other.fmu.setFMUstate(other.fmu.deSerializeFMUstate(rig.fmu.serializeFMUstate(rig.fmu.getFMUstate())))
        other.time = rig.time
        first, second = (each.run(0.05, 7e-4, [HALF_SHAFT_TORQUE])[HALF_SHAFT_TORQUE] for each in (rig, other))
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gearbox.ratio[1]": 0.0}, "ratio[1] = 0"),
        ({"max_step": 0.0}, "max_step = 0 s: it must be above 0"),
        ({"car.a.speed": 1.0}, "car.a.speed is calculated"),
        ({"wheels.b.shaft.damping": 2.0, "car.a.shaft.damping": 1.0}, "but the far end's is 1"),
    ],
)
def test_a_fault_names_its_part(values, message):
    with Rig(shuffle_fmu(), initialise=False) as rig, pytest.raises(FMICallException):
        rig.set(values)
        rig.fmu.enterInitializationMode()
        rig.fmu.exitInitializationMode()
        rig.step(0.01)
    assert message in rig.log[-1] and next(iter(values)).partition(".")[0] in rig.log[-1]


def rotors(link, bindings):
    """A pythonfmu rotor with baked values, whose speed goes to a native one."""
    first = component("first rotor", bindings, "python.fmu", **{"a.speed": "output"})
    second = component("second", source="native.fmu", **{"a.torque": "input"})
    ends = 'startElement="first rotor" startConnector="a.speed" endElement="second" endConnector="a.torque"'
    wire = f'<Connection {ends} suppressUnitConversion="true">{link}</Connection>'
    files = {"python.fmu": build_fmu(COMPONENTS["RevoluteJoint"], {"inertia": 2.0, "initial_speed": 3.0})}
    files["native.fmu"] = native("RevoluteJoint").read_bytes()
    return package(system("top", first + second, wire), files)


def test_a_package_keeps_its_baked_values_bindings_and_transformations(tmp_path):
    link = '<c:LinearTransformation factor="2" offset="-1"/>'
    path = from_package(tmp_path, rotors(link, binding({"initial_speed": 5.0, "b.torque": 4.0})), "2-rotors")
    assert fmpy.read_model_description(path).coSimulation.modelIdentifier == "_2_rotors"
    with Rig(path) as rig:
        assert rig["second.a.torque"] == 2 * 5 - 1
        assert [rig.variables[f"second.{end}.torque"].causality for end in "ab"] == ["local", "input"]
        rig.step(1.0)
        assert rig["first rotor.a.speed"] == pytest.approx(5 + 4 / 2)
        assert rig["second.a.speed"] == pytest.approx((2 * 6 - 1) / 0.01)


def test_a_connected_input_keeps_its_bounds():
    parts = {"rotor": {"type": "Inertia", "inertia": 0.01, "a.torque": 1.0}, "brake": {"type": "Clutch"}}
    with Rig(stored(in_one_piece(system_file(parts | {"signals": {"brake.engagement": "rotor.a.speed"}})))) as rig:
        with pytest.raises(FMICallException):
            rig.step(0.1)
        assert "brake" in rig.log[-1] and "engagement = " in rig.log[-1]


def test_a_foreign_fmu_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"^bought \(p.fmu\) is not one of"):
        from_package(tmp_path, package(system("top", component("bought"))))
