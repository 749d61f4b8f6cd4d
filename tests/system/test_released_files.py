"""What the first release wrote still opens, and what it offered is still there."""

import csv
import json
import tarfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from support.rig import built

from driveline_fmu import Results, compare, run
from driveline_fmu.files import unzipped, zipped

RELEASED = Path(__file__).parents[1] / "released"
SUMMARY = json.loads((RELEASED / "summary.json").read_text())
METRICS = sorted(SUMMARY.keys() - {"format", "step", "stop_time", "energy_residual", "realtime_factor"})
LASH = {"final_drive.backlash": "4 deg"}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    binaries = {name: code for name, code in unzipped(built("Gearbox").read_bytes()).items() if "binaries/" in name}
    files, fmus = {}, defaultdict(dict)
    with tarfile.open(RELEASED / "package.tar.xz") as archive:
        for member in archive:
            fmu, is_inside, name = member.name.partition(".fmu/")
            (fmus[fmu] if is_inside else files)[name or fmu] = archive.extractfile(member).read()
    for fmu, members in fmus.items():
        members |= {name.replace("Gearbox", Path(fmu).name): code for name, code in binaries.items()}
        files[f"{fmu}.fmu"] = zipped(members)
    path = tmp_path_factory.mktemp("released") / "m3-e30.ssp"
    path.write_bytes(zipped(files))
    return path


def assert_as_released(done, within, metrics=METRICS):
    assert done.warnings == []
    assert set(Results.read(RELEASED).names) <= set(done.results.names)
    assert {key: done.summary[key] for key in metrics} == pytest.approx({k: SUMMARY[k] for k in metrics}, rel=within)


def test_its_package_gives_what_it_gave(package):
    """The shuffle figures are now read off the torque by a fit, so the torque itself is compared."""
    done, (time, torque) = run(package), np.loadtxt(RELEASED / "half-shaft.csv", delimiter=",", skiprows=1).T
    assert_as_released(done, 1e-3, [key for key in METRICS if not key.startswith("shuffle")])
    assert np.interp(time, done.results["time"], done.results["chassis.left.shaft.torque"]) == pytest.approx(torque)


@pytest.mark.tools
def test_its_package_runs_in_one_piece(package):
    """The difference is the delay of the package's shafts."""
    assert_as_released(run(package, native=True), 0.03)


@pytest.mark.parametrize("native", [False, True])
def test_its_package_takes_an_override_and_starts_steadily(package, native):
    done = run(package, overrides={"gearbox.gear": 3}, stop_time=0.2, native=native)
    torque = done.results["differential.left.shaft.torque"][1:]
    assert done.results["gearbox.engaged_gear"][0] == 3 and torque == pytest.approx(torque.mean(), rel=0.01)
    assert not [text for text in done.warnings if "shuffle" not in text]


@pytest.mark.tools
@pytest.mark.parametrize("native", [False, True])
def test_its_vehicle_and_maneuver_files_run(native):
    vehicle, maneuver = RELEASED / "my-m3-e30.toml", RELEASED / "my-tip-in.toml"
    assert_as_released(run(vehicle, maneuver=maneuver, overrides=LASH, native=native), 0.03)


def test_its_results_open_whole_and_compare_with_new_ones(tmp_path):
    with (RELEASED / "results.csv").open() as file:
        names, *rows = csv.reader(file)
    results = Results.read(RELEASED)
    assert results.names == names and [results[name][-1] for name in names] == [*map(float, rows[-1])]
    run(maneuver="tip-in", native=True, out=tmp_path / "new")
    compare([RELEASED, tmp_path / "new"], out=tmp_path / "both")
    assert "Shuffle frequency" in (tmp_path / "both" / "report.html").read_text("utf-8")
