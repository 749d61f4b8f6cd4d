import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import driveline_fmu

PACKAGE = Path(driveline_fmu.__file__).parent
SHARED = ["version", "errors", "files", "cache", "units"]
LAYERS = [*SHARED, "symbolic", "physics", "modelling", "components", "compiler", "io"]
ABOVE = ["system", "fmi", "vehicle", "runtime", "report", "studies", "cli"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (start + alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    paths = [PACKAGE / f"{layer}.py"] if layer in SHARED else (PACKAGE / layer).rglob("*.py")
    used = {name.split(".")[1] for path in paths for name in imported(path) if name.startswith("driveline_fmu.")}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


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
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == {*LAYERS, *ABOVE} - set(SHARED)


def test_every_public_name_loads():
    assert all(getattr(driveline_fmu, name) for name in driveline_fmu.__all__)
