"""A system that cannot run is refused with the names of its parts, before anything is written."""

import pytest

from driveline_fmu import InputError, run

ROTORS = 'one = { type = "Inertia" }\ntwo = { type = "Inertia" }\n'
SHAFT = 's = {{ type = "Shaft", stiffness = 100, between = ["{}", "{}"] }}\n'
LOOP = 'rigid = [["one.a", "two.a"], ["one.b", "two.b"]]\n'
MOTORS = 'one = { type = "Motor" }\ntwo = { type = "Motor" }\n[signals]\n"one.torque_request" = "two.torque"\n'
BAD = {
    "unknown flange": (ROTORS + SHAFT.format("one.c", "two.a"), r"line 4: there is no flange 'one\.c'.*one\.a, one\.b"),
    "no inertia": (
        'one = { type = "Inertia" }\nidler = { type = "Gear", a.inertia = 0, b.inertia = 0 }\n'
        + SHAFT.format("one.b", "idler.a"),
        r"idler\.a, idler\.b.* moves no inertia",
    ),
    "no inertia between clutches that hold at first": (
        'rigid = [["one.b", "c.a"], ["c.b", "d.a"], ["d.b", "two.a"]]\n'
        + ROTORS
        + "".join(f'{n} = {{ type = "Clutch", engagement = 1, a.inertia = 0, b.inertia = 0 }}\n' for n in "cd"),
        r"(c\.b|d\.[ab]).* moves no inertia",
    ),
    "a speed on the ground": (
        'rigid = [["one.b", "ground"]]\none = { type = "Inertia", initial_speed = 5 }',
        r"line 3: .*one\.initial_speed = 5 contradicts the join of one\.b to the ground",
    ),
    "joins below a table": ('[one]\ntype = "Inertia"\n' + LOOP, "line 4: .*Move it above the first table"),
    "an input out of bounds": ('c = { type = "Clutch", engagement = 50 }', r"c\.engagement = 50: it must be at least"),
    "unknown value": ('one = { type = "Inertia", J = 1 }', r"line 2: 'one\.J' .*one takes .*inertia, damping"),
    "locked gears": (
        LOOP + 'one = { type = "Gear", ratio = 2, a.inertia = 1 }\ntwo = { type = "Gear", ratio = 3 }',
        "gears of one, two lock each other",
    ),
    "locked teeth": (
        LOOP + 'one = { type = "GearMesh" }\ntwo = { type = "GearMesh", b.teeth = 41 }',
        "gears of one, two lock each other",
    ),
    "a gear joined to itself": (
        'rigid = [["one.a", "one.b"]]\none = { type = "Gear", ratio = 2, a.inertia = 1 }',
        "gears of one lock each other",
    ),
    "initial speeds": (
        'rigid = [["one.b", "two.a"]]\n' + ROTORS.replace('" }', '", initial_speed = %s }') % (1, 2),
        r"one\.initial_speed.*two\.initial_speed|two\.initial_speed.*one\.initial_speed",
    ),
    "two sources": (MOTORS + 'one.torque_request = "one.speed"', r"one\.torque_request has two sources"),
    "loop of signals": (MOTORS + '"two.torque_request" = "one.torque"', r"loop: .*one\.torque.*two\.torque"),
    "includes itself": ('inner = { type = "bad.toml" }', r"line 2: .*bad\.toml > bad\.toml.*inner includes itself"),
    "missing file": ('inner = { type = "bda.toml" }', r"line 2: .*there is no file"),
    "too many parts": ("".join(f'p{n}.type = "Inertia"\n' for n in range(1001)), "1001 parts.*1000 at most"),
}


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("fault", BAD)
def test_a_bad_system_is_refused(tmp_path, fault, native):
    (tmp_path / "bad.toml").write_text(f"format = 2\n{BAD[fault][0]}")
    with pytest.raises(InputError, match=BAD[fault][1]):
        run(tmp_path / "bad.toml", native=native, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("copies", "levels", "message"), [(1, 21, "20 deep"), (10, 15, "1000 at most")])
def test_nesting_has_limits(tmp_path, copies, levels, message):
    (tmp_path / "0.toml").write_text('rotor.type = "Inertia"')
    for level in range(1, levels):
        (tmp_path / f"{level}.toml").write_text("".join(f'p{n}.type = "{level - 1}.toml"\n' for n in range(copies)))
    with pytest.raises(InputError, match=message):
        run(tmp_path / f"{levels - 1}.toml")


def test_a_loop_whose_ratios_agree_but_for_rounding_turns(tmp_path):
    (tmp_path / "loop.toml").write_text(
        'stop_time = 0.1\nrigid = [["one.a", "two.a"], ["two.b", "three.a"], ["three.b", "one.b"]]\n'
        'one = { type = "Gear", ratio = 0.3, a = { inertia = 1, torque = 10 } }\n'
        'two = { type = "Gear", ratio = 0.1 }\nthree = { type = "Gear", ratio = 3 }'
    )
    assert run(tmp_path / "loop.toml").results["one.a.speed"][-1] == pytest.approx(
        1, rel=1e-3
    )  # the gears have a little inertia


def test_a_part_that_nothing_is_joined_to_gets_a_warning(tmp_path):
    (tmp_path / "rig.toml").write_text(ROTORS + SHAFT.format("one.b", "two.a") + 'brake.type = "Clutch"')
    (warning,) = run(tmp_path / "rig.toml", stop_time=0.01).warnings
    assert warning.startswith("Nothing is joined to brake.")


def test_a_signal_between_unlike_units_passes_with_a_warning(tmp_path):
    (tmp_path / "rig.toml").write_text(ROTORS + '[signals]\n"one.a.torque" = "two.speed"')
    done = run(tmp_path / "rig.toml", stop_time=0.01, overrides={"two.initial_speed": 3})
    assert done.results["one.speed"][-1] == pytest.approx(3)
    assert [text for text in done.warnings if "one.a.torque is in N.m, but its source two.speed is in rad/s" in text]
