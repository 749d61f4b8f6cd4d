"""What is slow to make, kept in memory or on disk."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import platformdirs

from driveline_fmu.errors import InputError
from driveline_fmu.files import PACKAGE, digest, write_file

Function = TypeVar("Function", bound=Callable[..., Any])
CACHE_BYTES = 500_000_000
_PRUNINGS = 50  # on average, while that much is written; to list a full folder takes as long as a small build
_GENERATOR = ("symbolic", "physics", "modelling", "components", "compiler", "fmi/export", "system", "vehicle")


def cache_folder() -> Path:
    return Path(os.environ.get("DRIVELINE_CACHE") or platformdirs.user_cache_dir("driveline-fmu"))


def remembered(function: Function) -> Function:
    """`functools.cache` for a function of a class, which mypy would otherwise take to be unhashable."""
    return cast(Function, cache(function))


def kept_on_owner(function: Function) -> Function:
    """For a function of one frozen object. Its result, which nobody may change, lasts as long as that object."""
    key = f"{function.__module__}.{function.__qualname__}"

    @wraps(function)
    def kept(owner: object) -> Any:
        if key not in vars(owner):
            vars(owner)[key] = function(owner)
        return vars(owner)[key]

    return cast(Function, kept)


def while_alike(function: Function) -> Function:
    """Keeps the last result, which nobody may change, for equal arguments: a sweep's cases have most in common."""
    last: list[Any] = [None]

    @wraps(function)
    def kept(*arguments: Any) -> Any:
        if not (known := last[0]) or known[0] != arguments:
            last[0] = known = arguments, function(*arguments)
        return known[1]

    return cast(Function, kept)


def code_digest() -> str:
    return _digest_below(PACKAGE)


@cache
def generator_digest() -> str:
    """Of the code that has a part in what is cached."""
    return digest(_digest_of_files(PACKAGE), *(_digest_below(PACKAGE / folder) for folder in _GENERATOR))


@cache
def _digest_below(folder: Path) -> str:
    inner = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name != "__pycache__")
    return digest(_digest_of_files(folder), *(_digest_below(folder / name) for name in inner))


def _digest_of_files(folder: Path) -> str:
    names = sorted(entry.name for entry in os.scandir(folder) if entry.is_file())
    return digest(*((folder / name).read_bytes() for name in names))


def cached(key: str, make: Callable[[], bytes], *, key_is_whole: bool = False) -> bytes:
    """The result of `make`, kept on disk for as long as `key` and the code that generates FMUs stay the same.

    With `key_is_whole`, that code has no part in it.
    """
    path = _path_of(key, key_is_whole)
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():  # or else it is damaged, and is made anew
            with contextlib.suppress(OSError):
                os.utime(path)
            return stored[32:]
    content = make()
    with contextlib.suppress(InputError, OSError):  # a read-only home costs time, not the build
        write_file(path, hashlib.sha256(content).digest() + content)
        if int(path.name, 16) % CACHE_BYTES < _PRUNINGS * len(content):
            _prune(path.parent)
    return content


def is_cached(key: str) -> bool:
    return os.access(_path_of(key, False), os.R_OK)


def _path_of(key: str, key_is_whole: bool) -> Path:
    return cache_folder() / digest("" if key_is_whole else generator_digest(), key)[:32]


def _prune(folder: Path) -> None:
    """Drop the entries beyond the cache's size that were used longest ago. Other files in the folder stay."""
    entries = [(path.stat(), path) for path in folder.iterdir() if re.fullmatch("[0-9a-f]{32}", path.name)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > CACHE_BYTES:
            path.unlink(missing_ok=True)
