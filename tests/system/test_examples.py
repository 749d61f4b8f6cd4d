"""The commands of the worked examples in docs/examples, and what those pages say of the results."""

import json
import re
import shlex
import shutil
from math import pi
from pathlib import Path

import pandas as pd
import pytest
from support.tip_in import TRUTH
from typer.testing import CliRunner

from driveline_fmu.cli import app

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
pytestmark = pytest.mark.tools


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))


def follow(page):
    for block in re.findall(r"```sh\n(.*?)```", Path(page).read_text(encoding="utf-8"), re.DOTALL):
        result = CliRunner().invoke(app, shlex.split(block.replace("\\\n", " "))[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr


def test_setting_up_the_lotus():
    follow("lotus-differential.md")
    out, into, equal = (pd.read_csv(f"{name}/sweep.csv") for name in ("exit", "entry", "equal"))
    hardest, softest = 2, 9  # 30 deg with five clutches, and 85 deg with one
    assert (out.final_speed.idxmax(), out.yaw_gain.idxmin(), out.yaw_gain.idxmax()) == (hardest, hardest, softest)
    assert into.peak_body_slip_angle.idxmin() == hardest
    metrics = equal.loc[:, "peak_yaw_rate":"final_speed"]
    for row in (0, 8):
        assert dict(metrics.loc[row]) == pytest.approx(dict(metrics.loc[4]), rel=1e-3)
    assert metrics.mean_yaw_moment.abs().max() > 3 * metrics.mean_yaw_moment.abs().min()


def test_identifying_a_tip_in():
    follow("tip-in.md")
    found = json.loads(Path("fit/summary.json").read_text())["parameters"]
    assert {name: found[name]["value"] for name in TRUTH} == pytest.approx(TRUTH, rel=0.05)
    assert found["differential.preload"]["status"] == "no effect"


def test_moving_a_resonance():
    follow("generator-set.md")
    assert list(pd.read_csv("stiff/critical-speeds.csv").speed * 30 / pi) == [pytest.approx(1490, abs=1)]
    assert pd.read_csv("soft/critical-speeds.csv").empty
    before, after = (
        pd.read_csv(f"{name}/vibratory-torque.csv")["coupling.synthesised"].max() for name in ("before", "after")
    )
    assert (before, after) == pytest.approx((2637, 126), abs=1)


def test_from_a_data_sheet_to_a_barred_range():
    follow("engine-approval.md")
    bare, misfire, damped = (
        pd.read_csv(f"{n}/peaks.csv").dropna(subset="limit") for n in ("bare", "misfire", "damped")
    )
    assert [*bare.barred_from, *bare.barred_to, *misfire.barred_from] == pytest.approx(
        [rpm * pi / 30 for rpm in (1988, 2379, 1949)], abs=0.1
    )
    assert list(damped.peak) == pytest.approx([29.61e6, 1308], rel=1e-3)
