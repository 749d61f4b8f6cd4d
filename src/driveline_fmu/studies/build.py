"""The files that users take to other tools."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from driveline_fmu.components import COMPONENTS
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import DEFAULT_VEHICLE, write_file
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.fmi.export.native import ALL_PLATFORMS, build_native_fmu
from driveline_fmu.fmi.master.master import start_values
from driveline_fmu.fmi.package.one_piece import NOT_IN_ONE_PIECE, left_out, one_piece_fmu, package_in_one_piece
from driveline_fmu.fmi.package.package import blueprint, native_package, package
from driveline_fmu.fmi.package.ssp_writer import structure_files
from driveline_fmu.io.toml_file import read_toml
from driveline_fmu.runtime.preparation import prepare
from driveline_fmu.runtime.request import Request
from driveline_fmu.runtime.setup import VEHICLE, Setup
from driveline_fmu.studies.outputs import guarded_outputs
from driveline_fmu.system.builder import SystemSource
from driveline_fmu.system.model_files import bundled


def build(
    source: SystemSource = DEFAULT_VEHICLE,
    *,
    maneuver: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    native: bool = False,
    sources: bool = True,
    platforms: Sequence[str] = ALL_PLATFORMS,
    out: str | Path | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Path]:
    """Write every component's FMU and the vehicle's package into `out`, or else into fmus/ and ssp/.

    With `native` they are compiled for `platforms`, with their C `sources` inside or not, and the whole system is
    added as one FMU. An .ssp of our FMUs can be the `source` of that one FMU.
    """
    request = Request(source, maneuver, overrides or {}, columns=columns or {})
    fmus, packages = (Path("fmus"), Path("ssp")) if out is None else (Path(out), Path(out))
    if not native and (not sources or tuple(platforms) != ALL_PLATFORMS):
        raise InputError("Platforms and sources can be chosen for native FMUs only. Add --native.")
    with guarded_outputs() as outputs:
        if request.is_archive:
            given = request.path
            if not native or given.suffix.lower() == ".fmu":
                raise InputError(
                    f"{given.name} is built already. An .ssp can only be made into one FMU, with --native."
                )
            files, unpacked = {fmus / f"{given.stem}.fmu": _in_one_piece(request, platforms, sources, warn)}, {}
        else:
            setup = request.setup()
            if overrides:
                warn(
                    f"--set applies to {setup.system.name}.ssp{' and the whole as one FMU' * native}."
                    " The FMUs of single parts keep their defaults: `driveline export` makes one with your values."
                )
            files = _archives(setup, native, platforms, sources, fmus, packages, warn)
            structure = structure_files(blueprint(setup)) if out is None else {}  # to be read and tracked
            unpacked = {packages / setup.system.name / name: content for name, content in structure.items()}
        changed = {p: new for p, new in (files | unpacked).items() if not p.is_file() or p.read_bytes() != new}
        outputs.claim(changed)
        for path, content in changed.items():
            write_file(path, content)
        whole = fmus / f"{VEHICLE}.fmu"
        if not request.is_archive and setup.maneuver and whole not in files and outputs.remove_stale(whole):
            warn(f"{whole} came from an earlier build, and is removed.")
    return list(files)


def _in_one_piece(request: Request, platforms: Sequence[str], sources: bool, warn: Callable[[str], None]) -> bytes:
    with prepare(request) as experiment:
        system, case = experiment.simulator.outline, experiment.case()
        starts, replaced = start_values(system, case.values)
        for component in system.components:
            component.values = starts[component.name]
        whole = package_in_one_piece(system, request.path.stem, platforms=platforms, sources=sources, setup=case.setup)
    for warning in ([] if case.setup else replaced) + left_out(system):
        warn(warning)
    return whole


def _archives(
    setup: Setup,
    native: bool,
    platforms: Sequence[str],
    sources: bool,
    fmus: Path,
    packages: Path,
    warn: Callable[[str], None],
) -> dict[Path, bytes]:
    for warning in setup.given.warnings + [NOT_IN_ONE_PIECE] * bool(native and setup.system.suppliers):
        warn(warning)
    if setup.system.inputs:
        warn(f"Another master must feed {', '.join(setup.system.inputs)} itself: only driveline plays the table.")
    files = {
        fmus / f"{name}.fmu": build_native_fmu(part, platforms=platforms, sources=sources)
        if native
        else build_fmu(part)
        for name, part in COMPONENTS.items()
        if setup.maneuver or part in setup.layout.parts.values()
    }
    if native and not setup.system.suppliers:
        files[fmus / f"{VEHICLE if setup.maneuver else setup.system.name}.fmu"] = one_piece_fmu(
            setup, platforms, sources
        )
    files[packages / f"{setup.system.name}.ssp"] = (
        native_package(setup, platforms, sources) if native else package(setup)
    )
    return files


def list_models() -> dict[str, dict[str, str]]:
    """Under "vehicles", "maneuvers" and "examples", the description of each bundled one by its name."""
    return {
        kind: {name: read_toml(path).data["description"] for name, path in bundled(kind).items()}
        for kind in ("vehicles", "maneuvers", "examples")
    }


def copy_model(name: str, destination: str | Path | None = None) -> Path:
    """Write out a bundled model to edit, with any table that feeds it. A file that is there already is left alone."""
    models = bundled("vehicles") | bundled("maneuvers") | bundled("examples")
    if name not in models:
        raise InputError(f"'{name}' is not a bundled vehicle or maneuver, nor an example. {suggest(name, models)}")
    path = Path(destination or ".")
    path = path if path.suffix and not path.is_dir() else path / f"my-{name}.toml"
    files, table = {path: models[name].read_bytes()}, read_toml(models[name]).data.get("input")
    if isinstance(table, str):
        copied = path.with_suffix(Path(table).suffix)
        files[path] = files[path].replace(f'"{table}"'.encode(), json.dumps(copied.name, ensure_ascii=False).encode())
        files[copied] = (models[name].parent / table).read_bytes()
    for taken in filter(Path.exists, files):
        raise InputError(f"{taken} is there already. Give another path, or remove it first.")
    for target, content in files.items():
        write_file(target, content)
    return path
