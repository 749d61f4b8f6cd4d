"""Systems from nested files, from Python and with suppliers' FMUs, in each study."""

import numpy as np
import pytest
from support.supplier import FLANGES, supplier_fmu

from driveline_fmu import SystemBuilder, build, fit, run, sweep
from driveline_fmu.components import Inertia
from driveline_fmu.fmi.export import build_fmu

STAGE = """
format = 2
rigid = [["gear.b", "wheel.a"]]
gear = { type = "Gear", ratio = 2, a.inertia = 0.1 }
wheel = { type = "Inertia", inertia = 0.4 }
"""
RIG = """
format = 2
stop_time = 0.1
rigid = [["first.wheel.b", "second.gear.a"]]
[motor]
type = "Inertia"
inertia = 0.2
a.torque = 10
[coupling]
type = "Shaft"
between = ["motor.b", "first.gear.a"]
stiffness = 1000
damping = 15
[first]
type = "parts/stage.toml"
[second]
type = "parts/stage.toml"
gear.ratio = 5
[second.wheel]
inertia = 17.5
"""


@pytest.fixture
def rig(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "stage.toml").write_text(STAGE)
    (tmp_path / "rig.toml").write_text(RIG)
    return tmp_path / "rig.toml"


def momentum(results, load=17.5):
    """At the motor. It is the impulse of the motor's torque, however the coupling swings."""
    beyond = 0.1 + (0.4 + 0.1 + load / 25) / 4
    return 0.2 * results["motor.speed"][-1] + beyond * 10 * results["second.wheel.speed"][-1]


@pytest.mark.tools
@pytest.mark.parametrize("native", [False, True])
def test_a_nested_file_is_a_part_whose_values_can_be_changed(rig, tmp_path, native):
    assert momentum(run(rig, native=native, out=tmp_path / "out").results) == pytest.approx(1, rel=2e-3)
    build(rig, native=native, out=tmp_path / "built")
    again = run(tmp_path / "built" / "rig.ssp", overrides={"second.wheel.inertia": 5})
    assert momentum(again.results, load=5) == pytest.approx(1, rel=2e-3)


def test_a_system_from_python_is_that_of_its_file(rig, tmp_path):
    made = SystemBuilder("made", stop_time="100 ms").add("motor", Inertia, {"a.torque": np.float64(10)}, inertia=0.2)
    made.shaft("coupling", "motor.b", "first.gear.a", stiffness=1000, damping=15)
    stage = tmp_path / "parts" / "stage.toml"
    made.add("first", stage).add("second", stage, {"gear.ratio": 5}, wheel={"inertia": 17.5})
    made.rigid("first.wheel.b", "second.gear.a")
    expected = run(rig).results["coupling.torque"]
    assert np.array_equal(run(made).results["coupling.torque"], expected)
    assert np.array_equal(run(made.save(tmp_path / "saved.toml")).results["coupling.torque"], expected)
    assert {path.name for path in build(made, out=tmp_path / "built")} == {"Inertia.fmu", "Gear.fmu", "made.ssp"}


def rotor(**values):
    return SystemBuilder("rotor", stop_time=0.5).add("rotor", "Inertia", values)


@pytest.mark.tools
def test_a_sweep_and_a_fit_take_a_system(tmp_path):
    swept = sweep(rotor(a={"torque": 4}), vary={"rotor.inertia": [1, 2]}, workers=1)
    assert swept.columns["final.rotor.speed"] == pytest.approx([2, 1])

    time = np.linspace(0, 0.2, 41)
    log = np.c_[time, 30 * time, 15 * time**2 / 0.3]
    np.savetxt(tmp_path / "log.csv", log, delimiter=",", header="time,rotor.a.torque,rotor.speed", comments="")
    asked = {"data": tmp_path / "log.csv", "free": ["rotor.inertia"], "delay": 0, "starts": 1, "workers": 1}
    done = fit(rotor(inertia=0.5, a={"torque": 3}), **asked, out=tmp_path / "fit")
    assert done.values["rotor.inertia"] == pytest.approx(0.3, rel=1e-3)
    assert not [text for text in done.warnings if "maneuver" in text or "stop time" in text]
    assert run(tmp_path / "fit" / "rotor-fitted.toml").results["rotor.speed"][-1] == pytest.approx(5, rel=1e-3)


def test_work_through_inputs_that_change_is_in_the_energy_balance(tmp_path):
    (tmp_path / "load.csv").write_text("time,rack.b.force,rack.a.torque\n0,0,1\n0.05,-80,3\n0.05,40,3\n0.1,40,0\n")
    system = SystemBuilder("rack", input=tmp_path / "load.csv").add("rack", "RackAndPinion", damping_time=1e-3)
    system.add("fan", "Inertia", inertia=0.5).signal("fan.a.torque", "rack.mesh_torque")
    done = run(system, out=tmp_path / "out")
    assert done.summary["energy_residual"] < 1e-3
    assert "meets the drive flank" in (tmp_path / "out" / "report.html").read_text()


def test_a_suppliers_fmu_needs_no_type_of_ours_and_may_be_nested(tmp_path):
    (tmp_path / "box.fmu").write_bytes(supplier_fmu("box"))
    (tmp_path / "unit.toml").write_text(
        'format = 2\n[box]\nfmu = "box.fmu"\nadapter = { a.inertia = 0.1, b.inertia = 0.4 }\n'
        f"parameters = {{ J_in = 0.1, J_out = 0.4, i1 = 2, T_sync = 1e3 }}\n[box.map]{FLANGES}"
    )
    (tmp_path / "lever.csv").write_text("time,unit.box.lever\n0,1\n0.3,1\n")
    system = SystemBuilder("bench", input=tmp_path / "lever.csv").add("unit", tmp_path / "unit.toml")
    system.add("motor", "Inertia", {"a.torque": 10}, inertia=0.2).add("load", "Inertia", inertia=2.4)
    system.shaft("in", "motor.b", "unit.box.a", stiffness=1000, damping=10)
    system.shaft("out", "unit.box.b", "load.a", stiffness=4000, damping=40)
    done = run(system, out=tmp_path / "out")
    assert done.results["load.speed"][-1] == pytest.approx(10 * 0.3 / (0.3 + 2.8 / 4) / 2, rel=0.02)
    assert done.results["unit.box.engaged"][-1] == 1
    assert run(tmp_path / "out" / "bench.ssp").results["load.speed"] == pytest.approx(done.results["load.speed"])


def test_a_suppliers_fmu_swings_on_a_shaft_to_the_ground(tmp_path):
    (tmp_path / "rotor.fmu").write_bytes(build_fmu(Inertia, {"inertia": 0.5}))
    system = SystemBuilder(stop_time=0.2).add("rotor", None, {"a.torque": 8}, fmu=tmp_path / "rotor.fmu")
    done = run(system.shaft("spring", "rotor.b", "ground", stiffness=200))
    assert done.results["rotor.speed"] == pytest.approx(0.8 * np.sin(20 * done.results["time"]), abs=0.008)
    assert not done.warnings
