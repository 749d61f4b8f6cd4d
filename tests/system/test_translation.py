"""Masses, springs, wheels and racks against closed forms, in one piece, as a package and as exports."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support.native import HERE
from support.own_part import GUIDE
from support.rig import Rig
from support.systems import inertia, saved, trajectory

from driveline_fmu import InputError, export_fmu, modes, run

PAGE = (Path(__file__).parents[2] / "docs/parts/mass.md").read_text("utf-8")
HOIST = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])


def mass(size, **more):
    return {"type": "Mass", "mass": size, **more}


def spring(one, other, stiffness, **more):
    return {"type": "Spring", "between": [one, other], "stiffness": stiffness, **more}


def cart(**wheel):
    wheel = {"type": "Wheel", "radius": 0.3, "inertia": 9, "a.torque": 600} | wheel
    return {"wheel": wheel, "body": mass(900, square_damping=5), "rigid": [["wheel.b", "body.a"]]}


def test_a_rolling_wheel_with_drag():
    found = trajectory(cart(), 20, 0.5)
    speed = 20 * np.tanh(0.1 * found["time"])
    assert found["body.speed"] == pytest.approx(speed, rel=2e-3)
    assert found["wheel.a.speed"] == pytest.approx(speed / 0.3, rel=2e-3)
    assert found["wheel.force"] == pytest.approx(2000 - 0.1 * (2000 - 5 * speed**2), rel=2e-3)


def test_a_tyre_slips_by_its_formula_and_spins_beyond_its_peak():
    found = trajectory(cart(load=4000, **{"tyre.peak": 1}), 80, 1)
    x = found["wheel.slip"][-1] * 22.303 / 1.6411
    assert found["body.speed"][-1] == pytest.approx(20, rel=1e-3)
    assert 4000 * np.sin(1.6411 * np.arctan(x - 0.46403 * (x - np.arctan(x)))) == pytest.approx(2000, rel=1e-3)
    assert found["wheel.slip"][-1] == pytest.approx(1 - 20 / (0.3 * found["wheel.a.speed"][-1]), abs=1e-3)
    assert trajectory(cart(load=1500, **{"tyre.peak": 1}), 2, 0.1)["wheel.slip"][-1] > 0.5


def test_rolling_resistance_holds_a_wheel_and_then_brakes_it():
    assert trajectory(cart(load=1e4, rolling_resistance=0.21), 1, 0.5)["body.speed"] == pytest.approx(0, abs=1e-12)
    found = trajectory(cart(load=1e4, rolling_resistance=0.15), 10, 0.5)
    assert found["body.speed"] == pytest.approx(10 * np.tanh(0.05 * found["time"]), rel=2e-3)


def test_dry_friction_takes_the_same_off_each_swing_until_it_holds():
    system = {"slide": mass(1, friction_force=10), "pull": spring("ground", "slide.a", 100, initial_force=75)}
    found = trajectory(system, 1.5, np.pi / 100)
    assert found["pull.force"][:50:10] == pytest.approx([75, -55, 35, -15, -5], abs=0.15)
    assert not found["slide.speed"][41:].any()


@pytest.mark.parametrize("name", ["gap", "backlash"])
def test_a_mass_bounces_across_a_gap(name):
    system = {"ball": mass(1, initial_speed=1), "stops": spring("ball.a", "ground", 1e4, **{name: "0.2 m"})}
    found = trajectory(system, 0.5, 1e-3)
    assert found["stops.force"].max() == pytest.approx(100, rel=2e-3)
    assert found["ball.a.position"][-1] == pytest.approx(-0.1 + 0.5 - 0.3 - 2 * np.pi / 100, abs=1e-3)


def test_a_rack_pushes_what_is_joined_to_it():
    rack = {"type": "RackAndPinion", "a.torque": 3, "backlash": 0, "damping_time": 5e-3}
    found = trajectory({"rack": rack, "table": mass(20), "rigid": [["rack.b", "table.a"]]}, 0.5)
    assert found["table.speed"][-1] == pytest.approx(0.5 * 100 / (25 + 0.01 / 0.03**2), rel=2e-3)
    assert found["rack.b.velocity"] == pytest.approx(found["table.speed"])


def assert_hoists_as_the_closed_form(found):
    time, reduced = found["time"], 100 * 500 / 600
    steady, decay = 4905 + 500 * 595 / 600, 400 / reduced / 2
    rate = (2e5 / reduced - decay**2) ** 0.5
    swing = np.exp(-decay * time) * (np.cos(rate * time) + decay / rate * np.sin(rate * time))
    assert 2e5 * found["rope.compression"] == pytest.approx(steady + (4905 - steady) * swing, rel=2e-3)
    assert 500 * found["load.speed"] + 100 * 0.2 * found["motor.speed"] == pytest.approx(595 * time, abs=1)


def test_the_pages_hoist():
    assert_hoists_as_the_closed_form(trajectory(HOIST, 1))
    assert [mode.frequency for mode in modes(saved(HOIST)).modes] == pytest.approx([2400**0.5 / 2 / np.pi], rel=2e-3)


@pytest.mark.tools
def test_the_hoist_as_a_package_with_the_rope_between_two_fmus(tmp_path):
    done = run(saved(HOIST), step=2e-4, out=tmp_path)
    assert_hoists_as_the_closed_form(done.results)
    assert done.results["rope.force"][-1] == pytest.approx(5400, rel=0.02)
    assert done.summary["energy_residual"] < 1e-3
    assert_hoists_as_the_closed_form(run(next(tmp_path.glob("*.ssp")), native=True).results)


@pytest.mark.tools
@pytest.mark.parametrize("native", [False, True])
def test_two_springs_at_one_flange(native):
    system = {"one": mass(1, initial_speed=1), "other": mass(1, initial_speed=-1), "stop_time": 0.2}
    system["pair"] = {"type": "Spring", "between": [["one.b", "other.a"]] * 2, "stiffness": 25}
    found = run(saved(system), native=native, step=1e-4).results
    assert found["one.speed"] == pytest.approx(np.cos(10 * found["time"]), abs=5e-3)


@pytest.mark.tools
def test_an_export_takes_a_force_or_a_speed(tmp_path):
    options = {"native": True, "platforms": HERE, "overrides": {"radius": 0.5, "inertia": 2}}
    with Rig(export_fmu("Wheel", tmp_path / "Free.fmu", **options)[0], {"b.force": 16}) as rig:
        rig.run(1.0, 0.1)
        assert (rig["b.position"], rig["a.speed"]) == pytest.approx((1, 4), rel=1e-4)
    with Rig(export_fmu("Wheel", tmp_path / "Led.fmu", speeds=["b"], **options)[0]) as rig:
        rig.step(0.1)
        rig.run(1.0, 0.1, inputs=lambda time: {"b.speed": 2 * time})
        assert (rig["b.position"], rig["b.force"]) == pytest.approx((1, 16), rel=1e-4)
    with Rig(export_fmu("Spring", tmp_path / "Spring.fmu", overrides={"stiffness": 100})[0], {"a.speed": 0.5}) as rig:
        rig.run(1.0, 0.1)
        assert (rig["a.force"], rig["b.force"]) == pytest.approx((50, -50), rel=1e-4)


@pytest.mark.parametrize(
    ("join", "message"),
    [
        ({"rigid": [["rotor.b", "slide.a"]]}, "rotor.b turns and slide.a slides, .*Put a Wheel"),
        ({"link": spring("slide.a", "rotor.b", 1)}, "slide.a slides and rotor.b turns, "),
        ({"link": spring("ground", "slide.a", 1) | {"type": "Shaft"}}, "link turns and slide.a slides, .*a Spring"),
    ],
)
def test_what_slides_cannot_be_joined_to_what_turns(join, message):
    with pytest.raises(InputError, match=rf"line \d+: {message}"):
        trajectory({"rotor": inertia(1), "slide": mass(1)} | join, 0)


def test_the_guides_yoke_drives_a_mass_through_its_dead_centres(tmp_path):
    (tmp_path / "own.py").write_text(re.findall(r"```python\n(from math.*?)```", GUIDE, re.DOTALL)[0])
    system = {"crank": inertia(0.05, initial_speed=30), "yoke": {"type": f"{tmp_path / 'own.py'}:Yoke"}}
    found = trajectory(system | {"ram": mass(4), "rigid": [["crank.b", "yoke.a"], ["yoke.b", "ram.a"]]}, 0.5)
    angle = found["yoke.a.angle"]
    assert found["crank.speed"] == pytest.approx(30 / np.sqrt(1 + 0.8 * np.sin(angle) ** 2), rel=2e-3)
    assert found["ram.a.position"] == pytest.approx(0.1 * (1 - np.cos(angle)), abs=4e-4)
