"""What a system's solver gets right with no settings, against closed forms."""

from dataclasses import replace
from math import pi, sqrt

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from support.systems import inertia, saved, trajectory
from support.train import CLUTCH, MESH, SHAFT, Body, Link, Train

from driveline_fmu import Simulation

MOTOR, LOAD = 0.01, 0.05
REDUCED = MOTOR * LOAD / (MOTOR + LOAD)
RPM_15000 = 15_000 * pi / 30


def ringing(kind, stiffness, speed, braked, damping_ratio=0.01):
    """The link carries 200 N.m, and starts 4 N.m short of that. With no brake, the load takes it by accelerating."""
    gap = 5e-3 * (kind == MESH)
    damping = 2 * damping_ratio * sqrt(stiffness * REDUCED)
    link = Link(kind, 0, 1, 1, stiffness, damping, gap, 1e9, twist=gap + 196 / stiffness)
    drive = 200 if braked else 200 * (1 + MOTOR / LOAD)
    return Train([Body(MOTOR, speed, torque=drive), Body(LOAD, speed, torque=-200 * braked)], [link], 1.0)


def amplitude_after(cycles, train, steps_per_quarter=1, inputs=None):
    """From two points a quarter of a cycle apart."""
    period = 2 * pi * sqrt(REDUCED / train.links[0].stiffness)
    step = period / 4 / steps_per_quarter
    torque = trajectory(train.tables(), (cycles + 0.25) * period, step, inputs)[train.torque_name(0)]
    return np.hypot(*(torque[[-1 - steps_per_quarter, -1]] - 200))


@pytest.mark.parametrize("braked", [True, False])
@pytest.mark.parametrize("speed", [0, RPM_15000])
@pytest.mark.parametrize(("kind", "stiffness"), [(SHAFT, 2e3), (SHAFT, 2e6), (MESH, 1e5)])
def test_a_light_ringing_on_a_load_keeps_its_amplitude(kind, stiffness, speed, braked):
    expected = 4 * np.exp(-0.01 * 2 * pi * 20)
    assert amplitude_after(20, ringing(kind, stiffness, speed, braked)) == pytest.approx(expected, rel=0.02)


@pytest.fixture(scope="module", params=["shaft", "play", "damper", "mesh"])
def spring(request):
    """A rig of two bodies, and a function from its spring's stiffness, damping and twist to the overrides for that."""
    bodies = {"m": inertia(1, initial_speed=0), "l": inertia(1)}
    between, joined = {"type": "Shaft", "between": ["m.b", "l.a"], "stiffness": 1}, {"a.inertia": 0, "b.inertia": 0}
    tables, values = {
        "shaft": (between, lambda k, c, x: {"stiffness": k, "damping": c, "initial_torque": k * x}),
        "play": (between | {"backlash": 0.01}, lambda k, c, x: {"stiffness": k, "damping": c, "initial_torque": k * x}),
        "damper": (
            {"type": "TorsionDamper", "stage": [{"stiffness": 1, "angle": 1}], **joined},
            lambda k, c, x: {"stage[1].stiffness": k, "stop_stiffness": 9 * k, "damping": c, "initial_twist": x},
        ),
        "mesh": (
            {"type": "GearMesh", "a.teeth": 20, "b.teeth": 20, "backlash": 0.01, "sharpness": 1e12, **joined},
            lambda k, c, x: {"stiffness": k, "damping_time": c / k, "initial_penetration": 0.005 + x},
        ),
    }[request.param]
    rigid = [] if "between" in tables else [["m.b", "s.a"], ["s.b", "l.a"]]
    with Simulation(saved(bodies | {"s": tables, "rigid": rigid}), backend="python") as sim:
        yield sim, values, "s.mesh_torque" if request.param == "mesh" else "s.torque"


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.floats(-6, 6), st.floats(30, 15_000), st.floats(-8, -0.5), st.sampled_from([0, RPM_15000]))
@example(5.3, 200, -5.3, 0)  # a ship's
@example(0, 15_000, -6, RPM_15000)
def test_so_does_one_between_bodies_of_any_size(spring, decades, frequency, twist_decades, speed):
    (sim, values, torque), body, period = spring, 10**decades, 2 * pi / frequency
    stiffness = body / 2 * frequency**2
    assume(stiffness > 3)
    load = max(stiffness * 10**twist_decades, 1)
    overrides = {
        f"s.{name}": x for name, x in values(stiffness, 0.01 * body * frequency, 1.02 * load / stiffness).items()
    }
    overrides |= {"m.inertia": body, "l.inertia": body, "m.a.torque": load, "l.b.torque": -load}
    sim.reset(overrides | {"m.initial_speed": speed}, stop_time=21 * period)
    sim.advance(20 * period)
    first = sim[torque]
    sim.advance(period / 4)
    found = np.hypot(first - load, sim[torque] - load)
    assert found == pytest.approx(0.02 * load * np.exp(-0.01 * 2 * pi * 20), rel=0.02)


def test_so_does_one_of_a_twentieth_of_a_percent_of_the_load():
    train = ringing(SHAFT, 2e3, RPM_15000, True)
    train.links[0] = replace(train.links[0], twist=199.9 / 2e3)
    assert amplitude_after(20, train) == pytest.approx(0.1 * np.exp(-0.01 * 2 * pi * 20), rel=0.02)


@pytest.mark.parametrize("steps_per_quarter", [3, 6, 9, 20])
def test_a_host_that_changes_an_input_at_every_step_does_not_damp_it(steps_per_quarter):
    train = ringing(SHAFT, 2e3, RPM_15000, False)
    found = amplitude_after(20, train, steps_per_quarter, lambda time: {"body1.b.torque": 1e-6 * time})
    assert found == pytest.approx(4 * np.exp(-0.01 * 2 * pi * 20), rel=0.02)


def ringing_after(tmp_path, corners, load):
    """Its amplitude 20 periods after the last corner of the load, over the exact one. Times are in periods."""
    train, period = ringing(SHAFT, 2e3, RPM_15000, False), 2 * pi * sqrt(REDUCED / 2e3)
    train = Train([replace(body, torque=0) for body in train.bodies], [replace(train.links[0], twist=0)], 1.0)
    times, torques = period * np.array(corners), np.array(load)
    rows = "".join(f"{time},{torque * (1 + MOTOR / LOAD)}\n" for time, torque in zip(times, torques, strict=True))
    (tmp_path / "load.csv").write_text(f"time,body0.a.torque\n{rows}{2 * times[-1] + 1},{rows.split(',')[-1]}")
    source, stop = saved(train.tables()), times[-1] + 20 * period
    with Simulation(source, input=tmp_path / "load.csv", stop_time=stop + period, backend="python") as simulation:
        simulation.advance(stop)
        first = simulation["link0.torque"]
        simulation.advance(period / 4)
        found = np.hypot(first - load[-1], simulation["link0.torque"] - load[-1])
    # Each change in the load's slope starts a ringing of that change over the frequency.
    bends, root = np.diff([0, *np.diff(torques) / np.diff(times), 0]), (1j * sqrt(1 - 1e-4) - 0.01) * 2 * pi / period
    return found / abs(np.sum(bends / root * np.exp(root * (stop - times))))


@pytest.mark.parametrize("periods", [1.02, 2.04, 10.5])
def test_so_does_one_that_the_rise_of_the_load_leaves_behind(tmp_path, periods):
    assert ringing_after(tmp_path, [0, periods], [0, 200]) == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize(("wait", "jump"), [(150, 4), (1500, 4), (1500, 1)])
def test_and_one_that_begins_after_a_calm_with_steps_of_many_periods(tmp_path, wait, jump):
    assert ringing_after(tmp_path, [0, 5, wait, wait + 0.02], [0, 200, 200, 200 + jump]) == pytest.approx(1, rel=0.02)


def test_an_undamped_ringing_lasts():
    assert amplitude_after(300, ringing(SHAFT, 2e3, 100, True, damping_ratio=0)) == pytest.approx(4, rel=0.02)


def test_an_undamped_rattle_keeps_its_energy():
    stop = {"type": "Spring", "between": ["mass.b", "ground"], "stiffness": 1e4, "gap": 0.1}
    found = trajectory({"mass": {"type": "Mass", "mass": 2, "initial_speed": 1}, "stop": stop}, 5, 0.05)
    assert found["mass.speed"] ** 2 + found["stop.force"] ** 2 / 2e4 == pytest.approx(1, rel=3e-3)


@pytest.mark.parametrize(("start", "load"), [(1.4e-3, 0), (-0.9e-3, 20)])
def test_the_energy_of_a_damped_impact_closes_at_every_moment(start, load):
    mesh = {"type": "GearMesh", "a.inertia": 0.01, "b.inertia": 0.02, "stiffness": 1e6, "backlash": 2e-3}
    mesh |= {
        "sharpness": 1e6,
        "damping_time": 1e-4,
        "initial_penetration": start,
        "a.torque": load,
        "b.torque": -2 * load,
    }
    found = trajectory({"mesh": mesh}, 3e-3, 5e-6)
    energy = found["mesh.energy.stored"] + found["mesh.energy.dissipated"]
    assert energy == pytest.approx(energy[0] + load * (found["mesh.penetration"] - start), abs=1e-3 * energy.max())


def test_a_common_speed_changes_no_torque():
    slow, fast = (trajectory(ringing(SHAFT, 2e3, speed, True).tables(), 0.1)["link0.torque"] for speed in (0, 1500))
    assert fast == pytest.approx(slow, abs=1e-6)


@pytest.mark.parametrize("interval", [1e-3, 0.25])
def test_a_clutch_slips_at_a_crest_that_only_just_passes_its_limit(interval):
    """The shaft's torque swings from 0 to 100 N.m, and the clutch holds 98. Once loose, it carries only 40."""
    links = [Link(SHAFT, 0, 1, 1, 100), Link(CLUTCH, 1, 2, limit=40, holding=98)]
    train = Train([Body(0.1, torque=50), Body(1e-3), Body(1e4)], links, 0.25)
    expected = train.solution(0.25, 1e-6)[0][0, -1]
    assert trajectory(train.tables(), 0.25, interval)["link0.torque"][-1] == pytest.approx(expected, rel=1e-3)


def test_a_long_chain_of_clutches_slips_at_its_weakest_and_locks_again():
    """The 7 rotors ahead of it spin down against 20 N.m, which speeds up the other 6 against their drag."""
    system = {"rigid": []}
    for n in range(12):
        system[f"rotor{n}"] = inertia(0.1, initial_speed=30 if n <= 6 else 0, damping=0.05 * (n > 6))
        system[f"clutch{n}"] = {"type": "Clutch", "engagement": 1, "max_torque": 20 if n == 6 else 500}
        system[f"clutch{n}"] |= {"a.inertia": 0, "b.inertia": 0}
        system["rigid"] += [[f"rotor{n}.b", f"clutch{n}.a"], [f"clutch{n}.b", f"rotor{n + 1}.a"]]
    system["rotor12"] = inertia(0.1, initial_speed=0, damping=0.05)
    run = trajectory(system, 1.0, 0.1)
    assert run["rotor0.speed"][4] == pytest.approx(30 - 0.4 * 20 / 0.7, rel=1e-6)
    assert run["rotor12.speed"][4] == pytest.approx(20 / 0.3 * (1 - np.exp(-0.5 * 0.4)), rel=1e-6)
    assert run["rotor12.speed"][-1] == pytest.approx(run["rotor0.speed"][-1], abs=1e-8)
    assert run["rotor0.speed"][-1] == pytest.approx(run["rotor0.speed"][-4] * np.exp(-0.3 * 0.3 / 1.3), rel=1e-6)
    heat = sum(x[-1] for name, x in run.items() if name.endswith("energy.dissipated"))
    assert heat == pytest.approx(0.7 * 30**2 / 2 - 1.3 * run["rotor0.speed"][-1] ** 2 / 2, rel=1e-4)
