"""A folder's record of the files that we wrote there. One that has been edited since is the user's."""

import contextlib
import hashlib
import itertools
import json
import zipfile
from pathlib import Path

from driveline_fmu.files import write_file

MANIFEST, FORMAT = ".driveline-files.json", 1
UNFINISHED = "unfinished"  # in place of a hash, should the process be killed
EARLIER = "earlier"  # it lay beside the files of a release that kept no record, so nobody knows whether it was edited
_ARCHIVES = {".fmu": "modelDescription.xml", ".ssp": "SystemStructure.ssd"}


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Manifest:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.entries = self._stored() if (folder / MANIFEST).exists() else _of_an_earlier_release(folder)
        self._first = dict(self.entries)

    def is_ours(self, path: Path) -> bool:
        entry = self.entries.get(path.name)
        return path.is_file() and entry not in (None, EARLIER) and entry in (UNFINISHED, content_hash(path))

    def write(self) -> None:
        """Another process may have added other files meanwhile."""
        changed = dict(self.entries.items() - self._first.items())
        entries = {**self._first, **self._stored(), **changed}
        kept = {name: entry for name, entry in entries.items() if entry == UNFINISHED or (self._folder / name).exists()}
        if kept:
            write_file(self._folder / MANIFEST, json.dumps({"format": FORMAT, "files": kept}, indent=2) + "\n")
        else:
            (self._folder / MANIFEST).unlink(missing_ok=True)

    def _stored(self) -> dict[str, str]:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            return dict(json.loads((self._folder / MANIFEST).read_bytes())["files"])
        return {}


def new_folder_for_earlier(folder: Path, stem: str = "earlier") -> Path:
    earlier = next(path for n in itertools.count(1) if not (path := folder / f"{stem}-{n}").exists())
    earlier.mkdir()
    return earlier


def _of_an_earlier_release(folder: Path) -> dict[str, str]:
    """If it wrote to the folder, as its reports, packages and FMUs say, any file there may be its."""
    files = [path for path in folder.glob("*") if path.is_file()]
    signed = [path for path in (*files, folder.parent / _ARCHIVES[".ssp"]) if _is_signed(path)]
    return {path.name: EARLIER for path in files if signed and (path in signed or path.suffix not in _ARCHIVES)}


def _is_signed(path: Path) -> bool:
    with contextlib.suppress(OSError, KeyError, zipfile.BadZipFile):
        if path.suffix in _ARCHIVES:
            with zipfile.ZipFile(path) as archive, archive.open(_ARCHIVES[path.suffix]) as member:
                return b'generationTool="driveline-fmu' in member.read(2**20)
        marks = {
            "report.html": b">Made by driveline-fmu ",
            "summary.json": b'"format": 1,\n',
            _ARCHIVES[".ssp"]: b'"driveline-fmu"',
        }
        return path.name in marks and marks[path.name] in path.read_bytes()
    return False
