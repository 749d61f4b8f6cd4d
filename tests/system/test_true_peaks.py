"""Peaks, tables and loops of signals with no flags: none depends on the rows, the stop time or the form."""

from itertools import pairwise

import numpy as np
import pytest
from fmpy.ssp.simulation import simulate_ssp
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from driveline_fmu import Simulation, SystemBuilder, build, run, sweep
from driveline_fmu.files import write_file
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.modelling import Component, output, parameter, signal
from driveline_fmu.runtime.sources import load_model

MOTOR, LOAD, STIFFNESS, DAMPING = 0.01, 0.05, 2e5, 2.0
RATE = np.sqrt(STIFFNESS * (1 / MOTOR + 1 / LOAD))
BURST = np.linspace(0, 12 * np.pi / RATE, 121)
TABLES = {
    "pulse": [(0, 0), (0.0503, 0), (0.0505, 900), (0.0507, 0), (0.06, 0)],
    "step": [(0, 0), (0.05037, 0), (0.05037, 100), (0.06, 100)],
    "burst": [(0, 0), *zip(0.0501 + BURST, 100 * np.sin(RATE * BURST).round(9), strict=True), (0.07, 0)],
}


def stiff_rig(**top):
    rig = SystemBuilder("rig", **top).add("motor", "Inertia", inertia=MOTOR).add("load", "Inertia", inertia=LOAD)
    return rig.shaft("shaft", "motor.b", "load.a", stiffness=STIFFNESS, damping=DAMPING)


def exact_peak(rows):
    """By the matrix exponential, over the twist, its rate, the input and its slope."""
    mobility, state, peak = 1 / MOTOR + 1 / LOAD, np.zeros(4), 0.0
    rates = np.array([[0, 1, 0, 0], [-STIFFNESS * mobility, -DAMPING * mobility, 1 / MOTOR, 0], [0, 0, 0, 1], [0] * 4])
    for (start, first), (end, last) in pairwise(rows[1:]):
        if end > start:
            count = int(np.ceil((end - start) / 2e-6))
            state[2:], stride = (first, (last - first) / (end - start)), expm(rates * (end - start) / count)
            for _ in range(count):
                state = stride @ state
                peak = max(peak, STIFFNESS * state[0] + DAMPING * state[1])
    return peak


@pytest.mark.parametrize("name", TABLES)
def test_a_tables_shortest_feature_counts_whatever_the_stop_time_and_the_rows(tmp_path, name):
    table = tmp_path / "torque.csv"
    table.write_text("time,motor.a.torque\n" + "".join(f"{time:.17g},{value:.17g}\n" for time, value in TABLES[name]))
    expected = exact_peak(TABLES[name])
    for options in ({"stop_time": 0.07}, {"stop_time": 3600, "interval": 60}, {"stop_time": 0.7, "native": False}):
        done = run(stiff_rig(), input=table, **{"native": True} | options)
        assert done.peaks["shaft.torque"].max == pytest.approx(expected, rel=0.005), options
        assert done.warnings == []
    if name == "pulse":  # cut apart, at the step that is chosen for that
        with Simulation(stiff_rig(), input=table, stop_time=0.0525, backend="package") as sim:
            assert sim.run().peaks["shaft.torque"].max == pytest.approx(expected, rel=0.02)


def test_a_long_interval_gives_few_rows_and_the_report_still_has_the_peak():
    done = run(stiff_rig(), native=True, overrides={"motor.a.torque": 100}, stop_time=7200, interval=1)
    expected = exact_peak([(0, 0), (0, 100), (0.002, 100)])
    (curve,) = next(plot for plot in done.plots() if plot.title == "Shaft torque").curves
    assert len(done.results["time"]) == 7201 and np.max(curve.y) == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("native", [False, True])
def test_a_sweep_over_backlash_has_the_peak_of_each_impact(native):
    def peak(gap):
        """The motor crosses half the gap, and then the shaft is a spring between two inertias."""
        speed, reduced = np.sqrt(2 * 20 / MOTOR * gap / 2), 1 / (1 / MOTOR + 1 / LOAD)
        steady = 20 * reduced / MOTOR
        return steady + np.hypot(steady, speed * np.sqrt(STIFFNESS * reduced))

    gaps, loose = np.radians([0.5, 1.5, 3]), {"shaft.backlash": 0.01, "shaft.damping": 0, "motor.a.torque": 20}
    done = sweep(stiff_rig(), vary={"shaft.backlash": gaps}, overrides=loose, stop_time=0.008, native=native, workers=1)
    assert done.columns["max.shaft.torque"] == pytest.approx(peak(gaps), rel=0.01)


class Governor(Component):
    """Holds 10 rad/s."""

    gain = parameter("N.m.s/rad", 9, "Gain")
    speed = signal("rad/s", "Measured speed")
    torque = output("N.m", "Request")

    def equations(self):
        self.torque = self.gain * (10 - self.speed)


def test_a_loop_of_signals_stays_in_one_fmu(tmp_path):
    rig = SystemBuilder("loop", stop_time=0.5).add("rotor", "Inertia", inertia=0.01).add("governor", Governor)
    rig.signal("governor.speed", "rotor.speed").signal("rotor.a.torque", "governor.torque")
    built = build(rig, out=tmp_path)[-1]
    for done in (run(rig), run(built, step=1e-3)):
        time = done.results["time"]
        expected = solve_ivp(lambda _, speed: 900 * (10 - speed), (0, 0.5), [0], t_eval=time, rtol=1e-9, atol=1e-9).y[0]
        assert done.results["rotor.speed"] == pytest.approx(expected, abs=0.02)
        assert done.peaks["rotor.speed"].max < 10.01
    theirs = simulate_ssp(str(built), stop_time=0.02, step_size=1e-3)
    (speed,) = (theirs[name] for name in theirs.dtype.names if name.endswith("rotor.speed"))
    assert speed.max() == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize("stop_time", [0.1, 1])
def test_a_short_pulse_in_a_signal_is_passed_on_whole(tmp_path, stop_time):
    """A brake stops its rotor in 4.2 ms, and the reaction shakes a housing on its mount."""
    rig = SystemBuilder("reaction", stop_time=stop_time).add("housing", "Inertia", inertia=1)
    rig.add("frame", "Inertia", inertia=20).shaft("mount", "housing.b", "frame.a", stiffness=400)
    rotor = {"a.inertia": 0.01, "initial_speed": 42, "initial_slip": 42}
    rig.add("brake", "Clutch", max_torque=100, engagement=1, **rotor).rigid("brake.b", "ground")
    rig.signal("housing.a.torque", "brake.torque")
    expected = 2 * 100 * 20 / 21 * np.sin(np.sqrt(400 * 21 / 20) * 0.0042 / 2)
    for done in (run(rig), run(build(rig, out=tmp_path)[-1], step=1e-3)):
        assert done.peaks["mount.torque"].max == pytest.approx(expected, rel=0.01)


def test_so_is_a_shafts_own_torque(tmp_path):
    rig = stiff_rig(stop_time=0.002).add("sensor", "Inertia", inertia=1).signal("sensor.a.torque", "shaft.torque")
    built = build(rig, overrides={"motor.a.torque": 60}, out=tmp_path, warn=print)[-1]
    done = run(built, step=1e-3).results
    assert done["sensor.a.speed"][-1] == pytest.approx(LOAD * done["load.a.speed"][-1], rel=0.01)  # equal impulses
    assert done["sensor.a.speed"][-1] > 0.05


@pytest.mark.tools
def test_a_loop_through_a_suppliers_fmu_gets_a_step_that_suits_it(tmp_path):
    only = SystemBuilder("only").add("governor", Governor)
    fmu = write_file(tmp_path / "Governor.fmu", build_fmu(load_model(only).layout.parts["governor"]))
    rig = SystemBuilder("loop", stop_time=0.1).add("rotor", "Inertia", inertia=0.01).add("governor", fmu=fmu)
    done = run(rig.signal("governor.speed", "rotor.speed").signal("rotor.a.torque", "governor.torque"))
    assert done.results["rotor.speed"] == pytest.approx(10 * (1 - np.exp(-900 * done.results["time"])), abs=0.2)
    assert done.peaks["rotor.speed"].max < 10.01 and done.warnings == []
