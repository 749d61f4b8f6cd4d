"""Folders of results, side by side."""

import json
import shutil

import pytest
from lxml import html
from support.trains import chain
from typer.testing import CliRunner

from driveline_fmu import InputError, compare, modes, response, run
from driveline_fmu.cli import app


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    home = tmp_path_factory.mktemp("runs")
    path = chain(home / "two.toml", [1.0, 2.0], [100.0], 1.0)
    for name, stiffness in (("soft", 100), ("<i>stiff", 400)):
        overrides = {"s0.stiffness": stiffness, "j0.a.torque": 5}
        run(path, overrides=overrides, step=1e-3, stop_time=0.05, out=home / name)
        modes(path, overrides=overrides, out=home / name / "modes")
        response(path, from_input="j0.a.torque", overrides=overrides, out=home / name / "response")
    return [home / "soft", home / "<i>stiff"]


def plotted(folder):
    page = html.parse(folder / "report.html").getroot()
    assert not page.xpath("//i[text()]")
    return [
        [curve["label"] for curve in plot["curves"]]
        for plot in json.loads(page.get_element_by_id("data").text)["plots"]
    ]


def test_runs_are_overlaid_with_their_metrics_and_what_differs(folders, tmp_path):
    done = compare(folders, out=tmp_path)
    assert done.parameters == {"s0.stiffness": [100, 400]}
    summaries = [json.loads((folder / "summary.json").read_text()) for folder in folders]
    assert done.metrics["energy_residual"] == [summary["energy_residual"] for summary in summaries]
    assert {tuple(labels) for labels in plotted(tmp_path)} == {("soft", "<i>stiff")}
    shown = CliRunner().invoke(app, ["compare", *map(str, folders), "--signal", "s0.twist", "--out", str(tmp_path)])
    assert "s0.stiffness" in shown.stdout
    assert len(plotted(tmp_path)) == 1


def test_modes_and_responses_are_compared_too(folders, tmp_path):
    done = compare([folder / "modes" for folder in folders])
    assert (done.labels, done.parameters) == (["soft/modes", "<i>stiff/modes"], {"s0.stiffness": [100, 400]})
    assert done.metrics["mode_1_frequency"][1] == pytest.approx(2 * done.metrics["mode_1_frequency"][0])
    compare([folder / "response" for folder in folders], out=tmp_path)
    assert len(plotted(tmp_path)) == 2


def test_the_overrides_of_a_package_count(folders, tmp_path):
    run(folders[0] / "two.ssp", overrides={"j1.inertia": 3, "s0.damping": 2}, step=1e-3, out=tmp_path / "again")
    assert compare([folders[0], tmp_path / "again"]).parameters == {"j1.inertia": [2, 3], "s0.damping": [1, 2]}


def test_a_folder_with_only_its_results_is_warned_of(folders, tmp_path):
    shutil.copy(folders[1] / "results.csv", tmp_path)
    done = compare([folders[0], tmp_path], out=tmp_path / "out")
    assert (done.parameters, len(done.warnings)) == ({}, 2)
    assert all(len(labels) == 2 for labels in plotted(tmp_path / "out"))


def test_bad_input_is_named(folders, tmp_path):
    for given, arguments, message in (
        (folders[:1], {}, "from 2 to"),
        (folders[:1] * 2, {}, "twice"),
        ([folders[0], tmp_path], {}, "has no results.csv"),
        ([folders[0], tmp_path / "none"], {}, "is no folder"),
        (folders, {"signals": ["s0.twits"]}, "Did you mean 's0.twist'"),
        (folders, {"out": folders[0]}, "written over"),
    ):
        with pytest.raises(InputError, match=message):
            compare(given, **arguments)
