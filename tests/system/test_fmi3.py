"""What an FMI 3.0 export has that its twin has not, and the rules of both versions."""

import tempfile
import zipfile
from functools import cache
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from lxml import etree
from support.native import HERE, system_file
from support.rig import SCRATCH

from driveline_fmu import InputError, build, check, export_fmu, run
from driveline_fmu.fmi.export.reference import FOLDER

pytestmark = pytest.mark.tools


@cache
def exported(source, fmi=3, native=True):
    values = {"Gearbox": {"ratio": [4, 3, 2]}, "Clutch": {"max_torque": 100, "slip_curve": [[0, 1], [100, 0.5]]}}
    values["Clutch"] |= {"a.inertia": 1e6, "b.inertia": 1}
    options = {"native": True, "platforms": HERE, "fmi": fmi} if native else {}
    out = SCRATCH / f"fmi_{fmi}_{native}" / f"{source}.fmu"
    return export_fmu(source, out, overrides=values.get(source), warn=print, **options)[0]


def instance(path, kind="CoSimulation"):
    description = fmpy.read_model_description(path)
    fmu = fmpy.instantiate_fmu(fmpy.extract(path, tempfile.mkdtemp(dir=SCRATCH)), description, kind)
    return fmu, {variable.name: variable.valueReference for variable in description.modelVariables}


def xml(path, member):
    return etree.fromstring(zipfile.ZipFile(path).read(member))


def test_flanges_are_terminals_and_the_files_beside_the_description_are_valid():
    path, schemas = exported("Gearbox"), Path(fmpy.__file__).parent / "schema/fmi3"
    terminals = xml(path, "terminalsAndIcons/terminalsAndIcons.xml")
    etree.XMLSchema(file=str(schemas / "fmi3TerminalsAndIcons.xsd")).assertValid(terminals)
    etree.XMLSchema(file=str(schemas / "fmi3BuildDescription.xsd")).assertValid(
        xml(path, "sources/buildDescription.xml")
    )
    assert terminals.xpath("//Terminal/@name") == ["a", "b"]
    assert terminals.xpath("//*[@variableKind = 'inflow']/@variableName") == ["a.torque", "b.torque"]
    assert "1.0.0-beta.1" in xml(path, f"{FOLDER}/fmi-ls-manifest.xml").values()


def test_a_list_is_one_array():
    path = exported("Gearbox")
    (ratio,) = (v for v in fmpy.read_model_description(path).modelVariables if v.name.startswith("ratio"))
    assert ratio.start.startswith("4.0 3.0 2.0") and len(ratio.shape) == 1
    done = run(path, overrides={"Gearbox.ratio[2]": 2.5, "Gearbox.gear": 2, "Gearbox.initial_speed": 100})
    assert done.results["Gearbox.b.speed"][-1] == pytest.approx(40)


def test_a_tables_points_and_values_are_arrays_that_a_host_can_set():
    def torque(**arrays):
        fmu, at = instance(exported("Clutch"))
        for name, values in {"initial_speed": [50], "initial_slip": [50], "engagement": [1], **arrays}.items():
            fmu.setFloat64([at[name]], values)
        fmu.enterInitializationMode(), fmu.exitInitializationMode()
        fmu.doStep(0, 1e-6)
        assert fmu.getFloat64([at["time"], at["slip_curve_slip"]], 3)[:2] == [1e-6, 0]
        with pytest.raises(FMICallException):
            fmu.setFloat64([at["slip_curve_values"]], [9, 9])
        return fmu.getFloat64([at["b.speed"]])[0] / 1e-6

    assert torque() == pytest.approx(75, rel=1e-5)
    assert torque(slip_curve_values=[2, 1], slip_curve_slip=[0, 200]) == pytest.approx(175, rel=1e-5)
    for fault in ({"slip_curve_slip": [5, 5]}, {"slip_curve_values": [1, -1]}, {"slip_curve_values": [1, 1, 1]}):
        with pytest.raises(FMICallException):
            torque(**fault)


def test_model_exchange_has_directional_derivatives_saved_states_and_indicators():
    fmu, at = instance(exported("Differential"), "ModelExchange")
    fmu.enterInitializationMode(), fmu.exitInitializationMode()
    fmu.updateDiscreteStates(), fmu.enterContinuousTimeMode()
    slope = fmu.getDirectionalDerivative([at["der(speed)"]], [at["carrier.torque"]], [1.0])
    assert slope == pytest.approx([1 / 0.06])
    saved = fmu.getFMUState()
    fmu.setFloat64([at["carrier.torque"]], [6])
    assert fmu.getFloat64([at["der(speed)"]]) == pytest.approx([100])
    fmu.setFMUState(saved)
    assert fmu.getFloat64([at["der(speed)"]]) == [0]
    indicators = np.ctypeslib.as_ctypes(np.zeros(sum(name.startswith("event_ind") for name in at)))
    fmu.getEventIndicators(indicators, len(indicators))
    assert fmu.getFloat64([at["event_indicator[1]"]]) == indicators[:1]


@pytest.mark.parametrize("fmi", [2, 3])
def test_a_state_that_jumps_says_so(fmi):
    marked = xml(exported("Differential", fmi), "modelDescription.xml").xpath("//*[@reinit = 'true']")
    names = {each.get("name") or each.getparent().get("name") for each in marked}
    assert "slip" in names and "left.angle" not in names


@pytest.mark.parametrize(("fmi", "native"), [(2, False), (2, True), (3, True)])
def test_only_the_last_step_may_pass_the_stop_time(fmi, native, capfd):
    fmu, _ = instance(exported("Differential", fmi, native))
    if fmi == 2:
        fmu.setupExperiment(stopTime=1.0)
    fmu.enterInitializationMode(**{"stopTime": 1.0} if fmi == 3 else {}), fmu.exitInitializationMode()
    fmu.doStep(0, 0.6), fmu.doStep(0.6, 0.6)
    with pytest.raises(FMICallException):
        fmu.doStep(1.2, 0.6)
    assert "but the stop time is 1 s" in "".join(capfd.readouterr())


def test_a_package_is_ssp_2_with_arrays_and_runs_as_its_twin_does(tmp_path):
    rig = {
        "engine": {"type": "Engine", "initial_speed": 200, "throttle": 1, "curve": [[100, 150], [500, 250]]},
        "box": {"type": "Gearbox", "ratio": [3, 2], "gear": 2},
        "shaft": {"type": "Shaft", "between": ["engine.b", "box.a"], "stiffness": 1000, "damping": 2},
        "stop_time": 0.05,
        "step": 1e-4,
    }
    options = {"native": True, "platforms": HERE, "warn": print}
    twin, path = (build(system_file(rig), fmi=fmi, out=tmp_path / str(fmi), **options)[-1] for fmi in (2, 3))
    assert xml(path, "SystemStructure.ssd").get("version") == "2.0"
    assert xml(path, "resources/box.ssv").xpath("//*[@name = 'ratio']/*/@value")[0].startswith("3.0 2.0 ")
    for overrides in ({}, {"box.ratio[2]": 1.5, "engine.curve[2].torque": 300}):
        ours, theirs = (run(each, overrides=overrides) for each in (path, twin))
        assert np.array_equal(ours.results.to_numpy(), theirs.results.to_numpy()) and ours.warnings == theirs.warnings
    assert ours.results["box.a.speed"][-1] == pytest.approx(1.5 * ours.results["box.b.speed"][-1])
    assert check(path).passed


@pytest.mark.parametrize(("options", "message"), [({"fmi": 3}, "Add --native"), ({"fmi": 1}, "must be 2 or 3")])
def test_the_version_is_checked(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        export_fmu("Gear", tmp_path / "G.fmu", **options)
