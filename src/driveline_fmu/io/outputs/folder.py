"""A study's hold on the files that it writes."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from driveline_fmu.errors import InputError
from driveline_fmu.files import noting_reads
from driveline_fmu.io.outputs.manifest import EARLIER, UNFINISHED, Manifest, content_hash, new_folder_for_earlier
from driveline_fmu.io.outputs.termination import orderly_termination

LOCK = ".driveline.lock"


class Outputs:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._read, self._aside = stack.enter_context(noting_reads()), dict[Path, Path]()
        self._manifests, self._claimed = dict[Path, Manifest](), list[Path]()
        self._locks = stack.enter_context(contextlib.ExitStack())
        stack.callback(self._note_hashes)

    def claim(self, paths: Iterable[Path]) -> None:
        """Refuse, before anything is written, to replace a file that this study reads or that is not ours."""
        paths = list(paths)
        for path in paths:
            if self.is_read(path):
                raise InputError(f"{path} is an input, and would be written over. Choose another folder with --out.")
            if _is_held_open(path):
                raise InputError(
                    f"{path} is open in another program, such as a spreadsheet. Close it, or choose another --out."
                )
            if path.exists() and not (self.is_ours(path) or self._is_earlier(path)):
                raise InputError(
                    f"{path} is in the way, and is not as driveline wrote it. Move it, or choose another --out."
                )
        self.set_aside(filter(self._is_earlier, paths))
        self._claimed += paths

    def begin(self, paths: Iterable[Path]) -> None:
        """Note at once that these claimed files are ours, as they are written bit by bit."""
        for path in paths:
            self._manifest(path).entries[path.name] = UNFINISHED
            self._manifest(path).write()

    def is_read(self, path: Path) -> bool:
        return path.exists() and any(other.exists() and path.samefile(other) for other in self._read)

    def is_ours(self, path: Path) -> bool:
        return self._manifest(path).is_ours(path)

    def remove_stale(self, path: Path) -> bool:
        """Remove a file of ours that would describe another run. Whether there was one."""
        if self.is_read(path) or not (self.is_ours(path) or self._is_earlier(path)):
            return False
        self.set_aside(filter(self._is_earlier, [path]))
        path.unlink(missing_ok=True)
        return True

    def set_aside(self, paths: Iterable[Path]) -> None:
        """Into a new folder beside them."""
        for path in list(paths):
            if path.parent not in self._aside:
                self._aside[path.parent] = new_folder_for_earlier(path.parent)
            path.rename(self._aside[path.parent] / path.name)
            self._manifest(path).entries[path.name] = ""

    def lock(self, folder: Path) -> None:
        """Make the folder, and keep other studies out of it. The system lets go if this process dies."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._locks.enter_context(filelock.FileLock(folder / LOCK, timeout=0))
            self._locks.callback(_remove, folder / LOCK)
        except filelock.Timeout:
            raise InputError(
                f"Another sweep, run or fit is writing to {folder}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot make {folder} or write to it: {error.strerror}. Choose another folder."
            ) from error

    def _manifest(self, path: Path) -> Manifest:
        if path.parent not in self._manifests:
            self._manifests[path.parent] = Manifest(path.parent)
        return self._manifests[path.parent]

    def _is_earlier(self, path: Path) -> bool:
        return path.is_file() and self._manifest(path).entries.get(path.name) == EARLIER

    def _note_hashes(self) -> None:
        with contextlib.suppress(InputError, OSError):  # on a full disk, the files stay unfinished
            for path in self._claimed:
                self._manifest(path).entries[path.name] = content_hash(path) if path.is_file() else ""
            for folder in {path.parent for path in self._claimed if path.parent.is_dir()}:
                self._manifests[folder].write()


def _remove(lock: Path) -> None:
    with contextlib.suppress(OSError):  # on Windows, filelock does so itself
        lock.unlink()


def _is_held_open(path: Path) -> bool:
    """Windows refuses a file that a spreadsheet has open, although we have the right to write to it."""
    try:
        path.open("r+b").close()
    except PermissionError:
        return path.is_file() and os.access(path, os.W_OK)
    except OSError:
        pass
    return False


@contextlib.contextmanager
def guarded_outputs() -> Iterator[Outputs]:
    """For the whole of a study, from before it reads its first file."""
    with orderly_termination(), contextlib.ExitStack() as stack:
        yield Outputs(stack)
