"""Formulas under [signals]."""

import math

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from support.native import HERE
from support.rig import Rig

from driveline_fmu import DrivelineError, InputError, SystemBuilder, build, export_fmu, run
from driveline_fmu.system.formula_parser import evaluate
from driveline_fmu.system.system import load_system

GOVERNOR = "clip(2 * (10 - rotor.speed), -100, 100)"  # so the speed is 10 (1 - exp(-2 t))
AFTER_A_SECOND = 10 * (1 - math.exp(-2))


def governed(formula=GOVERNOR):
    rig = SystemBuilder("governed", stop_time=1).add("rotor", "Inertia", inertia=1)
    return rig.signal("rotor.a.torque", formula)


def _joined(children):
    operators = {"+": lambda a, b: a + b, "-": lambda a, b: a - b, "*": lambda a, b: a * b}
    return st.one_of(
        st.builds(
            lambda a, o, b: (f"({a[0]} {o} {b[0]})", operators[o](a[1], b[1])),
            children,
            st.sampled_from("+-*"),
            children,
        ),
        st.builds(lambda a, b: (f"min({a[0]},{b[0]})", min(a[1], b[1])), children, children),
        st.builds(lambda a: (f"-abs({a[0]})", -abs(a[1])), children),
    )


@given(st.recursive(st.sampled_from([("2", 2.0), (".5e1", 5.0), ("a[1].b", -3.0)]), _joined, max_leaves=12))
def test_a_formula_comes_to_what_its_tree_does(formula):
    assert evaluate(formula[0], {"a[1].b": -3.0}, "", float) == formula[1]


def test_products_bind_first_and_all_runs_from_the_left():
    assert evaluate("10 - 4 - 3 + 24 / 4 / 2 * -3 + max(1, 7, 2)", {}, "", float) == 1


@pytest.mark.parametrize("native", [False, pytest.param(True, marks=pytest.mark.tools)])
def test_a_formula_closes_a_loop(native):
    assert run(governed(), native=native).results["rotor.speed"][-1] == pytest.approx(AFTER_A_SECOND, rel=1e-4)


@pytest.mark.tools
def test_a_formula_joins_fmus_in_a_package_that_is_run_again(tmp_path):
    rig = governed().add("other", "Inertia", inertia=1).add("clutch", "Clutch", engagement=1)
    build(rig.signal("other.a.torque", "clutch.locked * rotor.speed / 2"), out=tmp_path)
    for native in (False, True):
        speed = run(next(tmp_path.glob("*.ssp")), native=native).results["other.speed"][-1]
        assert speed == pytest.approx(5 - AFTER_A_SECOND / 4, rel=3e-3)


@pytest.mark.tools
@pytest.mark.parametrize("native", [False, True])
def test_an_export_holds_its_formulas(tmp_path, native):
    source = governed().add("other", "Inertia").save(tmp_path / "rig.toml")
    path = export_fmu(source, tmp_path / "Rig.fmu", parts=["rotor"], native=native, platforms=HERE if native else None)
    with Rig(path[0]) as rig:
        assert rig.run(1, 0.1, ["speed"])["speed"][-1] == pytest.approx(AFTER_A_SECOND, rel=1e-4)


def test_a_formula_comes_along_in_a_nested_file_and_gives_way_to_another(tmp_path):
    governed().save(tmp_path / "inner.toml")
    outer = {"format": 2, "stop_time": 1, "left": {"type": "inner.toml"}, "box": {"type": "Gearbox"}}
    (tmp_path / "outer.toml").write_text(tomli_w.dumps(outer | {"signals": {"box.gear": "1 + left.rotor.speed / 5"}}))
    results = run(tmp_path / "outer.toml").results
    assert (results["left.rotor.speed"][-1], results["box.engaged_gear"][-1]) == pytest.approx(
        (AFTER_A_SECOND, 3), rel=1e-3
    )
    (tmp_path / "free.toml").write_text('base = "inner.toml"\nformat = 2\n[signals]\n"rotor.a.torque" = false\n')
    assert list(load_system(tmp_path / "free.toml").layout.declared) == ["rotor"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("__import__('os')", "there is no function '__import__'"),
        ("sin(rotor.speed)", "there is no function 'sin'"),
        ("rotor.speed ** 2", "'**' cannot stand there"),
        ("1 if rotor.speed else 2", "'if' cannot stand there"),
        ("rotor.speed > 1", "'>' cannot stand there"),
        ("2000 rpm", "'rpm' cannot stand there"),
        ("(1 - rotor.speed", "it ends too soon"),
        ("1 - rotor.sped", "'rotor.sped' is no output"),
        ("2 * rotor.inertia", "'rotor.inertia' is no output"),
        ("clip(rotor.speed, 1)", "clip takes a value, its least and its greatest, but is given 2"),
        ("rotor.speed / (1 - 1)", "it divides by 0"),
        ("1e999 * rotor.speed", "too large"),
        ("(" * 500 + "1" + ")" * 500, "40 deep at most"),
        ("1 + " * 5000 + "1", "10000 at most"),
        ("", '= "": it must be an output or a formula in quotes, or false'),
        (" ", '= " ": it must be'),
    ],
    ids=range(16),
)
def test_anything_else_is_refused(formula, message):
    with pytest.raises(InputError, match=r"rotor\.a\.torque") as error:
        load_system(governed(formula))
    assert message in str(error.value)


def test_a_divisor_that_comes_to_zero_is_an_error():
    with pytest.raises(DrivelineError, match=r"rotor_a_torque_formula.*value divides by 0"):
        run(governed("100 / rotor.speed"))
