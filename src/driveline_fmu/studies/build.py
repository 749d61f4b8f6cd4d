"""The files that users take to other tools."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from driveline_fmu.components import COMPONENTS
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import DEFAULT_VEHICLE, write_file
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.fmi.export.native import ALL_PLATFORMS, build_native_fmu, check_version
from driveline_fmu.fmi.master.master import start_values
from driveline_fmu.fmi.master.overrides import override_values
from driveline_fmu.fmi.master.ssp_reader import open_system
from driveline_fmu.fmi.package.one_piece import (
    NOT_IN_ONE_PIECE,
    OnePiece,
    as_wired,
    is_wired_as,
    left_out,
)
from driveline_fmu.fmi.package.package import blueprint, native_builder, package
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.fmi.package.recipe import plan_of
from driveline_fmu.fmi.package.ssp_writer import structure_files
from driveline_fmu.io.outputs import guarded_outputs
from driveline_fmu.io.toml_file import read_toml
from driveline_fmu.runtime import timing
from driveline_fmu.runtime.sources import is_archive, load_model, path_of
from driveline_fmu.system.builder import SystemSource
from driveline_fmu.system.model_files import bundled
from driveline_fmu.vehicle.drive import Drive


def build(
    source: SystemSource = DEFAULT_VEHICLE,
    *,
    maneuver: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    native: bool = False,
    fmi: int = 2,
    sources: bool = True,
    platforms: Sequence[str] = ALL_PLATFORMS,
    out: str | Path | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Path]:
    """Write every component's FMU and the vehicle's package into `out`, or else into fmus/ and ssp/.

    With `native` they are compiled for `platforms`, with their C `sources` inside or not, and the whole system is
    added as one FMU. An .ssp of our FMUs can be the `source` of that one FMU. With `fmi=3` they are FMI 3.0, and the
    package is SSP 2.0.
    """
    fmus, packages = (Path("fmus"), Path("ssp")) if out is None else (Path(out), Path(out))
    if not native and (not sources or tuple(platforms) != ALL_PLATFORMS):
        raise InputError("Platforms and sources can be chosen for native FMUs only. Add --native.")
    check_version(fmi, native=native)
    with guarded_outputs() as outputs:
        if is_archive(source):
            given = path_of(source)
            if not native or given.suffix.lower() == ".fmu":
                raise InputError(
                    f"{given.name} is built already. An .ssp can only be made into one FMU, with --native."
                )
            if maneuver is not None or columns:
                raise InputError(f"{given.name} runs as it is, and takes no maneuver. Give a vehicle in its place.")
            whole = _in_one_piece(given, overrides or {}, warn, platforms=platforms, sources=sources, fmi=fmi)
            files, unpacked = {fmus / f"{given.stem}.fmu": whole}, {}
        else:
            model = load_model(source, maneuver, overrides, columns=columns)
            plan = Plan(model, timing.ties_for(model, {}, to_be_run=False))
            times = timing.of_package(plan, {})
            if overrides:
                warn(
                    f"--set applies to {model.system.name}.ssp{' and the whole as one FMU' * native}."
                    " The FMUs of single parts keep their defaults: `driveline export` makes one with your values."
                )
            files = _archives(plan, times, native, fmi, platforms, sources, fmus, packages, warn)
            structure = (
                structure_files(blueprint(plan, times.step, times.stop, fmi)) if out is None else {}
            )  # to be read and tracked
            unpacked = {packages / model.system.name / name: content for name, content in structure.items()}
        changed = {p: new for p, new in (files | unpacked).items() if not p.is_file() or p.read_bytes() != new}
        outputs.claim(changed)
        for path, content in changed.items():
            write_file(path, content)
        stale = fmus / f"{Drive.model_name}.fmu"
        if not is_archive(source) and model.duty.name and stale not in files and outputs.remove_stale(stale):
            warn(f"{stale} came from an earlier build, and is removed.")
    return list(files)


def _in_one_piece(path: Path, overrides: Mapping[str, Any], warn: Callable[[str], None], **options: Any) -> bytes:
    with open_system(path) as opened:
        plan, replaced = plan_of(opened), list[str]()
        if plan and is_wired_as(opened, plan):
            whole = OnePiece.of(plan.model.changed(overrides))
        else:
            starts, replaced = start_values(opened, override_values(opened, overrides))
            whole = as_wired(
                replace(opened, components=[replace(c, values=starts[c.name]) for c in opened.components]), path.stem
            )
    for warning in replaced + left_out(opened):
        warn(warning)
    times = timing.of_others(opened, {}, {}, None, is_one_fmu=False)
    return whole.fmu(path.stem, times.step, times.stop - times.start, **options)


def _archives(
    plan: Plan,
    times: timing.Timing,
    native: bool,
    fmi: int,
    platforms: Sequence[str],
    sources: bool,
    fmus: Path,
    packages: Path,
    warn: Callable[[str], None],
) -> dict[Path, bytes]:
    model, suppliers = plan.model, plan.model.system.suppliers
    for warning in (
        model.given.warnings + plan.warnings + [*times.warnings] + [NOT_IN_ONE_PIECE] * bool(native and suppliers)
    ):
        warn(warning)
    if model.system.inputs:
        warn(f"Another master must feed {', '.join(model.system.inputs)} itself: only driveline plays the table.")
    files = {
        fmus / f"{name}.fmu": build_native_fmu(part, platforms=platforms, sources=sources, fmi=fmi)
        if native
        else build_fmu(part)
        for name, part in COMPONENTS.items()
        if model.duty.name or part in model.layout.parts.values()
    }
    if native and not suppliers:
        name, step = model.duty.model_name, timing.in_one_piece(model, {}).step
        whole = OnePiece.of(model).fmu(name, step, times.stop, platforms=platforms, sources=sources, fmi=fmi)
        files[fmus / f"{name if model.duty.name else model.system.name}.fmu"] = whole
    builder = native_builder(platforms, sources, fmi) if native else build_fmu
    files[packages / f"{model.system.name}.ssp"] = package(plan, times.step, times.stop, builder, fmi)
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
