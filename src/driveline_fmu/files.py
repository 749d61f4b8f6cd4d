"""Where bundled files are, and how files are written so that none is left half done."""

import errno
import hashlib
import io
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from driveline_fmu.errors import InputError

PACKAGE = Path(__file__).parent
DEFAULT_VEHICLE = "m3-e30"
_read: ContextVar[set[Path]] = ContextVar("read")


def models_folder() -> Path:
    """The bundled vehicles and maneuvers: inside the package once installed, beside `src` in a checkout."""
    installed = PACKAGE / "models"
    return installed if installed.is_dir() else PACKAGE.parents[1] / "models"


def note_read(path: Path) -> None:
    """Whatever opens a user's file calls this, so that no output replaces it."""
    _read.get(set()).add(path)


@contextmanager
def noting_reads() -> Iterator[set[Path]]:
    token = _read.set(set())
    try:
        yield _read.get()
    finally:
        _read.reset(token)


def write_file(path: Path, content: str | bytes) -> Path:
    """Replace `path` in one move, making its folder if need be."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise write_error(path, error) from error
    return path


def write_error(path: Path, error: OSError) -> InputError:
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    remedy = "Make room" if is_full else "Close it in other programs"
    return InputError(f"Cannot write {path}: {error.strerror}. {remedy}, or choose a folder that you may write to.")


def zipped(members: Mapping[str, str | bytes]) -> bytes:
    """A ZIP archive whose bytes depend on its members alone. FMUs are not packed again."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(members):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            method = zipfile.ZIP_STORED if name.endswith(".fmu") else zipfile.ZIP_DEFLATED
            archive.writestr(entry, members[name], method)
    return buffer.getvalue()


def unzipped(content: bytes) -> dict[str, bytes]:
    """The members of an archive that we made ourselves."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def digest(*parts: str | bytes) -> str:
    state = hashlib.sha256()
    for part in parts:
        state.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return state.hexdigest()
