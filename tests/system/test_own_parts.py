"""Parts that users write, as the guide tells them to."""

import re
import shlex

import fmpy
import pandas as pd
import pytest
from support.own_part import GUIDE, block, temperature, written
from support.systems import inertia, saved, trajectory
from typer.testing import CliRunner

from driveline_fmu import InputError, SimulationError, check, run
from driveline_fmu.cli import app
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.system.own_parts import load_part

LAW = "self.damping * exp((293.15 - self.temperature) / 40) * slip"
START = "self.start(self.temperature, 293.15)"


@pytest.mark.tools
def test_the_guides_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(written(tmp_path).parent)
    for command in block("sh").splitlines():
        result = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
    assert f"ends at {temperature():.2f} K" in GUIDE
    for folder in ("results", "results-native"):
        assert pd.read_csv(f"{folder}/results.csv")["coupling.temperature"].iloc[-1] == pytest.approx(
            temperature(), abs=5e-3
        )
    swept = pd.read_csv("sweep/sweep.csv")["final.coupling.temperature"]
    assert list(swept) == pytest.approx([temperature(damping) for damping in (1, 2, 4)], abs=5e-3)
    assert check("Damper.fmu").with_status("fail") == []


def test_a_package_needs_none_of_the_users_code(tmp_path):
    done = run(written(tmp_path), out=tmp_path / "out")
    assert done.results["coupling.temperature"][-1] == pytest.approx(temperature(), abs=5e-3)
    for folder in (tmp_path, tmp_path / "out"):
        (folder / "my_parts.py").write_text("raise SystemExit('this must not run')")
    again = run(next((tmp_path / "out").glob("*.ssp")), overrides={"coupling.damping": 4})
    assert again.results["coupling.temperature"][-1] == pytest.approx(temperature(4), abs=5e-3)
    assert again.summary["energy_residual"] < 1e-4


def test_an_edit_changes_the_next_result_even_in_a_file_that_the_part_imports(tmp_path):
    rig = written(tmp_path, "/ 40)", "/ __import__('oil').THINNING)")
    for thinning in (10, 20):
        (tmp_path / "oil.py").write_text(f"THINNING = {thinning}")
        assert trajectory(rig, 1.0)["coupling.temperature"][-1] == pytest.approx(temperature(2, thinning), abs=5e-3)


def test_a_part_with_a_bundled_name_is_told_apart(tmp_path):
    written(tmp_path, "class Damper", "class Clutch")
    assert load_part("my_parts.py:Clutch", tmp_path).__name__ == "OwnClutch"


def test_cases_tables_powers_and_any_si_unit(tmp_path):
    (tmp_path / "cell.py").write_text("""
import numpy as np
from driveline_fmu.modelling import *

class Cell(Component):
    kind = choice("flat", "sloped", "root", description="")
    current = signal("A", "", 2)
    charge = output("C", "")
    voltage = output("V", "")
    flux = output("W/(m2.K)", "")

    def equations(self):
        self.der(self.charge, self.current)
        self.der(self.flux, tanh(0.5) * log(self.current))
        if self.case("flat", self.kind == "flat"):
            self.voltage = 3
        elif self.case("sloped", self.kind == "sloped"):
            self.start(self.charge, 1)
            self.voltage = look_up(self.charge, np.array([0, 2, 6]), np.array([0.0, 3.0, 4.0]))
        else:
            self.voltage = (self.charge + 2) ** 0.5
""")
    system = {kind: {"type": f"{tmp_path / 'cell.py'}:Cell", "kind": kind} for kind in ("flat", "sloped", "root")}
    found = trajectory(system, 1.0)
    assert [found[f"{kind}.voltage"][-1] for kind in system] == pytest.approx([3, 3.25, 2])
    assert found["flat.flux"][-1] == pytest.approx(0.462117 * 0.693147, rel=1e-5)
    (tmp_path / "Cell.fmu").write_bytes(build_fmu(load_part("cell.py:Cell", tmp_path)))
    volt = next(u.baseUnit for u in fmpy.read_model_description(tmp_path / "Cell.fmu").unitDefinitions if u.name == "V")
    assert (volt.kg, volt.m, volt.s, volt.A) == (1, 2, -3, -1)


def rotor(folder, torque):
    (folder / "rotor.py").write_text(f"""
from driveline_fmu.modelling import *

class Rotor(Mechanical):
    a = flange()
    torque = output("N.m", "")

    def equations(self):
        self.add_body(1, self.a.speed)
        self.torque = {torque}
        self.add_torque(self.torque, self.a.speed)
""")
    return {"rotor": {"type": f"{folder / 'rotor.py'}:Rotor"}, "other": inertia(1), "rigid": [["rotor.a", "other.a"]]}


@pytest.mark.parametrize(
    "pulse", ["both(self.time > 0.3, self.time < 0.305, True)", "(self.time > 0.3) & ~(self.time > 0.305)"]
)
def test_a_short_pulse_after_a_long_calm_is_not_stepped_over(tmp_path, pulse):
    found = trajectory(rotor(tmp_path, f"where({pulse}, 400, 0)"), 0.5, step=1e-3)
    assert found["other.speed"][-1] == pytest.approx(1, rel=1e-3)


@pytest.mark.tools
def test_a_power_of_two_compiles(tmp_path):
    """A compiler would make it a call of exp2, which an FMU does not link to."""
    done = run(saved(rotor(tmp_path, "0.5 ** self.time")), stop_time=1, native=True)
    assert done.results["other.speed"][-1] == pytest.approx(0.25 / 0.693147, rel=1e-5)


def test_a_formula_that_fails_in_the_run_is_traced_to_its_file(tmp_path):
    with pytest.raises(SimulationError, match=r"t = 0\.1.*rotor\.py, line 8: Rotor for a division by 0, the root"):
        run(saved(rotor(tmp_path, "sqrt(0.105 - self.time)")))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("self.torque =", "self.torqe =", re.escape(re.search(r"my_parts.py, (line .*)", GUIDE)[1])),
        ("self.torque =", "self.b.torque =", "line 19: .*acts on its flanges with add_torque"),
        ("self.torque =", "self.b.speed =", "line 19: .*acts on its flanges with add_torque"),
        ("self.torque =", "self.torque +=", "line 15: .*'torque' depends on itself"),
        ("self.torque =", "torque =", "line 15: .*'torque' is never given a value"),
        (LAW, "max(slip, 0)", "line 19: .*Use where"),
        (LAW, "__import__('math').sin(slip)", "line 19: .*Take sin, exp"),
        (LAW, "self.dampng * slip", "line 19: .*'dampng'"),
        (LAW, "(slip, 1)", "line 19: .*neither a number nor a formula"),
        (LAW, "slip *", "line 19: invalid syntax"),
        (START, "self.der(self.damping, 1)", "line 21: .*'damping' is set from outside"),
        ("self.heat_capacity)\n", "1)\n        self.temperature = 5\n", "line 15: .*'temperature' is used as a state"),
        ('"J/K"', '"kJ/K"', "line 11: the unit 'kJ/K' cannot be declared"),
        ("    torque = o", "    step = parameter('s', 1, '')\n    torque = o", "every part has 'step' already"),
        ("    torque = o", "    store = parameter('s', 1, '')\n    torque = o", "'store' is a word of the modelling"),
        ("    torque = o", "    größe = parameter('s', 1, '')\n    torque = o", "'größe' cannot be a name"),
        ("class Damper", "class Dampr", "has no part 'Damper'. Did you mean 'Dampr'"),
        ("def equations", "def equation", "Damper has no equations"),
        ("import Mechanical,", "import Component as Mechanical,", "must be derived from Mechanical"),
        ("add_body(self.inertia, self.a.speed)", "add_body(self.inertia, slip**2)", "line 15: .*a sum of speeds"),
        ("add_body(self.inertia, self.a.speed)", "add_body(self.a.speed, self.inertia)", "line 17: .*'inertia' stands"),
        ("self.torque, slip,", "self.torque, self.a,", "line 20: .*a flange stands where a speed"),
        ("self.inertia, self.a.speed)", "self.temperature, self.a.speed)", "line 15: .*changes with 'temperature'"),
        (START, "self.add_gear(self.a.speed - (1 + (self.time > 2)) * self.b.speed)", "jumps where 'time' is 2"),
        (START, "self.der(self.temperature, 1)", "line 22: .*'temperature' has a rate already"),
        (START, "self.der(self.a.speed, 1)", "line 21: .*the solver works out the rate of 'a.speed'"),
        (START, "[self.add_friction('pad', slip, n) for n in (1, 2)]", "line 21: .*called 'pad' already"),
        (LAW, "exp(slip, 10)", "line 19: .*exp.. takes 1 positional argument"),
        (LAW, "slip % 2", "line 19: .*this cannot act on a variable"),
        ("    def equations", "    def __init__(self, size): ...\n    def equations", "a part has no __init__"),
    ],
)
def test_a_mistake_names_the_file_and_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"my_parts\.py.*{message}"):
        trajectory(written(tmp_path, old, new), 0)


GAUGE = """from driveline_fmu.modelling import *
class Gauge(Component):
    load = signal("rad/s", "What is watched")
    margin = output("rad/s", "No number while the load is within 0.05 of 1")
    def equations(self):
        self.margin = sqrt((self.load - 1) ** 2 - 0.05**2)
"""


@pytest.mark.parametrize("stop_time", [1.2, 30])
def test_an_output_that_is_no_number_for_a_while_ends_the_run(tmp_path, stop_time):
    """The speed is the time, so that is from 0.95 to 1.05 s."""
    (tmp_path / "gauge.py").write_text(GAUGE)
    rotor = '[rotor]\ntype = "Inertia"\ninertia = 1\na.torque = 1\n[signals]\n"gauge.load" = "rotor.speed"\n'
    (tmp_path / "rig.toml").write_text(f'format = 2\n[gauge]\ntype = "gauge.py:Gauge"\n{rotor}')
    with pytest.raises(SimulationError, match=r"gauge.margin is no finite number at t = 0\.95"):
        run(tmp_path / "rig.toml", native=True, stop_time=stop_time)
