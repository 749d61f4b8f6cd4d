"""A study's hold on the files that it writes."""

import contextlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from driveline_fmu.errors import InputError
from driveline_fmu.files import digest, noting_reads, write_file
from driveline_fmu.fmi.master.ssp_reader import as_archive
from driveline_fmu.studies.outputs.authorship import is_our_file
from driveline_fmu.studies.outputs.termination import orderly_termination

COPIES, COPIES_FORMAT = ".driveline-copies.json", 1


class Outputs:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack, self._read = stack, stack.enter_context(noting_reads())

    def claim(self, paths: Iterable[Path]) -> None:
        """Refuse, before anything is written, to replace a file that this study reads or that is not ours."""
        for path in paths:
            if self.is_read(path):
                raise InputError(f"{path} is an input, and would be written over. Choose another folder with --out.")
            if _is_held_open(path):
                raise InputError(
                    f"{path} is open in another program, such as a spreadsheet. Close it, or choose another --out."
                )
            if path.exists() and not is_our_file(path):
                raise InputError(
                    f"{path} is in the way, and is not as driveline wrote it. Move it, or choose another --out."
                )

    def is_read(self, path: Path) -> bool:
        return path.exists() and any(other.exists() and path.samefile(other) for other in self._read)

    def remove_stale(self, path: Path) -> bool:
        """Remove a file of ours that would describe another run. Whether there was one."""
        if stale := is_our_file(path) and not self.is_read(path):
            path.unlink()
        return stale

    def keep_copy(self, original: Path, folder: Path) -> list[str]:
        """Of someone's archive. Nothing in it shows that the copy is ours to replace, so that is noted beside it."""
        name, content = as_archive(original)
        copy, copies = folder / name, dict[str, str]()
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            copies = dict(json.loads((folder / COPIES).read_bytes())["copies"])
        if copy.exists():
            present = copy.read_bytes() if copy.is_file() else b""
            if present == content:
                return []
            if self.is_read(copy) or not (is_our_file(copy) or copies.get(copy.name) == digest(present)):
                return [f"{copy} is another file than the one that was run, and is left as it is."]
        write_file(
            folder / COPIES, json.dumps({"format": COPIES_FORMAT, "copies": copies | {copy.name: digest(content)}})
        )
        write_file(copy, content)
        return []

    def lock(self, folder: Path) -> None:
        """Make the folder, and keep other studies out of it. The system lets go if this process dies."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if sys.platform == "win32":
                import msvcrt

                # The lock counts, not the file, which a power cut or a copy of the folder can leave behind.
                handle = os.open(folder / ".lock", os.O_CREAT | os.O_RDWR | os.O_TEMPORARY)
                self._stack.callback(os.close, handle)
                try:
                    msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
                except OSError:
                    raise BlockingIOError from None
            else:
                import fcntl

                handle = os.open(folder, os.O_RDONLY)
                self._stack.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if not folder.is_dir():
                raise InputError(f"Cannot make {folder}: {error.strerror}. Choose another folder.") from error
            if isinstance(error, BlockingIOError):  # or else a network drive has no locks
                raise InputError(
                    f"Another sweep, run or fit is writing to {folder}. Wait for it, or choose another --out."
                ) from None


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
