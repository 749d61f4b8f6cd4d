"""A whole system as a compiled library: the object code of its FMU, with simulation.c in place of the FMI functions."""

import ctypes
import pickle
import tempfile
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.cache import cached
from driveline_fmu.compiler.instance import NOW, START, TOLERANCE, Port
from driveline_fmu.compiler.library import key_of, program_of
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.fmi.export.native.native_fmu import simulation_library
from driveline_fmu.fmi.package.one_piece import OnePiece
from driveline_fmu.io.results import Floats
from driveline_fmu.runtime.backend import Case
from driveline_fmu.runtime.one_piece_backend import OnePieceBackend, Slots
from driveline_fmu.runtime.recording import Recording

_LOGGER = ctypes.CFUNCTYPE(None, c_int, c_double, c_char_p)
_EACH = ctypes.CFUNCTYPE(None)
_WARNING = 1


class _Recording(ctypes.Structure):
    _fields_ = [
        *((name, c_int) for name in ("width", "row_width", "load_count", "scaled_count", "feed_count")),
        *((name, c_double) for name in ("start", "interval", "sample_interval")),
        *((f"array{number}", c_void_p) for number in range(13)),
        ("each", _EACH),
    ]


@dataclass(frozen=True)
class Library:
    """It holds no values, so it serves every case, also on a worker that has no compiler."""

    binary: bytes
    slots: Slots

    @classmethod
    def of(cls, topology: Topology) -> "Library":
        key = f"slots {key_of(topology)} {Slots.__annotations__}"
        slots = cached(key, lambda: pickle.dumps(Slots.of(program_of(topology))))
        return cls(simulation_library(topology), pickle.loads(slots))


@cache
def _loaded(binary: bytes) -> Any:
    with tempfile.TemporaryDirectory(prefix="driveline_", ignore_cleanup_errors=True) as folder:
        (path := Path(folder) / "simulation.library").write_bytes(binary)
        library: Any = ctypes.CDLL(str(path))
    for function, result, arguments in (
        (library.drivelineSize, c_size_t, [c_int]),
        (library.drivelineOpen, c_void_p, [c_void_p, c_void_p, c_int, c_int, _LOGGER]),
        (library.drivelineStart, c_bool, [c_void_p]),
        (library.drivelineSet, c_bool, [c_void_p, c_int, c_double, c_bool]),
        (library.drivelineLook, None, [c_void_p, c_void_p]),
        (library.drivelineAdvance, c_bool, [c_void_p, c_void_p, c_void_p, c_int]),
    ):
        function.restype, function.argtypes = result, arguments
    return library


class CompiledBackend(OnePieceBackend):
    def __init__(self, case: Case, outputs: list[str], whole: OnePiece, library: Library) -> None:
        super().__init__(case, outputs, whole, library.slots)
        self._binary, self._log = library.binary, list[tuple[int, float, bytes]]()

    def start(self, recording: Recording) -> None:
        self._library = library = _loaded(self._binary)
        slots, values, log, timing = self.slots, self.values, self._log, self.case.timing
        tables = {slot: values.get(name, default) for name, (slot, default) in slots.tables.items()}
        cell_count = sum(map(len, tables.values()))
        self._room = np.zeros(library.drivelineSize(cell_count) // 8)
        self._address, self._table = (
            self._room.ctypes.data,
            np.array(self.whole.table or slots.default_table or [[]], float),
        )
        self._logger = _LOGGER(lambda *heard: log.append(heard))
        rows, columns = self._table.shape if self._table.size else (0, 0)
        first = library.drivelineOpen(self._address, self._table.ctypes.data, rows, columns, self._logger)
        memory = self._room[(first - self._address) // 8 :]
        memory[: len(slots.defaults)] = slots.defaults
        starts = {slots.of_values[name]: value for name, value in values.items() if name in slots.of_values}
        starts |= {NOW: timing.start, START: timing.start, TOLERANCE: self.case.tolerance or 0.0}
        place = len(memory) - cell_count
        for slot, cells in tables.items():
            starts[slot], memory[place : place + len(cells)], place = place, cells, place + len(cells)
        memory[list(starts)] = list(starts.values())
        self.memory = memory.data
        self._take_in(recording)
        self._heed(library.drivelineStart(self._address))
        library.drivelineLook(self._address, self._shared)

    def save(self) -> Any:
        return self._room.copy(), self.time

    def restore(self, saved: Any) -> None:
        self._room[:], self.time = saved

    def _take_in(self, recording: Recording) -> None:
        (slots, scaled), timing, r = self.columns(recording.names), recording.timing, recording
        self._arrays: list[Any] = [np.array(slots, np.intc), r.row_columns, r.load_columns]
        self._arrays += [np.array(self.feed_slots, np.intc), np.array(scaled, float), r.counters, r.last, r.envelope]
        self._arrays += [r.peaks, r.work, np.empty((4, len(slots))), r.rows, r.samples]
        counts = len(slots), len(r.in_rows), len(r.loads), len(scaled), len(self.feed_slots) // 2
        addresses = (array.ctypes.data for array in self._arrays)
        each = _EACH(r.keep_look) if r.kept else _EACH()
        self._shared = ctypes.byref(_Recording(*counts, timing.start, timing.interval, timing.sample, *addresses, each))

    def _set(self, port: Port, value: float) -> None:
        self._heed(self._library.drivelineSet(self._address, port.slot, value, port.causality == "parameter"))

    def _run(self, legs: Floats, on_step: Callable[[float], None]) -> None:
        self._heed(self._library.drivelineAdvance(self._address, self._shared, legs.ctypes.data, len(legs)))
        on_step(float(legs[-1, 0]))

    def _heed(self, succeeded: bool) -> None:
        while self._log:
            status, time, line = self._log.pop(0)
            text = line.decode(errors="replace").partition(" s: ")[2]  # after the time
            if status != _WARNING:
                raise self.failure(text, time)
            self.warn(text, time)
        assert succeeded
