"""A measurement in ASAM MDF, in which each channel has its own time stamps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.errors import DrivelineError, InputError
from driveline_fmu.io.tables.cells import Cells
from driveline_fmu.io.tables.columns import Column, HeaderMatcher, Match, unit_text
from driveline_fmu.io.tables.recording import Channel, Heading, Recording, Samples


class MdfFile(Recording):
    ROW = "sample"

    def __init__(self, path: Path, columns: Sequence[Column]) -> None:
        super().__init__(path, columns[0])
        if self.abscissa.unit != "s":
            raise InputError(f"{path} holds channels over time, not over {self.abscissa.name}. Export a table.")
        matcher, self._places = HeaderMatcher(columns[1:]), list[tuple[int, int]]()
        with self._opened() as file:
            for number, group in enumerate(file.groups):
                for place, channel in enumerate(group.channels):
                    if place == file.masters_db.get(number):
                        continue
                    index, name = len(self._places), channel.name
                    # Tools add the device after a backslash, and the bus and message in front.
                    short = name.partition("\\")[0].replace("::", ".").rpartition(".")[2]
                    match = matcher.match(name, index) or matcher.match(short)
                    unit = unit_text(file.get_channel_unit(group=number, index=place))
                    self.headings.append(
                        Heading(index, name, match, unit, str(number), not group.channel_group.cycles_nr)
                    )
                    self._places.append((number, place))
        clock = Heading(len(self._places), "time", Match(self.abscissa, 0, "s", ""))
        self.headings.append(clock)
        self._clock = Channel(self.abscissa, clock, "s")

    def read(self, channels: Sequence[Channel]) -> list[Samples]:
        found = []
        with self._opened() as file:
            for channel in channels:
                group, index = self._places[channel.heading.index]
                signal = file.get(group=group, index=index)
                values = signal.samples
                if values.ndim == 1 and values.dtype.kind in "biuf":
                    values = values.astype(float)
                else:  # words from a value table
                    words, values = values.tolist(), Cells()
                    texts = (word.decode(errors="replace") if isinstance(word, bytes) else str(word) for word in words)
                    values.extend([" ".join(text.split()) for text in texts])
                times = signal.timestamps.astype(float)
                found.append(Samples([self._clock, channel], [times, values], np.arange(1, len(times) + 1)))
        return found

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            from asammdf import MDF
        except ImportError:
            raise DrivelineError(f'{self.path} is an MDF file: run `pip install "driveline-fmu[mdf]"`.') from None
        try:
            with self.path.open("rb") as stream, MDF(stream) as file:
                yield file
        except DrivelineError:
            raise
        except Exception as error:  # asammdf raises whatever a damaged file runs it into
            raise InputError(f"{self.path} is not an MDF file that can be read: {error}") from None
