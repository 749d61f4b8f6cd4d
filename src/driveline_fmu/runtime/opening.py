"""Opens whatever `run` takes, and settles the form in which it runs."""

import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from driveline_fmu.compiler.program import TOLERANCES
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.export.python_fmu import runs_here
from driveline_fmu.fmi.master.fmu_reader import is_ours
from driveline_fmu.fmi.master.libraries import is_python
from driveline_fmu.fmi.package.one_piece import NOT_IN_ONE_PIECE, is_wired_as
from driveline_fmu.fmi.package.recipe import plan_of
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.runtime.controller import Controller
from driveline_fmu.runtime.sources import Inputs, fed, is_archive, load_model, path_of
from driveline_fmu.runtime.subject import Archive, Form, OthersSubject, OwnSubject, Subject
from driveline_fmu.runtime.timing import suits_a_package
from driveline_fmu.system.builder import SystemSource, plain
from driveline_fmu.system.inputs import inputs_of_package
from driveline_fmu.system.model import Model, assemble
from driveline_fmu.units import to_si

NO_PYTHONFMU = "pythonfmu has no binary for this machine, so the native form runs in its place, as with --native."


def open_subject(
    source: SystemSource | Model,
    maneuver: Any,
    input: Inputs | None,
    columns: Mapping[str, str],
    overrides: Mapping[str, Any],
    asked: dict[str, float],
    native: bool,
    form: Form | None,
    tolerance: Any,
    controller: Controller | None,
) -> Subject:
    """`asked` gains the stop time that a package of ours has."""
    if form not in (None, *get_args(Form)):
        raise InputError(f"backend = {form!r} is not known. {suggest(str(form), get_args(Form))}")
    curves = input.values() if isinstance(input, Mapping) else [input]
    if not isinstance(input, str | PathLike | None) and not all(isinstance(each, InputCurve) for each in curves):
        raise InputError(
            f"input is a {type(input).__name__}: it must be the name of a file with a table. Save the columns as a"
            " CSV file, or set the inputs of a Simulation as you advance it."
        )
    common: dict[str, Any] = {"tolerance": _tolerance(tolerance), "period": controller and controller.seconds}
    sets, native = controller.sets if controller else (), native or form == "compiled"
    until = asked.get("stop_time", math.inf)
    if isinstance(source, Model):
        return _own(source.changed(overrides), asked, native, form, name=source.system.name, given=None, **common)
    if not is_archive(source):
        model = load_model(source, maneuver, overrides, input=input, columns=columns, controlled=sets, until=until)
        return _own(model, asked, native, form, name=model.system.name, given=None, **common)
    path = path_of(source)
    if maneuver is not None or (columns and input is None):
        raise InputError(f"{path.name} runs as it is, and takes no maneuver. Give a vehicle in its place.")
    archive = Archive(path.name, path=path)
    try:
        opened, common = archive.system, common | {"name": path.stem, "given": archive}
        plan = plan_of(opened)
        if plan and ((is_whole := is_wired_as(opened, plan)) or not native or plan.model.system.suppliers):
            model = plan.model
            if input is not None:
                model = assemble(fed(model.system, input, columns, until), model.duty, model.overrides)
            if opened.stop_time is not None and (
                model.duty.times or not model.system.inputs or "stop_time" in model.times
            ):
                asked.setdefault("stop_time", opened.stop_time)
            common |= {"as_built": plan, "step_as_built": opened.step}
            is_as_built = not is_whole or (model.duty.times and not (native or form) and runs_here())
            return _own(model.changed(overrides), asked, native, "package" if is_as_built else form, **common)
        return _others(path, input, columns, until, overrides, native, form, **common)
    except BaseException:
        archive.close()
        raise


def _own(model: Model, asked: Mapping[str, float], native: bool, form: Form | None, **common: Any) -> Subject:
    warnings = []
    if not (native or runs_here()) and form != "python" and _needs_pythonfmu(common["given"]):
        native, warnings = True, [NO_PYTHONFMU]
    if model.system.suppliers:
        if form in ("compiled", "python"):
            raise InputError(f"{NOT_IN_ONE_PIECE} Leave out backend = {form!r}.")
        how = "The package runs as it is." if common["given"] else "Our parts run as separate native FMUs."
        form, warnings = "package", warnings + [f"{NOT_IN_ONE_PIECE} {how}"] * native
    form = form or ("compiled" if native else None if suits_a_package(model, asked) else "python")
    return OwnSubject(model=model, form=form, native=native, warnings=warnings, **common)


def _others(
    path: Path,
    input: Inputs | None,
    columns: Mapping[str, str],
    until: float,
    overrides: Mapping[str, Any],
    native: bool,
    form: Form | None,
    **common: Any,
) -> Subject:
    opened, warnings = common["given"].system, list[str]()
    if form == "python":
        raise InputError(f"{path.name} does not say what system it holds, so only its FMUs can run. Leave out backend.")
    inputs = (
        input or {}
        if input is None or isinstance(input, Mapping)
        else inputs_of_package(opened, Path(input), columns, warnings, until)
    )
    if not (native or runs_here()) and _needs_pythonfmu(common["given"]):
        native, warnings = True, [*warnings, NO_PYTHONFMU]
    if native and path.suffix.lower() == ".fmu":
        native, warnings = False, [*warnings, f"--native has no effect on a single FMU, so {path.name} runs as it is."]
    warnings += opened.idle_inputs(list(inputs))
    native = native and form != "package"
    return OthersSubject(overrides=overrides, inputs=inputs, native=native, warnings=warnings, **common)


def _needs_pythonfmu(given: Archive | None) -> bool:
    """Of a system that we could compile instead."""
    components = given.system.components if given else []
    return not given or (len(components) > 1 and all(is_ours(each) and is_python(each) for each in components))


def _tolerance(raw: Any) -> float | None:
    tolerance = None if raw is None else to_si(plain(raw), "1", "The tolerance")
    if tolerance is not None and not TOLERANCES[0] <= tolerance <= TOLERANCES[1]:
        raise InputError(f"The tolerance is {tolerance:g}: it must be from {TOLERANCES[0]:g} to {TOLERANCES[1]:g}.")
    return tolerance
