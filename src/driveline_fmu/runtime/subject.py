"""What is simulated: a system of ours, or anyone's package or FMU. It builds what a case needs, and only once."""

import json
import math
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from driveline_fmu.compiler.library import key_of, program_of
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.compiler.tuning import tuned_variables
from driveline_fmu.errors import InputError, SimulationError
from driveline_fmu.files import digest
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.fmi.export.native import this_platform
from driveline_fmu.fmi.master.master import start_values
from driveline_fmu.fmi.master.overrides import override_values, variable_behind
from driveline_fmu.fmi.master.ssp_reader import as_archive, open_system
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.fmi.master.variables import checked
from driveline_fmu.fmi.package.one_piece import OnePiece, as_wired
from driveline_fmu.fmi.package.package import native_builder, package
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.fmi.package.recipe import IN_ONE_FMU, recipe_of
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.io.interrupts import deferred_interrupts
from driveline_fmu.io.results import Floats
from driveline_fmu.modelling.line_end import is_sent
from driveline_fmu.runtime import timing
from driveline_fmu.runtime.backend import Backend, Case
from driveline_fmu.runtime.compiled_backend import CompiledBackend, Library, started
from driveline_fmu.runtime.one_piece_backend import Slots
from driveline_fmu.runtime.package_backend import PackageBackend
from driveline_fmu.runtime.python_backend import PythonBackend
from driveline_fmu.runtime.recording import Recording
from driveline_fmu.system.builder import plain
from driveline_fmu.system.inputs import refuse_second_source
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.model import Model
from driveline_fmu.system.settings import from_overrides

Form = Literal["compiled", "python", "package"]


class Archive:
    """A package or an FMU, which is unpacked when it is first needed. A copy in another process unpacks its own."""

    def __init__(self, name: str, content: bytes | None = None, path: Path | None = None) -> None:
        self.name, self._content, self.path, self._stack = name, content, path, ExitStack()

    @cached_property
    def system(self) -> FmuSystem:
        if self.path:
            return self._stack.enter_context(open_system(self.path))
        path = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="driveline_"))) / self.name
        path.write_bytes(self._content or b"")
        return self._stack.enter_context(open_system(path))

    @property
    def file(self) -> tuple[str, bytes]:
        return as_archive(self.path) if self.path else (self.name, self._content or b"")

    def close(self) -> None:
        self._stack.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, self.file


@dataclass(kw_only=True, eq=False)
class Subject(ABC):
    name: str
    given: Archive | None  # the user's, if the source is one
    native: bool
    tolerance: float | None
    period: float | None  # of a controller
    warnings: list[str]
    _library: tuple[str, Library] | None = None

    @abstractmethod
    def backend(self, overrides: Mapping[str, Any], asked: timing.Times) -> Backend:
        """For the subject's own values with these on top."""

    @abstractmethod
    def values(self, case: Case, name: str, raw: Any) -> dict[str, float]:
        """What giving `name` the value `raw` in mid-run sets, checked."""

    @abstractmethod
    def files(self, backend: Backend) -> dict[str, bytes]:
        """What is run, unless that is the archive that was given."""

    @abstractmethod
    def identity(self) -> str:
        """Stands for all that the results depend on."""

    @property
    def is_compiled(self) -> bool:
        return self.native

    def vary(self, names: Sequence[str], asked: timing.Times) -> None:  # noqa: B027 - others' FMUs are as they are
        """Build what serves any value of these parameters, so that no worker has to."""

    def close(self) -> None:
        if self.given:
            self.given.close()

    def _library_of(self, topology: Topology) -> Library:
        if not self._library or self._library[0] != key_of(topology):
            self._library = key_of(topology), Library.of(topology)
        return self._library[1]


@dataclass(kw_only=True, eq=False)
class OwnSubject(Subject):
    """Its start follows from any override."""

    model: Model
    form: Form | None  # None leaves it to each case
    as_built: Plan | None = None  # of the package that was given, or that has been built
    step_as_built: float | None = None
    _built: Archive | None = None
    _slots: tuple[str, Slots] | None = None
    _columns: list[str] | None = None

    def backend(self, overrides: Mapping[str, Any], asked: timing.Times) -> Backend:
        model = self.model.changed(overrides)
        if self.form == "package" or (self.form is None and timing.suits_a_package(model, asked)):
            backend = self._package_backend(model, asked)
            if looped := [name for name in timing.looped_signals(model, asked) if backend.has(name)]:
                step, doubts = timing.tried_step(partial(self._trial, model, looped), backend.case.timing)
                backend = self._package_backend(model, asked, step, doubts)
            return backend
        times = timing.in_one_piece(model, asked, self.period)
        if self.form == "compiled":
            library = self._library_of(model.topology)
            whole = _no_longer_than(OnePiece(model.topology, model.start_values(), model.duty.table), times)
            model, room = started(model, whole, library, self.tolerance)
            return CompiledBackend(self._case(model, times), self._results_of(library.slots), whole, library, room)
        whole = _no_longer_than(OnePiece.of(model), times)
        if not self._slots or self._slots[0] != key_of(model.topology):
            self._slots = key_of(model.topology), Slots.of(program_of(model.topology))
        return PythonBackend(self._case(model, times), self._results_of(self._slots[1]), whole, self._slots[1])

    @property
    def is_compiled(self) -> bool:
        return self.form == "compiled"

    def vary(self, names: Sequence[str], asked: timing.Times) -> None:
        if (model := self.model.varying(names)) is not self.model:
            self.model = model
            self.backend({}, asked).close()

    def values(self, case: Case, name: str, raw: Any) -> dict[str, float]:
        assert case.model
        model, layout = case.model, case.model.layout
        if (part := layout.split(name)[0]) in layout.supplied and model.system.suppliers[part].owns(
            layout.split(name)[1]
        ):
            assert case.package
            return _values_in(case.package, name, raw)
        settings = from_overrides(layout, {name: plain(raw)})
        if any(each.is_table for each in settings.values()) or any(
            layout.settable[target].axes and model.stated.table(target).varies for target in settings
        ):
            raise InputError(f"{name}: a table is fixed once the simulation has begun. Use reset(overrides=...).")
        values = {target: setting.value for target, setting in settings.items()}
        for target, value in values.items():
            variable = layout.settable[target]
            if target in layout.signals:
                raise InputError(f"{target} cannot be set, as {layout.signals[target]} drives that input.")
            if target in model.topology.left_out and variable.optional:
                raise InputError(f"{target} can be set only if it has a value at the start. Give it one in overrides.")
            if variable.causality == "parameter" and not _is_tunable(layout, target):
                raise InputError(f"{target} is fixed once the simulation has begun. Give it to reset(overrides=...).")
            if variable.causality == "input" and not variable.limits[0] <= value <= variable.limits[1]:
                raise InputError(replace(variable, name=target).complaint.format(f"{value:g}"))
        if any(layout.settable[target].causality == "parameter" for target in values):
            model.changed({name: raw})  # whose equations judge it beside the other values
        return values

    def files(self, backend: Backend) -> dict[str, bytes]:
        model, times = backend.case.model, backend.case.timing
        assert model
        if isinstance(backend, CompiledBackend):
            name = model.duty.model_name if model.duty.name and not self.given else self.name
            options = {"platforms": [this_platform()], "sources": False, "model_exchange": False}
            recipe = {IN_ONE_FMU: json.dumps(recipe_of(Plan(model))).encode()}
            whole = OnePiece.of(model)
            return {f"{name}.fmu": whole.fmu(model.duty.model_name, times.step, times.stop, instead=recipe, **options)}
        if self.given:
            return {}
        if self._built and isinstance(backend, PackageBackend):
            return {f"{self.name}.ssp": self._built.file[1]}
        return {f"{self.name}.ssp": package(Plan(model, [list(model.layout.parts)]), times.step, times.stop)}

    def identity(self) -> str:
        model = self.model
        return digest(
            json.dumps(recipe_of(Plan(model))),
            repr(
                (self.form, self.native, self.tolerance, model.duty.table, model.system.inputs, model.system.taken_over)
            ),
            *(supplier.content for supplier in model.system.suppliers.values()),
            self.given.file[1] if self.given else b"",
        )

    def close(self) -> None:
        super().close()
        if self._built:
            self._built.close()

    def _case(self, model: Model, times: timing.Timing) -> Case:
        """In one piece."""
        case = Case(self.name, times, model.system.inputs, self.tolerance, self._warnings(model), model)
        if self.given and self.as_built:
            changes = self._changes(model, self.as_built, self.given.system)
            return replace(case, package=self.given.system, changes=changes)
        return case

    def _results_of(self, slots: Slots) -> list[str]:
        self._columns = self._columns or _results(self.model, slots.outputs)
        return self._columns

    def _warnings(self, model: Model) -> list[str]:
        return [*model.given.warnings, *self.warnings]

    def _package_backend(
        self, model: Model, asked: timing.Times, longest: float | None = None, doubts: Sequence[str] = ()
    ) -> Backend:
        ties = self.as_built.ties if self.as_built else timing.ties_for(self.model, asked)
        plan = Plan(model, ties)
        times = timing.of_package(plan, asked, self.period, longest or self.step_as_built)
        # No host can set the cells of a table.
        if not self.as_built or model.given.tables() != self.as_built.model.given.tables():
            builder = native_builder([this_platform()], sources=False) if self.native else build_fmu
            self.as_built = built = plan if self.as_built else Plan(self.model, ties)
            self._built = Archive("system.ssp", package(built, times.step, times.stop, builder))
        archive = self._built or self.given
        assert archive
        opened, changes = archive.system, self._changes(model, self.as_built, archive.system)
        starts = start_values(plan.with_groups(opened), changes)[0]
        idle = opened.idle_inputs([*model.system.inputs, *model.system.controlled_inputs])
        warnings = [*self._warnings(model), *plan.warnings, *opened.warnings, *idle, *doubts]
        case = Case(self.name, times, model.system.inputs, self.tolerance, warnings, model, opened, changes)
        outputs = _results(model, plan.outputs(opened))
        return PackageBackend(case, outputs, plan.named(opened), starts, plan.installation.joints)

    def _trial(self, model: Model, names: list[str], asked: timing.Times) -> Floats:
        """Without any controller. It is all NaN if the run fails."""
        backend = self._package_backend(model, asked)
        recording = Recording(names, names, {}, replace(backend.case.timing, sample=asked["interval"]))
        try:
            with deferred_interrupts(), closing(backend):
                backend.start(recording)
                while backend.time < asked["stop_time"] - asked["step"] / 2 and not backend.has_ended:
                    backend.advance(min(recording.make_room(), asked["stop_time"]), math.inf, lambda time: None)
        except SimulationError:
            return np.full((len(names), 1), np.nan)
        return np.array([recording.results()[name] for name in names])

    @staticmethod
    def _changes(model: Model, built: Plan, opened: FmuSystem) -> dict[str, Any]:
        return {} if model is built.model else Plan(model, built.ties).changes(opened, built)


@dataclass(kw_only=True, eq=False)
class OthersSubject(Subject):
    """Only its descriptions are known. If all its FMUs are ours, they can be compiled as they are wired."""

    given: Archive
    overrides: Mapping[str, Any]
    inputs: Mapping[str, InputCurve]

    def backend(self, overrides: Mapping[str, Any], asked: timing.Times) -> Backend:
        opened, is_one_fmu = self.given.system, self.given.name.lower().endswith(".fmu")
        changes = override_values(opened, plain({**self.overrides, **overrides}))
        refuse_second_source(self.inputs, changes)
        starts, replaced = start_values(opened, changes)
        times = timing.of_others(opened, self.inputs, asked, self.period, is_one_fmu=is_one_fmu)
        warnings = [*opened.warnings, *self.warnings, *replaced]
        case = Case(self.name, times, self.inputs, self.tolerance, warnings, None, opened, changes)
        if not self.native:
            return PackageBackend(case, opened.outputs, opened, starts)
        whole = as_wired(
            replace(opened, components=[replace(c, values=starts[c.name]) for c in opened.components]), self.name
        )
        outputs = [name for name in opened.outputs if not is_sent(name)]
        return CompiledBackend(case, outputs, _no_longer_than(whole, times), self._library_of(whole.topology), None)

    def values(self, case: Case, name: str, raw: Any) -> dict[str, float]:
        return _values_in(self.given.system, name, raw)

    def files(self, backend: Backend) -> dict[str, bytes]:
        if not isinstance(backend, CompiledBackend):
            return {}
        times = backend.case.timing
        options = {"platforms": [this_platform()], "sources": False, "model_exchange": False}
        return {f"{self.name}.fmu": backend.whole.fmu(self.name, times.step, times.stop - times.start, **options)}

    def identity(self) -> str:
        return digest(self.given.file[1], repr((self.native, self.tolerance, plain(self.overrides), self.inputs)))


def _values_in(opened: FmuSystem, name: str, raw: Any) -> dict[str, float]:
    values = override_values(opened, {name: plain(raw)})
    start_values(opened, values)  # refuses a name or a value
    found = {key: None if key in opened.feeds else variable_behind(opened, key) for key in values}
    return {key: float(checked(own[1], values[key], key) if own else values[key]) for key, own in found.items()}


def _no_longer_than(whole: OnePiece, times: timing.Timing) -> OnePiece:
    return whole._replace(values={**whole.values, "max_step": times.longest}) if times.longest else whole


def _results(model: Model, outputs: list[str]) -> list[str]:
    """The columns of a system's results, which are the same in every form."""
    layout, ends = model.layout, model.topology.shaft_ends

    def is_result(name: str) -> bool:
        part, short = layout.split(name)
        if part in layout.between:
            return not short.startswith("energy.")  # the flanges at its ends have that
        if part in layout.parts and part not in layout.declared:  # a stub
            return short in ("a.shaft.stored", "a.shaft.dissipated")
        flange, is_of_a_shaft, _ = name.rpartition(".shaft.")
        return not is_sent(name) and (not is_of_a_shaft or flange in ends or part in layout.supplied)

    return list(dict.fromkeys(filter(is_result, outputs)))


def _is_tunable(layout: Layout, name: str) -> bool:
    part, short = layout.split(name)
    own = tuned_variables(layout.declared[part]) if part in layout.declared else {}
    return own.get(short, layout.settable[name]).tunable
