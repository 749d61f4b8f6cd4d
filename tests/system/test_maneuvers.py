"""What the car does, against hand calculations. The native form runs these, for speed; its twin is tested to agree."""

from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest
from support.cycles import SHORT_MANEUVERS, write_cycle

from driveline_fmu import Simulation, run

G = 9.80665
RATIOS, FINAL, RADIUS, MASS, WHEEL = (3.72, 2.40, 1.77, 1.26, 1.00), 3.25, 0.294, 1275, 0.9  # the M3's
CARS = ("lotus-49", "m3-e30")  # test_layouts.py has the others
LOOSER = {"lash_crossing_time": 0.05, "impact_speed": 0.05, "impacts_per_second": 0.1, "rms_impact_speed": 0.1}


@pytest.fixture(scope="module")
def drive():
    """Gives the summary and the results of a maneuver."""
    with ExitStack() as stack:

        @cache
        def prepared(vehicle, maneuver, tolerance):
            return stack.enter_context(Simulation(vehicle, maneuver=maneuver, native=True, tolerance=tolerance))

        def drive(maneuver, overrides=None, vehicle="m3-e30", tolerance=None):
            sim = prepared(vehicle, maneuver, tolerance)
            sim.reset(overrides)
            done = sim.run()
            return done.summary | {"warnings": done.warnings}, done.results

        yield drive


@pytest.mark.parametrize("vehicle", CARS)
@pytest.mark.parametrize("maneuver", SHORT_MANEUVERS)
def test_energy_closes_and_metrics_hold_at_a_tighter_tolerance(drive, vehicle, maneuver):
    usual, finer = (drive(maneuver, vehicle=vehicle, tolerance=tolerance)[0] for tolerance in (None, 1e-6))
    assert usual["energy_residual"] < 0.005 and usual["warnings"] == []
    for key in usual.keys() - {"energy_residual", "realtime_factor", "warnings"}:
        assert usual[key] is not None and finer[key] == pytest.approx(usual[key], rel=LOOSER.get(key, 0.02)), key


def test_m3_is_near_its_published_performance(drive):
    assert drive("acceleration")[0]["time_0_100"] == pytest.approx(6.7, rel=0.08)
    assert drive("top-speed")[0]["top_speed"] * 3.6 == pytest.approx(235, rel=0.05)


def test_lotus_has_the_top_speed_of_its_year(drive):
    assert 290 < drive("top-speed", vehicle="lotus-49")[0]["top_speed"] * 3.6 < 315


def test_effective_mass_is_what_the_kinetic_energy_says(drive):
    summary, _ = drive("acceleration")
    for gear in range(1, 6):
        _, results = drive("tip-in", {"gearbox.gear": gear, "chassis.tyre.longitudinal.stiffness": 200})
        stored = sum(results[name][0] for name in results if name.endswith("energy.stored"))
        assert 2 * stored / results["chassis.speed"][0] ** 2 == pytest.approx(
            summary[f"effective_mass_gear_{gear}"], rel=1e-3
        )


def linearised_shuffle(gear, speed, rear_load):
    """The lowest mode of the M3 as a linear chain, with everything referred to the wheels."""
    ratio, efficiency = RATIOS[gear - 1] * FINAL, 0.92
    ahead, behind = efficiency * ratio**2, FINAL**2  # under power, a lossy gear passes on less of the torque
    gearbox = (0.004 + 0.008 / 1.4**2) * ahead + 0.018 * behind
    inertia = np.array([0.16 * ahead, gearbox, 0.015 * behind, 0.008 * behind, 0.04, 0.06, 2 * WHEEL])
    stiffness = np.array([5e3 * ahead, 1.2e4 * behind, 3e4 * behind, 8e4 * behind, 1.5e5, 1.6e4])
    damping = np.array([ahead, behind, behind, 8 * behind, 5, 30])
    twisting = np.eye(6, 7) - np.eye(6, 7, 1)
    body, tyres = MASS * RADIUS**2 + 2 * WHEEL, 22.303 * rear_load * RADIUS

    def rates(state):
        twist, speeds, car, slip = state[:6], state[6:13], state[13], state[14]
        slip_rate = (RADIUS * (speeds[-1] - car) - speed * slip) / 0.2
        road = tyres * (slip + 0.003 * slip_rate)
        net = -twisting.T @ (stiffness * twist + damping * (twisting @ speeds))
        net[-1] -= road
        return np.concatenate([twisting @ speeds, net / inertia, [road / body, slip_rate]])

    poles = np.linalg.eigvals(np.column_stack([rates(column) for column in np.eye(15)]))
    return min(pole.imag for pole in poles if pole.imag > 1) / (2 * np.pi)


@pytest.mark.parametrize("gear", range(1, 6))
def test_shuffle_frequency_is_the_linearised_models(drive, gear):
    summary, results = drive("tip-in", {"gearbox.gear": gear})
    at = np.searchsorted(results["time"], 0.7)
    rear_load = 2 * results["chassis.wheel.rear_left.load"][at]
    expected = linearised_shuffle(gear, results["chassis.speed"][at], rear_load)
    assert summary["shuffle_frequency"] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("vehicle", CARS)
@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"gearbox.gear": 4, "half_shafts.stiffness": 3e3},
        {"chassis.initial_speed": 20},
        {"final_drive": {"kind": "spur", "helix_angle": 1.2, "linear_stiffness": 2e8, "backlash_length": 1e-3}},
    ],
)
def test_a_rolling_start_has_no_jolt(drive, vehicle, overrides):
    _, results = drive("tip-in", overrides, vehicle)
    before = results["time"] < 0.5
    time, torque = results["time"][before], results["chassis.left.shaft.torque"][before]
    ripple = torque - np.polyval(np.polyfit(time, torque, 1), time)
    assert np.abs(ripple).max() < 0.02 * abs(torque[0]) and results["final_drive.impact.count"][before].max() == 0


def test_more_backlash_means_a_longer_crossing_and_a_harder_impact(drive):
    tight, loose = (drive("tip-in", {"final_drive.backlash": lash})[0] for lash in ("2 deg", "6 deg"))
    assert all(loose[key] > 1.2 * tight[key] for key in ("lash_crossing_time", "impact_speed"))


def test_rattle_comes_once_a_firing_and_needs_the_ripple(drive):
    assert drive("rattle")[0]["impacts_per_second"] == pytest.approx(2 * 900 / 60, rel=0.05)
    assert drive("rattle", {"engine.ripple": 0})[0]["impacts_per_second"] == 0


@pytest.mark.parametrize("vehicle", CARS)
def test_locking_helps_on_split_mu(drive, vehicle):
    speeds = [
        drive("split-mu", {"differential.kind": k}, vehicle)[0]["final_speed"] for k in ("open", "salisbury", "locked")
    ]
    assert 0 < 1.05 * speeds[0] < speeds[1] < speeds[2] / 1.05


@pytest.mark.parametrize(("kind", "fraction", "preload"), [("open", 0, 0), ("salisbury", 0.25, 50)])
def test_split_mu_agrees_with_a_hand_calculation(drive, kind, fraction, preload):
    """Once the engine is at its limiter, the icy wheel's sliding friction sets what the other one may take."""
    _, results = drive("split-mu", {"differential.kind": kind, "chassis.rolling_resistance": 0})
    x = 22.303 * 0.97 / (0.1 * 1.1739 * 1.6411)
    sliding = 0.1 * 1.1739 * np.sin(1.6411 * np.arctan(x - 0.46403 * (x - np.arctan(x))))
    gain = (1 + fraction) / (1 - fraction)
    # The icy wheel slows as the other speeds up, and gives up its momentum.
    mass = MASS + (3 + gain) * WHEEL / RADIUS**2
    per_load = sliding * (1 + gain)
    expected = (per_load * 0.24 * MASS * G + preload / (1 - fraction) / RADIUS) / (
        mass - per_load * MASS * 0.5 / 2.562 / 2
    )
    late = results["time"] >= 3
    assert results["chassis.acceleration"][late].mean() == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("vehicle", CARS)
def test_more_coast_locking_steadies_lift_off(drive, vehicle):
    runs = [drive("lift-off", {"differential.coast_ramp": f"{ramp} deg"}, vehicle)[0] for ramp in (90, 60, 30)]
    for key in ("peak_yaw_rate", "peak_body_slip_angle", "mean_yaw_moment"):
        assert runs[0][key] > runs[1][key] > runs[2][key], key


def test_a_locked_differential_understeers_at_a_light_throttle(drive):
    rates = [
        drive("corner-exit", {"differential.kind": kind})[1]["chassis.yaw_rate"][290] for kind in ("open", "locked")
    ]
    assert 0 < rates[1] < 0.97 * rates[0]


def test_steady_cornering_follows_the_single_track_model(tmp_path):
    (tmp_path / "bend.toml").write_text(
        'stop_time = 5\nstart = {gear = 3, speed = 20}\n[[phase]]\nspeed = "keep"\ngear = "keep"\nsteering = 0.004\n'
    )
    results = run(maneuver=tmp_path / "bend.toml", overrides={"differential.kind": "open"}, native=True).results
    understeer = (1 / 16 - 1 / 21.92) / G
    assert results["chassis.yaw_rate"][-1] == pytest.approx(20 * 0.004 / (2.562 + understeer * 400), rel=0.03)
    shift = results["chassis.wheel.rear_right.load"][-1] - results["chassis.wheel.rear_left.load"][-1]
    assert shift == pytest.approx(2 * 0.45 * MASS * results["chassis.lateral_acceleration"][-1] * 0.5 / 1.433, rel=0.01)


def test_brakes_hold_on_a_grade_without_creep(tmp_path):
    (tmp_path / "hold.csv").write_text("time,throttle,brake\n0,0,0.6\n12,0,0.6\n")
    results = run(maneuver=tmp_path / "hold.csv", overrides={"chassis.road.grade": "25 %"}, native=True).results
    late = results["time"] > 6
    assert np.ptp(results["chassis.distance"][late]) < 1e-6 and abs(results["chassis.distance"][-1]) < 0.01
    assert results["engine.speed"][-1] == pytest.approx(900 * np.pi / 30, rel=1e-3)


def test_coasting_in_neutral_slows_as_drag_and_rolling_resistance_say(tmp_path):
    (tmp_path / "coast.csv").write_text("time,throttle,gear\n0,0,N\n2,0,N\n")
    results = run(maneuver=tmp_path / "coast.csv", overrides={"chassis.initial_speed": 30}, native=True).results
    force = (
        0.6 * 0.33 * 1.87 * results["chassis.speed"][-1] ** 2 + 0.015 * MASS * G + FINAL / RADIUS
    )  # 1 N.m of preload
    mass = MASS + (4 * WHEEL + 0.1 + 0.041 * FINAL**2) / RADIUS**2
    assert results["chassis.acceleration"][-20:].mean() == pytest.approx(-force / mass, rel=0.01)


def test_the_car_reverses(tmp_path):
    (tmp_path / "back.csv").write_text("time,throttle,gear\n0,0.3,R\n3,0.3,R\n")
    done = run(maneuver=tmp_path / "back.csv", native=True)
    assert done.summary["final_speed"] < -1 and done.summary["energy_residual"] < 0.005


def test_a_dropped_clutch_stalls_the_engine_with_a_warning(tmp_path):
    (tmp_path / "stall.csv").write_text("time,throttle,brake,gear,clutch\n0,0,1,1,0\n1,0,1,1,0\n")
    assert any("stalled" in warning for warning in run(maneuver=tmp_path / "stall.csv", native=True).warnings)


@pytest.mark.parametrize("vehicle", CARS)
def test_the_driver_follows_a_drive_cycle_within_2_km_h(vehicle, tmp_path):
    done = run(vehicle, maneuver=write_cycle(tmp_path / "cycle.csv", 200), native=True)
    assert done.results["time"][-1] == 200 and done.warnings == []
    # Regulations allow 2 km/h and, as for a gear change, a second's lag.
    assert (
        done.summary["speed_error_rms"] < 0.5 / 3.6
        and np.percentile(np.abs(done.results["chassis.speed"] - done.results["driver.target_speed"]), 99.5) < 2 / 3.6
    )
    assert done.summary["energy_residual"] < 0.005
