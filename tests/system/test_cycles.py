"""Energy and fuel on the standard cycles, against quasi-static sums and the US EPA's measurements."""

from functools import cache

import numpy as np
import pytest

from driveline_fmu import Simulation, run
from driveline_fmu.system.model_files import bundled
from driveline_fmu.vehicle.consumption import Consumption
from driveline_fmu.vehicle.drive import roles_of
from driveline_fmu.vehicle.maneuver import load_maneuver

G, LB, LBF, MPH = 9.80665, 0.45359237, 4.448222, 0.44704
MPG = 1609.344 / 3.785411784e-3  # m/m3
PETROL = 43e6 * 745  # J/m3
LEAF_AS_TESTED = {
    "chassis.mass": "3750 lb",
    "chassis.road_load.a": "33.78 lbf",
    "chassis.road_load.b": "0.0618 lbf/mph",
    "chassis.road_load.c": "0.02282 lbf/mph^2",
}


@cache
def driven(vehicle, cycle):
    return run(vehicle, maneuver=cycle, native=True, overrides=LEAF_AS_TESTED if vehicle == "leaf" else {})


def schedule(cycle, step=0.1):
    """The middle of each step: its time, speed and acceleration."""
    rows = [(row["time"], row["speed"]) for row in load_maneuver(cycle, until=1e9).rows()]
    rows.append((rows[-1][0] + 1, 0.0))
    time = np.arange(0, rows[-1][0] + step / 2, step)
    speed = np.interp(time, *np.transpose(rows))
    return time[1:] - step / 2, (speed[1:] + speed[:-1]) / 2, np.diff(speed) / step


@pytest.mark.parametrize(
    ("cycle", "duration", "length"),
    [("udds", 1369, 11990), ("hwfet", 765, 16507), ("us06", 600, 12888), ("wltc", 1800, 23266)],
)
def test_a_cycle_has_its_published_length(cycle, duration, length):
    assert load_maneuver(cycle).stop_time == duration
    assert 0.1 * schedule(cycle)[1].sum() == pytest.approx(length, abs=1)


@pytest.mark.tools
@pytest.mark.parametrize(("cycle", "at_the_wall"), [("udds", 138), ("hwfet", 159.5)])
def test_the_leaf_draws_what_a_quasi_static_sum_and_the_epa_say(cycle, at_the_wall):
    _, speed, acceleration = schedule(cycle)
    gearing, mph = 7.9377 / 0.306, speed / MPH
    mass = 3750 * LB + (0.051 * 7.9377**2 + 0.004 * (74 / 17) ** 2 + 0.07 + 4 * 0.9) / 0.306**2
    force = mass * acceleration + LBF * (33.78 + 0.0618 * mph + 0.02282 * mph**2)
    turning = speed * gearing
    most_regenerated = np.minimum(150 * turning, 3e4) * np.minimum(turning / 41.9, 1)
    power = np.where(force > 0, force * speed / (0.97 * 0.9), 0.9 * np.maximum(0.97 * force * speed, -most_regenerated))
    found = driven("leaf", cycle).summary["battery_energy_per_distance"]
    assert found == pytest.approx((power + 250).sum() / speed.sum(), rel=0.03)
    assert found / 3.6 / 0.86 == pytest.approx(at_the_wall, rel=0.15)  # Wh/km, with the charger's loss


@pytest.mark.tools
def test_the_range_is_the_usable_energy_over_the_consumption():
    summary = driven("leaf", "hwfet").summary
    cell = np.interp(
        np.linspace(0.05, 0.95, 901), [0.06, 0.165, 0.37, 0.58, 0.79, 1], [3.531, 3.723, 3.869, 3.949, 4.048, 4.182]
    )
    usable = 0.9 * 61 * 3600 * 96 * cell.mean()
    assert 0.97 < summary["range"] * summary["battery_energy_per_distance"] / usable < 1  # less the battery's own heat


@pytest.mark.tools
def test_the_m3_burns_what_a_quasi_static_sum_says():
    done, (time, speed, acceleration) = driven("m3-e30", "hwfet"), schedule("hwfet")
    gear = np.interp(time, done.results["time"], done.results["gearbox.engaged_gear"]).round().clip(1).astype(int)
    ratio = np.array([3.72, 2.40, 1.77, 1.26, 1.00])[gear - 1]
    gearing = ratio * 3.25 / 0.294
    turning = np.maximum(speed * gearing, 900 * np.pi / 30)
    force = (1275 + 48) * acceleration + 0.015 * 1275 * G + 0.6 * 0.33 * 1.87 * speed**2
    torque = force / gearing + 1.5 / ratio  # with the pinion's bearings
    torque = torque * np.where(torque > 0, 1 / 0.92, 0.92) + 0.5 + 0.003 * turning + 0.168 * gearing * acceleration
    fuel_power = np.maximum(torque + 15 + 0.05 * turning, 0) * turning / 0.38
    assert done.summary["fuel_per_distance"] == pytest.approx(fuel_power.sum() / speed.sum() / PETROL, rel=0.03)
    assert any("(assumed)" in measure.label for measure in done.measures)


@pytest.mark.tools
def test_the_prius_on_the_highway_is_near_the_epas_figure():
    assert 1 / driven("prius", "hwfet").summary["fuel_per_distance"] / MPG == pytest.approx(70.2, rel=0.15)


@pytest.mark.tools
def test_the_fuel_figure_does_not_depend_on_the_first_charge():
    usual = driven("prius", "hwfet").summary
    full = run("prius", maneuver="hwfet", native=True, overrides={"battery.initial_charge": 0.8}).summary
    assert full["fuel_used"] < 0.93 * usual["fuel_used"]
    assert full["fuel_per_distance"] == pytest.approx(usual["fuel_per_distance"], rel=0.03)


@pytest.mark.tools
@pytest.mark.parametrize("vehicle", bundled("vehicles"))
def test_each_car_follows_wltc_and_accounts_for_its_energy(vehicle):
    done = driven(vehicle, "wltc")
    summary, model, course = done.summary, done.case.model, done.course
    assert summary["speed_error_max"] < 2 / 3.6 and summary["energy_residual"] < 0.005 and done.warnings == []
    assert len(done.results.names) < 30
    if vehicle in ("prius", "p2-dct"):
        assert done.results["battery.charge"][-1] == pytest.approx(done.results["battery.charge"][0], rel=0.05)
    used = Consumption(model, roles_of(model), lambda name: course[name][-1] - course[name][0])
    assert sum(used.destinations().values()) == pytest.approx(used.fuel_energy + used.from_the_cells, rel=0.005)
    assert {chart.title for chart in done.report().bar_charts} == {"Where the energy went [kWh]"}
    assert "Yaw rate" not in [plot.title for plot in done.plots()]


@pytest.mark.tools
def test_without_native_a_cycle_runs_in_one_piece_and_gives_the_same(tmp_path):
    plain, native = run("leaf", maneuver="hwfet", out=tmp_path), run("leaf", maneuver="hwfet", native=True)
    assert plain.subtitle.endswith("in one piece") and not plain.warnings
    for key in ("battery_energy_per_distance", "range", "speed_error_max"):
        assert plain.summary[key] == pytest.approx(native.summary[key], rel=1e-4)
    # The package that it leaves runs as it is, as does any with a step or over a short time.
    for source, options in (
        (tmp_path / "leaf.ssp", {}),
        ("leaf", {"maneuver": "hwfet", "step": "1 ms"}),
        ("leaf", {"maneuver": "hwfet", "stop_time": 300}),
    ):
        with Simulation(source, **options) as sim:
            sim.advance(3)
            assert sim.so_far().subtitle.endswith("1 ms step")
            assert sim["chassis.speed"] == pytest.approx(native.results["chassis.speed"][15], abs=0.01)
