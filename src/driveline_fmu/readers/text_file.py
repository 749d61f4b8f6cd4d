"""Text from a file, whichever editor or spreadsheet saved it."""

import codecs
from pathlib import Path

from driveline_fmu.errors import InputError, suggest

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OFFICE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_text(path: Path, kind: str) -> str:
    """The file's text with plain line ends. `kind`, such as "CSV", is what the user should have saved."""
    content = _read_bytes(path, kind)
    if content.startswith(_OFFICE_SIGNATURES):
        raise InputError(f"{path} is a workbook, document or archive, not text. Save it as {kind}.")
    try:
        text = _decode(content)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is damaged {error.encoding} text. Save it again as {kind}, in UTF-8.") from None
    text = text.replace("\ufeff", "").rstrip("\0\x1a")  # loggers pad with zeros; DOS ends a file with Ctrl-Z
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save it as {kind}.")
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _read_bytes(path: Path, kind: str) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the path of a {kind} file.")
        return path.read_bytes()
    except FileNotFoundError:
        alike = sorted(p.name for p in path.parent.glob("*") if p.suffix.lower() == path.suffix.lower())
        raise InputError(f"There is no file {path}. {suggest(path.name, alike) if alike else ''}".strip()) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _decode(content: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return content.decode(encoding)
    even, odd = content[0:400:2], content[1:400:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) / 2 > low.count(0):
            return content.decode(encoding)
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
