"""A state that rides on a threshold at which its own rate jumps, beside closed forms."""

from math import exp, log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driveline_fmu import Simulation, SystemBuilder, run
from driveline_fmu.modelling import Component, both, clip, either, output, parameter, sign, signal, state, where

FORMS = ["python", "compiled", "package"]
CLAMPS = {
    "size": lambda part, asked, error: where(abs(asked) < part.limit, error, 0),
    "product": lambda part, asked, error: (abs(asked) <= part.limit) * error,
    "sides": lambda part, asked, error: where(
        either(both(asked > part.limit, error > 0), both(asked < -part.limit, error < 0)), 0, error
    ),
    "case": lambda part, asked, error: 0 if part.case("saturated", abs(asked) > part.limit) else error,
}


def speed_loop(clamp):
    class Governor(Component):
        target = parameter("rad/s", 100, "Speed to reach")
        gain = parameter("N.m.s/rad", 4, "Proportional gain")
        integral_gain = parameter("N.m/rad", 40, "Integral gain")
        limit = parameter("N.m", 50, "Most torque")
        speed = signal("rad/s", "Speed now")
        torque = output("N.m", "Torque")
        integral = state("N.m", "Integral term")

        def equations(self):
            error = self.target - self.speed
            asked = self.gain * error + self.integral
            self.torque = clip(asked, -self.limit, self.limit)
            self.der(self.integral, self.integral_gain * CLAMPS[clamp](self, asked, error))

    system = SystemBuilder("loop", stop_time=3).add("load", "Inertia", inertia=1).add("governor", Governor)
    return system.signal("governor.speed", "load.speed").signal("load.a.torque", "governor.torque")


def overshoot(gain, integral_gain, limit):
    """It leaves the limit once the integral can no longer keep up with the falling error, and is linear from there."""
    error, time = min(gain * limit / integral_gain, limit / gain), np.linspace(0, 3, 300_001)
    one, other = np.roots([1, gain, integral_gain]) + 0j
    first = (-limit - other * error) / (one - other)
    return -(first * np.exp(one * time) + (error - first) * np.exp(other * time)).real.min()


@pytest.mark.parametrize(
    ("clamp", "form"), [*((clamp, "python") for clamp in CLAMPS), *(("sides", f) for f in FORMS[1:])]
)
def test_a_governor_that_stops_integrating_at_its_limit_overshoots_as_it_should(clamp, form):
    with Simulation(speed_loop(clamp), backend=form) as sim:
        assert sim.run().peaks["load.speed"].max - 100 == pytest.approx(overshoot(4, 40, 50), rel=0.01)


@pytest.fixture(scope="module")
def loop():
    with Simulation(speed_loop("size"), backend="compiled") as sim:
        yield sim


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.floats(2, 8), st.floats(30, 300), st.floats(50, 500), st.sampled_from([-1, 1]))
def test_it_does_so_with_any_gains_and_either_way(loop, gain, integral_gain, limit, way):
    values = {"gain": gain, "integral_gain": integral_gain, "limit": limit, "target": way * 2 * limit}
    loop.reset({f"governor.{name}": value for name, value in values.items()})
    peak = loop.run().peaks["load.speed"]
    assert max(peak.max, -peak.min) - 2 * limit == pytest.approx(overshoot(gain, integral_gain, limit), rel=0.01)


class Thermostat(Component):
    """Heats with 100 W below 60 K over the air, to which it loses 1 W/K, from a mass of 1 J/K."""

    warmth = output("K", "Over the air")
    heating = output("W", "Power of the heater")
    used = output("J", "Its integral")

    def equations(self):
        self.heating = where(self.warmth < 60, 100, 0)
        self.der(self.warmth, self.heating - self.warmth)
        self.der(self.used, self.heating)


@pytest.mark.parametrize("form", FORMS)
def test_what_a_thermostat_switches_is_its_mean(form):
    with Simulation(SystemBuilder("room", stop_time=3).add("room", Thermostat), backend=form) as sim:
        done, warming = sim.run(), log(100 / 40)
    assert done.results["room.warmth"][500] == pytest.approx(100 * (1 - exp(-0.5)), rel=1e-4)
    assert done.results["room.heating"][1000:] == pytest.approx(60, rel=0.01)
    assert done.results["room.used"][-1] == pytest.approx(100 * warming + 60 * (3 - warming), rel=1e-4)


class RateLimiter(Component):
    asked = signal("rad/s", "What it follows")
    given = output("rad/s", "At no more than 2 rad/s2")

    def equations(self):
        self.der(self.given, 2 * sign(self.asked - self.given))


@pytest.mark.parametrize("form", FORMS)
def test_a_rate_limiter_catches_up_and_follows(form, tmp_path):
    (table := tmp_path / "asked.csv").write_text("time,limiter.asked\n0,1\n2,3\n2.1,0\n3,0\n")
    with Simulation(SystemBuilder("rig").add("limiter", RateLimiter), input=table, backend=form) as sim:
        results = sim.run().results
    expected = np.interp(results["time"], [0, 1, 2, 3], [0, 2, 3, 1])
    assert results["limiter.given"] == pytest.approx(expected, abs=5e-3)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.floats(-1.9, 1.9))
def test_a_rate_limiter_follows_any_ramp_that_it_can(slope):
    system = SystemBuilder("rig", stop_time=1).add("limiter", RateLimiter)
    system.add("load", "Inertia", inertia=1, **{"a.torque": slope}).signal("limiter.asked", "load.speed")
    assert run(system, native=True).results["limiter.given"][-1] == pytest.approx(slope, abs=1e-4)
