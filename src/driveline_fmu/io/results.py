"""A run's signals, ready for numpy and pandas."""

import contextlib
import csv
import io
import itertools
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import DrivelineError, InputError, suggest
from driveline_fmu.files import write_error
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
                spool = Spool(most_in_memory=2**20)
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

    def bounds(self, name: str) -> tuple[Floats, Floats]:
        """The least and the greatest value since each row before, as far as that is known."""
        return self[name], self[name]

    def curve(self, name: str) -> tuple[Floats, Floats]:
        """Times and values to draw, with any peaks that lie between the rows."""
        time, values, extremes = self["time"], self[name], self.bounds(name)
        ends, middles = np.sort([values[:-1], values[1:]], axis=0), (time[:-1] + time[1:]) / 2
        low, high = extremes[0][1:] < ends[0], extremes[1][1:] > ends[1]
        time = np.concatenate([time, middles[low], middles[high]])
        order = np.argsort(time, kind="stable")
        return time[order], np.concatenate([values, extremes[0][1:][low], extremes[1][1:][high]])[order]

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


class Course(Results):
    """Samples at a spacing of their own, each with the least and the greatest value since the one before."""

    def bounds(self, name: str) -> tuple[Floats, Floats]:
        column, width = self._indices[name], len(self) - 1
        return self._load(column + width), self._load(column + 2 * width)

    def __reduce__(self) -> tuple[Any, ...]:
        return Course, (self.names, [*map(self._load, range(3 * len(self) - 2))].__getitem__)


class Peak(NamedTuple):
    min: float
    max: float
    time_of_min: float
    time_of_max: float


class Peaks(dict[str, Peak]):
    def __missing__(self, name: str) -> Peak:
        raise UnknownSignalError(f"The run has no peaks of '{name}'. {suggest(str(name), self)}")


class Spool:
    """Blocks of rows. Those beyond what it keeps in memory go to a file, by column, so that one signal can be read."""

    def __init__(self, most_in_memory: int = 2**25) -> None:
        self._room = most_in_memory
        self.blocks: tuple[Floats | tuple[int, int], ...] = ()  # or the offset in the file, and the rows

    @cached_property
    def _file(self) -> BinaryIO:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the results do
        weakref.finalize(self, file.close)
        return file

    def append(self, block: Floats) -> None:
        self._room -= block.nbytes
        if self._room >= 0:
            self.blocks += (block.copy(),)
            return
        try:
            offset = self._file.seek(0, io.SEEK_END)
            self._file.write(block.T.tobytes())
            self._file.flush()
        except OSError as error:
            raise write_error(Path(tempfile.gettempdir()), error) from error
        self.blocks += ((offset, len(block)),)

    def column(self, index: int) -> Floats:
        return self.columns_with()(index)

    def columns_with(self, *more: Floats) -> Callable[[int], Floats]:
        """Gives each column as it is now, with these further blocks."""
        blocks = (*self.blocks, *more)
        if len(blocks) == 1 and not isinstance(only := blocks[0], tuple):
            return lambda index: only[:, index].copy()
        return lambda index: np.concatenate([np.empty(0), *(self._part(block, index) for block in blocks)])

    def _part(self, block: Floats | tuple[int, int], index: int) -> Floats:
        if not isinstance(block, tuple):
            return block[:, index]
        self._file.seek(block[0] + 8 * block[1] * index)
        return np.frombuffer(self._file.read(8 * block[1]))
