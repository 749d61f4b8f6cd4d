"""A whole system as one native FMU."""

from functools import cache
from itertools import accumulate

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from support import c_host, shuffle
from support.foreign import binding, component, package, run, saved, system
from support.native import ENGINE_TORQUE, HALF_SHAFT_TORQUE, HERE, bundled_car, fused_shuffle, native, stored
from support.rig import Rig

from driveline_fmu.assembly.fused import fuse, vehicle_fmu
from driveline_fmu.assembly.package import package as car_package
from driveline_fmu.components import COMPONENTS
from driveline_fmu.cosim.ssp_reader import open_system
from driveline_fmu.errors import InputError
from driveline_fmu.export import build_fmu
from driveline_fmu.export.connection import Connection
from driveline_fmu.export.native import Part, build_fused_fmu
from driveline_fmu.studies.check import check

JOINT = COMPONENTS["RevoluteJoint"]


@cache
def shuffle_fmu():
    return stored(fused_shuffle())


def drive(steps, values=None, torque=shuffle.engine_torque):
    """The time and the half-shaft torque after each of the host's steps."""
    with Rig(shuffle_fmu(), values) as rig:
        torques = []
        for step in steps:
            rig[ENGINE_TORQUE] = torque(rig.time + step / 2)
            rig.step(step)
            torques.append(rig[HALF_SHAFT_TORQUE])
        assert not [line for line in rig.log if "Uneven" in line]
    return np.array(list(accumulate(steps))), np.array(torques)


def fused(tmp_path, content, name="rig"):
    with open_system(saved(tmp_path, content)) as opened:
        return stored(fuse(opened, name, platforms=HERE))


@pytest.mark.parametrize("step", [5e-4, 2.5e-4])
def test_it_equals_the_parallel_co_simulation(step):
    expected = shuffle.co_simulate(step, duration=0.7, archive=native)[1]
    torque = drive([step] * len(expected), torque=lambda t: shuffle.engine_torque((int(t / step) + 0.5) * step))[1]
    assert np.array_equal(torque, expected)


def test_a_host_step_that_is_a_multiple_changes_no_bit():
    fine, coarse = (drive([step] * round(0.3 / step), torque=lambda _: 100.0)[1] for step in (5e-4, 1e-2))
    assert np.array_equal(fine[19::20], coarse)


HOST_STEPS = {
    "1 ms": [1e-3] * 2500,
    "10 ms": [1e-2] * 250,
    "odd": [7.3e-4] * 3400,
    "random": np.random.default_rng(1).uniform(1e-5, 3e-3, 1600).tolist(),
    "tiny first": [1e-9] + [1e-3] * 2499,
}


@pytest.mark.parametrize("pattern", HOST_STEPS)
def test_it_follows_the_one_piece_solution_at_any_host_step(pattern):
    assert shuffle.rms_error(*drive(HOST_STEPS[pattern])) < 0.003


def test_inputs_that_change_within_an_internal_step_keep_their_impulse():
    random = np.random.default_rng(2)
    steps, torques = [5e-4, *random.uniform(1e-6, 4e-4, 300)], random.uniform(-50, 50, 301)
    parts = [Part("rotor", JOINT, {"inertia": 2.0})]
    with Rig(stored(build_fused_fmu("Rotor", parts, [], step=5e-4, stop_time=1, platforms=HERE))) as rig:
        for step, torque in zip([*steps, 2e-3], [*torques, 0.0], strict=True):
            rig["rotor.a.torque"] = torque
            rig.step(step)
            assert rig["rotor.a.torque"] == torque
        assert rig["rotor.a.speed"] == pytest.approx(np.dot(steps, torques) / 2.0, abs=1e-12)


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
    """Each breaks an assumption of the kernels that were specialised for the values at the build."""
    torque = drive([5e-4] * 400, values)[1]
    assert not np.array_equal(torque, drive([5e-4] * 400)[1])
    starts = {part: shuffle.values_of(part) for part in shuffle.PARTS}
    for name, value in values.items():
        part, _, variable = name.partition(".")
        starts[part][variable] = value
    monkeypatch.setattr(shuffle, "values_of", starts.get)
    assert torque == pytest.approx(shuffle.co_simulate(5e-4, duration=0.2, archive=native)[1], abs=1e-9)


def test_an_input_that_starts_to_change_late_is_heeded():
    with Rig(shuffle_fmu()) as rig:
        rig.step(0.1)
        rig["bearing.radial_force"] = 1e3
        rig.step(1e-3)
        assert rig["bearing.friction_torque"] == pytest.approx(-0.1 * 1e3 * 0.01)


def test_a_state_saved_between_internal_steps_runs_on_bit_for_bit():
    with Rig(shuffle_fmu(), {ENGINE_TORQUE: 100.0}) as rig, Rig(shuffle_fmu()) as other:
        rig.step(0.05)
        rig.step(1.3e-4)
        other.fmu.setFMUstate(other.fmu.deSerializeFMUstate(rig.fmu.serializeFMUstate(rig.fmu.getFMUstate())))
        other.time = rig.time
        first, second = (each.run(0.02, 7e-4, [HALF_SHAFT_TORQUE])[HALF_SHAFT_TORQUE] for each in (rig, other))
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gearbox.ratio[1]": 0.0}, "gearbox: ratio[1] = 0"),
        ({"max_step": 0.0}, "max_step = 0 s: it must be above 0"),
        ({"car.a.receive.torque": 1.0}, "car: a.receive.torque is connected"),
        ({"car.a.shaft.damping": 1.0}, "wheels: b.shaft.damping = 400, but the far end's is 1"),
    ],
)
def test_a_fault_names_its_component(values, message):
    with Rig(shuffle_fmu(), initialise=False) as rig, pytest.raises(FMICallException):
        rig.set(values)
        rig.fmu.enterInitializationMode()
        rig.fmu.exitInitializationMode()
        rig.step(0.01)
    assert message in rig.log[-1]


@pytest.mark.tools
def test_the_vehicle_passes_the_acceptance_test():
    report = check(stored(vehicle_fmu(bundled_car(), HERE, True)))
    assert report.with_status("fail") + report.with_status("skip") == []


def rotors(link, bindings):
    """A pythonfmu rotor with baked values, whose speed goes to a native one."""
    first = component("first rotor", bindings, "python.fmu", **{"a.speed": "output"})
    second = component("second", source="native.fmu", **{"a.torque": "input"})
    ends = 'startElement="first rotor" startConnector="a.speed" endElement="second" endConnector="a.torque"'
    wire = f'<Connection {ends} suppressUnitConversion="true">{link}</Connection>'
    files = {"python.fmu": build_fmu(JOINT, {"inertia": 2.0, "initial_speed": 3.0})}
    files["native.fmu"] = native("RevoluteJoint").read_bytes()
    return package(system("top", first + second, wire), files)


def test_a_package_keeps_its_baked_values_bindings_and_transformations(tmp_path):
    link = '<c:LinearTransformation factor="2" offset="-1"/>'
    path = fused(tmp_path, rotors(link, binding({"initial_speed": 5.0, "b.torque": 4.0})), "2-rotors")
    assert fmpy.read_model_description(path).coSimulation.modelIdentifier == "_2_rotors"
    with Rig(path) as rig:
        assert rig["second.a.torque"] == 2 * 5 - 1
        assert [rig.variables[f"second.{end}.torque"].causality for end in "ab"] == ["local", "input"]
        rig.step(1.0)
        assert rig["first rotor.a.speed"] == pytest.approx(5 + 4 / 2)
        assert rig["second.a.speed"] == pytest.approx((2 * 6 - 1) / 0.01, rel=1e-3)


def test_a_connected_input_keeps_its_bounds():
    parts = [Part("rotor", JOINT, {"a.torque": 1.0}), Part("axle", COMPONENTS["Differential"])]
    wires = [Connection("rotor", "a.speed", "axle", "throttle")]
    with Rig(stored(build_fused_fmu("Rig", parts, wires, step=5e-4, stop_time=1, platforms=HERE))) as rig:
        with pytest.raises(FMICallException):
            rig.step(0.1)
        assert "axle: throttle = 1" in rig.log[-1]


def test_a_foreign_fmu_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"^bought \(p.fmu\) is not one of"):
        fused(tmp_path, package(system("top", component("bought"))))


def test_the_cars_package_gives_the_same_fused_as_in_the_master(tmp_path):
    car, names = bundled_car("tip-in"), ["chassis.speed", "chassis.left.shaft.torque", "driver.throttle"]
    content = car_package(car)
    expected = run(saved(tmp_path, content), car.maneuver.step, 0.7, record=names, interval=0.01)
    with Rig(fused(tmp_path, content)) as rig:
        results = rig.run(0.7, 0.01, names)
    for name in names:
        assert results[name] == pytest.approx(expected[name], abs=1e-6 * np.abs(expected[name]).max())


def test_a_host_can_drive_the_vehicle():
    with Rig(stored(vehicle_fmu(bundled_car(), HERE, True)), {"driver.source": "host_auto_gears"}) as rig:
        rig["driver.host.brake"] = 1.0
        rig.step(2.0)
        assert abs(rig["chassis.speed"]) < 0.01
        rig.set({"driver.host.brake": 0.0, "driver.host.throttle": 0.6, "driver.host.steering": 0.02})
        rig.step(4.0)
        assert rig["chassis.speed"] > 5
        assert rig["chassis.heading"] > 0


def test_the_vehicle_is_small_and_allocates_nothing_in_a_c_host():
    result = c_host.run(c_host.unpack(vehicle_fmu(bundled_car(), HERE, True)), 2.0, ["chassis.speed"], step=7e-4)
    assert result.allocations == 0
    assert 0 < result.peak_bytes < 20e6


@pytest.mark.parametrize(
    ("values", "warns"),
    [
        ({"final_drive.b.teeth": 50}, True),
        ({"gearbox.ratio[2]": 2.0}, True),
        ({"gearbox.ratio[2]": 2.0, "driver.gearing[2]": 22.1}, False),
        ({"chassis.mass": 1400.0}, False),
    ],
)
def test_the_vehicle_warns_of_a_parameter_that_its_derived_values_do_not_follow(values, warns):
    with Rig(stored(vehicle_fmu(bundled_car(), HERE, False)), values) as rig:
        assert [f"--set {next(iter(values))}=" in text for text in rig.log] == [True] * warns
