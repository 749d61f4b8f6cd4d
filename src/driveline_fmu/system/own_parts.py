"""The user's own parts, from a Python file. Its code runs here and nowhere else."""

import sys
import tokenize
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from driveline_fmu.compiler.trace import place_of
from driveline_fmu.compiler.transcript import transcribed, transcript_of
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import note_read
from driveline_fmu.modelling.component import Component

_MODULE = "driveline_own_parts"


def is_own_part(text: str) -> bool:
    return ".py:" in text or text.endswith(".py")


def load_part(text: str, folder: Path = Path(), label: str = "") -> type[Component]:
    """The part that `text`, such as "my_parts.py:Damper", names. The file is read anew each time."""
    file, _, name = text.partition(".py")
    if ".py:" in text:
        file, _, name = text.rpartition(".py:")
    path, label = folder / f"{file}.py", label or text
    if not path.is_file():
        nearby = [other.name for other in path.parent.glob("*.py")]
        raise InputError(f"{label}: there is no file {path}. {suggest(path.name, nearby) if nearby else ''}".strip())
    note_read(path)
    with _importing_beside(path):
        members = vars(_run(path))
        parts = {
            key: member
            for key, member in members.items()
            if isinstance(member, type) and issubclass(member, Component)
            if not member.__module__.startswith("driveline_fmu.")
        }
        if name not in parts:
            fault = f"{path} has no part '{name}'" if name else f'name the part too, as in "{path.name}:Damper"'
            hint = suggest(name, parts) if parts else "A part is a class derived from Mechanical or Component."
            raise InputError(f"{label}: {fault}. {hint}")
        if parts[name].equations is Component.equations:
            raise InputError(f"{path}: {name} has no equations. Give it a method equations(self).")
        return transcribed(parts[name], text)


def suspects(parts: Mapping[str, type[Component]]) -> list[str]:
    """What to add to the message of a run that has failed."""
    places = dict.fromkeys(place_of(kind) for kind in parts.values() if transcript_of(kind))
    faults = "a division by 0, the root or logarithm of a negative number, or a torque or a rate that jumps"
    remedy = "Fade a jump out with clip or smooth_step."
    return [f"If that does not name the cause, look in {' and '.join(places)} for {faults}. {remedy}"] if places else []


def _run(path: Path) -> ModuleType:
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(path)
    try:
        with tokenize.open(path) as source:
            exec(compile(source.read(), str(path), "exec"), vars(module))
    except SyntaxError as error:
        place = f"{error.filename or path}" + f", line {error.lineno}" * bool(error.lineno)
        raise InputError(f"{place}: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        reason = str(error).rstrip(".") or type(error).__name__
        raise InputError(f"{path}{f', line {lines[-1]}' if lines else ''}: {reason}.") from error
    return module


@contextmanager
def _importing_beside(path: Path) -> Iterator[None]:
    """The file may import its neighbours. They are forgotten afterwards, so that an edit to one counts too."""
    folder, known, quiet = path.parent.resolve(), set(sys.modules), sys.dont_write_bytecode
    sys.path.append(str(folder))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path.reverse()
        sys.path.remove(str(folder))
        sys.path.reverse()
        sys.dont_write_bytecode = quiet
        sys.path_importer_cache.pop(str(folder), None)
        for name in set(sys.modules) - known:
            origin = Path(getattr(sys.modules[name], "__file__", None) or "")
            if name == _MODULE or origin.is_relative_to(folder / name.partition(".")[0]) or origin.parent == folder:
                del sys.modules[name]
