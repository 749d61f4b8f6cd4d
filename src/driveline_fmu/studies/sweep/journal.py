"""A sweep's rows on disk. sweep.jsonl is the record that a sweep resumes from, and sweep.csv is made from it."""

import contextlib
import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate, chain, starmap
from pathlib import Path

import numpy as np

from driveline_fmu.files import write_file
from driveline_fmu.io.outputs.manifest import new_folder_for_earlier
from driveline_fmu.io.results_file import safe_cell
from driveline_fmu.studies.sweep.design import Design
from driveline_fmu.studies.sweep.tasks import Row

FORMAT = 1
JOURNAL, TABLE, REPORT = "sweep.jsonl", "sweep.csv", "report.html"


class Journal:
    """Holds only each row's place in the file, so memory does not grow with the rows."""

    def __init__(self, folder: Path, design: Design, file: io.BufferedRandom) -> None:
        self._table, self._design, self._file = folder / TABLE, design, file
        self._places = np.zeros(len(design), np.int64)  # 0 is the heading's place, and stands for no row
        self.keys: dict[str, None] = {}
        file.seek(0)
        place = len(file.readline())
        for line in file:
            if not line.endswith(b"\n"):  # cut short by a kill
                break
            with contextlib.suppress(ValueError, KeyError, IndexError, TypeError):
                entry = json.loads(line)
                if not entry["error"]:  # a failed case gets another try
                    self._places[entry["case"]] = place
            place += len(line)
        file.truncate(place)
        self._find_keys()
        self.write_table()

    def missing(self) -> Iterable[int]:
        return map(int, np.flatnonzero(self._places == 0))

    def __len__(self) -> int:
        return int(np.count_nonzero(self._places))

    def add(self, rows: Mapping[int, Row]) -> None:
        lines = [json.dumps({"case": index, **vars(row)}).encode() + b"\n" for index, row in rows.items()]
        places = list(accumulate(map(len, lines[:-1]), initial=self._file.seek(0, os.SEEK_END)))
        self._file.writelines(lines)
        self._file.flush()
        self._places[list(rows)] = places
        if all(row.figures.keys() <= self.keys.keys() for row in rows.values()):
            # While a spreadsheet has the table locked the journal goes on, and the table is written anew at the end.
            with contextlib.suppress(PermissionError), self._table.open("ab") as table:
                table.write(_csv(starmap(self._cells, rows.items())))
        else:
            self._find_keys()
            self.write_table()

    def rows(self) -> Iterator[tuple[int, Row]]:
        """In the order of the cases."""
        for index in map(int, np.flatnonzero(self._places)):
            self._file.seek(self._places[index])
            entry = json.loads(self._file.readline())
            yield entry.pop("case"), Row(**entry)

    def write_table(self) -> None:
        heading = [*(axis.parameter.name for axis in self._design.axes), *self.keys, "warnings", "error"]
        write_file(self._table, _csv(chain([heading], starmap(self._cells, self.rows()))))

    def _find_keys(self) -> None:
        self.keys = dict.fromkeys(key for _, row in self.rows() for key in row.figures)

    def _cells(self, index: int, row: Row) -> list[object]:
        figures = map(row.figures.get, self.keys)
        return [*self._design.values(index).values(), *figures, " ".join(row.warnings), row.error]


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.TextIOWrapper(written := io.BytesIO(), "utf-8", "replace", newline="", write_through=True)
    # One line to a row, also for a message of several.
    safe = ([safe_cell(" ".join(cell.split())) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(safe)
    return written.getvalue()


@contextlib.contextmanager
def open_journal(
    folder: Path,
    design: Design,
    identity: str,
    is_current: Callable[[Iterable[tuple[int, Row]]], bool],
    warnings: list[str],
) -> Iterator[Journal]:
    """`identity` tells sweeps apart, and `is_current` judges rows. The table is always left in order."""
    heading = json.dumps({"format": FORMAT, "sweep": identity}).encode() + b"\n"
    if resumes := _first_line(folder / JOURNAL) == heading:
        with (folder / JOURNAL).open("r+b") as file:
            resumes = is_current(Journal(folder, design, file).rows())
    if not resumes:
        if (folder / JOURNAL).exists() or (folder / TABLE).exists():
            warnings.append(f"{folder} held a different sweep, which is now in {_set_aside(folder)}.")
        write_file(folder / JOURNAL, heading)
    (folder / REPORT).unlink(missing_ok=True)  # it would describe other rows
    with (folder / JOURNAL).open("r+b") as file:
        journal = Journal(folder, design, file)
        try:
            yield journal
        finally:
            journal.write_table()


def _first_line(path: Path) -> bytes:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        return file.readline()
    return b""


def _set_aside(folder: Path) -> Path:
    earlier = new_folder_for_earlier(folder, "earlier-sweep")
    for name in (JOURNAL, TABLE, REPORT):
        with contextlib.suppress(FileNotFoundError):
            (folder / name).rename(earlier / name)
    return earlier
