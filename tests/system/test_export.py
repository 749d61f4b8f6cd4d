"""`driveline export`, and its FMUs under the calls that hosts make."""

import ctypes
import tempfile
import zipfile
from functools import cache

import fmpy
import numpy as np
import pytest
from fmpy.fmi2 import FMU2Model
from fmpy.validation import validate_fmu
from support.native import HERE
from support.rig import SCRATCH, Rig
from typer.testing import CliRunner

from driveline_fmu import InputError, build, export_fmu, run
from driveline_fmu.cli import app
from driveline_fmu.runtime import opening

FORMS = pytest.mark.parametrize("native", [False, True], ids=["pythonfmu", "native"])


def exported(name, source, native, **options):
    options |= {"native": True, "platforms": HERE} if native else {}
    return export_fmu(source, SCRATCH / f"export_{native}" / f"{name}.fmu", warn=lambda _: None, **options)[0]


@cache
def differential(native):
    return exported("Diff", "Differential", native, overrides={"kind": "salisbury", "differential.preload": 80})


@cache
def gearbox(native):
    return exported("Box", "Gearbox", native, overrides={"ratio": [4, 3, 2], "initial_speed": 90})


def named(path, causality):
    return [v.name for v in fmpy.read_model_description(path).modelVariables if v.causality == causality]


def slip_after(path, values):
    with Rig(path, {"left.torque": 100, "right.torque": -100} | values) as rig:
        rig.step(0.01)
        return rig["slip"]


@FORMS
def test_a_part_has_few_ports_and_starts_with_values_that_stay_settable(native):
    path = differential(native)
    assert named(path, "input") == ["carrier.torque", "left.torque", "right.torque", "throttle"]
    assert len(named(path, "output")) <= 20 and validate_fmu(str(path)) == []
    assert slip_after(path, {}) == pytest.approx((200 - 80) / 0.01 * 0.01)
    assert slip_after(path, {"preload": 150}) == pytest.approx((200 - 150) / 0.01 * 0.01)
    page = zipfile.ZipFile(path).read("documentation/index.html").decode()
    assert "<td><code>preload</code></td>\n<td>N.m</td>\n<td>80</td>" in page and "receive" not in page


def test_a_supplier_can_hide_the_values_and_the_sources():
    values = {"kind": "salisbury", "preload": 81.2345}
    path = exported("Secret", "Differential", True, overrides=values, hide=["all"], expose=["clutches"], sources=False)
    assert named(path, "parameter") == ["clutches"] and validate_fmu(str(path)) == []
    assert slip_after(path, {}) == pytest.approx(200 - 81.2345)
    with zipfile.ZipFile(path) as archive:
        contents = [*map(archive.read, archive.namelist()), path.with_suffix(".mo").read_bytes()]
    assert not any(b"81.23" in content for content in contents)


def test_a_flange_takes_a_speed_and_gives_back_the_torque():
    path = exported("Driven", "Differential", False, speeds=["carrier"], expose=["bias_torque"])
    assert {"carrier.torque", "bias_torque"} <= set(named(path, "output"))
    with Rig(path, {"left.torque": -7, "right.torque": -7}) as rig:
        rig["carrier.speed"] = 50  # after initialisation, as FMI Kit does
        rig.step(0.01)
        assert (rig["left.speed"], rig["carrier.torque"]) == pytest.approx((50, 14))
        rig["carrier.speed"] = 51
        rig.step(0.01)
        assert (rig["left.speed"], rig["carrier.torque"]) == pytest.approx((51, 14 + 0.06 * 100))


@FORMS
def test_a_gear_that_is_set_just_before_the_first_step_is_the_one_to_start_in(native):
    with Rig(gearbox(native)) as rig:
        rig["gear"] = 1.9999
        rig.step(1e-4)
        assert (rig["engaged_gear"], rig["b.speed"]) == (2, pytest.approx(30))
        rig["gear"] = 3.0
        rig.step(0.1)
        assert (rig["engaged_gear"], rig["b.speed"]) == (3, pytest.approx((2 * 90 + 30) / 5))


@pytest.mark.parametrize("path", [differential, gearbox])
def test_fmi_kit_sees_only_continuous_inputs_and_no_torque_that_feeds_through(path):
    description = fmpy.read_model_description(path(True))
    assert {(v.type, v.variability) for v in description.modelVariables if v.causality == "input"} == {
        ("Real", "continuous")
    }
    for output in description.outputs:
        assert len(output.dependenciesKind or ()) == len(output.dependencies or ())
        assert not any(known.name.endswith(".torque") for known in output.dependencies or ())
    with zipfile.ZipFile(path(True)) as archive:
        assert b'dependenciesKind="dependent' in archive.read("modelDescription.xml")
        assert not any(b" restrict" in archive.read(name) for name in archive.namelist() if name.startswith("sources/"))


def test_co_simulation_follows_a_sine_under_fmi_kits_order_of_calls():
    """It stays in initialisation until time moves, and sets each input after it has read the outputs."""
    host, step = fmpy.read_model_description(differential(True)), 1e-3
    fmu = fmpy.instantiate_fmu(fmpy.extract(differential(True), tempfile.mkdtemp(dir=SCRATCH)), host, "CoSimulation")
    references, speeds = {variable.name: [variable.valueReference] for variable in host.modelVariables}, []
    fmu.setupExperiment(stopTime=1.0), fmu.enterInitializationMode()
    for index, time in enumerate(times := step * np.arange(1001)):
        if index == 1:
            fmu.exitInitializationMode()
        if index:
            fmu.doStep(time - step, step)
        speeds += fmu.getReal(references["carrier.speed"])
        fmu.setReal(references["carrier.torque"], [np.sin(2 * np.pi * time)])
    exact = (1 - np.cos(2 * np.pi * times)) / (2 * np.pi * 0.06)
    assert abs(speeds - exact).max() < 0.002 * exact.max()  # half a step late


class Exchange:
    def __init__(self, path):
        self.description = description = fmpy.read_model_description(path)
        self.references = {variable.name: variable.valueReference for variable in description.modelVariables}
        self.fmu = FMU2Model(
            guid=description.guid,
            unzipDirectory=fmpy.extract(path, tempfile.mkdtemp(dir=SCRATCH)),
            modelIdentifier=path.stem,
        )
        self.fmu.instantiate()

    def read(self, call, count=None):
        values = (ctypes.c_double * (count or self.description.numberOfContinuousStates))()
        call(values, len(values))
        return np.array(values)

    def __getitem__(self, name):
        return self.fmu.getReal([self.references[name]])[0]


@pytest.mark.parametrize("feeds_through", [True, False], ids=["gear before the outputs", "gear after them"])
def test_fmi_kit_starts_in_the_given_gear_and_shifts_in_model_exchange(feeds_through):
    host = Exchange(gearbox(True))
    fmu, gear = host.fmu, [host.references["gear"]]
    fmu.setupExperiment(), fmu.enterInitializationMode(), fmu.exitInitializationMode()
    states, seen = host.read(fmu.getContinuousStates), []
    if feeds_through:
        fmu.setReal(gear, [2])
    fmu.newDiscreteStates(), fmu.enterContinuousTimeMode()
    for index in range(300):
        fmu.setTime(index * 1e-5)
        fmu.setContinuousStates(np.ctypeslib.as_ctypes(states), len(states))
        if fmu.completedIntegratorStep()[0]:
            fmu.enterEventMode(), fmu.newDiscreteStates(), fmu.enterContinuousTimeMode()
            states = host.read(fmu.getContinuousStates)
        seen.append(host["b.speed"])
        fmu.setReal(gear, [2 if index < 100 else 3])
        states = host.read(fmu.getContinuousStates) + 1e-5 * host.read(fmu.getDerivatives)
    assert seen[1:100] == pytest.approx([30] * 99)
    assert seen[-1] == pytest.approx((2 * 90 + 30) / 5)


def test_model_exchange_allows_the_calls_that_the_standard_does_before_and_after_a_run():
    host = Exchange(differential(True))
    fmu, references = host.fmu, host.references

    def slope(unknown, known):
        return fmu.getDirectionalDerivative([references[unknown]], [references[known]], [1.0])[0]

    assert all(host.read(fmu.getNominalsOfContinuousStates) > 0)
    fmu.setupExperiment(), fmu.enterInitializationMode()
    assert slope("der(speed)", "carrier.torque") == pytest.approx(1 / 0.06)
    assert slope("left.speed", "initial_speed") == pytest.approx(1)
    for advance in (fmu.exitInitializationMode, fmu.enterContinuousTimeMode, fmu.enterEventMode, fmu.terminate):
        for call in (fmu.getNominalsOfContinuousStates, fmu.getContinuousStates, fmu.getDerivatives):
            assert np.isfinite(host.read(call)).all()
        assert all(host.read(fmu.getEventIndicators, host.description.numberOfEventIndicators))
        advance()
        assert slope("der(speed)", "carrier.torque") == pytest.approx(1 / 0.06)
        fmu.setFMUState(fmu.getFMUState())


def test_a_pythonfmu_fmu_carries_its_licence_and_its_needs():
    with zipfile.ZipFile(differential(False)) as archive:
        assert b"Permission is hereby granted" in archive.read("documentation/licenses/license-pythonfmu.txt")
        assert b"Python 3.11" in archive.read("documentation/externalDependencies.txt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Diferential", "Did you mean 'Differential'?"),
        ("Differential --set preloud=1", "preload'?"),
        ("Differential --set left.inertia=-1", "left.inertia = -1 kg.m2: it must be at least 0"),
        ("Differential --expose slipp", "Did you mean 'slip'?"),
        ("Differential --hide left.speed", "a host needs it"),
        ("Differential --speed lft", "Did you mean 'left'?"),
        ("Differential --speed left --speed right --speed carrier", "tie it to another prescribed speed"),
        ("Differential --no-sources", "Add --native"),
        ("Differential --maneuver tip-in", "Only a whole vehicle"),
        ("Differential --out folder", "ends in .fmu"),
        ("m3-e30 --part diferential", "Did you mean 'differential'?"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, ["export", *arguments.split()])
    assert (done.exit_code, list(tmp_path.iterdir())) == (1, []) and message in done.output


def test_someone_elses_modelica_model_is_not_replaced(tmp_path):
    (tmp_path / "Diff.mo").write_text("model Diff end Diff;")
    with pytest.raises(InputError, match=r"Diff\.mo is in the way"):
        export_fmu("Differential", tmp_path / "Diff.fmu", native=True, platforms=HERE)
    assert [path.name for path in tmp_path.iterdir()] == ["Diff.mo"]


def rotor(folder):
    (folder / "rotor.toml").write_text('stop_time = 0.1\n[rotor]\ntype = "Inertia"\ninertia = 2\na.torque = 4\n')
    return folder / "rotor.toml"


def test_build_says_where_its_overrides_go(tmp_path):
    notes = []
    build(rotor(tmp_path), overrides={"rotor.inertia": 3}, out=tmp_path, warn=notes.append)
    assert any("driveline export" in note for note in notes)


def test_the_native_form_runs_where_pythonfmu_has_no_binary(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "runs_here", lambda: False)
    done = run(rotor(tmp_path), out=tmp_path / "out")
    assert opening.NO_PYTHONFMU in done.warnings and (tmp_path / "out/rotor.fmu").exists()
    assert done.results["rotor.a.speed"][-1] == pytest.approx(0.2)


def test_a_result_that_a_spreadsheet_holds_open_is_named_before_anything_is_replaced(tmp_path, monkeypatch):
    source, out, opener = rotor(tmp_path), tmp_path / "out", type(tmp_path).open
    run(source, out=out)
    before = {path: path.read_bytes() for path in out.iterdir()}

    def as_on_windows(path, mode="r", *more, **options):
        if path.name == "results.csv" and mode not in ("r", "rb"):
            raise PermissionError(13, "Permission denied")
        return opener(path, mode, *more, **options)

    monkeypatch.setattr(type(tmp_path), "open", as_on_windows)
    with pytest.raises(InputError, match=r"results\.csv is open in another program, such as a spreadsheet"):
        run(source, overrides={"rotor.inertia": 3}, out=out)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
