"""The whole car as one FMU, as a host meets it."""

import contextlib
import io
import re
from functools import cache

import fmpy
import numpy as np
import pytest
from support import c_host
from support.cycles import SHORT_MANEUVERS
from support.native import HERE, in_one_piece, stored
from support.rig import Rig

from driveline_fmu import check, run
from driveline_fmu.fmi.package.package import native_builder, package
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.runtime import timing
from driveline_fmu.runtime.sources import load_model
from driveline_fmu.system.model_files import locate

TORQUE = "differential.left.shaft.torque"


@cache
def vehicle(maneuver="acceleration"):
    return stored(in_one_piece(maneuver=maneuver))


def ripple(torque):
    """About a straight line, since the drag falls as the car slows."""
    rows = np.arange(len(torque))
    return np.ptp(torque - np.polyval(np.polyfit(rows, torque, 1), rows)) / abs(torque.mean())


@pytest.mark.tools
def test_it_passes_the_acceptance_test():
    report = check(vehicle())
    assert report.with_status("fail") + report.with_status("skip") == []


def test_a_host_can_drive_it():
    with Rig(vehicle(), {"driver.source": "host_auto_gears"}) as rig:
        rig["driver.host.brake"] = 1.0
        rig.step(2.0)
        assert abs(rig["chassis.speed"]) < 0.01
        rig.set({"driver.host.brake": 0.0, "driver.host.throttle": 0.6, "driver.host.steering": 0.02})
        rig.step(4.0)
        assert rig["chassis.speed"] > 5
        assert rig["chassis.heading"] > 0


def test_it_is_small_and_allocates_nothing_in_a_c_host():
    result = c_host.run(c_host.unpack(vehicle().read_bytes()), 2.0, ["chassis.speed"], step=7e-4)
    assert result.allocations == 0
    assert 0 < result.peak_bytes < 20e6


def test_a_parameter_set_by_the_host_reaches_the_start_and_the_driver():
    values = {"final_drive.b.teeth": 48, "gearbox.ratio[2]": 2.0, "chassis.rear.wheel_radius": 0.32}
    with Rig(vehicle("tip-in"), values | {"final_drive.backlash": 0.1, "engine.limit_speed": 650.0}) as rig:
        results = rig.run(0.4, 1e-3, [TORQUE, "chassis.speed"])
        assert results["chassis.speed"][0] == pytest.approx(0.35 * 650 / (2.0 * 48 / 12) * 0.32)
        assert ripple(results[TORQUE]) < 0.02 and rig.log == []
    with Rig(vehicle(), values | {"engine.limit_speed": 650.0}) as rig:
        results = rig.run(5, 2e-3, ["engine.speed", "driver.gear"])
    assert results["engine.speed"][results["driver.gear"] == 1].max() == pytest.approx(0.97 * 650, rel=0.02)
    assert results["driver.gear"][-1] > 1


def steady_loads():
    variables = fmpy.read_model_description(vehicle("tip-in")).modelVariables
    loads = r".*\.torque|bearing\.(\w+_force|bending_moment|moment\[\d])"
    return [v.name for v in variables if v.causality == "input" and re.fullmatch(loads, v.name)]


def test_it_starts_steadily_with_any_steady_load():
    assert len(steady_loads()) > 15
    for name in steady_loads():
        with Rig(vehicle("tip-in"), {name: 2000.0 if "force" in name else -30.0}) as rig:
            assert ripple(rig.run(0.4, 2e-3, [TORQUE])[TORQUE]) < 0.002, name


@pytest.mark.parametrize("load", [{"gearbox.b.torque": -30}, {"bearing.radial_force": 5e3, "chassis.left.torque": 40}])
def test_the_package_starts_steadily_too(load):
    assert ripple(run(maneuver="tip-in", overrides=load, stop_time=0.4).results[TORQUE][1:]) < 0.02


@pytest.mark.parametrize("maneuver", ["tip-in", pytest.param("acceleration", marks=pytest.mark.tools)])
def test_model_exchange_under_cvode_agrees_with_co_simulation(maneuver):
    names = ["chassis.speed", "engine.speed", TORQUE]
    with contextlib.redirect_stdout(io.StringIO()):
        exchange, own = (
            fmpy.simulate_fmu(vehicle(maneuver), fmi_type=kind, output=names, output_interval=0.01, record_events=False)
            for kind in ("ModelExchange", "CoSimulation")
        )
    assert exchange["time"][-1] == pytest.approx(own["time"][-1])
    for name in names:
        gap = np.interp(own["time"], exchange["time"], exchange[name]) - own[name]
        assert np.sqrt(np.mean(gap**2)) < 0.01 * np.abs(own[name]).max(), name
    assert exchange["chassis.speed"][-1] == pytest.approx(own["chassis.speed"][-1], rel=1e-3)


def test_a_step_steer_begins_from_straight_running():
    with Rig(vehicle("tip-in"), {"driver.source": "host", "driver.host.gear": 2, "driver.host.steering": 0.05}) as rig:
        yaw_rate = rig.run(0.5, 0.1, ["chassis.yaw_rate"])["chassis.yaw_rate"]
        assert yaw_rate[0] == 0 and yaw_rate[-1] == pytest.approx(rig["chassis.speed"] * 0.05 / 2.562, rel=0.1)
        assert rig.log == []


@pytest.mark.tools
def test_no_result_depends_on_what_the_parts_are_called(tmp_path):
    parts = ["driver", "engine", "gearbox", "bearing", "final_drive", "differential", "chassis"]
    other = dict(zip(parts, ["stig", "s14", "getrag", "hanger", "crown", "zf", "body"], strict=True))
    names = rf'(?<=[\["])({"|".join(parts)})(?=[\].])'
    (tmp_path / "car.toml").write_text(
        re.sub(names, lambda found: other[found[1]], locate("vehicles", "m3-e30").read_text("utf-8")), "utf-8"
    )
    usual, renamed = (run(car, maneuver="split-mu", stop_time=0.6) for car in ("m3-e30", tmp_path / "car.toml"))
    assert renamed.results[f"{other['chassis']}.speed"] == pytest.approx(usual.results["chassis.speed"])
    assert renamed.summary | {"realtime_factor": 0} == pytest.approx(usual.summary | {"realtime_factor": 0})


@pytest.mark.tools
@pytest.mark.parametrize("car", ["m3-e30", "lotus-49"])
@pytest.mark.parametrize("maneuver", SHORT_MANEUVERS)
def test_the_package_approaches_it_as_the_step_shrinks(car, maneuver, tmp_path):
    exact = run(car, maneuver=maneuver, native=True, tolerance=1e-6).summary
    keys = [key for key in exact.keys() - {"energy_residual", "realtime_factor"} if abs(exact[key]) > 1e-3]
    plan, path, gaps = Plan(load_model(car, maneuver)), tmp_path / "car.ssp", []
    times = timing.of_package(plan, {})
    path.write_bytes(package(plan, times.step, times.stop, native_builder(HERE, sources=False)))
    for finer in (1, 4):
        found = run(path, step=times.step / finer).summary
        gaps.append({key: abs(found[key] / exact[key] - 1) for key in keys})
    # A quarter of the step at least halves each gap, down to what the parts' own solvers leave.
    assert keys and {key: gap for key, gap in gaps[1].items() if gap > max(gaps[0][key] / 2, 0.002)} == {}
