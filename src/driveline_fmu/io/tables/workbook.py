"""A spreadsheet's own file, as lines of comma-separated text."""

import datetime
import re
import zipfile
from pathlib import Path

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook

from driveline_fmu.errors import InputError


def sheets_of(path: Path) -> tuple[dict[str, list[str]], bool]:
    """The sheets that are not empty, and whether a cell that shows 8 % may have come as a bare 0.08."""
    sheets = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            percent = _percent_cells(path)
            for name in workbook.sheet_names:
                rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for row, column in (percent or {}).get(name, ()):
                    if isinstance(value := rows[row][column], float):
                        rows[row][column] = f"{_text(float(f'{value * 100:.15g}'))} %"
                if any(cell != "" for row in rows for cell in row):
                    sheets[name] = [",".join(map(_text, row)) for row in rows]
    except (CalamineError, zipfile.BadZipFile, etree.XMLSyntaxError, LookupError) as error:
        raise InputError(f"{path} is not a workbook that can be read ({error}). Save it as .xlsx or CSV.") from None
    if not sheets:
        raise InputError(f"{path} is empty.")
    return sheets, percent is None


def _percent_cells(path: Path) -> dict[str, list[tuple[int, int]]] | None:
    """Each sheet's cells that show a percentage, which calamine does not tell. None if the file is no .xlsx."""
    if not zipfile.is_zipfile(path) or not zipfile.Path(path, "xl/styles.xml").exists():
        return None
    with zipfile.ZipFile(path) as archive:
        parts = ("styles.xml", "workbook.xml", "_rels/workbook.xml.rels")
        styles, book, links = (etree.fromstring(archive.read(f"xl/{part}")) for part in parts)
        codes = {each.get("numFmtId"): each.get("formatCode") for each in styles.iter("{*}numFmt")}
        formats = {"9", "10"} | {number for number, code in codes.items() if "%" in re.sub(r'".*?"|\\.', "", code)}
        shown = {str(n) for n, xf in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if xf.get("numFmtId") in formats}
        files, found = {link.get("Id"): link.get("Target").rpartition("xl/")[2] for link in links}, {}
        for sheet in book.iter("{*}sheet") if shown else ():
            [link] = (value for name, value in sheet.items() if name.endswith("}id"))
            cells = etree.fromstring(archive.read(f"xl/{files[link]}")).iter("{*}c")
            found[sheet.get("name")] = [_place(c.attrib["r"]) for c in cells if c.get("s", "0") in shown and len(c)]
        return found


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
    elif isinstance(cell, bool):
        cell = int(cell)
    if isinstance(cell, float):  # 1.2340, which cannot be taken for 1234
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell).removesuffix(".0"))
    text = " ".join(str(cell).split())
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
