"""A user's Python function as a controller."""

import contextlib
import inspect
import math
import numbers
import runpy
import sys
import traceback
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle

from driveline_fmu.errors import DrivelineError, InputError, SimulationError, suggest
from driveline_fmu.files import digest
from driveline_fmu.runtime.users_code import importing_beside, is_users, users_code
from driveline_fmu.system.builder import plain
from driveline_fmu.units import to_si

SHORTEST_PERIOD = 1e-6  # s


@dataclass(frozen=True)
class Controller:
    """Every `period`, `function(time, read)` is called, and returns a dict of new values for inputs among `sets`.

    `read("motor.speed")` gives any variable's present value. All values are in SI. A class in place of the function is
    made anew for each run, and its instance is called.
    """

    function: Callable[..., Any]
    period: float | str = field(kw_only=True)
    sets: Sequence[str] = field(kw_only=True)
    origin: tuple[Path, str] | None = field(default=None, kw_only=True, repr=False)  # its file, and its name there

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"A controller needs a function or a class, but was given {self.function!r:.60}.")
        names = [self.sets] if isinstance(self.sets, str) else self.sets
        if not (isinstance(names, list | tuple | set) and all(isinstance(name, str) for name in names)):
            raise InputError(f'sets = {self.sets!r:.60}: it must be a list of inputs, such as ["engine.throttle"].')
        object.__setattr__(self, "sets", tuple(sorted(set(names))))
        if self.seconds < SHORTEST_PERIOD:
            raise InputError(
                f"The controller's period is {self.seconds:g} s: it must be {SHORTEST_PERIOD:g} s or more."
            )

    @cached_property
    def seconds(self) -> float:
        return to_si(plain(self.period), "s", "The controller's period")

    def law(self) -> "Law":
        """For one run."""
        function = self.function.unpack() if isinstance(self.function, _Packed) else self.function
        return Law(_called(function, "when it was made") if inspect.isclass(function) else function, self.sets)

    def packed(self) -> "Controller | None":
        """For another process, which may not have the user's files, if it can go there. Each run gets a new copy."""
        modules = [module for module in list(sys.modules.values()) if is_users(getattr(module, "__file__", None))]
        try:
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            content = cloudpickle.dumps(self.function)
        except Exception:  # whatever it holds that cannot be copied, such as an open file
            content = b""
        finally:
            for module in modules:
                with contextlib.suppress(ValueError):  # one that goes by two names
                    cloudpickle.unregister_pickle_by_value(module)
        return replace(self, function=_Packed(content, self.origin)) if content or self.origin else None

    @property
    def is_packed(self) -> bool:
        return isinstance(self.function, _Packed)

    @property
    def identity(self) -> str:
        """What its code reads or imports is noted while it runs. One that is not packed is like no other."""
        if not isinstance(self.function, _Packed):
            return uuid.uuid4().hex
        return digest(repr((self.seconds, self.sets, self.origin)), b"" if self.origin else self.function.content)


@dataclass
class Law:
    function: Callable[..., Any]
    sets: Sequence[str]

    def __call__(self, time: float, read: Callable[[str], float]) -> Mapping[str, float]:
        when = f"at t = {time:.9g} s"
        values = _called(self.function, when, time, read)
        if not isinstance(values, Mapping | None):
            raise SimulationError(
                f"The controller returned {values!r:.60} {when}: it must be a dict of inputs, or None."
            )
        values = plain(values or {})
        for name, value in values.items():
            if name not in self.sets:
                hint = suggest(str(name), self.sets)
                raise SimulationError(f"The controller returned '{name}' {when}, which is not among its sets. {hint}")
            if not (isinstance(value, numbers.Real) and math.isfinite(value)):
                raise SimulationError(f"The controller gave {name} = {value!r:.60} {when}: it must be a finite number.")
        return dict(values)


@dataclass(frozen=True)
class _Packed:
    content: bytes
    origin: tuple[Path, str] | None

    def unpack(self) -> Any:
        """From its file where that is at hand, as `run` has it."""
        if self.origin and (self.origin[0].is_file() or not self.content):
            return load_controller(f"{self.origin[0]}:{self.origin[1]}").function
        return _called(cloudpickle.loads, "in a worker", self.content)

    def __call__(self, *arguments: Any) -> Any:
        return self.unpack()(*arguments)


def _called(function: Callable[..., Any], when: str, *arguments: Any) -> Any:
    try:
        with users_code:
            return function(*arguments)
    except (Exception, SystemExit) as error:
        raise SimulationError(f"The controller failed {when}{_reason(error)}") from error


def _reason(error: BaseException) -> str:
    """With the line of the user's code that it came from."""
    ours = (str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix, "<frozen")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    place = f", in {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    return f"{place}: {error if isinstance(error, DrivelineError) else f'{type(error).__name__}: {error}'}"


def load_controller(source: "Controller | str | Path") -> Controller:
    """From FILE.py:NAME, or FILE.py if that has just one."""
    if isinstance(source, Controller):
        return source
    if not isinstance(source, str | Path):
        raise InputError('Give the function its rate and its inputs: Controller(function, period="1 ms", sets=[...]).')
    stem, named, name = str(source).rpartition(".py:")
    path = Path(f"{stem}.py" if named else source)
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"There is no Python file {path}. Give a controller as FILE.py or FILE.py:NAME.")
    try:
        with importing_beside(path), users_code:
            found = {key: value for key, value in runpy.run_path(str(path)).items() if isinstance(value, Controller)}
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be run{_reason(error)}") from error
    if not found:
        raise InputError(f'{path} has no controller. Add one: mine = Controller(function, period="1 ms", sets=[...]).')
    if named and name not in found:
        raise InputError(f"{path} has no Controller called '{name}'. {suggest(name, found)}")
    if not named and len(found) > 1:
        raise InputError(f"{path} has several controllers: {', '.join(found)}. Name one, as in {path}:{min(found)}.")
    name = name if named else next(iter(found))
    return replace(found[name], origin=(path.resolve(), name))
