"""A curve or a map from a CSV file or a workbook. A map is a grid, or three columns."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables import CellSheet, Column, read_columns, read_curve, read_dyno, split_header
from driveline_fmu.io.tables.cells import NO_READING
from driveline_fmu.io.tables.channels import SHAFT_SPEED
from driveline_fmu.io.tables.reading import other_unit
from driveline_fmu.modelling.declaration import Axis, Variable
from driveline_fmu.system.table_points import Numbers, Points, gridded, rising
from driveline_fmu.units import conversion, convert, is_unit, split_quantity

_GRID_KEYS = ("rows", "columns", "values")
_ALIASES: dict[tuple[str, str], tuple[str, ...]] = {
    ("speed", "rad/s"): ("rpm [rpm]", "n"),
    ("torque", "N.m"): ("Nm [N.m]", "M", "T"),
    ("charge", "1"): ("soc", "state of charge"),
    ("efficiency", "1"): ("eff", "eta"),
}
_WITH_UNIT = re.compile(r"[^][()\\/|]*[\[(][^][]*?[])](?![])])")  # such as speed [rpm]


def is_file(raw: Any) -> bool:
    return isinstance(raw, str | Path) or (isinstance(raw, Mapping) and "file" in raw)


def curve_columns(
    raw: Any, units: Mapping[str, str], label: str, folder: Path, warnings: list[str], *, is_dyno: bool
) -> dict[str, Numbers]:
    """Those with these `units`, in SI."""
    path, mapping = _file(raw, label, folder)
    table = read_dyno(path, mapping) if is_dyno else read_columns(path, [Column(*u) for u in units.items()], mapping)
    warnings += table.warnings
    return {name: table.columns[name] for name in units}


def points_in_file(variable: Variable, raw: Any, label: str, folder: Path) -> Points:
    path, mapping = _file(raw, label, folder)
    name = variable.name.rpartition(".")[2]
    words = (re.sub("_(map|curve)$", "", name), "value", "values", *["factor"] * (variable.unit == "1"))
    value = Column(
        name,
        variable.unit,
        _ALIASES.get((name, variable.unit), ()),
        own_names=tuple(word for word in words if word != name),
    )
    axes, label = [_axis_column(axis) for axis in variable.axes], f"{label}: {path.name}"
    if axes[1:]:
        sheet = CellSheet(path)
        if (top := _top_of_grid(sheet, is_told="rows" in mapping or "columns" in mapping)) is not None:
            return _Grid(sheet, top, path, mapping).points(variable, value)
        is_curve = max(sum(map(bool, row)) for _, row in sheet.rows[-3:] or [(0, [])]) < 3
        if not (is_curve or mapping.get(axes[1].name) == "none"):
            table = read_columns(path, [*axes, value], mapping)
            xs, ys, values = (table.columns[column.name] for column in (*axes, value))
            return gridded(variable, xs, ys, values, label, table.warnings)
        mapping.pop(axes[1].name, None)
    table = read_curve(path, axes[0], value, mapping)
    return Points(table.columns[axes[0].name], np.zeros(1), table.columns[name][:, None], table.warnings)


def _axis_column(axis: Axis) -> Column:
    column = SHAFT_SPEED if axis.unit == SHAFT_SPEED.unit else Column(*axis)
    return replace(column, name=axis.name, aliases=_ALIASES.get(axis, ()))


def _file(raw: Any, label: str, folder: Path) -> tuple[Path, dict[str, str]]:
    given = dict(raw) if isinstance(raw, Mapping) else {"file": raw}
    for key, text in given.items():
        if not isinstance(text, str | Path):
            raise InputError(f"{label}: {key} = {text}: it must be text in quotes, a file's name or a column's.")
    if not (path := folder / given.pop("file")).is_file():
        raise InputError(f"{label}: there is no file {path}, and that is no number either.")
    return path, given


def _is_quantity(cell: str) -> bool:
    parts = split_quantity(cell)
    return parts is not None and (not parts[1] or is_unit(parts[1]))


def _is_number(cell: str) -> bool:
    parts = split_quantity(cell)
    return parts is not None and not parts[1]


def _top_of_grid(sheet: CellSheet, *, is_told: bool) -> int | None:
    """The row that has a corner and then the points of an axis, unless rows of numbers come first."""
    header_widths = set[int]()
    for number, (_, (corner, *cells)) in enumerate((line, row or [""]) for line, row in sheet.rows):
        points = [cell for cell in cells if cell]
        is_blank = corner.lower() in NO_READING or corner.startswith("#")
        is_corner = is_told or (not is_blank and (re.search(r"[\\/|[(]", corner) or is_unit(corner)))
        if not is_corner and len(points) in header_widths and all(map(_is_number, points)):
            break  # the first row of columns, with a fault in its first cell
        if corner and len(points) > 1 and not any(map(_is_quantity, points)):
            header_widths.add(len(points))
        enough = any if "\\" in corner else all  # such a corner shows a grid, even if a point beside it is mistyped
        if len(points) > 1 and enough(map(_is_quantity, points)) and (is_told or not _is_quantity(corner)):
            return number
        if _is_quantity(corner):
            break
    return None


class _Grid:
    """Its corner names the axis that runs down, the one that runs across, and perhaps the values."""

    def __init__(self, sheet: CellSheet, top: int, path: Path, mapping: Mapping[str, str]) -> None:
        self.sheet, self.path, self.mapping = sheet, path, mapping
        (self.line, head), *self.body = sheet.rows[top:]
        self.corner, self.across = head[0], head[1 : max(n for n, cell in enumerate(head) if cell) + 1]
        self.above = [filled for _, row in sheet.rows[:top] if (filled := [cell for cell in row if cell])]
        self.below, self.warnings = list[list[str]](), list[str]()
        while self.body and self._is_remark(self.body[-1][1]):
            line, row = self.body.pop()
            self.below.append([cell for cell in row if cell] or [""])
            self.warnings.insert(0, f"{path}, line {line}: this row below the table is ignored.")
        for key in mapping.keys() - _GRID_KEYS:
            raise InputError(f"{path} is a grid, so it takes {', '.join(_GRID_KEYS)}, and not {key}.")

    def _is_remark(self, row: list[str]) -> bool:
        """Words, unlike a row of the grid that has a fault in it."""
        first, *others = [cell for cell in row if cell] or [""]
        if not others:
            return not _is_quantity(first)
        is_full = len(others) == len(self.across) and all(map(_is_quantity, others))
        return first[0].isalpha() and first.lower() not in NO_READING and not is_full

    def points(self, variable: Variable, value: Column) -> Points:
        named = _WITH_UNIT.findall(self.corner)
        named = [each.strip() for each in (named if named[1:] else re.split(r"\\|\||\s/\s", self.corner))]
        named = named[0].split("/") if len(named) == 1 and re.fullmatch(r"[^/[(]+/[^/[(]+", named[0]) else named
        named += [row[-1] for row in self.above[-1:]] * (len(named) == 1)  # a heading over the columns
        down, across, values = (self.mapping.get(k, "".join(named[n : n + 1])) for n, k in enumerate(_GRID_KEYS))
        lines, width = [line for line, _ in self.body], len(self.across)
        if not lines:
            raise InputError(f"{self.path}, line {self.line}: the grid has no rows below this one.")
        cells = [[*row[1:], *[""] * width][:width] for _, row in self.body]
        sides = [(down, [row[0] for _, row in self.body], lines), (across, self.across, [self.line] * width)]
        fits = [all(map(self._fits, order, variable.axes)) for order in (sides, sides[::-1])]
        if not any(fits):
            first, second = (f"{name} [{unit}]" for name, unit in variable.axes)
            raise InputError(
                f"{self.path}, line {self.line}: the grid's corner must say what runs down and what runs across, with"
                f' units, as in {first} \\ {second}. Or give {{ file = "{self.path.name}", rows = "{first}",'
                f' columns = "{second}" }} in place of the file\'s name.'
            )
        for (line, row), listed in zip(self.body, cells, strict=True):
            if self._is_remark(row):
                cause = f"'{' '.join(row).strip()}' stands among the grid's rows. Keep one grid, of numbers alone."
                raise InputError(f"{self.path}, line {line}: {cause}")
            if "" in listed or any(row[width + 1 :]):
                fault = f"a hole under {self.across[listed.index('')]}" if "" in listed else "a value under no heading"
                raise InputError(f"{self.path}, line {line}: the map has {fault}. It needs one value in each cell.")
        flat, places = [cell for row in cells for cell in row], [line for line in lines for _ in range(width)]
        grid = self._numbers(flat, places, variable.unit, self._unit_of_values(values, value, flat)).reshape(-1, width)
        grid, sides = (grid, sides) if fits[0] else (grid.T, sides[::-1])
        axes = []
        for number, ((header, texts, at), axis) in enumerate(zip(sides, variable.axes, strict=True)):
            points = self._numbers(texts, at, axis.unit, stated := _stated(header, axis.unit))
            if not (stated or _own_unit(texts)):
                self._check_si(_axis_column(axis), float(np.abs(points).max()))
            if points[0] > points[-1]:
                points, grid = points[::-1], np.flip(grid, number)
            axes.append(rising(points, axis.name, axis.unit, str(self.path)))
        return Points(axes[0], axes[1], grid, self.warnings)

    def _check_si(self, column: Column, peak: float) -> None:
        """An axis with no unit is in SI, unless the file says otherwise."""
        bare, usual = f"{self.path}, line {self.line}: the grid's {column.name} states no unit", column.usual_unit
        if (other := other_unit(self._remarks(column), column, column.name)) or peak > column.si_peak[1]:
            cause = f"the file speaks of {other}" if other else f"with a peak of {peak:g} it is not in {column.unit}"
            advice = f"Put its true unit in the corner, as in {column.name} [{other or usual}]."
            raise InputError(f"{bare}, and {cause}. {advice}")
        if usual:
            usually = f"{convert(peak, column.unit, usual):.0f} {usual}"
            self.warnings.append(f"{bare}, so it is read as {column.unit}, and peaks at {usually}.")

    @staticmethod
    def _fits(side: tuple[str, list[str], list[int]], axis: Axis) -> bool:
        header, texts, _ = side
        stated = _own_unit(texts) or split_header(header)[1] or _stated(header, axis.unit)
        return is_unit(stated, like=axis.unit) if stated else header.strip().lower() == axis.name

    def _unit_of_values(self, header: str, value: Column, cells: list[str]) -> str:
        if stated := _stated(header, value.unit):
            return stated
        titles = self._titles(value)
        if len({conversion(unit, value.unit) for unit in titles.values()}) > 1:
            listed = " and ".join(f"'{title}'" for title in titles)
            raise InputError(f"{self.path}: {listed} give the grid's values different units. Keep the right one.")
        if titles or _own_unit(cells):
            return next(iter(titles.values()), "")
        labels = {cell.strip().lower() for row in ([header], *self.above) for cell in row}
        other = other_unit(self._remarks(value), value, value.name)
        if other or not (labels & {value.name, *value.own_names} or value.unit == "1"):
            cause, unit = f", and the file speaks of {other}" * bool(other), other or value.unit
            raise InputError(
                f"{self.path}: the grid's values state no unit{cause}. Put their true unit above it, as in"
                f' {value.name} [{unit}], or give {{ file = "{self.path.name}", values = "{unit}" }} in place of the'
                " file's name."
            )
        return ""

    def _titles(self, value: Column) -> dict[str, str]:
        """The cells above that give the values' unit: those with their name, or else those that head nothing else."""
        named, alone = dict[str, str](), dict[str, str]()
        for row in (row for row in self.above if not any(map(_is_number, row))):
            for cell, unit in ((cell, unit) for cell in row if (unit := _stated(cell, value.unit))):
                label = " ".join(row) if cell.strip(" []()") == unit else split_header(cell)[0]
                if _names(label, value) or re.match(r"(?i)(units?|einheit)\b", label):
                    named[cell] = unit
                elif all(other == cell or split_header(other)[1] for other in row) and not re.search(r"\b\d", label):
                    alone[cell] = unit
        # A title of another name may be about something else, if a line has the values' own name.
        is_named = any(cell.lower() in (value.name, *value.own_names) for row in self.above for cell in row)
        return named or {cell: unit for cell, unit in alone.items() if not is_named or cell.strip(" []()") == unit}

    def _remarks(self, column: Column) -> list[str]:
        """Without the likes of `Rated power [kW],80`, whose unit is that of their own number."""
        rows = (" ".join(row) for row in (*self.above, *self.below) if not any(map(_is_number, row)))
        keys = (row[0] for row in (*self.above, *self.below) if _names(row[0], column))
        return [*rows, *keys, *self.sheet.comments]

    def _numbers(self, texts: list[str], lines: list[int], unit: str, stated: str) -> Numbers:
        numbers = self.sheet.quantities(texts, unit, stated, lambda place: f"{self.path}, line {lines[place]}")
        for place in np.flatnonzero(~np.isfinite(numbers))[:1]:
            raise InputError(f"{self.path}, line {lines[place]}: '{texts[place]}' leaves a hole. Give a number there.")
        return numbers


def _own_unit(cells: list[str]) -> str:
    return (split_quantity(cells[-1]) or ("", ""))[1]


def _names(text: str, column: Column) -> bool:
    """Whether `text` has a word of the column's names, or its plural."""
    names = " ".join(split_header(str(name))[0] for name in (column.name, *column.own_names, *column.aliases))
    words = {word + end for word in re.findall("[a-z]{3,}", names.lower()) for end in ("", "s", "es")} - {"map", "max"}
    return not words.isdisjoint(re.findall("[a-z]+", text.lower()))


def _stated(header: str, unit: str) -> str:
    """The unit of that kind which a header has in brackets, or is."""
    found = (text for text in (split_header(header)[1], header.strip(" []()")) if text and is_unit(text, like=unit))
    return next(found, "")
