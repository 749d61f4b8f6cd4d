"""Excitation that the user states by order: an amplitude and a phase, or a table of them against speed."""

import cmath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables import Column, read_columns
from driveline_fmu.studies.vibration.linear_model import Floats, check_names
from driveline_fmu.studies.vibration.operating_point import OperatingPoint
from driveline_fmu.studies.vibration.orders import RPM, order_of
from driveline_fmu.units import to_si

Orders = Mapping[float, float | str | Path] | Iterable[str | Path]
_FORM = re.compile(r"((?P<order>[^=]+)=)?(?P<size>[^@=]+?)(@(?P<phase>.+?))?(\s+on\s+(?P<input>\S+))?\s*")
_TABLES = (".csv", ".tsv", ".txt", ".xlsx")


@dataclass(frozen=True, eq=False)
class GivenOrder:
    """`amplitude * cos(order * angle + phase)` on an input, each straight between the `speeds` of the reference."""

    order: float
    input: str
    amplitudes: Floats
    phases: Floats
    speeds: Floats
    table: str = ""

    def at(self, speed: float) -> complex:
        return cmath.rect(*(float(np.interp(speed, self.speeds, each)) for each in (self.amplitudes, self.phases)))

    def check_covers(self, speeds: Floats) -> None:
        if self.table and not self.speeds[0] * (1 - 1e-9) <= speeds[0] <= speeds[-1] <= self.speeds[-1] * (1 + 1e-9):
            raise InputError(
                f"{self.table} has order {self.order:g} from {self.speeds[0] * RPM:g} to {self.speeds[-1] * RPM:g} rpm,"
                f" but the speeds run from {speeds[0] * RPM:g} to {speeds[-1] * RPM:g} rpm. Narrow them with --speeds."
            )


def given_orders(point: OperatingPoint, orders: Orders, usual_input: str | None) -> list[GivenOrder]:
    texts = [f"{order}={size}" for order, size in orders.items()] if isinstance(orders, Mapping) else orders
    listed = [texts] if isinstance(texts, str | Path) else texts
    return [each for text in listed for each in _parsed(point, str(text), usual_input)]


def _parsed(point: OperatingPoint, text: str, usual_input: str | None) -> Iterator[GivenOrder]:
    match, label = _FORM.fullmatch(text), f"--order {text}"
    size = match["size"].strip() if match else ""
    is_table = size.lower().endswith(_TABLES)
    if not match or not (match["order"] or is_table):
        raise InputError(
            f'{label}: write ORDER=AMPLITUDE, such as "2=50 N.m" or "2=50 N.m @ 90 deg", or name a table: "orders.csv".'
        )
    if not (name := match["input"] or usual_input):
        raise InputError(f'{label}: say what it acts on, with --from INPUT or as "{text} on INPUT".')
    check_names(point, [name], [])
    unit, phase = point.layout.variables[name].unit, to_si((match["phase"] or "0").strip(), "rad", label)
    order = order_of(match["order"].strip()) if match["order"] else None
    if is_table:
        yield from _tabled(Path(size), order, name, unit, phase)
    elif order:
        yield GivenOrder(order, name, np.array([to_si(size, unit, label)]), np.array([phase]), np.zeros(1))


def _tabled(path: Path, order: float | None, name: str, unit: str, phase: float) -> Iterator[GivenOrder]:
    columns = [Column("speed", "rad/s", ("rpm [rpm]",), minimum=0), Column("amplitude", unit), Column("phase", "rad")]
    table = read_columns(path, columns if order else [*columns, Column("order", "1", minimum=1e-6, maximum=1e6)])
    read = table.columns
    orders = read.get("order", np.full(len(read["speed"]), order))
    for each in np.unique(orders).tolist():
        rows = np.flatnonzero(orders == each)
        rows = rows[read["speed"][rows].argsort(kind="stable")]
        speeds, phases = read["speed"][rows], read["phase"][rows]
        for row in rows[1:][np.diff(speeds) == 0][:1]:
            raise InputError(f"{table.where(row)}: order {each:g} has this speed twice. Keep one row.")
        yield GivenOrder(each, name, read["amplitude"][rows], np.unwrap(phases) + phase, speeds, str(path))
