"""Factors that vary: the cardan joint, the variator and users' own linkages, against closed forms."""

from math import pi

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid, solve_ivp
from support.systems import inertia, massless, planetary, trajectory

from driveline_fmu import InputError


def between_inertias(link, speed=50.0):
    parts = {"one": inertia(0.2, initial_speed=speed), "link": link, "other": inertia(0.5)}
    return parts | {"rigid": [["one.b", "link.a"], ["link.b", "other.a"]]}


def own(folder, body, base="Mechanical"):
    (folder / "own.py").write_text(
        f"from driveline_fmu.modelling import *\nfrom driveline_fmu.components import *\nclass Own({base}):\n{body}"
    )
    return {"type": f"{folder / 'own.py'}:Own"}


@pytest.mark.parametrize(("bend", "phase"), [(0.1, 0.0), (0.6, 0.7), (1.4, -2.0)])
def test_free_inertias_keep_their_energy_through_a_cardan_joint(bend, phase):
    run = trajectory(between_inertias(massless("CardanJoint", bend=bend, phase=phase)), 0.5)
    gain = np.cos(bend) / (1 - (np.sin(bend) * np.cos(run["link.a.angle"] + phase)) ** 2)
    speed = 50 * np.sqrt((0.2 + 0.5 * gain[0] ** 2) / (0.2 + 0.5 * gain**2))
    assert run["one.speed"] == pytest.approx(speed, rel=2e-3)
    assert run["other.speed"] == pytest.approx(gain * speed, rel=2e-3)


@pytest.mark.tools
@pytest.mark.parametrize(("degrees", "duration"), [(35, 10), (45, 10), (75, 1)])
def test_they_keep_their_phase_over_hundreds_of_turns(degrees, duration):
    bend, angles = np.radians(degrees), np.linspace(0, pi, 200_001)
    joint = {"type": "CardanJoint", "bend": bend, "a.inertia": 0.2, "b.inertia": 0.5, "initial_speed": 300}
    found = trajectory({"joint": joint}, duration, 0.1)
    inertias = 0.2 + 0.5 * (np.cos(bend) / (1 - (np.sin(bend) * np.cos(angles)) ** 2)) ** 2
    speeds = 300 * np.sqrt(inertias[0] / inertias)
    times = cumulative_trapezoid(1 / speeds, angles, initial=0)
    expected = np.interp(found["time"] % times[-1], times, speeds)
    assert found["joint.a.speed"] == pytest.approx(expected, abs=2e-3 * speeds.max())


def test_two_joints_in_phase_cancel():
    system = between_inertias(massless("CardanJoint", bend=0.4))
    system |= {"second": massless("CardanJoint", bend=0.4, phase=pi / 2)}
    system["rigid"][1:] = [["link.b", "second.a"], ["second.b", "other.a"]]
    run = trajectory(system, 1.0)
    assert run["other.speed"] == pytest.approx(50, rel=2e-3)
    assert run["link.b.speed"].max() == pytest.approx(50 / np.cos(0.4), rel=2e-3)


def shifted(**more):
    system = between_inertias(massless("Variator", min_ratio=0.5, response_time=0.2, **more))
    return trajectory(system, 1.0, inputs=lambda time: {"link.ratio_request": 2.0 if time < 0.1 else 0.1})


def test_free_inertias_keep_their_energy_through_a_moving_variator():
    run = shifted()
    ratio = 0.5 + 1.5 * np.exp(-np.maximum(run["time"] - 0.1, 0) / 0.2)
    assert run["link.ratio"] == pytest.approx(ratio, rel=1e-4)
    assert run["one.speed"] == pytest.approx(50 * np.sqrt((0.2 + 0.5 / 4) / (0.2 + 0.5 / ratio**2)), rel=2e-3)
    assert run["one.speed"] == pytest.approx(ratio * run["other.speed"], rel=1e-4)


def test_a_variator_loses_its_share_of_what_passes():
    run = shifted(efficiency=0.8)
    given, taken = (run[f"{body}.energy.stored"][-1] - run[f"{body}.energy.stored"][0] for body in ("one", "other"))
    assert taken == pytest.approx(-0.8 * given, rel=1e-3)
    assert run["link.energy.dissipated"][-1] == pytest.approx(-0.2 * given, rel=1e-3)


def test_a_belt_slips_at_its_limit_and_holds_again():
    run = shifted(max_torque=8)
    assert np.diff(run["one.speed"]).min() == pytest.approx(-8 / 0.2 * 0.01, rel=1e-3)
    assert run["link.slip"].max() > 1
    assert run["link.slip"][-1] == 0
    energy = run["one.energy.stored"] + run["other.energy.stored"] + run["link.energy.dissipated"]
    assert energy == pytest.approx(energy[0], rel=1e-3)


@pytest.mark.tools
def test_a_clutch_holds_across_two_joints():
    system = between_inertias(massless("CardanJoint", bend=0.4), speed=20)
    system |= {"second": massless("CardanJoint", bend=0.3, phase=1)}
    system |= {"clutch": {"type": "Clutch", "engagement": 1, "max_torque": 500, "a.inertia": 0.01, "b.inertia": 0.01}}
    system["rigid"][1:] = [["link.b", "clutch.a"], ["clutch.b", "second.b"], ["second.a", "other.a"]]
    run = trajectory(system, 0.5)
    stored = sum(values for name, values in run.items() if name.endswith("energy.stored"))
    assert not run["clutch.slip"][5:].any()
    assert stored[5:] == pytest.approx(stored[5], rel=1e-3)


def test_a_clutch_across_a_joint_rubs_on_where_its_slip_turns_round():
    """Its slip passes through zero four times in a turn, and it takes 5 N.m over all of it."""
    system = between_inertias(massless("CardanJoint", bend=0.4))
    system["clutch"] = massless("Clutch", engagement=1, max_torque=5)
    system["rigid"] += [["clutch.a", "one.a"], ["clutch.b", "other.b"]]
    run = trajectory(system, 0.5, 1e-3)
    slid = np.abs(np.diff(run["one.a.angle"] - run["other.a.angle"])).sum()
    stored = run["one.energy.stored"] + run["other.energy.stored"]
    assert stored[0] - stored[-1] == pytest.approx(5 * slid, rel=0.01)


@pytest.mark.tools
def test_an_infinitely_variable_drive_passes_through_its_neutral_under_load():
    """The variator and a fixed path meet in a planetary set, whose carrier turns at 1 / ratio - 1 times a third."""
    system = {"engine": inertia(5, initial_speed=100), "cvt": massless("Variator", response_time=0.5)}
    system |= {"set": planetary(40, 80), "reverse": massless("Gear", ratio=-2), "car": inertia(1)}
    system |= {"final": massless("Gear", efficiency=0.9, drag_torque=2)}
    system["rigid"] = [["engine.b", "cvt.a", "reverse.a"], ["cvt.b", "set.sun"], ["reverse.b", "set.ring"]]
    system["rigid"] += [["set.carrier", "final.a"], ["final.b", "car.a"]]
    run = trajectory(system, 1.0, inputs=lambda time: {"cvt.ratio_request": 2.0 if time < 0.1 else 0.6})
    assert run["car.speed"] == pytest.approx(run["engine.speed"] * (1 / run["cvt.ratio"] - 1) / 3, abs=1e-3)
    assert run["car.speed"][0] < -10 < 5 < run["car.speed"][-1]
    assert run["engine.speed"].min() > 99


@pytest.mark.parametrize("bend", ["90 deg", "-2 rad"])
def test_a_bend_of_a_right_angle_is_refused(bend):
    with pytest.raises(InputError, match=r"bend = .*below 1.5708 rad \(90 deg\)"):
        trajectory(between_inertias({"type": "CardanJoint", "bend": bend}), 0)


def test_a_users_gear_may_follow_a_table_with_corners(tmp_path):
    body = """
    a = flange()
    b = flange()
    gain = table("1", [[0, 1], [2, 2], [4, 0.5]], "", axis("angle", "rad"))

    def equations(self):
        self.add_gear(self.b.speed - self.gain(self.a.angle, period=6) * self.a.speed)
"""
    run = trajectory(between_inertias(own(tmp_path, body)), 1.0)
    gain = np.interp(run["link.a.angle"], [0, 2, 4], [1, 2, 0.5], period=6)
    assert run["one.speed"] == pytest.approx(50 * np.sqrt(0.7 / (0.2 + 0.5 * gain**2)), rel=5e-4)


YOKE = """
    a = flange()
    initial_speed = parameter("rad/s", 30, "")

    def equations(self):
        slider = 0.1 * sin(self.a.angle + 0.3) * self.a.speed
        self.add_body(0.05, self.a.speed)
        self.add_body(4, slider)
        self.add_friction("guide", slider, 20)
        self.start(self.a.speed, self.initial_speed)
"""


def test_a_users_slider_rubs_through_its_dead_centres(tmp_path):
    def rates(time, state):
        lever, slope = 0.1 * np.sin(state[0] + 0.3), 0.1 * np.cos(state[0] + 0.3)
        return [state[1], (-4 * lever * slope * state[1] ** 2 - 20 * abs(lever)) / (0.05 + 4 * lever**2)]

    run = trajectory({"yoke": own(tmp_path, YOKE)}, 0.8)
    expected = solve_ivp(rates, (0, 0.81), [0, 30], t_eval=run["time"], rtol=1e-10, atol=1e-10).y[1]
    assert run["yoke.a.speed"] == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    ("start", "given", "expected"),
    [
        ("self.initial_speed", {}, 30),
        ("self.initial_speed", {"rotor.initial_speed": 0}, 0),
        ("self.initial_speed", {"load.initial_speed": 5}, 5),
        ("2 * self.initial_speed", {}, 60),
    ],
)
def test_a_users_part_starts_at_its_default_speed_unless_another_is_given(tmp_path, start, given, expected):
    body = f"""
    a = flange()
    initial_speed = parameter("rad/s", 30, "")

    def equations(self):
        self.add_body(1, self.a.speed)
        self.start(self.a.speed, {start})
"""
    system = {"rotor": own(tmp_path, body), "load": inertia(1), "rigid": [["rotor.a", "load.a"]]}
    assert trajectory(system, 0, overrides=given)["load.speed"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("self.add_body(1 + self.time, self.a.speed)", "an inertia changes with 'time'"),
        ("self.add_body(1, self.engagement * self.a.speed)", "changes with 'engagement', which can jump"),
    ],
)
def test_a_subclass_of_ours_cannot_make_energy(tmp_path, statement, message):
    part = own(tmp_path, f"    def equations(self):\n        super().equations()\n        {statement}\n", "Clutch")
    with pytest.raises(InputError, match=rf"own\.py.*{message}"):
        trajectory({"clutch": part}, 0)


def test_no_step_passes_over_a_users_pulse_in_angle(tmp_path):
    body = """
    a = flange()

    def equations(self):
        self.add_body(1, self.a.speed)
        self.add_torque(-maximum(-cos(20 * self.a.angle), 0), self.a.speed)
        self.start(self.a.speed, 100)
"""
    run = trajectory({"cam": own(tmp_path, body)}, 0.2, step=0.2)
    assert 100 - run["cam.a.speed"][-1] == pytest.approx(0.2 / pi, rel=0.02)
