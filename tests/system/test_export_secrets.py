"""Hidden values stay hidden, and so does all that follows from them."""

import re
import zipfile

import fmpy
import pytest
from support.native import HERE, system_file
from support.rig import Rig

from driveline_fmu import check, export_fmu
from driveline_fmu.compiler.library import start_program_of
from driveline_fmu.runtime.sources import load_model
from driveline_fmu.studies.host_ports import HostPorts, Wishes
from driveline_fmu.system.model_files import bundled

RIG = {
    "motor": {"type": "Inertia", "inertia": 0.31417, "initial_speed": 100},
    "gear": {"type": "Gear", "ratio": 2.71828},
    "load": {"type": "Inertia", "inertia": 1.5},
    "shaft": {"type": "Shaft", "between": ["gear.b", "load.a"], "stiffness": 12345.6, "damping": 7.6543},
    "rigid": [["motor.b", "gear.a"]],
}


def texts(*paths, but=None):
    found = [path.read_text() for path in paths[1:]]
    with zipfile.ZipFile(paths[0]) as archive:
        names = [name for name in archive.namelist() if name.rpartition("/")[2] != but]
        found += [text.decode(errors="replace") for text in map(archive.read, names) if b"\0" not in text]
    return "\n".join(found)


def spelt_in(text, values):
    """Those of the values that the text has to five digits. Round ones could stand there by chance."""
    numbers = {f"{float(number):.5g}" for number in set(re.findall(r"(?<![\w.])\d+\.?\d*(?:e[-+]?\d+)?(?!\w)", text))}
    return {name for name, x in values.items() if f"{abs(x):.5g}" in numbers and f"{x:.3g}" != f"{x:.5g}"}


@pytest.mark.parametrize("native", [False, pytest.param(True, marks=pytest.mark.tools)])
def test_by_default_no_text_has_a_hidden_or_a_derived_value(native, tmp_path):
    options = {"native": True, "platforms": HERE} if native else {}
    hide = ["gear.ratio", "motor.inertia", "load.a.shaft.stiffness"]
    paths = export_fmu(system_file(RIG), tmp_path / "Rig.fmu", hide=hide, warn=print, **options)
    values = {"ratio": 2.71828, "inertia": 0.31417, "stiffness": 12345.6, "speed": 100 / 2.71828, "damping": 7.6543}
    assert spelt_in(texts(*paths), values) == {"damping"}
    with Rig(paths[0], {"motor.initial_speed": 50}) as rig:
        assert rig["load.b.speed"] == pytest.approx(50 / 2.71828)
    assert check(paths[0]).passed


def test_dimensions_and_teeth_are_hidden_with_the_stiffness_and_the_ratio_that_they_give(tmp_path):
    shaft = {"type": "Shaft", "between": ["gear.b", "load.a"], "length": 1.3771, "diameter": 0.031379}
    rig = system_file(RIG | {"shaft": shaft, "gear": {"type": "Gear", "a.teeth": 13, "b.teeth": 47}})
    options = {"hide": ["shaft.stiffness", "gear.ratio"], "expose": ["shaft.bore"], "warn": print}
    (path,) = export_fmu(rig, tmp_path / "Rig.fmu", **options)
    assert not spelt_in(texts(path), {name: shaft[name] for name in ("length", "diameter")})
    names = {variable.name for variable in fmpy.read_model_description(path).modelVariables}
    assert names.isdisjoint({"shaft.material", "shaft.shear_modulus", "gear.a.teeth", "gear.b.teeth"})
    assert {"shaft.bore", "shaft.damping", "gear.efficiency"} <= names


def test_an_idling_engine_does_not_start_at_a_hidden_idle_speed(tmp_path):
    rig = system_file({"base": "m3-e30", "engine": {"idle_speed": 87.654}})
    paths = export_fmu(rig, tmp_path / "Engine.fmu", parts=["engine"], hide=["idle_speed"], warn=print)
    assert not spelt_in(texts(*paths), {"idle_speed": 87.654})


def test_the_step_that_the_page_advises_does_not_give_a_shaft_away(tmp_path):
    values = {"stiffness": 1000, "damping": 3.7}
    pages = [
        texts(*export_fmu("Shaft", tmp_path / "S.fmu", overrides=values, hide=hide, warn=print))
        for hide in ([], ["stiffness"])
    ]
    assert ["below 0.0037 s" in page for page in pages] == [True, False]


def changed_parts(model):
    """Each part that has values, with those made a little less, and so no longer round."""
    for part in dict.fromkeys(name.partition("[")[0] for name in model.layout.declared):
        own = {
            name: setting.value * 0.9871
            for name, setting in model.system.settings.items()
            if re.match(rf"{part}[.\[]", name) and model.layout.settable[name].type == "Real" and setting.value
        }
        if own:
            yield part, own


def seen(setup, hide):
    """All the numbers that the description, the page and the Modelica model are made from."""
    program, values = start_program_of(setup.topology), setup.one_piece_values()
    view = HostPorts(setup, program, values, {}).view("Car", Wishes(hide=hide))
    return view.starts(values), repr(view.flanges)


@pytest.mark.tools
@pytest.mark.parametrize("vehicle", bundled("vehicles"))
def test_what_a_host_sees_of_a_car_does_not_change_with_a_hidden_part(vehicle):
    setup = load_model(vehicle, "tip-in")
    for part, own in changed_parts(setup):
        assert seen(setup, [part]) == seen(setup.changed(own), [part]), part


@pytest.mark.tools
def test_a_cars_archive_and_model_keep_what_the_driver_knows(tmp_path):
    values = {"chassis.mass": 1234.5, "gearbox.ratio[1]": 3.7219}
    options = {"overrides": values, "native": True, "platforms": HERE, "maneuver": "tip-in", "warn": print}
    paths = export_fmu("m3-e30", tmp_path / "Car.fmu", hide=["chassis", "gearbox.ratio", "engine.curve"], **options)
    known = load_model("m3-e30", "tip-in", values).one_piece_values()
    secret = ("driver.mass", "driver.gearing[1]", "driver.engine.peak_speed", "half_shafts[1].initial_torque")
    assert not spelt_in(texts(*paths), values | {name: known[name] for name in secret})
    names = {variable.name for variable in fmpy.read_model_description(paths[0]).modelVariables}
    assert names.isdisjoint({*secret, "driver.engine.peak_torque"}) and "driver.idle_speed" in names


@pytest.mark.tools
@pytest.mark.parametrize("vehicle", bundled("vehicles"))
def test_no_text_of_any_car_has_a_value_that_moves_with_a_hidden_part(vehicle, tmp_path):
    model = load_model(vehicle, "tip-in")
    usual = {f"{x:.8g}" for x in model.one_piece_values().values() if isinstance(x, float)}
    options = {"native": True, "platforms": HERE, "maneuver": "tip-in", "warn": print}
    for part, own in changed_parts(model):
        values = model.changed(own).one_piece_values()
        secrets = {name: x for name, x in values.items() if isinstance(x, float) and f"{x:.8g}" not in usual}
        paths = export_fmu(vehicle, tmp_path / part / "Car.fmu", hide=[part], overrides=own, **options)
        # The reference results show what any run shows, such as the steady torque with which a shaft starts.
        assert not spelt_in(texts(*paths, but="example_out.csv"), secrets), part
