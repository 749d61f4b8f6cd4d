"""A run's signals, ready for numpy and pandas."""

import contextlib
import csv
import io
import itertools
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import DrivelineError, InputError, suggest
from driveline_fmu.io.tables import Column, read_table

if TYPE_CHECKING:
    import pandas

Floats = NDArray[np.float64]
BLOCK_ROWS = 512


class UnknownSignalError(InputError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the message in quotes


class Results(Mapping[str, Floats]):
    """Each signal's values by name, in SI, beginning with "time". A signal is loaded each time it is asked for."""

    def __init__(self, names: Sequence[str], load: Callable[[int], Floats]) -> None:
        self._indices = {name: index for index, name in enumerate(names)}
        self._load = load

    @classmethod
    def read(cls, path: str | Path) -> "Results":
        """The results in a run's folder, or in its CSV file."""
        path = Path(path) / "results.csv" if Path(path).is_dir() else Path(path)
        with contextlib.suppress(OSError, ValueError), path.open(encoding="utf-8") as file:
            names = [name.removeprefix("'") for name in next(csv.reader([file.readline()]), [])]
            if names[:1] == ["time"]:
                spool = Spool()
                while lines := list(itertools.islice(file, BLOCK_ROWS)):
                    spool.append(np.loadtxt(lines, delimiter=",", ndmin=2).reshape(len(lines), len(names)))
                return cls(names, spool.column)
        # Not as we wrote it: a spreadsheet has saved it since, or there is a fault to report with its line.
        columns = read_table(path, [Column("time", "s")], keep_others=True).columns
        return cls(list(columns), list(columns.values()).__getitem__)

    @property
    def names(self) -> list[str]:
        return list(self._indices)

    def __getitem__(self, name: str) -> Floats:
        if name not in self._indices:
            raise UnknownSignalError(f"The results have no '{name}'. {suggest(str(name), self._indices)}")
        return self._load(self._indices[name])

    def __contains__(self, name: object) -> bool:
        return name in self._indices

    def __iter__(self) -> Iterator[str]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)

    def __repr__(self) -> str:
        return f"<Results: {len(self['time'])} rows of {len(self)} signals>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Results, (self.names, list(self.values()).__getitem__)

    def thinned(self, every: int) -> "Results":
        """With every so many rows, and the last."""
        rows = np.arange(len(self["time"]))
        kept = (rows % every == 0) | (rows == len(rows) - 1)
        return self if every == 1 else Results(self.names, lambda index: self._load(index)[kept])

    def to_numpy(self) -> NDArray[np.void]:
        """A structured array with a field for each signal, as fmpy returns."""
        array = np.empty(len(self["time"]), dtype=[(name, np.float64) for name in self])
        for name in self:
            array[name] = self[name]
        return array

    def to_pandas(self) -> "pandas.DataFrame":
        """A data frame with the columns of results.csv."""
        try:
            import pandas
        except ImportError:
            raise DrivelineError("to_pandas() needs pandas: run `pip install pandas`, or use to_numpy().") from None
        return pandas.DataFrame(dict(self), copy=False)


class Spool:
    """Blocks of rows in a temporary file, each stored by column so that one signal is read without the others."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the results do
        weakref.finalize(self, self._file.close)
        self.blocks: list[tuple[int, int]] = []  # offset, rows

    def write(self, block: Floats) -> list[tuple[int, int]]:
        """Write a block, and return the list of blocks that makes it count."""
        offset = self._file.seek(0, io.SEEK_END)
        content = memoryview(block.T.tobytes())
        while content:
            content = content[self._file.write(content) :]
        return [*self.blocks, (offset, len(block))]

    def append(self, block: Floats) -> None:
        self.blocks = self.write(block)

    def column(self, index: int) -> Floats:
        content = bytearray()
        for offset, rows in self.blocks:
            self._file.seek(offset + 8 * rows * index)
            content += self._file.read(8 * rows)
        return np.frombuffer(content, dtype=np.float64)
