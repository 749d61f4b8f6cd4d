"""Takes a run's rows as they come, into memory or into a CSV file."""

import contextlib
import csv
import io
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import orjson
from numpy.typing import ArrayLike

from driveline_fmu.files import write_error
from driveline_fmu.io.results import BLOCK_ROWS, Floats, Results, Spool


class _Recorder:
    """Gathers rows into blocks, since anything done row by row would be slower than the car."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = ["time", *names]
        self._block = np.empty((BLOCK_ROWS, len(self._names)))
        self._times, self._values = self._block[:, 0], self._block[:, 1:]
        self._count = 0

    def add(self, time: float, values: ArrayLike) -> None:
        """Record a copy of `values`, one for each name."""
        row = self._count
        self._times[row] = time
        self._values[row] = values
        self._count = row + 1
        if row + 1 == BLOCK_ROWS:
            self._flush()

    def results(self) -> Results:
        self._flush()
        return Results(self._names, self._column)

    def _flush(self) -> None:
        if self._count:
            self._times[: self._count] = np.round(self._times[: self._count], 12)  # 0.3, not 0.30000000000000004
            self._store(self._block[: self._count])

    def _store(self, block: Floats) -> None:
        """Keep the block, and set the count of waiting rows to zero."""
        raise NotImplementedError

    def _column(self, index: int) -> Floats:
        raise NotImplementedError


class MemoryRecorder(_Recorder):
    """Keeps a short run's rows in memory."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names)
        self._blocks: list[Floats] = []

    def _store(self, block: Floats) -> None:
        self._blocks.append(block.copy())
        self._count = 0

    def _column(self, index: int) -> Floats:
        return np.concatenate([np.empty(0), *(block[:, index] for block in self._blocks)])


class ResultsWriter(_Recorder):
    """Streams rows to a CSV file. However the `with` block ends, the file holds whole rows, and all of them.

    With `every` above 1, the file gets only so many rows and the last, while `results` still has each.
    """

    def __init__(self, path: str | Path, names: Sequence[str], every: int = 1) -> None:
        super().__init__(names)
        self._path, self._every, self._held_back = Path(path), every, b""
        self._spool, self._size = Spool(), 0

    def __enter__(self) -> Self:
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(map(safe_cell, self._names))
        with self._explaining():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("wb", buffering=0)
            self._size = self._write(header.getvalue().encode())
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._flush()
            with self._explaining():
                self._size = self._write(self._held_back)
        finally:
            with contextlib.suppress(OSError), self._file:
                self._file.truncate(self._size)

    def _store(self, block: Floats) -> None:
        earlier = sum(rows for _, rows in self._spool.blocks)
        text = _csv_rows(block[-earlier % self._every :: self._every])
        self._held_back = _csv_rows(block[-1:]) if (earlier + len(block) - 1) % self._every else b""
        # Ctrl-C may land anywhere in here. Until the last line, a second try writes over the first.
        with self._explaining():
            size = self._write(text)
            try:
                blocks = self._spool.write(block)
            except OSError as error:
                self._size, self._count, self._held_back = size, 0, b""
                raise write_error(Path(tempfile.gettempdir()), error) from error
        self._size, self._spool.blocks, self._count = size, blocks, 0

    def _write(self, text: bytes) -> int:
        """After the rows so far, giving the new size. If the disk fills up, the whole rows that did fit count."""
        written = 0
        self._file.seek(self._size)
        try:
            while written < len(text):
                written += self._file.write(memoryview(text)[written:])
        except OSError:
            self._size, self._count, self._held_back = self._size + text.rfind(b"\n", 0, written) + 1, 0, b""
            raise
        return self._size + written

    def _column(self, index: int) -> Floats:
        return self._spool.column(index)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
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
