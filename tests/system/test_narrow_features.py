"""A long step through calm motion must not pass over a bump in a table or a pulse in a formula."""

import re
from math import log, pi, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.native import system_file

from driveline_fmu import Simulation, SimulationError, SystemBuilder, run
from driveline_fmu.modelling import Mechanical, exp, flange, parameter, where

laws = settings(max_examples=25, deadline=None, derandomize=True, database=None)
middles, half_widths = st.floats(12, 48), st.floats(0.02, 3)
RUNNING_UP = {"type": "Inertia", "inertia": 2, "a.torque": 100}  # at 50 rad/s2
BRAKE = {"type": "Clutch", "a.inertia": 1, "initial_speed": 60, "initial_slip": 60, "max_torque": 50, "engagement": 1}


def last(done, name):
    return done.results[name][-1]


@pytest.fixture(scope="module", params=["python", "compiled"])
def brake(request):
    rig = system_file({"stop_time": 1.05, "rigid": [["brake.b", "ground"]], "brake": BRAKE | {"slip_curve": 1}})
    with Simulation(rig, backend=request.param) as sim:
        yield sim


@laws
@given(middles, half_widths, st.sampled_from([3, 21]))
def test_a_bump_in_a_curve_saves_its_time(brake, middle, half_width, points):
    across = np.linspace(-1, 1, points)
    brake.reset({"brake.slip_curve": np.c_[middle + half_width * across, 2 - np.abs(across)]})
    lost = 2 * half_width * (1 - log(2))
    assert 7.5 - last(brake.run(), "brake.slip") == pytest.approx(lost, rel=0.02, abs=1e-3)


@laws
@given(middles, half_widths)
def test_a_hole_in_an_engines_curve_costs_its_time(middle, half_width):
    speeds = 200 + np.array([-150, middle - half_width, middle, middle + half_width, 500])
    engine = {"type": "Engine", "inertia": 1.99, "initial_speed": 200, "throttle": 1, "response_time": 1e-4}
    done = run(
        system_file({"stop_time": 1.2, "engine": engine}),
        overrides={"engine.curve": np.c_[speeds, [100, 100, 50, 100, 100]]},
    )
    assert 260 - last(done, "engine.speed") == pytest.approx(2 * half_width * (2 * log(2) - 1), rel=0.02, abs=1e-3)


@laws
@given(middles, half_widths)
def test_a_hot_spot_in_a_map_makes_its_heat(middle, half_width):
    speeds = [0, middle - half_width, middle, middle + half_width, 100]
    values = [[1000, 1000, 1000 + 9000 * (speed == middle), 1000] for speed in speeds]
    motor = {"type": "Motor", "inertia": 2, "torque_request": 100, "initial_speed": 5}
    motor["loss"] = {"speed": speeds, "torque": [0, 50, 100, 150], "values": values}
    done = run(system_file({"stop_time": 1, "motor": motor}))
    assert last(done, "motor.energy.dissipated") - 1000 == pytest.approx(9000 * half_width / 50, rel=0.01)


@pytest.mark.parametrize("half_width", [1, 0.05])
@pytest.mark.parametrize(
    ("formula", "area"),
    [("max(0, 1 - abs(U))", 1), ("max(0, (1 - U) * (1 + U))", 4 / 3), ("clip(U + 1, 0, 1) - clip(U, 0, 1)", 1)],
)
@pytest.mark.parametrize(("signal", "middle", "rate"), [("a.speed", 30, 50), ("a.a.angle * 10", 90, 300)])
def test_a_pulse_in_a_formula_gives_its_impulse(formula, area, signal, middle, rate, half_width):
    pulse = formula.replace("U", f"(({signal} - {middle}) / {half_width})")
    parts = {"stop_time": 1, "a": RUNNING_UP, "b": {"type": "Inertia", "inertia": 1}}
    done = run(system_file(parts | {"signals": {"b.a.torque": f"1000 * ({pulse})"}}))
    assert last(done, "b.speed") == pytest.approx(1000 * area * half_width / rate, rel=0.01)


def test_the_solver_does_not_creep_along_a_plateau_beside_a_corner():
    parts = {"stop_time": 1, "a": RUNNING_UP, "b": {"type": "Inertia", "inertia": 1}}
    with Simulation(system_file(parts | {"signals": {"b.a.torque": "max(max(a.speed - 45, 0), 1e-6)"}})) as sim:
        steps = sim.solver_steps(["b.speed"])
    assert steps["b.speed"][-1] == pytest.approx(0.25, rel=1e-4)
    assert len(steps["time"]) < 9 * 300  # to creep would take thousands of steps


def test_a_brief_release_lets_a_held_clutch_slip():
    held = BRAKE | {"initial_speed": 0, "initial_slip": 0, "a.torque": 10}
    del held["engagement"]
    parts = {"stop_time": 1, "rigid": [["brake.b", "ground"]], "a": RUNNING_UP, "brake": held}
    done = run(system_file(parts | {"signals": {"brake.engagement": "clip(1e4 * (abs(a.speed - 30) - 0.5), 0, 1)"}}))
    assert done.peaks["brake.slip"].max == pytest.approx(10 * 0.02, rel=0.01)


@pytest.mark.parametrize("stiffness", [6, 10, 17, 31])
def test_a_torque_that_barely_passes_the_holding_limit_breaks_the_hold(stiffness):
    """A flywheel winds a spring to 0.05 % over the limit. The brake then swings under the 20 N.m too much."""
    parts = {"stop_time": 2.2 * sqrt(100 / stiffness), "rigid": [["brake.b", "ground"]]}
    parts["wheel"] = {"type": "Inertia", "inertia": 100, "initial_speed": 100.05 / sqrt(100 * stiffness)}
    parts["spring"] = {"type": "Shaft", "between": ["wheel.b", "brake.a"], "stiffness": stiffness}
    parts["brake"] = BRAKE | {"a.inertia": 0.01, "max_torque": 80, "static_ratio": 1.25, "initial_speed": 0}
    del parts["brake"]["initial_slip"]
    assert run(system_file(parts)).peaks["brake.slip"].max == pytest.approx(20 / sqrt(0.01 * stiffness), rel=0.01)


class Resonant(Mechanical):
    a = flange()
    smooth = parameter("1", 0, "Whether its drag is a bell or a block")

    def equations(self):
        speed = self.a.speed
        self.add_body(2, speed)
        block = where(speed > 29.9, where(speed < 30.1, 30 / speed, 0), 0)  # which must not be worked out at rest
        self.add_torque(100 - 50 * where(self.smooth > 0, exp(-(speed - 30) * (speed - 30) / 0.01), block), speed)


@pytest.mark.parametrize(
    ("smooth", "lost"), [(0, 0.2), (1, 0.1 * sqrt(pi) * sum(0.5**n / sqrt(n) for n in range(1, 60)))]
)
def test_an_own_parts_narrow_drag_costs_its_time(smooth, lost):
    done = run(SystemBuilder("rig", stop_time=1).add("part", Resonant, smooth=smooth))
    assert last(done, "part.a.speed") == pytest.approx(50 - lost, rel=1e-4)


class Limited(Mechanical):
    """A rotor whose speed is 400 t (1 - t), with its peak of 100 rad/s at 0.5 s."""

    a = flange()
    burst = parameter("rad/s", 1000, "Speed at which it fails")
    high = parameter("rad/s", 1000, "Speed at which it warns")

    def equations(self):
        self.add_body(1.0, self.a.speed)
        self.add_torque(400 - 800 * self.time, self.a.speed, work="supplied")
        self.require(self.a.speed < self.burst, "it has burst.")
        self.warn(self.a.speed > self.high, "it is fast.")


@pytest.fixture(scope="module", params=["python", "compiled"])
def limited(request):
    system = SystemBuilder("rig")
    system.add("rotor", Limited)
    with Simulation(system, backend=request.param) as sim:
        yield sim


@laws
@given(st.floats(1, 99.9), st.floats(-1e-3, 1))
def test_an_error_or_a_warning_comes_when_it_is_due_whatever_the_stop_time(limited, speed, time_left):
    due = (1 - sqrt(1 - speed / 100)) / 2
    limited.reset({"rotor.high": speed}, stop_time=due + time_left + 2e-4 * (time_left > 0) - 1e-6)
    told = [float(re.search(r"t = (\S+) s", text)[1]) for text in limited.run().warnings if "fast" in text]
    assert told == pytest.approx([due] * (time_left > 0), abs=2e-4)
    limited.reset({"rotor.burst": speed}, stop_time=1)
    with pytest.raises(SimulationError, match="it has burst") as failure:
        limited.run()
    assert float(re.search(r"t = (\S+) s", str(failure.value))[1]) == pytest.approx(due, abs=2e-4)


def test_an_engine_warns_of_a_brief_overspeed(tmp_path):
    """Its drag is nil, so its speed is 500 + 524 t (1 - t)."""
    (tmp_path / "load.csv").write_text("time,e.b.torque\n0,524\n1,-524\n")
    engine = {"type": "Engine", "inertia": 1, "b.inertia": 1e-6, "initial_speed": 500, "limit_speed": 600}
    engine |= {"ignition": 0, "braking_torque": 0, "braking_slope": 0, "clutch_torque": 1000}
    done = run(system_file({"e": engine}), input=tmp_path / "load.csv")
    assert done.peaks["e.speed"].max == pytest.approx(631, abs=0.01)
    assert ["past limit_speed, to 630" in text for text in done.warnings] == [True]
