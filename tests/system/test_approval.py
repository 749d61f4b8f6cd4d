"""`response` with the parts' own excitation: synthesis, damping, limits and the verdict."""

from math import pi, radians, sqrt, tan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.engines import InlineEngine
from support.trains import chain, inertia, shaft, write
from typer.testing import CliRunner

from driveline_fmu import InputError, modes, response
from driveline_fmu.cli import app
from driveline_fmu.studies.vibration.synthesis import Synthesis

RPM = pi / 30


def test_the_ships_turbines_peak_as_published():
    peak = response("ship-turbines", modal_damping="0.398 %").verdict.checks[0]
    assert (peak.part, peak.peak) == ("propeller_shaft", pytest.approx(468.7e3, rel=0.01))
    assert peak.speed / RPM == pytest.approx(35.5, abs=0.1)


def agrees_with_its_matrices(found, engine, shafts):
    cylinders = [n for n, angle in enumerate(engine.firing) if angle is not None]
    for row in {*range(0, len(found.speeds), 60), int(found.synthesised[shafts[-1]].argmax())}:
        for case, misfiring in enumerate([None, *cylinders]):
            ours = [found.vibration[name].by_case[case, row] for name in shafts]
            assert ours == pytest.approx(engine.synthesised(found.speeds[row], misfiring), rel=0.005)


@pytest.mark.tools
def test_the_six_cylinder_engine_agrees_with_its_matrices():
    found = response("six-cylinder", speeds="1000..2550 rpm", misfire=True)
    agrees_with_its_matrices(found, InlineEngine(), ["nose", "front", *(f"journal{n}" for n in range(1, 6)), "rear"])
    assert modes("six-cylinder").frequencies[:3] == pytest.approx([216.58, 592.74, 984.92], rel=1e-3)


def test_a_pressure_curve_must_cover_a_cycle(tmp_path):
    half = {"type": "Cylinder", "pressure": [[0, 5e6], [pi, 1e5], [2 * pi, 1e5]]}
    with pytest.raises(InputError, match="covers only 360 deg of the cycle's 720"):
        response(write(tmp_path / "half.toml", one=half))


def test_an_unevenly_firing_two_stroke_on_a_rubber_coupling(tmp_path):
    engine = InlineEngine((0.05, 0.04, 1.2, 0.8), (9e5, 1.4e6, 2e4), (0, 110, None, None), (0.02, 0.02, 0.2), strokes=2)
    found = response(engine.write(tmp_path / "twin.toml"), speeds="1200..1800 rpm", misfire=True)
    agrees_with_its_matrices(found, engine, ["s0", "s1", "s2"])
    orders, torques = engine.harmonics(found.speeds[9])
    coupling = found.vibration["s2"]
    assert [coupling.harmonics[n][9] for n in (1, 2, 3)] == pytest.approx(torques[2, :3], rel=2e-3)
    heat = 0.2 / (1 + 0.2**2) * (abs(torques[2]) ** 2 * orders).sum() * found.speeds[9] / (2 * 2e4)
    assert coupling.heat[0, 9] == pytest.approx(heat, rel=2e-3)


@pytest.mark.tools
def test_a_map_of_pressure_sets_the_excitation_and_damps_nothing(tmp_path):
    boost = ((100, 0.6), (130, 1.0), (140, 0.9), (175, 1.0), (240, 0.4))
    engine = InlineEngine((0.05, 0.04, 2.0), (2e5, 1.5e5), (0, 180, None), (0.02, 0.02), boost=boost)
    found = response(engine.write(tmp_path / "twin.toml"), speeds="1000..2400 rpm", misfire=True)
    agrees_with_its_matrices(found, engine, ["s0", "s1"])


@given(st.floats(0, 2 * pi), st.floats(0.1, 3), st.sampled_from([0.5, 1.5, 2.0, 7.0]))
@settings(max_examples=20)
def test_orders_add_with_their_phases_unless_they_never_come_round_together(phase, size, order):
    angle, second = np.linspace(0, 4 * pi, 40001), size * np.exp(1j * phase)
    wave = np.cos(angle) + size * np.cos(order * angle + phase)
    assert Synthesis([1, order]).extremes(np.array([1, second])) == pytest.approx((wave.min(), wave.max()), abs=2e-3)
    assert Synthesis([1, order * 2**0.5]).extremes(np.array([1, second]))[1] == pytest.approx(1 + size, rel=1e-5)


@pytest.fixture(scope="module")
def genset(tmp_path_factory):
    """It resonates at 125.5 rad/s, and four fifths of a slow torque reach the shaft."""
    coupling = shaft("engine.b", "load.a", 12600, loss_factor=0.1, diameter=0.05, bore=0.02)
    return write(tmp_path_factory.mktemp("set") / "set.toml", engine=inertia(1), load=inertia(4), coupling=coupling)


def shaken(path, **more):
    return response(path, **{"from_input": "engine.a.torque", "orders": {2: 100}, "speeds": "100..1500 rpm"} | more)


def test_no_peak_is_stepped_over(tmp_path):
    path = chain(tmp_path / "sharp.toml", [1, 4], [12600], 2.0)
    found, ratio = response(path, from_input="j0.a.torque", orders={6: 100}), 2 / (2 * sqrt(12600 * 0.8))
    peak = 0.8 * sqrt(1 + 4 * ratio**2) / (2 * ratio)
    assert (found.gain["s0.torque"].max(), found.synthesised["s0"].max() / 100) == pytest.approx((peak, peak), rel=1e-3)
    few = response(path, from_input="j0.a.torque", orders={6: 100}, speeds="100..3000 rpm:3")
    assert (len(few.speeds), few.verdict.checks[0].peak) == (3, pytest.approx(100 * peak, rel=1e-3))


def test_a_loss_factor_and_modal_damping_give_their_magnifiers(genset):
    assert shaken(genset).synthesised["coupling"].max() == pytest.approx(80 * sqrt(1.01) / 0.1, rel=1e-4)
    assert modes(genset).damping_ratios == pytest.approx([0.05])
    modal = shaken(genset, modal_damping="2 %", overrides={"coupling.loss_factor": 0})
    assert modal.synthesised["coupling"].max() == pytest.approx(80 / 0.04, rel=1e-3)
    assert modal.gain["coupling.torque"].max() == pytest.approx(0.8 / 0.04, rel=1e-3)
    assert "no damping" in shaken(genset, overrides={"coupling.loss_factor": 0}).warnings[0]


def test_limits_bar_the_range_in_which_they_are_passed(genset, tmp_path):
    apart = sqrt(1.01 * (80 / 300) ** 2 - 0.01)
    edges = [sqrt(12600 / 0.8 * (1 + way * apart)) / 2 for way in (-1, 1)]
    modulus = pi / 16 * (0.05**4 - 0.02**4) / 0.05
    for limit in ({"coupling.max_vibratory_torque": 300}, {"coupling.max_vibratory_stress": 300 / modulus}):
        verdict = shaken(genset, overrides=limit).verdict
        assert (verdict.passed, verdict.barred) == (False, [pytest.approx(edges, rel=1e-3)])
    assert shaken(genset).verdict.passed is None
    notch = [[0, 900], [100, 900], [100.01, 1], [100.02, 900]]
    assert shaken(genset, overrides={"coupling.max_vibratory_torque": notch}).verdict.barred == [
        pytest.approx((100.01, 100.01), abs=1e-3)
    ]
    command = ["response", str(genset), "--order", "2=100 N.m on engine.a.torque", "--strict", "--out", str(tmp_path)]
    for limit, code, word in ((900, 0, "Passes"), (300, 1, "Fails. Barred: 519 to 670 rpm")):
        done = CliRunner().invoke(app, [*command, "--set", f"coupling.max_vibratory_torque={limit}"])
        assert (done.exit_code, word in done.stdout) == (code, True)
    assert pd.read_csv(tmp_path / "peaks.csv").barred_from[0] == pytest.approx(edges[0], rel=1e-3)
    table = pd.read_csv(tmp_path / "vibratory-torque.csv")
    assert table["coupling.stress"].to_numpy() == pytest.approx(table["coupling.synthesised"] / modulus)
    assert table["coupling.phase_2"].iloc[[0, -1]].to_numpy() == pytest.approx([0, 0.1 - pi], abs=0.01)


def test_a_limit_may_bend_at_the_lowest_speed_but_for_rounding(genset):
    """Six digits of 300 rpm lie below it."""
    limit = {"coupling.max_vibratory_torque": [[300 * RPM * (1 + 1e-15), 900], [1500 * RPM, 500]]}
    found = shaken(genset, speeds="300..1500 rpm", overrides=limit)
    assert found.speeds[0] == pytest.approx(300 * RPM, rel=1e-12)
    assert found.synthesised["coupling"].max() == pytest.approx(80 * sqrt(1.01) / 0.1, rel=1e-4)


def test_orders_come_from_a_table(genset, tmp_path):
    table = tmp_path / "orders.csv"
    table.write_text("order,speed [rpm],amplitude [N.m],phase [deg]\n1,0,0,0\n1,900,90,0\n2,900,9,170\n2,0,9,-170\n")
    found = shaken(genset, orders=[table], speeds="450 rpm").vibration["coupling"]
    typed = shaken(genset, orders=["1=45 N.m", "2=9 N.m @ 180 deg"], speeds="450 rpm").vibration["coupling"]
    assert found.harmonics == {order: pytest.approx(each) for order, each in typed.harmonics.items()}
    with pytest.raises(InputError, match="order 1 from 0 to 900 rpm"):
        shaken(genset, orders=[table])


OWN = """
from driveline_fmu.modelling import Mechanical, cos, flange, sin

class Cam(Mechanical):
    a = flange()

    def equations(self):
        self.add_body(1.0, self.a.speed)
        self.add_torque(30 * sin(1.5 * self.a.angle) + 1e-3 * self.a.speed**2 * cos(4 * self.a.angle), self.a.speed)
"""


def test_a_users_own_part_excites_by_its_own_turns(tmp_path):
    (tmp_path / "mine.py").write_text(OWN, encoding="utf-8")
    gear = {"type": "Gear", "ratio": 0.3, "a": {"inertia": 0}, "b": {"inertia": 0}}
    parts = {"cam": {"type": "mine.py:Cam"}, "s": shaft("cam.a", "gear.b", 12600, damping=5), "gear": gear}
    path = write(tmp_path / "cam.toml", rigid=[["gear.a", "load.a"]], load=inertia(4 / 0.09), **parts)
    found = response(path, reference="load", speeds="1..40")
    own = found.speeds / 0.3
    assert list(found.vibration["s"].harmonics) == pytest.approx([1.5 / 0.3, 4 / 0.3])
    for harmonic, (order, size) in zip(
        found.vibration["s"].harmonics.values(), ((1.5, -30j), (4, 1e-3 * own**2)), strict=True
    ):
        spring = 12600 + 5j * order * own
        assert harmonic == pytest.approx(size * 0.8 * spring / (spring - 0.8 * (order * own) ** 2), rel=1e-6)


def test_transmission_error_and_the_speeds_at_which_teeth_part(tmp_path):
    mesh = {"type": "GearMesh", "stiffness": 3e5, "damping_time": 3e-5, "transmission_error": 2e-5}
    mesh |= {"a": {"teeth": 23, "inertia": 0.05, "torque": 40}, "b": {"teeth": 46, "inertia": 0.2, "torque": -80}}
    found = response(write(tmp_path / "pair.toml", mesh=mesh), speeds="500..3000 rpm")
    rate = 23 * found.speeds
    spring = 3e5 * (1 + 3e-5j * rate)
    expected = abs(2e-5 * 0.025 * rate**2 * spring / (spring - 0.025 * rate**2))
    assert (found.synthesised["mesh"], found.vibration["mesh"].mean) == (pytest.approx(expected), pytest.approx(40))
    assert found.verdict.reversals["mesh"] == [pytest.approx(found.speeds[expected > 40][[0, -1]], rel=3e-3)]


def test_a_cardan_joint_shakes_its_load_and_a_second_in_phase_cancels_that(tmp_path):
    joint = {"type": "CardanJoint", "a": {"inertia": 0}, "b": {"inertia": 0}}
    parts = {"drive": {"type": "RevoluteJoint", "motion": "speed", "imposed_speed": 50}, "load": inertia(0.5)}
    parts |= {"one": joint | {"bend": "10 deg"}, "two": joint | {"phase": "90 deg"}}
    rigid = [["drive.b", "one.a"], ["one.b", "two.a"]]
    path = write(tmp_path / "joints.toml", rigid=rigid, s=shaft("two.b", "load.a", 4000, damping=3), **parts)
    single = response(path, speeds="10..100")
    spring, swing = 4000 + 6j * single.speeds, 0.5 * (2 * single.speeds) ** 2
    expected = abs(tan(radians(5)) ** 2 * swing * spring / (spring - swing))
    assert single.vibratory_torque["s"][2] == pytest.approx(expected, rel=1e-3)
    double = response(path, speeds="10..100", overrides={"two.bend": "10 deg"}, orders=["1=0 on load.a.torque"])
    assert double.synthesised["s"].max() < 1e-5 * expected.max()


def test_an_engines_ripple_excites_its_firing_order(tmp_path):
    engine = {"type": "Engine", "inertia": 0.9, "b": {"inertia": 0.1}, "cylinders": 6, "ripple": 50, "throttle": 0.3}
    path = write(tmp_path / "six.toml", engine=engine, s=shaft("engine.b", "load.a", 4e5, damping=20), load=inertia(4))
    found = response(path, speeds="1500..4000 rpm")
    spring = 4e5 + 60j * found.speeds
    expected = abs(50 * 0.8 * spring / (spring - 0.8 * (3 * found.speeds) ** 2))
    assert found.vibratory_torque["s"] == {3: pytest.approx(expected, rel=1e-3)}


def test_a_motors_ripple_excites_each_of_its_orders(tmp_path):
    waves = [{"order": 6, "share": 0.03}, {"order": 48, "amplitude": 2}]
    motor = {"type": "Motor", "inertia": 1, "torque_request": 100, "ripple": waves}
    path = write(tmp_path / "drive.toml", m=motor, s=shaft("m.b", "load.a", 4e5, damping=20), load=inertia(4))
    found, rates = response(path, speeds="100 rpm"), np.array([6, 48]) * 100 * RPM
    expected = abs([3, 2] * (0.8 / (1 - 0.8 * rates**2 / (4e5 + 20j * rates))))
    assert found.vibratory_torque["s"] == dict(zip((6, 48), map(pytest.approx, expected), strict=True))


def test_a_long_shaft_is_judged_where_it_carries_most(tmp_path):
    """Free at both ends and pushed at one, a bar carries sin(b (1 - x)) / sin(b) of the push at x."""
    bar = {"type": "Shaft", "between": ["top.b", "end.a"], "length": 10, "diameter": 0.1, "elements": 20}
    path = write(tmp_path / "bar.toml", top=inertia(0), end=inertia(0), bar=bar)
    found = response(path, orders=["1=100 on top.a.torque"], speeds=[2.5 / 10 * sqrt(80e9 / 7850)])
    assert found.synthesised["bar"] == pytest.approx(100 / np.sin(2.5), rel=0.01)


def test_dry_friction_holds_a_damper_and_then_slides_as_den_hartog_has_it(tmp_path):
    damper = {"type": "TorsionDamper", "hysteresis": 10, "a": {"inertia": 0.2}, "b": {"inertia": 0.2}}
    path, rates = write(tmp_path / "dry.toml", d=damper), np.array([40.0, 160.0])  # it resonates at 100 rad/s
    held, sliding = (response(path, orders=[f"1={size} on d.a.torque"], speeds=rates) for size in (16, 100))
    assert held.synthesised["d"] == pytest.approx(8)
    twists = sqrt(50**2 - (40 / pi) ** 2) / abs(1000 - 0.1 * rates**2)
    assert sliding.synthesised["d"] == pytest.approx(np.hypot(1000 * twists, 40 / pi), rel=1e-4)
    assert sliding.vibration["d"].heat[0] == pytest.approx(4 * 10 * twists * rates / (2 * pi), rel=1e-4)


def test_the_viscous_damper_reaches_its_best_magnifier():
    found = response("viscous-damper")
    assert found.synthesised["crankshaft"].max() == pytest.approx(100 * (1 + 2 / 0.4), rel=2e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "No part of set excites it"),
        ({"misfire": True}, "no Cylinder"),
        ({"modal_damping": 2}, "below 100 %"),
        ({"to": "coupling.torque"}, "Give --from"),
        ({"orders": ["2=5 N.m"]}, "say what it acts on"),
        ({"overrides": {"coupling.diameter": 0, "coupling.max_vibratory_stress": 1e7}}, "no diameter"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(genset, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        response(genset, out=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()
