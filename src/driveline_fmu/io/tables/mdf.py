"""A measurement in ASAM MDF, in which each group of channels has its own master: a time, a distance, or none."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from driveline_fmu.errors import DrivelineError, InputError, missing_extra
from driveline_fmu.io.tables.cells import Cells, Floats, cells_of
from driveline_fmu.io.tables.columns import Column, HeaderMatcher, unit_text
from driveline_fmu.io.tables.recording import Channel, Heading, Recording, Samples
from driveline_fmu.units import is_unit

MDF_SIGNATURES = (b"MDF     ", b"UnFinMF ")
_MASTERS = {1: ("time", "s"), 2: ("angle", "rad"), 3: ("distance", "m")}  # by sync type, with the standard's unit


class MdfFile(Recording):
    ROW, NAMES_ITS_CLOCKS = "sample", True

    def __init__(self, path: Path, columns: Sequence[Column], until: float) -> None:
        super().__init__(path, columns[0])
        matcher, self._until = HeaderMatcher(columns), until
        with self._opened() as file:
            places = [(g, c) for g, group in enumerate(file.groups) for c in range(len(group.channels))]
            self._places = sorted(places, key=lambda place: place[1] == file.masters_db.get(place[0]))
            for index, (group, place) in enumerate(self._places):
                channel, blank = file.groups[group].channels[place], not file.groups[group].channel_group.cycles_nr
                # The channel's unit outranks its conversion's, which asammdf gives first.
                name, unit = channel.name, unit_text(channel.unit or file.get_channel_unit(group=group, index=place))
                # Tools add the device after a backslash, and the bus and message in front.
                short = name.partition("\\")[0].replace("::", ".").rpartition(".")[2]
                match = matcher.match(name, index) or matcher.match(short)
                if master := place == file.masters_db.get(group):
                    kind, usual = _MASTERS.get(getattr(channel, "sync_type", 1), ("", ""))
                    match = match if match and match.column.mapped else matcher.match(kind)
                    name, unit = name if match else "", unit if unit and is_unit(unit) else usual
                    blank = blank or not any(h.match for h in self.headings if h.context == str(group))
                self.headings.append(Heading(index, name, match, unit, str(group), blank, leads_group=master))

    def missing(self, *choices: Column) -> InputError:
        if choices[0].unit != "s" or choices[0].mapped:
            return super().missing(*choices)
        name = next((h.label for h in self.unknown() if is_unit(h.unit_apart, like="s")), "CHANNEL")
        hint = self.hint(choices[0], name, "If a channel holds the time")
        return InputError(f"{self.path}: its channels are not recorded over time, as no master is a time.{hint}")

    def read(self, channels: Sequence[Channel]) -> list[Samples]:
        found, clocks = [], [clock for _, clock in self.ranked(self.abscissa)]
        clocks.sort(key=lambda clock: not clock.heading.leads_group)
        with self._opened() as file:
            for channel in channels:
                if not (clock := next((c for c in clocks if c.heading.context == channel.heading.context), None)):
                    hint = self.hint(channel.column, "none", "To leave it out")
                    raise InputError(f"{self.path}: '{channel.heading.label}' is not over {self.abscissa.name}.{hint}")
                stamps, values = (self._samples(file, each.heading, self.checked(clock)) for each in (clock, channel))
                readings = [np.array(stamps, float), _readings(values)]
                found.append(Samples([clock, channel], readings, np.arange(1, len(stamps) + 1)))
        return found

    def _samples(self, file: Any, heading: Heading, clock: Channel) -> Any:
        """Up to the first past the time `until`. What is flagged invalid is no reading."""
        signal = file.get(None, *self._places[heading.index], ignore_invalidation_bits=True)
        samples, invalid = signal.samples, signal.invalidation_bits
        if invalid is not None and np.any(invalid):
            samples = np.where(invalid, np.nan if samples.dtype.kind in "biuf" else b"", samples)
        late = signal.timestamps - signal.timestamps[:1] >= self._until
        return samples[: late.argmax() + 1] if clock.unit == "s" and late.any() else samples

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            from asammdf import MDF
        except ImportError:
            raise missing_extra("mdf", f"Reading {self.path}") from None
        try:
            with TemporaryDirectory() as folder, self.path.open("rb") as stream:
                # asammdf mends an unfinalised file as it opens it, so it gets a copy.
                unfinalised, _ = any(stream.read(64)[60:]), stream.seek(0)
                with MDF(shutil.copyfile(self.path, Path(folder, "copy.mf4")) if unfinalised else stream) as file:
                    yield file
        except DrivelineError:
            raise
        except Exception as error:  # asammdf raises whatever a damaged file runs it into
            raise InputError(f"{self.path} is not an MDF file that can be read: {error}") from None


def _readings(samples: Any) -> Cells | Floats:
    if samples.ndim == 1 and samples.dtype.kind in "biuf":
        return np.array(samples, float)
    texts = (word.decode(errors="replace") if isinstance(word, bytes) else str(word) for word in samples.tolist())
    return cells_of(" ".join(text.split()) for text in texts)  # words from a value table
