"""`driveline fit`, on logs from SciPy and from closed forms."""

import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import shuffle
from support.foreign import probe, python_fmu, saved
from support.native import system_file
from support.tip_in import TRUTH, write_log
from typer.testing import CliRunner

from driveline_fmu import fit, run
from driveline_fmu.cli import app
from driveline_fmu.compiler.library import program_of
from driveline_fmu.components import COMPONENTS
from driveline_fmu.files import zipped
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.fmi.package.ssp_writer import Blueprint, Member, structure_files
from driveline_fmu.modelling.line_end import LINE
from driveline_fmu.system.system import load_system


def driveline(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def off_by(*factors):
    return {name: value * factor for (name, value), factor in zip(TRUTH.items(), factors, strict=True)}


def write_csv(path, **columns):
    header = ",".join(name.replace("__", ".") for name in columns)
    np.savetxt(path, np.column_stack(list(columns.values())), delimiter=",", header=header, comments="")
    return path


def noise(size, count, seed=0):
    return np.random.default_rng(seed).normal(0, size, count)


@pytest.mark.tools
def test_the_command_recovers_lash_stiffness_and_damping_and_flags_an_idle_parameter(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "m3-e30"\n[chassis]\nfront.brake_torque = 1111\n')
    log, out = write_log(tmp_path / "log.csv"), tmp_path / "out"
    starts = off_by(1.5, 0.5, 1.5) | {"chassis.rear.brake_torque": 555, "chassis.yaw_inertia": 1000}
    options = [f"--set={name}={value}" for name, value in starts.items()]
    options += [f"--free={name}" for name in (*TRUTH, "chassis.yaw_inertia=500..3000")]
    result = driveline("fit", tmp_path / "mine.toml", "--data", log, *options, "--native", "--out", out)
    assert result.exit_code == 0
    assert result.stderr.count("warning:") == 1
    assert "chassis.yaw_inertia has no effect" in result.stderr

    found = json.loads((out / "summary.json").read_text())["parameters"]
    values = {name: found[name]["value"] for name in TRUTH}
    assert values == pytest.approx(TRUTH, rel=0.05)
    assert (found["chassis.yaw_inertia"]["value"], found["chassis.yaw_inertia"]["interval"]) == (1000, None)
    vehicle = {name: setting.value for name, setting in load_system(out / "mine-fitted.toml").settings.items()}
    assert vehicle["half_shafts[1].stiffness"] == values["half_shafts.stiffness"]
    assert (vehicle["chassis.front.brake_torque"], vehicle["chassis.rear.brake_torque"]) == (1111, 555)
    assert run(out / "mine-fitted.toml", maneuver="tip-in", native=True).summary["shuffle_frequency"]
    entries = ElementTree.parse(out / "mine-fitted.ssv").iterfind(".//{*}Parameter")
    exported = {entry.get("name"): float(entry[0].get("value")) for entry in entries}
    ends = [f"{part}.{side}.shaft" for part in ("chassis", "differential") for side in ("left", "right")]
    of_shafts = {f"{end}.{key}": values[f"half_shafts.{key}"] for end in ends for key in ("stiffness", "damping")}
    assert exported == of_shafts | {name: vehicle[name] for name in ("final_drive.backlash", "chassis.yaw_inertia")}
    assert "Correlations" in (out / "report.html").read_text(encoding="utf-8")


@pytest.mark.tools
@pytest.mark.parametrize(
    ("factors", "columns"),
    [
        ((0.5, 1.5, 0.5), ("throttle", "gear", "engine.speed", "chassis.acceleration")),
        ((1.5, 1.5, 0.5), ("throttle", "engine.speed", "chassis.speed", "chassis.acceleration")),
        ((0.5, 0.5, 1.5), ("throttle", "gear", "chassis.speed", "chassis.left.shaft.torque")),
    ],
)
def test_other_starts_and_sensors(tmp_path, factors, columns):
    log = write_log(tmp_path / "log.csv", seed=1, keep=columns)
    done = fit(data=log, free=TRUTH.keys(), overrides=off_by(*factors), native=True)
    assert {name: done.values[name] for name in TRUTH} == pytest.approx(TRUTH, rel=0.05)


@pytest.mark.tools
def test_the_pythonfmu_form_fits_too(tmp_path):
    free = "half_shafts.stiffness"
    done = fit(data=write_log(tmp_path / "log.csv"), free=free, overrides=off_by(1, 1.5, 1), stop_time=0.6)
    assert done.values[free] == pytest.approx(TRUTH[free], rel=0.05)


@pytest.mark.tools
def test_without_driver_inputs_the_maneuver_drives(tmp_path):
    log = write_log(tmp_path / "log.csv", keep=["chassis.acceleration"])
    (tmp_path / "test.toml").write_text(
        'stop_time = 9\nstep = 0.0005\nstart = { gear = 2, speed = 8.91 }\nphase = [{ throttle = 0, gear = "keep" },'
        " { time = 0.2, ramp = 0.02, throttle = 0.4 }]"
    )
    overrides, free = off_by(1, 1.5, 1), "half_shafts.stiffness"
    done = fit(data=log, free=free, maneuver=tmp_path / "test.toml", overrides=overrides, native=True)
    assert done.values == pytest.approx({free: TRUTH[free]}, rel=0.05)


@pytest.mark.tools
def test_a_rig_is_driven_by_the_logged_torque_and_both_ends_of_a_shaft_follow(tmp_path):
    members = [
        Member(part, f"{kind}.fmu", program_of(COMPONENTS[kind]).variables, shuffle.values_of(part))
        for part, (kind, _) in shuffle.PARTS.items()
    ]
    ends = [pair for one, other, *_ in shuffle.SHAFTS for pair in ((one, other), (other, one))]
    wires = [(f"{one}.send.{name}", f"{other}.receive.{name}") for one, other in ends for name in LINE]
    fmus = {f"resources/{kind}.fmu": build_fmu(COMPONENTS[kind]) for kind, _ in shuffle.PARTS.values()}
    rig = saved(tmp_path, zipped(structure_files(Blueprint("rig", "", members, wires, 5e-4, 1.0)) | fmus))
    time = np.arange(1251) / 500
    log = write_csv(
        tmp_path / "log.csv",
        time=time,
        engine__a__torque=np.array([*map(shuffle.engine_torque, time)]),
        wheels__a__shaft__torque=shuffle.one_piece()[0](time) + noise(10, len(time)),
    )
    truth = {"final_drive.backlash": 4 * shuffle.LASH, "wheels.a.shaft.stiffness": 1.6e4, "wheels.a.shaft.damping": 30}
    starts = {name: value * factor for (name, value), factor in zip(truth.items(), (0.5, 1.5, 0.5), strict=True)}
    done = fit(
        rig, data=log, free=truth.keys(), overrides=starts | {"differential.kind": "locked"}, native=True, out=tmp_path
    )
    assert done.values == pytest.approx(truth, rel=0.05)
    assert "differential.left.shaft.stiffness" in (tmp_path / "rig-fitted.ssv").read_text()


@pytest.mark.tools
@pytest.mark.parametrize("size", [0, 0.3])
def test_a_log_with_little_or_no_noise_gives_intervals_that_hold_the_truth(tmp_path, size):
    """From a start at which both signals are far off alike."""
    truth, times = {"s.stiffness": 3100, "s.damping": 0.9, "load.inertia": 0.7, "g.ratio": 2.4}, np.arange(501) / 500
    drive = np.interp(times, [0, 0.1, 0.12, 0.5, 0.52, 1], [0, 0, 30, 30, -10, -10])

    def rates(time, y):
        torque = 3100 * y[0] + 0.9 * (y[1] - y[2])
        return y[1] - y[2], (2.4 * np.interp(time, times, drive) - torque) / (0.07 * 2.4**2 + 0.02), torque / 0.7

    y = solve_ivp(rates, (0, 1), [0, 12.5, 12.5], t_eval=times, rtol=1e-10, atol=1e-12, max_step=1e-3).y
    speed, torque = y[2] + noise(size / 10, 501, 1), 3100 * y[0] + 0.9 * (y[1] - y[2]) + noise(size, 501, 2)
    log = write_csv(tmp_path / "log.csv", time=times, g__a__torque=drive, load__speed=speed, s__torque=torque)
    rig = {
        "g": {"type": "Gear", "ratio": 3, "a.inertia": 0.07, "b.inertia": 0.02, "initial_speed": 30},
        "s": {"type": "Shaft", "between": ["g.b", "load.a"], "stiffness": 2000, "damping": 0.5},
        "load": {"type": "Inertia", "inertia": 1},
    }
    free = dict.fromkeys(truth) | {"g.ratio": "1..5"}
    done = fit(system_file(rig), data=log, free=free, native=True, delay=0)
    for name, value in truth.items():
        assert done.estimates[name].status == "fitted"
        assert done.estimates[name].interval[0] < value < done.estimates[name].interval[1]


@pytest.mark.tools
def test_an_undamped_vibration_is_found_from_many_valleys_away(tmp_path):
    model = saved(tmp_path, python_fmu("import math; self.y = math.sin(60 * self.k * (t + h))"), "m.fmu")
    time = np.arange(1001) / 500
    log = write_csv(tmp_path / "log.csv", time=time, m__y=np.sin(120 * time) + noise(0.1, len(time)))
    assert fit(model, data=log, free=["m.k"], step=0.002, workers=1).values["m.k"] == pytest.approx(2, rel=1e-3)


class TestOnAStraightLine:
    """The FMU's x is x0 + u * time, so the fit is a linear regression. Its y is gain * u."""

    TIME = np.arange(101) / 100
    X = 3 + 2 * TIME + noise(0.05, 101)

    def fit(self, folder, free, **options):
        log = write_csv(folder / "log.csv", time=self.TIME, position=self.X, p__y=5 + noise(0.05, 101, seed=1))
        options |= {"columns": {"p.x": "position"}, "overrides": {"p.u": 1}, "workers": 1}
        return fit(saved(folder, probe(), "p.fmu"), data=log, free=free, **options)

    def test_values_and_intervals_are_those_of_the_textbook(self, tmp_path):
        done = self.fit(tmp_path, ["p.u", "p.x0"], signals=["p.x"])
        best, covariance = np.polyfit(self.TIME, self.X, 1, cov=True)
        for estimate, value, variance in zip(done.estimates.values(), best, covariance.diagonal(), strict=True):
            assert estimate.value == pytest.approx(value, abs=0.1 * math.sqrt(variance))
            assert np.ptp(estimate.interval) / 2 == pytest.approx(1.96 * math.sqrt(variance), rel=0.1)

    def test_two_factors_of_one_product_cannot_be_told_apart(self, tmp_path):
        gain, u, x0 = self.fit(tmp_path, ["p.gain", "p.u", "p.x0"], signals=["p.y"]).estimates.values()
        assert (gain.status, gain.confused_with, gain.interval) == ("cannot be told apart", ("p.u",), None)
        assert (u.confused_with, x0.status) == (("p.gain",), "no effect")

    def test_a_bound_that_holds_a_parameter_back_is_told(self, tmp_path):
        done = self.fit(tmp_path, {"p.u": (0.5, 1.2), "p.x0": None}, signals=["p.x"])
        assert done.values["p.u"] == pytest.approx(1.2, rel=1e-3)
        assert any("p.u ended at its bound" in warning for warning in done.warnings)
        assert any("The fit is poor in p.x" in warning for warning in done.warnings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["final_drive.backlas"], "Did you mean 'final_drive.backlash'"),
        (["differential.clutches"], "not a continuous quantity"),
        (["final_drive.backlash=5..9 deg"], "but starts at 0.0523599 rad"),
        (["final_drive.backlash=9..1 deg"], "must be below"),
        (["final_drive.backlash=2 deg"], "LOW..HIGH"),
        (["chassis.mass", "--signal", "engine.sped"], "Did you mean 'engine.speed'"),
        (["chassis.mass", "--map", "engine.torque=TQ"], "TQ"),
        (["chassis.mass", "--stop-time", 0.01], "at least 10"),
    ],
)
def test_a_faulty_fit_is_refused_before_anything_is_written(tmp_path, arguments, message):
    result = driveline(
        "fit", "--data", write_log(tmp_path / "log.csv"), "--out", tmp_path / "out", "--free", *arguments
    )
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def with_throttle_early(path, seconds):
    log = np.loadtxt(
        write_log(path, keep=("throttle", "gear", "engine.speed", "chassis.acceleration")), delimiter=",", skiprows=1
    )
    time, throttle, gear, speed, acceleration = log.T
    early = np.interp(time + seconds, time, throttle)
    return write_csv(
        path, time=time, throttle=early, gear=gear, engine__speed=speed, chassis__acceleration=acceleration
    )


@pytest.mark.tools
@pytest.mark.parametrize("early", [0.015, -0.015])
def test_a_throttle_channel_out_of_time_does_not_move_the_lash(tmp_path, early):
    done = fit(data=with_throttle_early(tmp_path / "log.csv", early), free=TRUTH.keys(), native=True)
    assert {name: done.values[name] for name in TRUTH} == pytest.approx(TRUTH, rel=0.05)
    assert (done.delay.value, done.warnings) == (pytest.approx(early, abs=1e-3), [])


@pytest.mark.tools
def test_a_delay_that_is_wrongly_fixed_leaves_more_than_noise(tmp_path):
    done = fit(data=with_throttle_early(tmp_path / "log.csv", 0.004), free=TRUTH.keys(), delay=0, native=True)
    assert done.delay is None and any("more than noise is left" in warning for warning in done.warnings)


@pytest.mark.tools
def test_a_slow_channel_that_lags_an_input(tmp_path):
    """The FMU's x is the integral of u. It is read in every seventh row, 30 ms late."""
    time = np.arange(701) / 200
    x = 2 + (1 - np.cos(8 * (time - 0.03).clip(0))) / 8 + noise(0.002, len(time))
    log = write_csv(
        tmp_path / "log.csv", time=time, p__u=np.sin(8 * time), p__x=np.where(np.arange(701) % 7, np.nan, x)
    )
    done = fit(saved(tmp_path, probe(), "p.fmu"), data=log, free=["p.x0"], step=0.005, workers=1)
    assert done.values == pytest.approx({"p.x0": 2}, abs=1e-3)
    assert done.delay.interval[0] < 0.03 < done.delay.interval[1] < done.delay.interval[0] + 0.004
    assert not any("poor" in warning for warning in done.warnings)
