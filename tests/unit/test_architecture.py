import ast
from pathlib import Path

import pytest

import driveline_fmu

PACKAGE = Path(driveline_fmu.__file__).parent
SHARED = ["version", "errors", "files", "cache", "units"]
LAYERS = [
    *SHARED,
    "physics",
    "modelling",
    "components",
    "compiler",
    "export",
    "readers",
    "cosim",
    "assembly",
    "studies",
    "cli",
]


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


def test_every_public_name_loads():
    assert all(getattr(driveline_fmu, name) for name in driveline_fmu.__all__)
