"""The files and commands of the tutorial and of the page on system files, and what those say of the results."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from driveline_fmu import run
from driveline_fmu.cli import app

DOCS = Path(__file__).parents[2] / "docs"
pytestmark = pytest.mark.tools


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_tutorial():
    (rig,), (table,) = blocks("guides/tutorial.md", "toml"), blocks("guides/tutorial.md", "csv")
    assert len(rig.splitlines()) < 50
    Path("rig.toml").write_text(rig)
    Path("reversal.csv").write_text(table)
    for command in blocks("guides/tutorial.md", "sh"):
        result = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
        assert (result.exit_code, result.stderr) == (0, "")
    assert pd.read_csv("steady/results.csv")["load.speed"].iloc[-1] == pytest.approx(23.1, rel=0.02)
    reversal = pd.read_csv("reversal/results.csv").query("time > 0.1")
    assert (reversal[["first.flank", "second.flank"]] == -1).any().all()
    assert pd.read_csv("lash/sweep.csv")["min.second.mesh_torque"].is_monotonic_decreasing


def test_the_examples_of_system_files(capsys):
    Path("first.toml").write_text(blocks("reference/system-files.md", "toml")[0])
    assert run("first.toml", stop_time=0.5, native=True).results["load.speed"][-1] == pytest.approx(15 / 1.06, rel=0.01)
    exec(blocks("reference/system-files.md", "python")[0], {})
    assert float(capsys.readouterr().out) == pytest.approx(90 * 0.5 / (2 + 9 * 0.06), rel=0.01)
