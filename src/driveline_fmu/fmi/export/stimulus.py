"""Inputs that put an export through its paces, so that its reference results hang on all of its values.

Each flange in turn is swung to and fro. Where that can break friction loose, it first does so slowly and only just, so
that the moment tells the friction's size. Then it goes far enough to cross any lash. Trial runs find those sizes, so
they suit a watch and a ship alike, and are round enough to tell nothing of hidden values.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from driveline_fmu.compiler.instance import Instance, Refusal
from driveline_fmu.compiler.mechanics import HOLDING
from driveline_fmu.compiler.program import Program
from driveline_fmu.compiler.view import View
from driveline_fmu.fmi.export.fmi_units import nominal
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.modelling.freedom import ROTATION, TRANSLATION

STEP = 1e-3
FAILURES = (Refusal, ArithmeticError, ValueError)
_QUARTER = 20  # steps from 0 to the crest of a swing
_SWING = ((0, 0), (1, 1), (3, -1), (4, 0), (5, -1), (7, 1), (8, 0))  # by quarters; a free body ends where it began
_SLOW_SWING = ((0, 0), (6, 1), (18, -1), (24, 0))
_TRAVEL = {"rad": 0.2, "m": 0.01}  # beyond the lash of any driveline
_SIZES = [float(f"{digit}e{power}") for power in range(-3, 8) for digit in (1, 3)]
_HARDEST = 100  # times the size that moves the flange, unless the system has greater torques of its own


Shape = Sequence[tuple[int, int]]


class _Drive(NamedTuple):
    input: str
    place: str  # the angle or position that it moves; both by the host's names
    is_speed: bool = False


class _Trial(NamedTuple):
    places: list[float]
    sliding: set[int]  # the slots of the contacts that slid
    holding: set[int]


def stimulus_for(view: View, program: Program, instance: Instance) -> dict[str, InputCurve]:
    """By the host's names. `instance` has been initialised, and is used up."""
    bench = _Bench(view, program, instance)
    for signals in ({}, bench.engaged()) if bench.engaged() else ({},):
        corners, now = {name: list(each) for name, each in bench.corners.items()}, bench.now
        try:
            bench.move_to(signals)
            for drive in bench.drives:
                bench.exercise(drive)
            bench.wait()
        except FAILURES:  # such as a gear that it does not have
            bench.corners, bench.now = corners, now
            break
    return {name: bench.curve(name) for name in bench.corners} if bench.now else {}


class _Bench:
    def __init__(self, view: View, program: Program, instance: Instance) -> None:
        self.view, self.instance, self.now = view, instance, 0  # in steps
        self.ports = {name: instance.ports[inner] for name, inner in view.inner.items() if inner in instance.ports}
        self.drives = [_Drive(f.given, f.place, f.takes_speed) for f in view.flanges] or self._joined_flanges()
        names = dict.fromkeys([*view.named("input"), *(drive.input for drive in self.drives)])
        self.corners = {name: [(0, instance.get(self.ports[name]))] for name in names}
        self.modes = [slot for name, slot in program.slots.items() if name.endswith(":mode")]
        given = [name for name, v in program.variables.items() if v.causality == "parameter" and v.unit in ("N.m", "N")]
        sizes = [abs(instance.get(instance.ports[name])) for name in given]
        self.greatest_load = max((size for size in sizes if size < 1e9), default=0.0)
        self.broken: set[int] = set()  # the contacts that a slow swing has broken loose

    def _joined_flanges(self) -> list[_Drive]:
        """With no flange for the host, the torque on the first and the last of those inside, which is tunable."""
        flanges, loads = (
            [n.removesuffix(".speed") for n in self.ports if n.endswith(".speed")],
            self.view.named("parameter"),
        )
        drives = [
            _Drive(each.named(f, "torque"), each.named(f, "angle")) for f in flanges for each in (ROTATION, TRANSLATION)
        ]
        drives = [drive for drive in drives if drive.input in loads and drive.place in self.ports]
        return list(dict.fromkeys(drives[:1] + drives[-1:]))

    def engaged(self) -> dict[str, float]:
        """Each signal away from its start: the next gear, a pedal at its other end, a load of its usual size."""
        found = {}
        for name in self.corners.keys() - {drive.input for drive in self.drives}:
            variable, start = self.view.variables[name], self.corners[name][0][1]
            low, high = variable.limits
            change = 1.0 if self._is_whole(name) else nominal(variable)
            found[name] = min(start + change, high) if start < high else max(start - change, low)
        return found

    def _is_whole(self, name: str) -> bool:
        return self.ports[name].type != "Real"

    def curve(self, name: str) -> InputCurve:
        last, value = self.corners[name][-1]
        corners = [*self.corners[name], (max(self.now, last), value)]
        times = tuple(round(index * STEP, 12) for index, _ in corners)
        return InputCurve(times, tuple(value for _, value in corners), self._is_whole(name))

    def move_to(self, signals: Mapping[str, float]) -> None:
        self.broken.clear()
        for name, value in signals.items():
            self.corners[name] += [(self.now, self.corners[name][-1][1]), (self.now + _QUARTER, value)]
        if signals:
            self._run(4 * _QUARTER)

    def wait(self) -> None:
        self._run(_QUARTER)

    def exercise(self, drive: _Drive) -> None:
        idle, far = self._try(drive, 0.0), _TRAVEL[self.view.variables[drive.place].unit]
        gentle, hard, loosened = 0.0, 0.0, set[int]()
        for size, trial in self._trials(drive):
            if not gentle and max(abs(a - b) for a, b in zip(trial.places, idle.places, strict=True)) >= far:
                gentle = size
            if new := trial.sliding - idle.sliding - self.broken - loosened:
                hard, loosened = size, loosened | new
            at_the_limit = size >= max(_HARDEST * gentle, 3 * self.greatest_load)
            if gentle and (trial.holding <= trial.sliding | self.broken or at_the_limit):
                break
        if hard > _SIZES[0]:
            self._break_slowly(drive, hard, loosened)
        self._swing(drive, gentle or nominal(self.view.variables[drive.input]), _SWING)  # or it is held fast

    def _break_slowly(self, drive: _Drive, quick_size: float, contacts: set[int]) -> None:
        self.broken |= contacts
        for share in (0.5, 0.7, 1.0, 1.5, 2.0, 3.0):
            size = float(f"{share * quick_size / (6 if drive.is_speed else 1):.2g}")
            if contacts <= self._try(drive, size, _SLOW_SWING).sliding:
                self._swing(drive, size, _SLOW_SWING)
                return
        self._swing(drive, quick_size, _SWING)  # as it takes the force of an acceleration

    def _swing(self, drive: _Drive, size: float, shape: Shape) -> _Trial:
        middle = self.corners[drive.input][-1][1]
        self.corners[drive.input] += [(self.now + n * _QUARTER, middle + side * size) for n, side in shape]
        return self._run(shape[-1][0] * _QUARTER, drive.place)

    def _trials(self, drive: _Drive) -> Iterator[tuple[float, _Trial]]:
        for size in _SIZES:
            try:
                yield size, self._try(drive, size)
            except FAILURES:
                return

    def _try(self, drive: _Drive, size: float, shape: Shape = _SWING[:4]) -> _Trial:
        saved, corners, now = self.instance.save(), list(self.corners[drive.input]), self.now
        try:
            return self._swing(drive, size, shape)
        finally:
            self.instance.restore(saved)
            self.corners[drive.input], self.now = corners, now

    def _run(self, steps: int, place: str = "") -> _Trial:
        instance, trial, first = self.instance, _Trial([], set(), set()), self.now
        self.now += steps
        moving = {name: self.curve(name) for name, corners in self.corners.items() if corners[-1][0] >= first}
        for index in range(first, self.now):
            time = round(index * STEP, 12)
            for name, curve in moving.items():
                instance.set(self.ports[name], curve(time))
            instance.step(time, STEP)
            trial.sliding.update(slot for slot in self.modes if abs(instance.memory[slot]) == 1)
            trial.holding.update(slot for slot in self.modes if instance.memory[slot] == HOLDING)
            if place and index % 4 == 3:
                trial.places.append(instance.get(self.ports[place]))
        return trial
