"""Runs the commands and the Python examples of every page, in order, in a folder that has the files which they name.

To keep this quick, runs are cut short, native FMUs are built for this machine alone, and a small rig stands in where a
page builds every FMU of a car. The commands of other programs, such as pip and omc, are not run: see tests/interop.
"""

import re
import shlex
import shutil
import textwrap
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

import driveline_fmu
from driveline_fmu.cli import app

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs" / "examples"
PAGES = [page.relative_to(ROOT).as_posix() for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md")))]
# These have tests of their own, which run them in full and check their figures.
FOLLOWED_ELSEWHERE = ("docs/examples/", "docs/guides/tutorial.md", "docs/guides/writing-a-part.md")
# These need a Dask scheduler, or an FMU from another tool, as tests/interop has.
NOT_RUN = {"--scheduler", "my-car.toml", "supplier-final-drive.toml"}
PUMP = """
from driveline_fmu.modelling import Component, output, parameter, signal

class Pump(Component):
    "A pump."
    displacement = parameter("m3/rad", 1e-5, "Volume for each radian")
    speed = signal("rad/s", "Speed of its shaft")
    volume = output("m3", "What it has pumped")

    def equations(self):
        self.der(self.volume, self.displacement * self.speed)
"""


def blocks(page, *languages):
    found = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", (ROOT / page).read_text("utf-8"))
    return [(language, textwrap.dedent(text)) for language, text in found if language in languages]


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("driveline ")]


def driveline(*words):
    result = CliRunner().invoke(app, list(words), catch_exceptions=False)
    assert result.exit_code == 0, (words, result.output)


def quick(words):
    if words[0] in ("run", "sweep") and "--stop-time" not in words:
        return [*words, "--stop-time", "0.05"]
    if words[0] == "build" and not any(word.endswith((".toml", ".ssp")) for word in words):
        Path("small.toml").write_text('format = 2\n[load]\ntype = "Inertia"')
        words = ["build", "small.toml", *(word for word in words[1:] if word != "m3-e30")]
    if words[0] in ("build", "export") and "--native" in words and "--platform" not in words:
        return [*words, "--platform", "linux64"]
    return words


def wheel_log(name):
    from asammdf import MDF, Signal

    with MDF() as file:
        file.append(Signal(np.array([30, 32.0]), np.array([0, 1.0]), name="WhlSpd_FL"))
        file.save(name)


def package(name):
    system = Path(name).with_suffix(".toml")
    if not system.exists():
        Path("pump.py").write_text(PUMP)
        system.write_text('format = 2\nstop_time = 1\n[pump]\ntype = "pump.py:Pump"')
    driveline("build", str(system), "--out", "made")
    shutil.move(Path("made", name), name)


def holding(content):
    return lambda name: Path(name).write_text(content, "utf-8")


def first(page, language):
    return lambda name: Path(name).write_text(blocks(f"docs/{page}.md", language)[0][1], "utf-8")


def exported(*words):
    return lambda name: driveline(*quick(["export", *words, "--native", "--out", name]))


# The files that the pages take a reader to have, and how each is made.
SAMPLES = {
    "rig.toml": first("guides/tutorial", "toml"),
    "drive.csv": first("reference/csv-files", "csv"),
    "rig.ssp": package,
    "supplier.ssp": package,
    "cycle.csv": holding("time,Demand\n0,0\n1,10"),
    "bench.csv": holding("time,a.torque\n0,0\n1,10"),
    "log.csv": lambda name: shutil.copy(EXAMPLES / "tip-in.csv", name),
    "drive.mf4": wheel_log,
    **dict.fromkeys(("supplier.fmu", "Pump.fmu", "Gearbox.fmu", "Axle-old.fmu", "Axle-new.fmu"), exported("Inertia")),
    '"results"': lambda _: driveline(*quick(["run", "--native"])),
}


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_have_options_that_exist(page):
    group = typer.main.get_command(app)
    for name, *words in (words for _, text in blocks(page, "sh", "") for words in commands(text)):
        known = {
            option for parameter in group.commands[name].params for option in parameter.opts + parameter.secondary_opts
        }
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, (name, words)


@pytest.mark.tools
@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if not page.startswith(FOLLOWED_ELSEWHERE)
        and any(language == "python" or commands(text) for language, text in blocks(page, "sh", "", "python"))
    ],
)
def test_a_page_can_be_followed(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"driveline_fmu": driveline_fmu}
    for language, text in blocks(page, "sh", "", "python"):
        for name in (name for name in SAMPLES if name in text and not Path(name).exists()):
            SAMPLES[name](name)
        if language == "python":
            exec(text, names)
        for words in commands(text):
            if NOT_RUN.isdisjoint(words):
                driveline(*quick(words))
