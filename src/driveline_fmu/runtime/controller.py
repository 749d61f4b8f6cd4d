"""A user's Python function as a controller."""

import inspect
import math
import numbers
import runpy
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from driveline_fmu.errors import DrivelineError, InputError, SimulationError, suggest
from driveline_fmu.fmi.master.feedback import Feedback, Reader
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

    @property
    def seconds(self) -> float:
        return to_si(self.period, "s", "The controller's period")

    def step_within(self, step: float, *, is_fixed: bool) -> float:
        """The longest step up to `step` of which the period is a whole number."""
        steps = self.seconds / step
        if math.isclose(steps, round(steps), rel_tol=1e-9):
            return step
        if is_fixed:
            raise InputError(
                f"The controller's period of {self.seconds:g} s is not a whole number of {step:g} s steps."
                " Change either, or leave --step out."
            )
        return self.seconds / math.ceil(steps)

    def feedback(self) -> Feedback:
        """For one run."""
        function = self.function.unpack() if isinstance(self.function, _Packed) else self.function
        if inspect.isclass(function):
            function = _called(function, "when it was made")
        return Feedback(self.seconds, self.sets, partial(self._ask, function))

    def _ask(self, function: Callable[..., Any], time: float, read: Reader) -> Mapping[str, float]:
        when = f"at t = {time:.9g} s"
        values = _called(function, when, time, read)
        if not isinstance(values, Mapping | None):
            raise SimulationError(
                f"The controller returned {values!r:.60} {when}: it must be a dict of inputs, or None."
            )
        for name, value in (values or {}).items():
            if name not in self.sets:
                hint = suggest(str(name), self.sets)
                raise SimulationError(f"The controller returned '{name}' {when}, which is not among its sets. {hint}")
            if not (isinstance(value, numbers.Real) and math.isfinite(value)):
                raise SimulationError(f"The controller gave {name} = {value!r:.60} {when}: it must be a finite number.")
        return values or {}

    def packed(self) -> "Controller":
        """For another process, which may not have the user's files. Each run there begins with a new copy."""
        module = sys.modules.get(getattr(self.function, "__module__", ""))
        modules = [module] if module and not _is_installed(module) else []
        try:
            for each in modules:
                cloudpickle.register_pickle_by_value(each)
            return replace(self, function=_Packed(cloudpickle.dumps(self.function)))
        except Exception as error:
            raise InputError(
                f"The controller cannot be sent to the workers: {error}. Make it a class that gets such things itself."
            ) from None
        finally:
            for each in modules:
                cloudpickle.unregister_pickle_by_value(each)


@dataclass(frozen=True)
class _Packed:
    content: bytes

    def unpack(self) -> Any:
        return _called(cloudpickle.loads, "in a worker", self.content)

    def __call__(self, *arguments: Any) -> Any:
        return self.unpack()(*arguments)


def _is_installed(module: Any) -> bool:
    file = getattr(module, "__file__", None)
    return not file or any(Path(file).is_relative_to(prefix) for prefix in (sys.prefix, sys.base_prefix))


def _called(function: Callable[..., Any], when: str, *arguments: Any) -> Any:
    try:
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
    sys.path.insert(0, folder := str(path.resolve().parent))
    try:
        found = {key: value for key, value in runpy.run_path(str(path)).items() if isinstance(value, Controller)}
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be run{_reason(error)}") from error
    finally:
        sys.path.remove(folder)
    if not found:
        raise InputError(f'{path} has no controller. Add one: mine = Controller(function, period="1 ms", sets=[...]).')
    if named and name not in found:
        raise InputError(f"{path} has no Controller called '{name}'. {suggest(name, found)}")
    if not named and len(found) > 1:
        raise InputError(f"{path} has several controllers: {', '.join(found)}. Name one, as in {path}:{min(found)}.")
    return found[name if named else next(iter(found))]
