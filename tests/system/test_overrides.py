"""What overrides, edits and options do to a run, and what is said when they cannot do it."""

import json
import re

import numpy as np
import pytest
from support.foreign import binding, component, connection, package, saved, system
from support.native import HERE

from driveline_fmu import InputError, Results, build, copy_model, run
from driveline_fmu.components import COMPONENTS
from driveline_fmu.files import unzipped, zipped
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.modelling.line_end import LINE
from driveline_fmu.runtime.sources import load_model
from driveline_fmu.units import is_si


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    return unzipped(build(out=tmp_path_factory.mktemp("built"))[-1].read_bytes())


def edited(members, folder, name, old, new):
    assert old in members[name]
    return saved(folder, zipped(members | {name: members[name].replace(old, new)}), "edited.ssp")


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.tools
def test_an_edited_package_is_judged_by_its_real_values(members, tmp_path, native):
    heavy = edited(members, tmp_path, "resources/chassis.ssv", b'"1275.0"', b'"3000.0"')
    original = run(stop_time=0.3).summary
    as_edited = run(heavy, stop_time=0.3, native=native).summary
    assert as_edited["effective_mass_gear_1"] - original["effective_mass_gear_1"] == pytest.approx(3000 - 1275)
    undone = run(heavy, stop_time=0.3, overrides={"chassis.mass": 1275}, native=native).summary
    assert undone["final_speed"] == pytest.approx(original["final_speed"], rel=0.01)


@pytest.mark.parametrize(
    "damage", [(b'"chassis.mass": 1275.0', b'"chassis.mass": "1 t"'), (b'"analysis": "acc', b'"analysis": "x')]
)
def test_a_package_with_a_damaged_annotation_still_runs(members, tmp_path, damage):
    done = run(edited(members, tmp_path, "SystemStructure.ssd", *damage), stop_time=0.01)
    assert "is damaged" in done.warnings[0] and "chassis.speed" in done.results


@pytest.mark.parametrize("options", [{"interval": 0.07}, {"step": 0.07}])
def test_few_rows_leave_the_metrics_alone(tmp_path, options):
    usual = run(maneuver="tip-in", native=True).summary
    done = run(maneuver="tip-in", native=True, out=tmp_path, **options)
    assert done.summary | {"realtime_factor": 0} == usual | {"realtime_factor": 0}
    stop = json.loads((tmp_path / "summary.json").read_text())["stop_time"]
    assert done.results["time"] == pytest.approx([*np.arange(0, stop, 0.07), stop])
    assert np.array_equal(Results.read(tmp_path).to_numpy(), done.results.to_numpy())


@pytest.mark.parametrize(
    ("overrides", "warning"),
    [
        ({"gearbox.ratio[6]": 0.8}, "gearbox.ratio[6] has no effect, as gearbox.gears is 5."),
        ({"engine.curve[30].torque": 1}, "engine.curve[30].torque has no effect, as engine.points is 9."),
        ({"differential.kind": "open", "differential.power_ramp": 1}, "as differential.kind is open."),
        ({"driver.host.throttle": 1}, "as driver.source is maneuver."),
        ({"gearbox.gears": 6}, "gearbox.ratio[6] is not given, so it is 1."),
        ({"chassis.initial_speed": "95 km/h"}, "does not start from rest"),
        ({"final_drive.backlash_length": 1e-4, "final_drive.backlash": 0.1}, "backlash_length replaces it."),
        ({"bearing.imposed_speed": 1}, "as bearing.motion is free."),
        ({"differential.locking_law": "gpl_cosine", "differential.plate_friction": 1}, "is gpl_cosine."),
        ({"engine.limit_speed": 7000}, "which is 66845.1 rpm. Was it meant in rpm?"),
        ({"engine.curve": "[[1000, 150], [7000, 250]]"}, "the whole curve lies above limit_speed"),
        ({"engine.curve": '[["1000 rpm", 150], [7000 rpm, "250 N.m"]]'}, None),
        ({"gearbox.ratio": "[3.5, 2, 1.4]"}, None),
        ({"gearbox.efficiency": 0.9}, None),
    ],
)
@pytest.mark.tools
def test_an_override_that_cannot_do_what_was_meant_is_warned_of(overrides, warning):
    warnings = run(overrides=overrides, stop_time=0.01).warnings
    assert [warning in text for text in warnings] == [True] * bool(warning)


def test_a_rolling_start_gets_no_time_to_100():
    done = run(overrides={"chassis.initial_speed": "99 km/h"}, stop_time=0.7)
    assert done.summary["final_speed"] > 100 / 3.6 and done.summary["time_0_100"] is None


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gearbox.ratio[1]", 1e-200),
        ("chassis.rear.wheel_radius", 1e200),
        ("chassis.rear.wheel_radius", 1e-200),
        ("chassis.initial_speed", 1e200),
        ("driver.initial_gear", 7),
    ],
)
def test_a_value_that_no_car_can_have_is_named(name, value):
    with pytest.raises(InputError) as refusal:
        run(overrides={name: value}, stop_time=0.01)
    assert f"{name} = {value:g}" in str(refusal.value)


def two_rotors(folder):
    """Of 1 kg.m2 each, on a shaft, with the system's own connectors for the drive and the far rotor's speed."""

    def rotor(name, flange, **more):
        sides = {"send": "output", "receive": "input"}
        line = {f"{flange}.{side}.{signal}": kind for side, kind in sides.items() for signal in LINE}
        values = {"inertia": 1.0, f"{flange}.shaft.stiffness": 100.0}
        return component(name, binding(values), source="joint.fmu", **line, **more)

    def wire(source, output, target, input_):
        ends = f'startElement="{source}" startConnector="{output}" endElement="{target}" endConnector="{input_}"'
        return "<Connection " + ends.replace('startElement=""', "").replace('endElement=""', "") + "/>"

    ends = (("near", "b", "far", "a"), ("far", "a", "near", "b"))
    wires = [wire(a, f"{f}.send.{signal}", b, f"{g}.receive.{signal}") for a, f, b, g in ends for signal in LINE]
    wires += [wire("", "drive", "near", "a.torque"), wire("far", "b.speed", "", "speed")]
    elements = rotor("near", "b", **{"a.torque": "input"}) + rotor("far", "a", **{"b.speed": "output"})
    top = system("rig", elements, "".join(wires), drive="input", speed="output")
    return saved(folder, package(top, {"joint.fmu": build_fmu(COMPONENTS["RevoluteJoint"])}))


@pytest.mark.parametrize("native", [False, True])
def test_a_systems_connectors_and_one_end_of_a_shaft_can_be_set(tmp_path, native):
    overrides = {"drive": "0.002 kN.m", "near.b.shaft.stiffness": 50, "near.effect": "Sliding_Only"}
    done = run(two_rotors(tmp_path), overrides=overrides, stop_time=0.5, native=native, out=tmp_path / "out")
    time = done.results["time"]
    assert done.results["speed"] == pytest.approx(time - np.sin(10 * time) / 10, abs=2e-3)
    kept = (tmp_path / "out" / "results-overrides.ssv").read_text()
    assert all(f'name="{name}"' in kept for name in (*overrides, "far.a.shaft.stiffness"))


def test_a_package_is_fused_with_its_overrides_and_its_connectors_are_accounted_for(tmp_path):
    warnings = []
    options = {"native": True, "platforms": HERE, "out": tmp_path, "warn": warnings.append}
    (fused,) = build(two_rotors(tmp_path), overrides={"drive": 2, "far.inertia": 3}, **options)
    assert "The connector drive is not in the FMU. Use near.a.torque instead." in warnings
    results = run(fused, stop_time=0.5).results
    assert results["rig.near.a.speed"][-1] + 3 * results["rig.far.a.speed"][-1] == pytest.approx(2 * 0.5, rel=0.01)


def test_a_connector_takes_values_in_its_own_unit_or_any_other(tmp_path):
    path = saved(tmp_path, package(system("top", component("p"), connection("w", "p.u"), w="input rpm")))
    for given in ("30", "30 rpm", "180 deg/s"):
        run(path, overrides={"w": given}, stop_time=0.1, out=tmp_path / "out")
        value = re.search(r'Real value="(.+?)"', (tmp_path / "out" / "results-overrides.ssv").read_text())[1]
        assert float(value) == pytest.approx(30)


def test_too_short_a_tip_in_gets_no_shuffle_figures():
    done = run(maneuver="tip-in", native=True, stop_time=0.8)
    assert done.summary["shuffle_frequency"] is None and "later --stop-time" in done.warnings[0]


def test_a_shuffle_outside_the_band_is_not_replaced_by_a_faint_mode():
    done = run(maneuver="tip-in", native=True, overrides={"half_shafts.stiffness": 100, "half_shafts.damping": 1})
    assert done.summary["shuffle_frequency"] is None and "No shuffle" in done.warnings[0]


def test_a_slow_pedal_leaves_the_shuffle_as_it_is(tmp_path):
    slow = copy_model("tip-in", tmp_path)
    slow.write_text(slow.read_text().replace('"20 ms"', '"500 ms"'))
    frequencies = [run(maneuver=each, native=True).summary["shuffle_frequency"] for each in (slow, "tip-in")]
    assert frequencies[0] == pytest.approx(frequencies[1], rel=0.03)


def test_top_speed_is_not_a_start_speed_that_the_car_cannot_hold():
    done = run(maneuver="top-speed", native=True, overrides={"chassis.road.grade": "8 %"}, stop_time=10)
    assert done.summary["top_speed"] == pytest.approx(done.summary["final_speed"], rel=0.005)
    assert "its top speed is lower" in done.warnings[0]


def test_options_that_would_be_ignored_are_not(tmp_path):
    with pytest.raises(InputError, match="Add --native"):
        build(platforms=["win64"], out=tmp_path)
    joint = saved(tmp_path, build_fmu(COMPONENTS["RevoluteJoint"]), "joint.fmu")
    assert "--native has no effect" in run(joint, native=True, stop_time=0.01).warnings[-1]


def test_only_units_that_can_be_read_rightly_are_written_to_an_ssv():
    assert all(map(is_si, ["m/s^2", "Nm", "1", "1/rad", "kg.m2", "N.m.s/rad", "rad/s2"]))
    assert not any(map(is_si, ["mm", "rpm", "degC", "%", "furlong", ""]))


def test_the_two_ends_of_a_shaft_must_agree():
    ends = {"engine.b.shaft.stiffness": 4000, "gearbox.a.shaft.stiffness": 4000}
    assert load_model("m3-e30", overrides=ends).stated["input_shaft.stiffness"] == 4000
    with pytest.raises(InputError, match=r"= 4000 and gearbox.a.shaft.stiffness = 6000 disagree about input_shaft"):
        load_model("m3-e30", overrides=ends | {"gearbox.a.shaft.stiffness": 6000})
