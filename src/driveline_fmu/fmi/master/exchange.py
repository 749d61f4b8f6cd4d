"""Moves values between FMUs, and out of them, with one FMI call per FMU and type."""

import math
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_void_p
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import SimulationError
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.slaves import Call, RunningFmu, perform
from driveline_fmu.fmi.master.structure import FmuVariable
from driveline_fmu.fmi.master.variables import checked, declared, family
from driveline_fmu.io.input_curve import InputCurve

DIVERGED = 1e18
"""How many times its nominal value, its first value and 1 a signal may grow to."""

End = tuple[str, str]
Array = NDArray[Any]


class Bus:
    """Numeric variables of several FMUs, laid out in one array per C type."""

    def __init__(self, slaves: Mapping[str, RunningFmu], ends: Sequence[End], verb: str) -> None:
        groups: dict[Any, dict[tuple[str, str], list[FmuVariable]]] = {}
        for owner, name in dict.fromkeys(ends):
            variable = slaves[owner].component.variables[name]
            suffix, c_type = slaves[owner].storage(variable)
            groups.setdefault(c_type, {}).setdefault((owner, suffix), []).append(variable)
        self.calls: list[Call] = []
        self.arrays: list[Array] = []
        self.places: dict[End, tuple[int, int]] = {}
        self.reals: list[tuple[Array, list[tuple[str, FmuVariable]]]] = []
        for c_type, by_owner in groups.items():
            array = np.zeros(sum(map(len, by_owner.values())), c_type)
            members: list[tuple[str, FmuVariable]] = []
            for (owner, _), variables in by_owner.items():
                address = c_void_p(array.ctypes.data + len(members) * array.itemsize)
                self.calls.append(slaves[owner].transfer(verb, variables, address))
                members += [(owner, variable) for variable in variables]
            self.places |= {(owner, v.name): (len(self.arrays), i) for i, (owner, v) in enumerate(members)}
            self.arrays.append(array)
            if array.dtype.kind == "f":
                self.reals.append((array, members))
        self._first: list[Array] = []

    def watch(self, time: float) -> None:
        """Stop the run if a value is not finite, or has grown beyond reason."""
        if not self._first:
            self._first = [np.abs(array, dtype=float) for array, _ in self.reals]
        for (array, members), first in zip(self.reals, self._first):  # noqa: B905 (the keyword costs time here)
            if math.hypot(*array.tolist()) < DIVERGED:  # for so few values, faster than NumPy
                continue
            for index in np.flatnonzero(~(np.abs(array) < DIVERGED)):
                (owner, variable), value = members[index], float(array[index])
                scale = max(1.0, float(first[index]), abs(float(declared(variable, "nominal") or 1)))
                if not math.isfinite(value) or abs(value) / scale >= DIVERGED:
                    raise SimulationError(
                        f"The run diverged: {owner}.{variable.name} is {value:.3g} at t = {time:.9g} s. "
                        "Try a smaller step, and check the parameters and the signs of the connections."
                    )


class Gather:
    """Copies values from a bus to places in other arrays, applying each connection's factor and offset."""

    def __init__(self, bus: Bus, arrays: Sequence[Array], links: Sequence[tuple[Connection, tuple[int, int]]]) -> None:
        groups: dict[tuple[int, int, bool], list[tuple[int, int, float, float]]] = {}
        for link, (into, place) in links:
            origin, index = bus.places[link.source, link.source_variable]
            scaled = (link.factor, link.offset) != (1.0, 0.0)
            groups.setdefault((origin, into, scaled), []).append((index, place, link.factor, link.offset))
        self._moves = []
        for (origin, into, scaled), rows in groups.items():
            indices, places, factors, offsets = (np.array(column) for column in zip(*rows, strict=True))
            line = (factors, offsets) if scaled else None
            self._moves.append((bus.arrays[origin], _span(indices), arrays[into], _span(places), line))

    def __call__(self) -> None:
        for source, indices, target, places, line in self._moves:
            target[places] = source[indices] if line is None else source[indices] * line[0] + line[1]


def _span(indices: Array) -> Any:
    first = int(indices[0])
    return slice(first, first + len(indices)) if (np.diff(indices) == 1).all() else indices


class Exchange:
    """Reads every connection's source, and later writes every target: parallel (Jacobi) coupling."""

    def __init__(self, slaves: Mapping[str, RunningFmu], connections: Sequence[Connection]) -> None:
        self._slaves = slaves
        # Text, mapped values and integers that may not fit their target are rare, and go one by one.
        self._singles = [c for c in connections if c.mapping or not self._copies_plainly(c)]
        self._held: list[Any] = []
        bulk = [c for c in connections if c not in self._singles]
        self._sources = Bus(slaves, [(c.source, c.source_variable) for c in bulk], "Get")
        self._targets = Bus(slaves, [(c.target, c.target_variable) for c in bulk], "Set")
        links = [(c, self._targets.places[c.target, c.target_variable]) for c in bulk]
        self._gather = Gather(self._sources, self._targets.arrays, links)
        self.watch = self._sources.watch

    def reals(self) -> tuple[Array, list[str]]:
        """The array that `read` puts the doubles into, and their variables."""
        doubles = [(a, [v.name for _, v in members]) for a, members in self._sources.reals if a.dtype == float]
        return doubles[0] if doubles else (np.empty(0), [])

    def _source(self, connection: Connection) -> FmuVariable:
        return self._slaves[connection.source].component.variables[connection.source_variable]

    def _target(self, connection: Connection) -> FmuVariable:
        return self._slaves[connection.target].component.variables[connection.target_variable]

    def _copies_plainly(self, connection: Connection) -> bool:
        source, target = self._source(connection), self._target(connection)
        if family(source.type) != "Integer":
            return bool(source.type != "String")
        given, taken = self._slaves[connection.source].storage(source), self._slaves[connection.target].storage(target)
        return bool(np.can_cast(given[1], taken[1]))

    def read(self) -> None:
        perform(self._sources.calls)
        if self._singles:
            self._held = [c.carry(self._slaves[c.source].get(self._source(c))) for c in self._singles]

    def write(self) -> None:
        self._gather()
        perform(self._targets.calls)
        if self._singles:
            for connection, value in zip(self._singles, self._held, strict=True):
                slave, target = self._slaves[connection.target], self._target(connection)
                name = f"At t = {slave.clock.value:.9g} s the input {connection.target}.{target.name}"
                slave.set({target.name: checked(target, value, name)})

    def settle(self, rounds: int) -> None:
        """Exchange until nothing changes any more."""
        self.read()
        for _ in range(rounds):
            before, held = [array.copy() for array in self._sources.arrays], self._held
            self.write()
            self.read()
            pairs = list(zip(before, self._sources.arrays, strict=True))
            if held == self._held and all(old.tobytes() == new.tobytes() for old, new in pairs):
                return
        # A loop may go round in its last digits for ever.
        with np.errstate(all="ignore"):
            still = [np.isclose(old, new, rtol=1e-9, atol=1e-12) for old, new in pairs]
        moving = [end for end, (array, index) in self._sources.places.items() if not still[array][index]]
        moving += [
            (c.source, c.source_variable) for c, a, b in zip(self._singles, held, self._held, strict=True) if a != b
        ]
        if moving:
            raise SimulationError(
                f"The initial values do not settle: {', '.join('.'.join(end) for end in moving[:5])} still changed "
                f"after {rounds} exchanges. Solving an algebraic loop is not supported; break it with a state."
            )


class Recorder:
    """Reads the recorded signals into one row. Through memory views, which for so few values are faster than NumPy."""

    def __init__(self, slaves: Mapping[str, RunningFmu], columns: Sequence[Connection]) -> None:
        self._row = np.zeros(len(columns))
        self._cells: Any = self._row.data
        self._bus = Bus(slaves, [(c.source, c.source_variable) for c in columns], "Get")
        self._runs: list[tuple[Any, Any]] = []  # of doubles that lie side by side on the bus and in the row
        self._singles: list[tuple[int, Any, int]] = []
        places = enumerate(self._bus.places[c.source, c.source_variable] for c in columns)
        for (array, shift), run in groupby(places, lambda each: (each[1][0], each[1][1] - each[0])):
            values, cells = self._bus.arrays[array], [cell for cell, _ in run]
            if values.dtype == self._row.dtype:
                start, end = cells[0], cells[-1] + 1
                self._runs.append((self._cells[start:end], values.data[start + shift : end + shift]))
            else:
                self._singles += [(cell, values.data, cell + shift) for cell in cells]
        self._wide = [  # the results hold floats
            (slaves[c.source], c.source_variable, self._bus.arrays[array].data, index)
            for c in columns
            for array, index in [self._bus.places[c.source, c.source_variable]]
            if self._bus.arrays[array].dtype.kind in "iu" and self._bus.arrays[array].itemsize == 8
        ]
        self._converted = [(n, c) for n, c in enumerate(columns) if c.mapping or (c.factor, c.offset) != (1.0, 0.0)]

    def read(self, time: float) -> Any:
        perform(self._bus.calls)
        self._bus.watch(time)
        cells = self._cells
        for target, source in self._runs:
            target[:] = source
        for cell, source, index in self._singles:
            cells[cell] = source[index]
        for slave, name, source, index in self._wide:
            if source[index] != float(source[index]):
                slave.note(f"{name} is {source[index]}, which the results round. Connections carry it exactly.")
        for cell, connection in self._converted:
            cells[cell] = connection.carry(cells[cell])
        return self._row


class Stimuli:
    """Sets inputs from functions of time."""

    def __init__(
        self, slaves: Mapping[str, RunningFmu], signals: Sequence[tuple[Connection, Callable[[float], float]]]
    ):
        self._bus = Bus(slaves, [(c.target, c.target_variable) for c, _ in signals], "Set")
        self._signals = []
        for connection, signal in signals:
            array, index = self._bus.places[connection.target, connection.target_variable]
            variable = slaves[connection.target].component.variables[connection.target_variable]
            real = family(variable.type) == "Real"
            self._signals.append((connection, signal, variable, real, self._bus.arrays[array], index))

    def write(self, time: float, until: float | None = None) -> None:
        """For the step from `time` to `until`, or for the start."""
        for connection, signal, variable, real, array, index in self._signals:
            held = signal.held(time, until) if until is not None and isinstance(signal, InputCurve) else signal(time)
            value = connection.carry(held)
            if not real or not math.isfinite(value):
                value = checked(variable, value, f"At t = {time:.9g} s the input {connection.target}.{variable.name}")
            array[index] = value
        perform(self._bus.calls)
