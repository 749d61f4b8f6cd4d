"""What a controller's code imports and reads, so that it is loaded afresh, and a sweep can tell that it has changed."""

import contextlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from driveline_fmu.files import PACKAGE, digest

UNKNOWN = ""  # in place of a file: it has read something that leaves no trace
_UNTRACEABLE = (
    "subprocess.",
    "os.system",
    "os.exec",
    "os.posix_spawn",
    "socket.",
    "sqlite3.",
    "ctypes.dlopen",
    "glob.",
)
_INSTALLED = tuple(os.path.join(folder, "") for folder in (sys.prefix, sys.base_prefix, PACKAGE))  # noqa: PTH118


def is_users(file: object) -> bool:
    return isinstance(file, str) and not file.startswith(_INSTALLED) and "-packages" not in file


class _UsersCode:
    """Entered while the user's code runs."""

    def __init__(self) -> None:
        self._before, self._is_hooked = list[bool](), False
        self._reads: dict[str, str] | None = None

    def __enter__(self) -> None:
        """What it imports leaves no bytecode, which an edit within the second would not outdate."""
        self._before.append(sys.dont_write_bytecode)
        sys.dont_write_bytecode = True

    def __exit__(self, *_: object) -> None:
        sys.dont_write_bytecode = self._before.pop()

    @contextlib.contextmanager
    def noting_reads(self) -> Iterator[dict[str, str]]:
        """The digest of each file that it opens. For a worker, since Python cannot take an audit hook away again."""
        if not self._is_hooked:
            self._is_hooked = True
            sys.addaudithook(self._hear)
        self._reads = {}
        try:
            yield self._reads
        finally:
            self._reads = None

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._before or (reads := self._reads) is None:
            return
        if event.startswith(_UNTRACEABLE) and arguments[:1] != (None,):
            reads[UNKNOWN] = event
        elif event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
            file = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100 - this runs for every call that opens one
            file = importlib.util.source_from_cache(file) if "__pycache__" in file and file.count(".") > 1 else file
            if file not in reads and is_users(file):
                reads[file] = ""  # first, since the digest opens it again
                reads[file] = _digest_of(file)


users_code = _UsersCode()


def is_unchanged(reads: Mapping[str, str]) -> bool:
    return all(file != UNKNOWN and _digest_of(file) == known for file, known in reads.items())


def _digest_of(file: str) -> str:
    try:
        return digest(Path(file).read_bytes()) if Path(file).is_file() else "no file"
    except OSError:
        return "unreadable"


_folders: list[str] = []  # of the last file, if we put it on the path
_known_before: dict[str, set[str]] = {}


@contextlib.contextmanager
def importing_beside(path: Path) -> Iterator[None]:
    """The file may import its neighbours, also later on. Those that an earlier load imported are forgotten first."""
    folder = str(path.resolve().parent)
    for earlier, known in _known_before.items():
        for name in set(sys.modules) - known:
            file = getattr(sys.modules[name], "__file__", None) or ""
            if is_users(file) and file.startswith(os.path.join(earlier, name.partition(".")[0])):  # noqa: PTH118
                del sys.modules[name]
    sys.path[:] = [entry for entry in sys.path if entry not in _folders]
    _known_before.clear()
    _known_before[folder], _folders[:] = set(sys.modules), [folder] * (folder not in sys.path)
    importlib.invalidate_caches()
    sys.path[:] = [folder, *sys.path, *_folders]
    try:
        yield
    finally:
        sys.path.remove(folder)
