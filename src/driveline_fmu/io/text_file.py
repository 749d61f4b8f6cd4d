"""Text from a file, whichever editor or spreadsheet saved it."""

from collections.abc import Iterator
from pathlib import Path

from driveline_fmu.cache import cached
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import digest, note_read

OFFICE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_PADDING = "\0\x1a"  # loggers pad with zeros; DOS ends a file with Ctrl-Z
_BLOCK = 2**20


def read_text(path: Path, kind: str) -> str:
    """The file's text with plain line ends. `kind`, such as "CSV", is what the user should have saved."""
    text = "".join(text_blocks(path, kind))
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text


def text_blocks(path: Path, kind: str) -> Iterator[str]:
    """The same text in blocks of whole lines, for a file too long to hold at once."""
    start = first_bytes(path, kind)
    if start.startswith(OFFICE_SIGNATURES):
        raise InputError(f"{path} is a workbook, document or archive, not text. Save it as {kind}.")
    not_text = InputError(f"{path} is not a text file. Save it as {kind}.")
    length = len(start.rstrip(_PADDING.encode()))
    sample = start if length == len(start) else start[: length - length % 4]  # whole characters, in any encoding
    if not (encoding := cached(f"encoding {digest(sample)}", lambda: _encoding_of(sample).encode()).decode()):
        raise not_text
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        while block := file.read(_BLOCK) + file.readline():
            block = block.replace("\ufeff", "").rstrip(_PADDING)
            if "\0" in block:
                raise not_text
            yield block.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _encoding_of(sample: bytes) -> str:
    import chardet  # here, as its models take a tenth of a second to load

    return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or ""


def first_bytes(path: Path, kind: str) -> bytes:
    """Enough of the file to tell its format by."""
    note_read(path)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the path of a {kind} file.")
        with path.open("rb") as file:
            return file.read(_BLOCK)
    except FileNotFoundError:
        alike = sorted(p.name for p in path.parent.glob("*") if p.suffix.lower() == path.suffix.lower())
        raise InputError(f"There is no file {path}. {suggest(path.name, alike) if alike else ''}".strip()) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
