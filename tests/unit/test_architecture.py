import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import driveline_fmu

PACKAGE = Path(driveline_fmu.__file__).parent
SHARED = ["version", "errors", "files", "cache", "units"]
BELOW_VEHICLES = [*SHARED, "symbolic", "physics", "modelling", "components", "compiler", "io"]
BELOW_VEHICLES += ["fmi.export", "fmi.master", "system", "report"]
LAYERS = [*BELOW_VEHICLES, "vehicle", "fmi.supplier", "fmi.package", "runtime", "fmi.check", "studies", "cli"]
OF_CARS = ("driveline_fmu.vehicle", "driveline_fmu.components.vehicle", "driveline_fmu.components.control")
OF_CARS += tuple(f"driveline_fmu.components.{name}" for name in ("Chassis", "Driver"))


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (start + alias.name for alias in node.names)


def used_by(layer):
    paths = [PACKAGE / f"{layer}.py"] if layer in SHARED else PACKAGE.joinpath(*layer.split(".")).rglob("*.py")
    return {name for path in paths for name in imported(path) if name.startswith("driveline_fmu.")}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    allowed = tuple(f"driveline_fmu.{each}." for each in LAYERS[: LAYERS.index(layer) + 1])
    assert {name for name in used_by(layer) if not f"{name}.".startswith(allowed)} == set()


@pytest.mark.parametrize("layer", [layer for layer in BELOW_VEHICLES if layer != "components"])
def test_nothing_below_the_vehicles_knows_of_cars(layer):
    assert {name for name in used_by(layer) if name.startswith(OF_CARS)} == set()


def test_no_modules_import_each_other_in_a_circle():
    """Imports within functions count too."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
    }
    needs = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imported(path)} & paths.keys()
        for module, path in paths.items()
    }
    assert sum(map(len, needs.values())) > len(paths)
    TopologicalSorter(needs).prepare()  # raises CycleError, which names the modules


def test_every_folder_has_its_place():
    folders = {
        ".".join(p.relative_to(PACKAGE).parts[:-1])
        for p in (*PACKAGE.glob("*/__init__.py"), *PACKAGE.glob("fmi/*/__init__.py"))
    }
    assert folders - {"fmi"} == set(LAYERS) - set(SHARED)


def test_every_public_name_loads():
    assert all(getattr(driveline_fmu, name) for name in driveline_fmu.__all__)
