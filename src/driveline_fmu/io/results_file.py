"""Writes a run's rows as they come."""

import contextlib
import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson

from driveline_fmu.files import write_error, write_file
from driveline_fmu.io.results import Floats


class ResultsFile:
    """A CSV file that holds whole rows only, also if the disk fills up."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self._path, header = path, io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(map(safe_cell, ["time", *names]))
        write_file(path, header.getvalue())

    def add(self, block: Floats) -> None:
        text, written = _csv_rows(block), 0
        try:
            with self._path.open("ab", buffering=0) as file:
                try:
                    while written < len(text):
                        written += file.write(memoryview(text)[written:])
                except OSError:
                    file.truncate(file.tell() - written + text.rfind(b"\n", 0, written) + 1)
                    raise
        except OSError as error:
            raise write_error(self._path, error) from error


def _csv_rows(block: Floats) -> bytes:
    """The shortest digits that read back exactly. orjson makes them many times faster than Python's formatting."""
    if not np.isfinite(block).all():  # JSON has no NaN or infinity
        return "".join(",".join(map(repr, row)) + "\n" for row in block.tolist()).encode()
    nested = orjson.dumps(np.ascontiguousarray(block), option=orjson.OPT_SERIALIZE_NUMPY)  # [[1,2],[3,4]]
    view, rows, end = memoryview(nested), [], -1
    for _ in range(len(block)):  # `split` would search more slowly, and copy the text twice more
        start, end = end + 3, nested.index(b"]", end + 3)
        rows.append(view[start:end])
    return b"\n".join([*rows, b""])


def safe_cell(text: str) -> str:
    """`text` with an apostrophe in front if a spreadsheet would run it as a formula. Numbers stay numbers."""
    if not (text.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) or text.startswith(("\t", "\r"))):
        return text
    with contextlib.suppress(ValueError):
        if np.isfinite(float(text)):
            return text
    return f"'{text}"
