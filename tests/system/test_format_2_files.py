"""What commit 6e80f93 wrote must open. tests/released/README.md says how it was made."""

import json
import lzma
import tarfile
from collections import defaultdict
from pathlib import Path

import pytest
from support.rig import built

from driveline_fmu import Results, SystemBuilder, compare, run
from driveline_fmu.compiler.transcript import part_from
from driveline_fmu.files import unzipped, write_file, zipped

ARCHIVE = Path(__file__).parents[1] / "released" / "format-2.tar.xz"


def packed(files, suffix, more=lambda name: {}):
    """With each folder whose name has the suffix as an archive again."""
    plain, archives = {}, defaultdict(dict)
    for name, content in files.items():
        outer, is_inside, inner = name.partition(f"{suffix}/")
        (archives[outer] if is_inside else plain)[inner or outer] = content
    return plain | {name + suffix: zipped(members | more(members)) for name, members in archives.items()}


@pytest.fixture
def folder(tmp_path):
    binaries = {name: code for name, code in unzipped(built("Gearbox").read_bytes()).items() if "binaries/" in name}

    def with_binaries(members):
        model = members["modelDescription.xml"].split(b'modelIdentifier="')[1].split(b'"')[0].decode()
        return {name.replace("Gearbox", model): code for name, code in binaries.items()}

    with tarfile.open(ARCHIVE) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    for name, content in packed(packed(files, ".fmu", with_binaries), ".ssp", lambda _: {}).items():
        write_file(tmp_path / name, content)
    return tmp_path


@pytest.mark.parametrize(
    ("source", "options"), [("rig.toml", {}), ("rig/rig.ssp", {}), ("rig/rig.ssp", {"step": 1e-4})]
)
@pytest.mark.tools
def test_a_rig_with_an_own_part_and_a_table_gives_what_it_gave(folder, source, options):
    before, done = Results.read(folder / "rig"), run(folder / source, interval=0.02, **options)
    assert set(before.names) <= set(done.results.names) and done.warnings == []
    for name in ("load.speed", "shaft.torque"):
        assert done.results[name] == pytest.approx(before[name], abs=0.02 * abs(before[name]).max())


def test_its_own_part_with_lash_still_has_its_equations():
    """It asks for the inertia along a speed, and watches its flanks. Here 2 N.m speed up 0.01 kg.m2 on either side."""
    mesh = part_from(lzma.decompress(ARCHIVE.with_name("own-mesh.json.xz").read_bytes()).decode())
    values = {"a.torque": 2, "a.inertia": 0.01, "b.inertia": 0.04, "damping_time": 2e-3}
    done = run(SystemBuilder("rig", stop_time=0.5).add("mesh", mesh, **values))
    assert done.results["mesh.mesh_torque"][-1] == pytest.approx(1, rel=1e-3)


def test_its_own_rack_comes_to_rest_where_its_spring_balances_the_pinion():
    """The spring has 2,000 N/m, and the pinion a pitch radius of 30 mm."""
    rack = part_from(lzma.decompress(ARCHIVE.with_name("own-rack.json.xz").read_bytes()).decode())
    system = SystemBuilder("rig", stop_time=3).add("rack", rack, **{"a.torque": 3, "damping_time": 2e-3})
    system.add("damper", "Shaft", between=["rack.a", "ground"], stiffness=0, damping=0.3)
    assert run(system).results["rack.b.position"][-1] == pytest.approx(3 / 0.03 / 2000, rel=1e-3)


def test_its_folder_compares_with_a_new_one_and_takes_a_new_run_with_nothing_lost(folder):
    before = {path.name: path.read_bytes() for path in (folder / "rig").iterdir()}
    run(folder / "rig.toml", out=folder / "new")
    assert not compare([folder / "rig", folder / "new"]).warnings
    for _ in range(2):
        run(folder / "rig.toml", out=folder / "rig")
    assert len(Results.read(folder / "rig")["time"]) > 200
    (earlier,) = (folder / "rig").glob("earlier-*")
    assert {path.name: path.read_bytes() for path in earlier.iterdir()} == before


@pytest.mark.tools
@pytest.mark.parametrize(
    ("source", "native"), [("leaf/leaf.ssp", False), ("leaf/leaf.ssp", True), ("my-leaf.toml", True)]
)
def test_its_car_gives_what_it_gave(folder, source, native):
    before = json.loads((folder / "leaf/summary.json").read_bytes())
    done = run(folder / source, native=native, **{"maneuver": folder / "my-tip-in.toml"} if "toml" in source else {})
    assert set(Results.read(folder / "leaf").names) <= set(done.results.names) and done.warnings == []
    for key in ("shuffle_frequency", "peak_axle_torque", "final_speed"):
        assert done.summary[key] == pytest.approx(before[key], rel=0.03)


@pytest.mark.tools
@pytest.mark.parametrize(("car", "seconds"), [("my-m3-e30.toml", 6.51), ("my-sedan-8at.toml", 5.68)])
def test_its_cars_with_gears_accelerate_as_they_did(folder, car, seconds):
    done = run(folder / car, native=True)
    assert done.summary["time_0_100"] == pytest.approx(seconds, rel=0.02) and done.warnings == []
