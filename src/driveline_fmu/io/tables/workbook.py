"""A spreadsheet's own file, as lines of comma-separated text."""

import datetime
import re
import zipfile
from pathlib import Path

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook

from driveline_fmu.errors import InputError
from driveline_fmu.units import is_unit

_Shown = tuple[float, str]  # the factor by which a format multiplies a number, and the unit that it puts behind it
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^]]*]')  # text, an escaped letter, padding or a colour
_ELECTRICAL = ("V", "A", "A.s", "ohm")


def sheets_of(path: Path) -> tuple[dict[str, list[str]], str, bool]:
    """The sheets that are not empty, their separator, and whether a cell's 8 % may have come as a bare 0.08."""
    sheets = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            with_units = _cells_with_units(path)
            for name in workbook.sheet_names:
                rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for (row, column), (factor, unit) in (with_units or {}).get(name, {}).items():
                    if isinstance(value := rows[row][column], float):
                        rows[row][column] = f"{_text(float(f'{value * factor:.15g}'))} {unit}"
                if any(cell != "" for row in rows for cell in row):
                    sheets[name] = [",".join(map(_text, row)) for row in rows]
    except (CalamineError, zipfile.BadZipFile, etree.XMLSyntaxError, LookupError) as error:
        raise InputError(f"{path} is not a workbook that can be read ({error}). Save it as .xlsx or CSV.") from None
    return sheets or {"": []}, ",", with_units is None


def _cells_with_units(path: Path) -> dict[str, dict[tuple[int, int], _Shown]] | None:
    """Each sheet's cells whose format shows a unit, which calamine does not tell. None if the file is no .xlsx."""
    if not zipfile.is_zipfile(path) or not zipfile.Path(path, "xl/styles.xml").exists():
        return None
    with zipfile.ZipFile(path) as archive:
        parts = ("styles.xml", "workbook.xml", "_rels/workbook.xml.rels")
        styles, book, links = (etree.fromstring(archive.read(f"xl/{part}")) for part in parts)
        codes = {each.get("numFmtId"): each.get("formatCode") for each in styles.iter("{*}numFmt")}
        formats = {number: _shown(code) for number, code in ({"9": "0%", "10": "0.00%"} | codes).items()}
        used = (formats.get(xf.get("numFmtId")) for xf in styles.iterfind("{*}cellXfs/{*}xf"))
        shown = {str(style): form for style, form in enumerate(used) if form}
        files, found = {link.get("Id"): link.get("Target").rpartition("xl/")[2] for link in links}, {}
        for sheet in book.iter("{*}sheet") if shown else ():
            [link] = (value for name, value in sheet.items() if name.endswith("}id"))
            cells = etree.fromstring(archive.read(f"xl/{files[link]}")).iter("{*}c")
            filled = ((cell, shown.get(cell.get("s", "0"))) for cell in cells if len(cell))
            found[sheet.get("name")] = {_place(cell.attrib["r"]): form for cell, form in filled if form}
        return found


def _shown(code: str) -> _Shown | None:
    """Of a number format such as 0.0 "km/h". Each comma behind its digits divides by 1000."""
    bare = _LITERAL.sub(lambda literal: " " * len(literal[0]), code).partition(";")[0]
    if "%" in bare:
        return 100, "%"
    if not (number := re.match(r"(?i).*(?:[0#?]|general)(,*)", bare)):
        return None
    unit = _LITERAL.sub(r"\1\2", code[number.end() : len(bare)]).strip()
    if re.search(r"[^\W\d]|[%°]", unit) and (is_unit(unit) or any(is_unit(unit, like) for like in _ELECTRICAL)):
        return 1000.0 ** -len(number[1]), unit
    return None


def _place(cell: str) -> tuple[int, int]:
    letters = cell.rstrip("0123456789")
    return int(cell[len(letters) :]) - 1, sum((ord(x) - 64) * 26**n for n, x in enumerate(reversed(letters))) - 1


def _text(cell: object) -> str:
    """As in a CSV file."""
    if isinstance(cell, datetime.timedelta):
        cell = f"{cell.total_seconds()!r}0 s"
    elif isinstance(cell, datetime.date):
        moment = datetime.datetime.fromisoformat(cell.isoformat())
        cell = moment.time() if moment.year <= 1904 else moment  # a time of day past midnight is the calendar's day 1
    if isinstance(cell, float | bool):  # 1.2340, which cannot be taken for 1234
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(float(cell)).removesuffix(".0"))
    text = " ".join(str(cell).split())
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
