"""A whole system as a compiled library: the object code of its FMU, with simulation.c in place of the FMI functions."""

import ctypes
import pickle
import tempfile
from collections.abc import Callable, Mapping
from ctypes import c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.cache import cached
from driveline_fmu.compiler.instance import NOW, START, TOLERANCE, Port
from driveline_fmu.compiler.library import key_of, program_of
from driveline_fmu.compiler.topology import Table, Topology
from driveline_fmu.fmi.export.native.native_fmu import simulation_library
from driveline_fmu.fmi.package.one_piece import OnePiece
from driveline_fmu.io.results import Floats
from driveline_fmu.runtime.backend import Case
from driveline_fmu.runtime.one_piece_backend import OnePieceBackend, Slots
from driveline_fmu.runtime.recording import Recording
from driveline_fmu.system.model import Model

_LOGGER = ctypes.CFUNCTYPE(None, c_int, c_double, c_char_p)
_EACH = ctypes.CFUNCTYPE(None)
_WARNING = 1


class _Recording(ctypes.Structure):
    _fields_ = [
        *(
            (name, c_int)
            for name in ("width", "row_width", "load_count", "scaled_count", "feed_count", "watches_steps")
        ),
        *((name, c_double) for name in ("start", "interval", "sample_interval")),
        *((f"array{number}", c_void_p) for number in range(14)),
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


class Room:
    """The memory of one instance, filled with its start values."""

    def __init__(
        self, library: Library, values: Mapping[str, Any], table: Table | None, start: float, tolerance: float | None
    ) -> None:
        self.code, slots = _loaded(library.binary), library.slots
        self._has_started = False
        self.log = log = list[tuple[int, float, bytes]]()
        tables = {slot: values.get(name, default) for name, (slot, default) in slots.tables.items()}
        cell_count = sum(map(len, tables.values()))
        self.whole = np.zeros(self.code.drivelineSize(cell_count) // 8)
        self.address, self._table = self.whole.ctypes.data, np.array(table or slots.default_table or [[]], float)
        self._logger = _LOGGER(lambda *heard: log.append(heard))
        rows, columns = self._table.shape if self._table.size else (0, 0)
        first = self.code.drivelineOpen(self.address, self._table.ctypes.data, rows, columns, self._logger)
        memory, of_values = self.whole[(first - self.address) // 8 :], slots.of_values
        memory[: len(slots.defaults)] = slots.defaults
        floats: Any = memory.data
        self.memory = floats
        for slot, value in zip(map(of_values.get, values), values.values(), strict=True):
            if slot is not None:
                floats[slot] = value
        floats[NOW], floats[START], floats[TOLERANCE] = start, start, tolerance or 0.0
        place = len(memory) - cell_count
        for slot, cells in tables.items():
            floats[slot], memory[place : place + len(cells)], place = place, cells, place + len(cells)

    def start(self) -> bool:
        self._has_started = self._has_started or self.code.drivelineStart(self.address)
        return self._has_started


def started(model: Model, whole: OnePiece, library: Library, tolerance: float | None) -> tuple[Model, Room | None]:
    """With its start from the compiled code, which is quicker.

    The `whole` has its start values alone. The room then holds what follows from them too, as if built with that.
    """
    room, slots = Room(library, whole.values, whole.table, 0.0, tolerance), library.slots.by_name
    if not room.start():
        model.following()  # which explains what is wrong with the values; any other failure comes with the run
        return model, None
    memory, built = room.memory, library.slots.built
    model = replace(model, known_start={name: memory[slots[name]] for name in model.start_slots})
    for name, value in model.following().items():
        if name in slots:
            memory[slots[name]] = memory[built.get(name) or slots[name]] = value
    return model, room


class CompiledBackend(OnePieceBackend):
    def __init__(self, case: Case, outputs: list[str], whole: OnePiece, library: Library, room: Room | None) -> None:
        """A `room` has been started already."""
        super().__init__(case, outputs, whole, library.slots)
        self._room = room or Room(library, self.values, whole.table, case.timing.start, case.tolerance)
        self.memory = self._room.memory

    def start(self, recording: Recording) -> None:
        self._take_in(recording)
        self._heed(self._room.start())
        self._room.code.drivelineLook(self._room.address, self._shared)

    def save(self) -> Any:
        return self._room.whole.copy(), self.time

    def restore(self, saved: Any) -> None:
        self._room.whole[:], self.time = saved

    def _take_in(self, recording: Recording) -> None:
        (slots, scaled), timing, r = self.columns(recording.names), recording.timing, recording
        self._arrays: list[Any] = [np.array(slots, np.intc), r.row_columns, r.load_columns]
        self._arrays += [np.array(self.feed_slots, np.intc), np.empty(2 * len(slots), np.intc), np.array(scaled, float)]
        self._arrays += [r.counters, r.last, r.envelope, r.peaks, r.work, np.empty((4, len(slots))), r.rows, r.samples]
        counts = len(slots), len(r.in_rows), len(r.loads), len(scaled), len(self._fed), r.watches_steps
        addresses = (array.ctypes.data for array in self._arrays)
        each = _EACH(r.keep_look) if r.kept else _EACH()
        self._shared = ctypes.byref(_Recording(*counts, timing.start, timing.interval, timing.sample, *addresses, each))

    def _set(self, port: Port, value: float) -> None:
        self._heed(self._room.code.drivelineSet(self._room.address, port.slot, value, port.causality == "parameter"))

    def _run(self, legs: Floats, on_step: Callable[[float], None]) -> None:
        self._heed(self._room.code.drivelineAdvance(self._room.address, self._shared, legs.ctypes.data, len(legs)))
        on_step(float(legs[-1, 0]))

    def _heed(self, succeeded: bool) -> None:
        while self._room.log:
            status, time, line = self._room.log.pop(0)
            text = line.decode(errors="replace").partition(" s: ")[2]  # after the time
            if status != _WARNING:
                raise self.failure(text, time)
            self.warn(text, time)
        assert succeeded
