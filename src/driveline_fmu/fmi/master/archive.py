"""Unpacks archives and parses XML that someone else made, refusing what is hostile or broken."""

import lzma
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lxml import etree

from driveline_fmu.cache import cache_folder
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import note_read

Element = Any  # lxml's

MEGABYTE = 2**20
MAX_UNPACKED_MB = 1024
MAX_XML_MB = 128
MAX_FILES = 50_000
_MOST_SEARCHED = 2000  # files, for one of a similar name
SIZE_SETTING = "DRIVELINE_MAX_UNPACKED_MB"
_BROKEN = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")


@dataclass(frozen=True)
class ArchiveMember:
    """A file or folder of an unpacked archive, which messages call by its place in that archive."""

    path: Path
    root: Path
    archive: str

    def __str__(self) -> str:
        return (
            self.archive if self.path == self.root else f"{self.archive}/{self.path.relative_to(self.root).as_posix()}"
        )

    def __truediv__(self, name: str) -> "ArchiveMember":
        return ArchiveMember(self.path / name, self.root, self.archive)

    def at(self, element: Element) -> str:
        return f"{self}, line {element.sourceline}"

    def resolve(self, source: str, where: str) -> "ArchiveMember":
        """The file that a relative URI in this file, or from this folder, refers to."""
        relative = unquote(source).replace("\\", "/")
        base = self.path if self.path.is_dir() else self.path.parent
        path = Path(os.path.normpath(base / relative))
        if _SCHEME.match(relative) or relative.startswith("/") or not path.is_relative_to(self.root):
            raise InputError(
                f"{where}: the source '{source}' is a URL or a path outside the archive, and is not followed. "
                "Put the file in the archive and give its relative path."
            )
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            names = (p.relative_to(base).as_posix() for p in islice(base.rglob("*"), _MOST_SEARCHED) if p.is_file())
            raise InputError(f"{where}: the source '{source}' is not in the archive. {suggest(relative, names)}")
        return ArchiveMember(path, self.root, self.archive)

    def xml(self) -> Element:
        if not self.path.is_file():
            raise InputError(f"{self.archive} has no {self.path.relative_to(self.root).as_posix()}.")
        note_read(self.path)
        if self.path.stat().st_size > MAX_XML_MB * MEGABYTE:
            raise InputError(f"{self} is larger than the limit of {MAX_XML_MB} MB for an XML file.")
        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(self.path.read_bytes(), parser)
        except etree.XMLSyntaxError as error:
            raise InputError(f"{self} is not well-formed XML: {error.msg}.") from error
        about = root.getroottree().docinfo
        if about.system_url or (about.internalDTD is not None and about.internalDTD.entities()):
            raise InputError(f"{self} declares an XML entity or an external DTD. Remove its DOCTYPE.")
        return root

    def attribute(self, element: Element, name: str) -> str:
        if element.get(name) is None:
            raise InputError(f"{self.at(element)}: <{tag(element)}> needs the attribute '{name}'.")
        return str(element.get(name))

    def number(self, element: Element, name: str, default: float | None = None) -> float:
        if default is not None and element.get(name) is None:
            return default
        text = self.attribute(element, name)
        try:
            if abs(float(text)) < float("inf"):
                return float(text)
        except ValueError:
            pass
        raise InputError(f"{self.at(element)}: {name} is '{text}', but must be a finite number.")


def tag(element: Element) -> str:
    return str(etree.QName(element).localname)


class Workspace:
    """A folder into which archives are unpacked, all of them against one budget."""

    def __init__(self, folder: Path) -> None:
        setting = os.environ.get(SIZE_SETTING, str(MAX_UNPACKED_MB))
        if not setting.isdecimal():
            raise InputError(f"{SIZE_SETTING} is '{setting}', but must be a whole number of megabytes.")
        self.folder = folder
        self._limit = int(setting)
        self._bytes = self._files = self._archives = 0

    def unpack(self, path: Path, label: str) -> ArchiveMember:
        note_read(path)
        # Numbered, since an archive's own name may hold characters that crash pythonfmu.
        self._archives += 1
        root = self.folder / str(self._archives)
        root.mkdir()
        try:
            with zipfile.ZipFile(path) as archive:
                for name, entry in self._admit(archive.infolist(), label).items():
                    target = root / name
                    (target if entry.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
                    if not entry.is_dir():
                        with archive.open(entry) as packed, target.open("wb") as unpacked:
                            shutil.copyfileobj(packed, unpacked)
                        if entry.external_attr >> 16 & stat.S_IXUSR:
                            target.chmod(0o700)
        except InputError:
            raise
        except _BROKEN as error:
            raise InputError(f"{label} is not a ZIP archive, or is truncated or damaged ({error}).") from error
        except OSError as error:
            raise InputError(f"Cannot unpack {label}: {error.strerror or error}.") from error
        return ArchiveMember(root, root, label)

    def _admit(self, entries: list[zipfile.ZipInfo], label: str) -> dict[str, zipfile.ZipInfo]:
        # zipfile reads no more than an entry declares, so the declared sizes can be trusted.
        self._bytes += sum(entry.file_size for entry in entries)
        self._files += len(entries)
        if self._bytes > self._limit * MEGABYTE:
            raise InputError(
                f"{label} brings the unpacked size to {self._bytes / MEGABYTE:.0f} MB, past the limit of "
                f"{self._limit} MB. If you trust the file, raise the limit with {SIZE_SETTING}."
            )
        if self._files > MAX_FILES:
            raise InputError(f"{label} brings the number of files to {self._files}, past the limit of {MAX_FILES}.")
        admitted: dict[str, zipfile.ZipInfo] = {}
        for entry in entries:
            name = entry.filename = entry.filename.replace("\\", "/")
            parts = [part for part in name.split("/") if part not in ("", ".")]
            if name.startswith("/") or ".." in parts or any(re.match("[A-Za-z]:", part) for part in parts):
                raise InputError(f"{label} holds the path '{name}', which would escape the folder it is unpacked to.")
            if len(parts) > 100:
                raise InputError(f"{label} nests folders {len(parts)} deep, past the limit of 100.")
            if stat.S_ISLNK(entry.external_attr >> 16):
                raise InputError(f"{label} holds the symbolic link '{name}'. Pack the file itself instead.")
            if entry.flag_bits & 1:
                raise InputError(f"{label} is encrypted. Pack it without a password.")
            if admitted.setdefault("/".join(parts), entry).CRC != entry.CRC:
                raise InputError(f"{label} holds two different files called '{name}'.")
        return admitted


@contextmanager
def workspace() -> Iterator[Workspace]:
    """A temporary workspace whose file URI has no escape but %20, the only one that pythonfmu decodes."""
    shared = [Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "Temp")] if os.name == "nt" else ["/tmp", "/var/tmp"]
    for candidate in (tempfile.gettempdir(), *shared, cache_folder(), "."):
        parent = Path(candidate).absolute()
        if "%" in parent.as_uri().replace("%20", ""):
            continue
        try:
            temporary = tempfile.TemporaryDirectory(prefix="driveline-", dir=parent, ignore_cleanup_errors=True)
        except OSError:
            continue
        with temporary as folder:
            yield Workspace(Path(os.path.normpath(folder)))
        return
    raise InputError("Found no folder to unpack into. Set TMPDIR to a writable path of ASCII letters and digits.")
