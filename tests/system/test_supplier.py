"""Suppliers' FMUs in the car. Those in supplier.c share no code with ours, and are held to our results within 2 %."""

import csv
import zipfile
from functools import cache

import numpy as np
import pytest
from fmpy.ssp.ssd import read_ssd
from support import foreign
from support.rig import built
from support.supplier import AXLE, BOX, IDEAL, LOSSLESS_GEARBOX, assert_alike, vehicle

from driveline_fmu import SystemBuilder
from driveline_fmu.errors import InputError, SimulationError
from driveline_fmu.fmi.export.native import this_platform
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.runtime.sources import load_model
from driveline_fmu.studies.build import build
from driveline_fmu.studies.run import run
from driveline_fmu.studies.sweep.study import sweep
from driveline_fmu.system.system import load_system

TIP_IN = {"maneuver": "tip-in", "stop_time": 1.2, "native": True}
SHORT = TIP_IN | {"stop_time": 0.05}


@cache
def ours(maneuver, stop_time, overrides=()):
    return run(maneuver=maneuver, stop_time=stop_time, overrides=dict(overrides), native=True)


def own_fmus(*parts, plain):
    """Our own FMUs as if bought in, through their shaft interface or through their flanges' plain ports."""
    text = ""
    for part in parts:
        text += f"[{part}]\nfmu = '{built(load_system('m3-e30').layout.parts[part].__name__)}'\n"
        text += "".join(
            f'map.{flange}.torque = "{flange}.torque"\n'
            for flange in load_system("m3-e30").layout.flanges(part)
            if plain
        )
    return text


def warned(done, text):
    return any(text in warning for warning in done.warnings)


def test_ports_that_take_torque_in_a_tip_in(tmp_path):
    done = run(vehicle(tmp_path, BOX), **TIP_IN)
    assert_alike(done, ours("tip-in", 1.2, LOSSLESS_GEARBOX), "gearbox.a.speed", "gearbox.b.speed")
    assert done.summary["energy_residual"] < 1e-4
    assert [warning for warning in done.warnings if "separate native FMUs" not in warning] == []


@pytest.mark.parametrize("options", [{}, {"version": 3, "gear_type": "Real"}], ids=["FMI 2", "FMI 3, gear as a Real"])
@pytest.mark.tools
def test_ports_that_take_torque_through_a_launch_and_a_gear_change(tmp_path, options):
    done = run(vehicle(tmp_path, BOX, **options), maneuver="acceleration", stop_time=4, native=True)
    assert_alike(done, ours("acceleration", 4, LOSSLESS_GEARBOX), signals=("chassis.speed", "chassis.distance"))
    assert done.results["gearbox.engaged_gear"][-1] == 2
    assert warned(done, "The step is 0.0002 s instead of 0.001 s")


@pytest.mark.tools
def test_ports_that_take_speed_in_a_tip_in(tmp_path):
    done = run(vehicle(tmp_path, AXLE), **TIP_IN)
    assert_alike(done, ours("tip-in", 1.2), "final_drive.b.speed")
    assert done.summary["impact_speed"] is None
    for text in ("an adapter adds 0.008 kg.m2", "misses the tooth forces", "mapped to final_drive.impact.count"):
        assert warned(done, text)


@pytest.mark.parametrize("text", [AXLE, IDEAL], ids=["speeds in", "speed and torque passed through"])
@pytest.mark.tools
def test_ports_that_take_speed_in_a_launch(tmp_path, text):
    done = run(vehicle(tmp_path, text), maneuver="acceleration", stop_time=1, native=True)
    assert_alike(done, ours("acceleration", 1), signals=("chassis.speed", "chassis.distance"))


@pytest.mark.tools
def test_a_port_that_takes_an_angle(tmp_path):
    text = (
        own_fmus("bearing", plain=False)
        + """parameters = { motion = "angle", inertia = 0 }
adapter.a.inertia = 0.015
adapter.b.inertia = 0.015
map.a = { angle = "imposed_angle", torque = "drive_torque" }
map.b.torque = "b.torque"
"""
    )
    done = run(vehicle(tmp_path, text), maneuver="acceleration", stop_time=1, native=True)
    assert_alike(done, ours("acceleration", 1), signals=("chassis.speed", "bearing.a.angle"))


def test_one_line_drops_in_an_fmu_with_our_interface(tmp_path):
    parts = [part for part in load_system("m3-e30").layout.parts if part != "driver"]
    done = run(vehicle(tmp_path, own_fmus(*parts, plain=False)), **SHORT)
    expected = run(**SHORT | {"native": False}).results
    for name in expected:
        assert done.results[name] == pytest.approx(expected[name], rel=1e-6, abs=1e-6), name


@pytest.mark.tools
def test_all_seven_parts_at_once_through_plain_ports(tmp_path):
    done = run(
        vehicle(tmp_path, own_fmus(*load_system("m3-e30").layout.parts, plain=True)),
        maneuver="acceleration",
        stop_time=0.15,
    )
    expected = run(stop_time=0.15, step=1e-4, native=True)
    assert_alike(done, expected, signals=("chassis.speed", "engine.speed", "chassis.left.shaft.torque"))
    assert warned(done, "Driver.fmu drives")


@pytest.mark.tools
def test_the_package_runs_alone(tmp_path):
    short = {"stop_time": 0.02}
    first = run(vehicle(tmp_path, BOX), maneuver="tip-in", out=tmp_path / "out", **short)
    changed = {"gearbox.J_out": "0.03 kg.m2", "gearbox.ratio[2]": 2.0}
    second = run(tmp_path / "car.toml", maneuver="tip-in", overrides=changed, **short)
    supplied = (tmp_path / "box.fmu").read_bytes()
    (tmp_path / "box.fmu").unlink()
    package = tmp_path / "out" / "car.ssp"

    assert zipfile.ZipFile(package).read("resources/gearbox_supplied.fmu") == supplied
    assert "gearbox_a_adapter" in [element.name for element in read_ssd(package).system.elements]  # by the schema
    assert "J_out" in (tmp_path / "out" / "report.html").read_text("utf-8")
    for overrides, expected in (({}, first), (changed, second)):
        again = run(package, overrides=overrides)
        assert np.array_equal(again.results.to_numpy(), expected.results.to_numpy())
    assert second.results["gearbox.a.speed"][-1] / second.results["gearbox.b.speed"][-1] == pytest.approx(2)
    bare = foreign.run(package, 2.5e-4, 0.02, record=["chassis.speed"])
    assert bare["chassis.speed"][-1] == first.results["chassis.speed"][-1]
    with pytest.raises(InputError, match=r"Give --step 0\.0002 or less"):
        run(package, step="1 ms")


@pytest.mark.tools
def test_a_sweep_varies_their_parameters(tmp_path):
    sweep(
        vehicle(tmp_path, BOX), vary={"gearbox.J_in": [0.01, 0.1]}, stop_time=0.2, native=True, workers=1, out=tmp_path
    )
    light, heavy = csv.DictReader((tmp_path / "sweep.csv").read_text("utf-8").splitlines())
    assert float(light["final_speed"]) > float(heavy["final_speed"]) > 0


@pytest.mark.tools
def test_each_case_of_a_sweep_gets_the_step_of_its_single_run(tmp_path):
    car, same, name = vehicle(tmp_path, BOX), {"stop_time": 0.05, "native": True}, "propeller_shaft.stiffness"
    swept = sweep(car, vary={name: [1e4, 1e6]}, workers=1, **same).columns
    assert swept["step"][1] < swept["step"][0]
    assert list(swept["final_speed"]) == [
        run(car, overrides={name: k}, **same).summary["final_speed"] for k in (1e4, 1e6)
    ]


def test_a_signal_is_converted_on_its_wire(tmp_path):
    (tmp_path / "p.fmu").write_bytes(foreign.probe())
    text = """[driver]\nfmu = "p.fmu"\nparameters.x0 = -40\nmap.throttle = { name = "x", unit = "%", sign = -1 }"""
    done = run(vehicle(tmp_path, text), **SHORT)
    assert done.results["driver.throttle"][-1] == pytest.approx(0.4)
    assert done.results["engine.torque"][-1] > 0  # on the overrun without it
    assert warned(done, "mapped to driver.brake, so chassis.brake keeps its start value")


def test_what_the_fmu_lacks_is_substituted_or_warned_of(tmp_path):
    text = BOX.replace('engaged_gear = "engaged"\n', "").replace('initial_speed = "n0"\n', "")
    done = run(vehicle(tmp_path, text.replace(', unit = "rpm"', "")), overrides={"gearbox.drag_torque": 1}, **SHORT)
    for warning in (
        "car.toml, line 6: nothing in box.fmu is mapped to gearbox.engaged_gear, so the driver takes",
        "gives 'n_out' no unit, so it is taken to be in rad/s",
        "box.fmu is not told of gearbox.drag_torque",
        "Map its initial speed",
    ):
        assert warned(done, warning)
    assert Plan(load_model(vehicle(tmp_path, BOX.replace('"engaged"', "false")))).installation.warnings == []


def test_a_wrong_sign_that_stays_stable_is_pointed_out(tmp_path):
    assert warned(run(vehicle(tmp_path, BOX.replace(", sign = -1", "")), **TIP_IN), "Check the signs")


@pytest.mark.parametrize(
    ("text", "overrides"),
    [(AXLE.replace(", sign = -1", ""), {}), (BOX, {"gearbox.J_in": 1e-4, "gearbox.J_out": 1e-4})],
    ids=["wrong sign", "lighter than the vehicle file says"],
)
def test_a_run_that_diverges_stops_with_advice(tmp_path, text, overrides):
    with pytest.raises(SimulationError, match=r"check the signs and units in the map.*try --step"):
        run(vehicle(tmp_path, text), overrides=overrides, **TIP_IN)


def test_another_start_speed_is_named_first_and_not_taken_for_a_wrong_sign(tmp_path):
    at_rest = BOX.replace('initial_speed = "n0"\n', "")
    done = run(vehicle(tmp_path, at_rest), **TIP_IN | {"stop_time": 0.05})
    assert "the other FMU starts at" in done.warnings[0] and not warned(done, "Check the signs")
    with pytest.raises(SimulationError, match=r"^\S+ at t = \S+ s: the other FMU starts at") as failure:
        run(vehicle(tmp_path, at_rest), overrides={"gearbox.J_in": 1e-5, "gearbox.J_out": 1e-5}, **TIP_IN)
    assert "check the signs" not in str(failure.value)


def test_a_stated_inertia_shortens_the_step(tmp_path):
    light = {f"gearbox.{name}": 1e-4 for name in ("J_in", "J_out", "adapter.a.inertia", "adapter.b.inertia")}
    done = run(vehicle(tmp_path, BOX), overrides=light, **SHORT)
    assert np.ptp(done.results["gearbox.b.speed"]) < 2


@pytest.mark.tools
def test_a_native_build_has_no_vehicle_fmu(tmp_path):
    notes, options = [], {"native": True, "sources": False, "platforms": [this_platform()]}
    written = {path.name for path in build(vehicle(tmp_path, BOX), out=tmp_path, warn=notes.append, **options)}
    assert {"car.ssp", "ShaftAdapter.fmu"} <= written
    assert "Vehicle.fmu" not in written
    assert any("Vehicle.fmu" in note for note in notes)


def test_a_derived_file_amends_or_drops_the_supplier(tmp_path):
    vehicle(tmp_path, BOX)
    (tmp_path / "sub").mkdir()
    derived = tmp_path / "sub" / "derived.toml"
    derived.write_text('base = "../car.toml"\ngearbox.parameters.J_in = 0.5')
    assert Plan(load_model(derived)).installation.values["gearbox"]["J_in"] == 0.5
    derived.write_text('base = "../car.toml"\ngearbox.fmu = false')
    assert not load_model(derived).system.suppliers


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"T_in"', '"Tin"', r"line 11: box.fmu has no variable 'Tin'. Did you mean 'T_in'"),
        ("a.torque", "a.torqe", r"line 11: 'a.torqe' is no variable of our gearbox. Did you mean 'a.torque'"),
        ('gear = "lever"', 'lever = "gear"', r'line 15: .* Ours comes first: gear = "lever"'),
        ('a.speed = "n_in"', "", r"car.toml, line 6: nothing in box.fmu is mapped to gearbox.a.speed.*n_in"),
        ('a.torque = "T_in"', "", r"line 6: nothing in box.fmu is mapped to gearbox.a.torque"),
        ('"n_in"', '"n0"', r"line 12: .* causality is parameter, and it must be an input or an output"),
        ('"n_in"', '{ name = "lever", unit = "rpm" }', r"line 12: .* of type Integer, and ours is one Real"),
        ('"T_in"', '{ name = "n_in", unit = "N.m" }', r"line 12: 'n_in' and 'n_in' are both outputs"),
        ('"T_in"', '"n_in"', r"line 11: 'n_in' is in 'rpm', which does not convert to the N.m"),
        ('name = "T_out"', 'name = "T_in"', r"line 13: 'T_in' stands for a.torque already"),
        ("sign = -1", "sign = 2", r"line 13: b.torque has sign = 2: it must be 1 or -1"),
        ("sign = -1", "sing = -1", r"line 13: 'sing' is not known here. Did you mean 'sign'"),
        ('"lever"', "3", r"line 15: gear = 3: it must be"),
        ("J_in =", "J_inn =", r"line 8: .* no variable 'J_inn'. Did you mean 'J_in'"),
        ("J_in =", "n_in =", r"line 8: .* cannot be set"),
        ("J_in =", "T_in =", r"gearbox.T_in = .* would have no effect"),
        ('fmu = "box.fmu"', 'fmu = "bx.fmu" # "box.fmu"', r"line 6: .*bx.fmu does not exist. Did you mean 'box.fmu'"),
        ('fmu = "box.fmu"', 'fmu = "car.toml"', r"line 6: car.toml"),
        ('fmu = "box.fmu"', "", r"gearbox.map is for a supplier's FMU"),
        ("drag_torque = 0", "adapter.a.inertia = 0", r"line 4: gearbox.adapter.a.inertia = 0: it must be above 0"),
        ("drag_torque = 0", "rod = [{ inertia = 0 }, { inertia = 0 }]", r"Add a.inertia .* under \[gearbox.adapter\]"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        run(vehicle(tmp_path, BOX.replace(old, new, 1)), **SHORT)


@pytest.mark.parametrize("native", [False, True])
def test_an_adapter_that_no_shaft_joins_to_another_fmu_still_tells_its_speed(native):
    """2 N.m on 0.01 kg.m2, and a port that counts in tens of rad/s."""
    values = {"takes": "speed", "a.torque": 2, "scale.speed": 10}
    done = run(SystemBuilder("rig", stop_time=0.5).add("adapter", "ShaftAdapter", **values), native=native)
    assert done.results["adapter.port.speed"][-1] == pytest.approx(10)
