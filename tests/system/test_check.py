import json
import re
import sys
from pathlib import Path

import fmpy
import pytest
import typer
from support.foreign import binding, component, connection, package, parameter_set, probe, python_fmu, saved, system
from typer.testing import CliRunner

from driveline_fmu.cli.check import check as check_command
from driveline_fmu.files import unzipped, zipped
from driveline_fmu.fmi.check import check

FOLDER = "extra/org.fmi-standard.fmi-ls-ref/"


@pytest.fixture
def report(tmp_path):
    return lambda content, **options: check(saved(tmp_path, content, "p.fmu"), **options)


def failures(report):
    return {finding.test: finding.message for finding in report.with_status("fail")}


def message(report, test):
    return " ".join(finding.message for finding in report.findings if finding.test == test)


def manifest(source, role, media_type):
    related = f'<Related source="{source}" role="{role}" type="{media_type}"/>'
    return {FOLDER + "fmi-ls-manifest.xml": f"<fmiReferences>{related}</fmiReferences>"}


def with_reference(last_x):
    """u = 2t, held over steps of 0.25 s, sums to 0.125 at 0.5 s and to 0.75 at 1 s."""
    parts = '<Parameters source="p.ssv"/><Stimuli source="in.csv"/><References source="out.csv"/>'
    return manifest("a.exp", "experiment/smoke-test", "application/x-ma-ls-experiments") | {
        FOLDER + "a.exp": f'<Experiments><Experiment name="ramp" stepSize="0.25">{parts}</Experiment></Experiments>',
        FOLDER + "p.ssv": parameter_set({"x0": 1}),
        FOLDER + "in.csv": "time,u,flag_in\n0,0,true\n1,2,true\n",
        FOLDER + "out.csv": f'"time","x","y","flag_out"\n0,1,0,true\n0.5,1.125,1,true\n1,{last_x},2,true\n',
    }


@pytest.mark.parametrize("version", [2, 3])
def test_a_sound_fmu_passes_every_test(report, version):
    statuses = {finding.test: finding.status for finding in report(probe(version, files=with_reference(1.75))).findings}
    assert statuses.pop("step halving") == "warn"  # four Euler steps are too few
    tests = (
        "description",
        "machine",
        "load",
        "run",
        "reference",
        "rollback",
        "serialisation",
        "reset",
        "two instances",
    )
    assert statuses == dict.fromkeys(tests, "pass")


def test_a_wrong_reference(report):
    found = failures(report(probe(files=with_reference(1.76))))
    assert list(found) == ["reference"]
    assert "x is 1.75 at t = 1 s, not 1.76" in found["reference"]


@pytest.mark.parametrize(("x", "passed"), [(1, True), (1.1, False)])
def test_a_bare_result_is_the_default_experiments(report, x, passed):
    files = manifest("Probe_out.csv", "result", "text/csv") | {FOLDER + "Probe_out.csv": f"time,x\n0,0\n1,{x}\n"}
    files[FOLDER + "Probe_in.csv"] = "time,u\n0,1\n"
    assert report(probe(files=files)).passed == passed


@pytest.mark.parametrize(
    ("fault", "tests"),
    [
        ("hidden", {"rollback", "serialisation"}),
        ("no_reset", {"rollback", "serialisation", "reset"}),
        ("shared", {"rollback", "serialisation", "reset", "two instances"}),
    ],
)
def test_hidden_state(report, fault, tests):
    found = failures(report(probe(2, fault)))
    assert set(found) == tests
    assert all("Hidden state" in text for text in found.values())


@pytest.mark.parametrize(("fault", "words"), [("crash", "crashed"), ("exit", "crashed"), ("error", "The oil")])
def test_a_crash_or_error(report, fault, words):
    assert words in failures(report(probe(2, fault)))["run"]


def test_a_hang(report):
    assert "hangs" in failures(report(probe(2, "hang"), timeout=1.5))["run"]


def test_the_tests_after_a_crash_still_run(report):
    result = report(probe(2, "crash_on_restore"))
    assert set(failures(result)) == {"rollback", "serialisation"}
    assert "bit for bit" in message(result, "reset")


def test_an_invalid_description_fails_and_an_early_end_does_not(report):
    result = report(probe(2, "ends", edit=('causality="input"', 'causality="input" colour="red"')))
    assert list(failures(result)) == ["description"]
    assert "asked to end" in message(result, "run")


def test_step_halving_estimates_eulers_error(report):
    result = report(package(system("top", component("a", binding({"x0": 1, "decay": 5}), x="output"))))
    step = 0.01
    squares = [((1 - 5 * step) ** n - (1 - 5 * step / 2) ** (2 * n)) ** 2 for n in range(101)]
    assert result.passed
    assert f"a.x most: by {100 * (sum(squares) / 101) ** 0.5:.2g} %" in message(result, "step halving")


def test_a_package_that_diverges(report):
    wire = connection("a.x", "a.u", '<c:LinearTransformation factor="1000"/>')
    found = failures(report(package(system("top", component("a", binding({"x0": 1})), wire))))
    assert "diverged: a.x" in found["run"]


def test_what_the_machine_lacks(report):
    members = unzipped(probe())
    elsewhere = {name.replace(fmpy.platform, "win32").replace(".so", ".dll"): data for name, data in members.items()}
    assert "It supports win32" in failures(report(zipped(elsewhere)))["machine"]


@pytest.mark.skipif(sys.platform != "linux", reason="LD_PRELOAD is Linux's")
def test_a_python_fmu_gets_its_preload_line_and_missing_packages(report):
    members = unzipped(python_fmu("self.y = 1.0")) | {"resources/requirements.txt": "numpy>=1\nnot-installed==2\n"}
    result = report(zipped(members))
    advice = message(result, "machine")
    assert advice.endswith("pip install not-installed")
    assert "which this Python lacks" in advice or Path(re.search(r"LD_PRELOAD=(\S+)", advice)[1]).is_file()


def test_the_command_prints_text_or_json_and_sets_the_exit_code(tmp_path):
    app = typer.Typer()
    app.command()(check_command)
    good = CliRunner().invoke(app, [str(saved(tmp_path, probe(), "p.fmu"))])
    assert (good.exit_code, "PASS  rollback" in good.output, "p.fmu passed" in good.output) == (0, True, True)
    bad = CliRunner().invoke(app, [str(saved(tmp_path, probe()[:-40], "p.fmu")), "--json"])
    printed = json.loads(bad.output)
    assert (bad.exit_code, printed["passed"], printed["findings"][0]["test"]) == (1, False, "archive")


def test_hidden_state_is_found_behind_an_undeclared_bound_on_the_input(report):
    assert "Hidden state" in failures(report(probe(fault="guarded")))["rollback"]


def test_an_fmu_whose_inputs_cannot_be_moved_is_warned_of(report):
    assert "may miss hidden state" in message(report(probe(fault="rigid")), "inputs")
