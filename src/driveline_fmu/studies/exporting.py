"""One FMU of a part, of some parts of a system, or of a whole system, for a host that knows nothing of ours."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from driveline_fmu.compiler.instance import Refusal
from driveline_fmu.compiler.library import exchange_program_of, program_of
from driveline_fmu.compiler.program import Program
from driveline_fmu.compiler.python_kernels import instantiate
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.compiler.view import View
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import unzipped, write_file
from driveline_fmu.fmi.export.modelica import modelica_model, modelica_name
from driveline_fmu.fmi.export.native import ALL_PLATFORMS, build_native_fmu, check_version
from driveline_fmu.fmi.export.python_fmu import build_fmu, runs_here
from driveline_fmu.fmi.export.reference import FOLDER
from driveline_fmu.fmi.package.one_piece import identifier
from driveline_fmu.io.outputs import guarded_outputs
from driveline_fmu.runtime.sources import is_archive, load_model, path_of, read_source
from driveline_fmu.studies import excerpt
from driveline_fmu.studies.host_ports import HostPorts, Wishes
from driveline_fmu.system.builder import SystemSource
from driveline_fmu.system.inputs import inputs_of_variables, last_time
from driveline_fmu.system.model import Model
from driveline_fmu.system.model_files import bundled
from driveline_fmu.system.own_parts import is_own_part
from driveline_fmu.system.part_types import TYPES, shaped, type_named
from driveline_fmu.system.system import System
from driveline_fmu.vehicle.roles import is_vehicle


def export_fmu(
    source: SystemSource,
    out: str | Path | None = None,
    *,
    parts: Sequence[str] = (),
    maneuver: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    speeds: Sequence[str] = (),
    expose: Sequence[str] = (),
    hide: Sequence[str] = (),
    native: bool = False,
    fmi: int = 2,
    stimulus: str | Path | None = None,
    sources: bool | None = None,
    platforms: Sequence[str] | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Path]:
    """Write the FMU `out`, and with `native` its Modelica model beside it. Returns their paths.

    `source` is a part's type, a bundled vehicle or any system, of which `parts` chooses some. The flanges in
    `speeds` take a speed and give the torque. `expose` names further inputs and outputs, and `hide` values, parts or
    "all" to be fixed and hidden, with all that is derived from them. The C `sources` go in unless something is hidden.
    `stimulus` is a table of inputs for the reference test, in place of the one that is worked out. `fmi` is 2 or 3.
    """
    path = Path(out) if out is not None else Path(f"{Path(str(path_of(source)).rpartition('.py:')[2]).stem}.fmu")
    if path.suffix != ".fmu" or path.is_dir():
        raise InputError(f"--out {path}: give the name of a file that ends in .fmu, such as Axle.fmu.")
    if not native and (platforms or sources is False):
        raise InputError("Platforms and sources can be chosen for native FMUs only. Add --native.")
    check_version(fmi, native=native)
    with guarded_outputs() as outputs:
        system = excerpt.with_speeds(_system(source, parts, overrides or {}), speeds)
        setup = _model(system, maneuver, overrides or {}, {} if stimulus else columns or {})
        setup = setup.varying(setup.layout.optional if excerpt.lone_part(setup.layout) else expose)
        name, topology = identifier(path.stem), replace(setup.topology, ramped=())
        if excerpt.driven_flanges(setup.layout) and not setup.duty.name:
            topology = replace(topology, rules=excerpt.speed_rules)
        program, model = program_of(topology), path.with_name(f"{modelica_name(name)}.mo")
        outputs.claim([path, *[model] * native])

        settable = {n: v.default for n, v in program.variables.items() if v.causality in ("parameter", "input")}
        values = settable | setup.one_piece_values()
        direct = exchange_program_of(topology).dependencies if program.continuous_states else {}
        view = HostPorts(setup, program, values, direct).view(name, Wishes(expose, hide))
        _try_the_speeds(topology, values, setup, view)
        if stimulus is not None:
            view = _with_stimulus(view, program, Path(stimulus), columns or {}, warn)
        sources = not view.hidden if sources is None else sources
        for warning in setup.given.warnings + _cautions(view, values, native=native, sources=sources):
            warn(warning)
        if setup.system.inputs:
            warn(f"The table of inputs stays outside the FMU. The host must drive {', '.join(setup.system.inputs)}.")

        files: dict[Path, str | bytes] = {}
        if native:
            options = {"platforms": platforms or ALL_PLATFORMS, "sources": sources, "view": view, "fmi": fmi}
            files[path] = build_native_fmu(topology, values, setup.duty.table, **options)  # type: ignore[arg-type]
            if program.continuous_states:
                files[model] = modelica_model(
                    topology, values, setup.duty.table or (), view, platforms or ALL_PLATFORMS
                )
        else:
            files[path] = build_fmu(topology, values, setup.duty.table, view)
        if not any(member.startswith(FOLDER) for member in unzipped(cast(bytes, files[path]))):
            warn(f"{path.name} has no reference test, as nothing in it could be set moving. Give it a --stimulus.")
        for file, content in files.items():
            write_file(file, content)
        if model not in files and outputs.remove_stale(model):
            warn(f"{model} belonged to an earlier export, and is removed.")
    return list(files)


def _system(source: SystemSource, parts: Sequence[str], overrides: Mapping[str, Any]) -> System:
    if str(source) in TYPES or is_own_part(str(source)):
        table = {name.removeprefix("shaft."): raw for name, raw in overrides.items()}
        if parts:
            raise InputError(f"--part chooses among the parts of a system, but {source} is a single one.")
        return excerpt.system_of_one(shaped(type_named(str(source), Path(), "export"), table, "--set"))
    if is_archive(source):
        raise InputError(f"{path_of(source).name} is built already. Export a type, a vehicle or a system file.")
    known = [*TYPES, *bundled("vehicles"), *bundled("examples")]
    if isinstance(source, str | Path) and not (str(source) in known or Path(source).suffix or Path(source).exists()):
        raise InputError(f"'{source}' is no type of part, bundled vehicle or file. {suggest(str(source), known)}")
    system = read_source(source)
    return excerpt.with_only(system, parts) if parts else system


def _model(
    system: System, maneuver: str | Path | None, overrides: Mapping[str, Any], columns: Mapping[str, str]
) -> Model:
    for part in system.suppliers:
        raise InputError(f"{part} is a supplier's FMU, which cannot go inside ours. Choose other parts with --part.")
    if (maneuver is not None or columns) and not is_vehicle(system.layout.declared):
        raise InputError("Only a whole vehicle takes a maneuver, and this export lacks its Chassis or its Driver.")
    return load_model(system, maneuver, excerpt.overrides_in_full(system.layout, overrides), columns=columns)


def _with_stimulus(
    view: View, program: Program, path: Path, mapping: Mapping[str, str], warn: Callable[[str], None]
) -> View:
    notes: list[str] = []
    inputs = {name: program.variables[view.inner[name]] for name in view.named("input")}
    curves = inputs_of_variables(inputs, path, mapping, notes)
    if last_time(curves) <= 0:
        raise InputError(f"--stimulus {path} ends at {last_time(curves):g} s, but must go on beyond 0 s.")
    for note in notes:
        warn(note)
    return replace(view, stimulus=tuple((name, c.times, c.values, c.whole) for name, c in curves.items()))


def _try_the_speeds(topology: Topology, values: Mapping[str, float], setup: Model, view: View) -> None:
    """Refuse prescribed speeds that cannot each be had by itself."""
    flanges = [flange.name for flange in view.flanges if flange.takes_speed]
    if not flanges:
        return
    instance = instantiate(topology, values, setup.duty.table)
    ports = [instance.ports[view.inner[f"{flange}.speed"]] for flange in flanges]
    try:
        instance.enter_initialisation()
        instance.exit_initialisation()
        for number, port in enumerate(ports, 2):
            instance.set(port, instance.get(port) + number**0.5)
        for index in range(3):
            instance.step(index * 1e-5, 1e-5)
    except Refusal as error:
        raise InputError(f"With a prescribed speed at {' and '.join(flanges)}: {error}") from None


def _cautions(view: View, values: Mapping[str, float], *, native: bool, sources: bool) -> list[str]:
    starts = view.starts(values)
    found = [
        f"{name} is an input that starts at {starts[name]:g}, but Simulink feeds 0 to a port that is not connected."
        f" Connect it, or fix it with --hide {name}."
        for name in view.named("input")
        if starts[name] != view.variables[name].default and not name.endswith(".speed")
    ]
    if view.hidden and sources and native:
        found.append("Hidden values can be read in the FMU's sources. Leave out --sources to drop those.")
    if view.hidden and not native:
        found.append("A Python FMU shows its equations, by which a reader can find hidden values. Add --native.")
    if native and not any(name.startswith("der(") for name in view.variables):
        found.append(f"{view.name} has no equations for Model Exchange, and so gets no Modelica model either.")
    if not native and not runs_here():
        found.append("pythonfmu has no binary for this machine, so this FMU runs on x86-64 Linux and Windows only.")
    return found
