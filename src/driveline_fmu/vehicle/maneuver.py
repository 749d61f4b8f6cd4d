"""Maneuvers: phases from a TOML file, or a user's trace from a CSV file."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.compiler.topology import Table
from driveline_fmu.components.vehicle.orders import COLUMNS, MOST_STEERING, RAMPED, STANDING
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.io.tables.thinning import averaged, thinned
from driveline_fmu.io.toml_file import TomlFile, read_toml
from driveline_fmu.system.gear_counts import EVER_MOST_GEARS
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.model_files import MANEUVER_FORMAT, bundled, check_format, known_keys, locate, patterns_in
from driveline_fmu.system.settings import Settings
from driveline_fmu.units import to_si
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.roles import Roles
from driveline_fmu.vehicle.traces import trace_over_time

DEFAULT_MANEUVER = "acceleration"
_FIRST_COLUMNS = 14  # of a table in a package of format 1
TOP_GEAR = 1001  # stands for the last gear, whichever that is
FASTEST_GEAR = 1002  # stands for the lowest gear that can reach the car's top speed
FASTEST = 200.0  # m/s
LONGEST = 1e9  # s
MOST_TRACE_ROWS = 40_000  # recorded; a long drive cycle gets a longer interval
MOST_EXACT_ROWS = 20_000  # a longer trace loses the rows that its other rows give within these tolerances, in SI
TRACE_TOLERANCES = {"throttle": 1e-3, "brake": 1e-3, "clutch": 1e-3, "steering": 1e-4, "speed": 5e-3, "grade": 1e-4}
MOST_TABLE_ROWS = 50_000

# For each control of a phase: its unit, its bounds, and the table flags that a number and each word set.
_CONTROLS: dict[str, tuple[str, float, float, dict[str, dict[str, float]]]] = {
    "throttle": ("1", 0, 1, {"": {"follows_speed": 0, "effort": 0}}),
    "effort": ("m/s2", 0, 100, {"": {"follows_speed": 0, "throttle": 0}}),
    "speed": (
        "m/s",
        0,
        FASTEST,
        {"": {"follows_speed": 1, "keeps_speed": 0}, "keep": {"follows_speed": 1, "keeps_speed": 1}},
    ),
    "brake": ("1", 0, 1, {"": {}}),
    "clutch": ("1", 0, 1, {"": {"works_clutch": 0}, "auto": {"works_clutch": 1}}),
    "steering": ("rad", -MOST_STEERING, MOST_STEERING, {"": {"holds_heading": 0}, "straight": {"holds_heading": 1}}),
    "gear": (
        "1",
        -1,
        EVER_MOST_GEARS,
        {
            "": {"picks_gear": 0, "keeps_gear": 0},
            "auto": {"picks_gear": 1, "keeps_gear": 0},
            "keep": {"picks_gear": 0, "keeps_gear": 1},
        },
    ),
}
_HANDS_OFF = dict.fromkeys(COLUMNS, 0.0) | {"works_clutch": 1.0, "picks_gear": 1.0}


@dataclass(frozen=True)
class Start:
    """How the car starts, unless an override says otherwise."""

    gear: int | None = None  # None leaves it to the maneuver or the speed
    speed: float = 0.0
    revs: float | None = None  # in place of a speed: engine speed as a share of its limit, but at least idle
    revved: bool = False  # at a standing start the engine is already at the speed at which the clutch bites


@dataclass(frozen=True)
class Maneuver:
    name: str
    table: Table
    stop_time: float
    description: str = ""
    analysis: str = "trace"
    step: float = 1e-3
    interval: float = 1e-2
    event_time: float = 0.0  # when the last phase begins, from which most metrics are taken
    event_ramp: float = 0.0  # how long that phase takes to move the controls
    window: tuple[float, float] | None = None  # from when to when all metrics are taken instead
    record: tuple[str, ...] = ()  # patterns for the signals that results are to hold, which may begin with a role
    start: Start = Start()
    settings: Settings = field(default_factory=Settings)  # holds the warnings from reading it
    set_table: TomlFile | None = None  # the file, if it has a table [set]

    def settings_for(self, layout: Layout, roles: Roles) -> Settings:
        """What it sets in a vehicle. A role, such as `chassis`, stands for its part unless a part has that name."""
        settings, file = Settings(self.settings), self.set_table
        for key, raw in file.data["set"].items() if file else ():
            assert file
            if key.partition(".")[0] not in layout.declared and (role := roles.lacks(key)):
                raise InputError(
                    f"{file.where('set', key)}: {self.name} does not suit this vehicle, which has no"
                    f" {role.replace('_', ' ')} for it to set."
                )
            name = key if key.partition(".")[0] in layout.declared else roles.name(key)
            if isinstance(raw, dict):
                settings.put_table(layout, file, raw, "set", key, part=name)
            else:
                settings.put(layout, name, raw, file.where("set", key), folder=file.path.parent)
        return settings

    def uses(self, column: str) -> bool:
        index = COLUMNS.index(column)
        return any(row[index] for row in self.table)

    def rows(self) -> Iterator[dict[str, float]]:
        """Those that count before the stop time."""
        return (dict(zip(COLUMNS, row, strict=True)) for row in self.table if row[0] < self.stop_time)

    def first(self, column: str) -> float:
        return next(row for row in reversed(self.table) if row[0] <= 0)[COLUMNS.index(column)]


def padded(rows: Iterable[Iterable[float]]) -> Table:
    """Rows that a package holds, with zeros for the columns that came later."""
    table = [tuple(map(float, row)) for row in rows]
    if not all(_FIRST_COLUMNS <= len(row) <= len(COLUMNS) for row in table):
        raise ValueError
    return tuple(row + (0.0,) * (len(COLUMNS) - len(row)) for row in table)


def load_maneuver(
    source: str | Path = DEFAULT_MANEUVER, columns: Mapping[str, str] | None = None, until: float = math.inf
) -> Maneuver:
    """A bundled maneuver by its name, a TOML file, or a trace, whose headers `columns` may give."""
    path = locate("maneuvers", source)
    if path.suffix.lower() == ".toml":
        if columns:
            raise InputError(f"--map names the columns of a trace, but {source} has none. Give --maneuver LOG.csv.")
        return _from_toml(read_toml(path), until)
    return _from_table(path, columns, until)


def _from_table(path: Path, columns: Mapping[str, str] | None, until: float) -> Maneuver:
    trace = trace_over_time(path, columns, until)
    maneuver = from_trace(path.stem, trace.columns, until)
    maneuver.settings.warnings += trace.warnings
    return maneuver


def from_trace(name: str, columns: dict[str, Any], until: float = math.inf) -> Maneuver:
    """From `time` and either driver inputs or `speed`. The driver works whatever has no column.

    Beside driver inputs, `speed` gives only the start. A long trace may leave out what comes after `until`.
    """
    flags = {"works_clutch": "clutch" not in columns, "picks_gear": "gear" not in columns}
    flags["follows_speed"] = "throttle" not in columns
    flags["holds_heading"] = flags["follows_speed"] and "steering" not in columns
    columns, speed, duration = dict(columns), float(columns.get("speed", [0.0])[0]), float(columns["time"][-1])
    if not flags["follows_speed"]:
        columns.pop("speed", None)
        backward = "gear" in columns and columns["gear"][0] < 0  # a speedometer has no sign
        speed = 0.0 if abs(speed) <= STANDING else -abs(speed) if backward else speed
    elif np.abs(columns["speed"][:2]).max() <= STANDING:  # a sensor's noise
        speed = 0.0
    settings = Settings()
    if len(columns["time"]) > MOST_EXACT_ROWS:
        columns = _shortened(name, columns, until, settings.warnings)
    time = columns["time"]
    table = np.column_stack([columns.get(key, np.full(len(time), float(flags.get(key, 0)))) for key in COLUMNS])
    interval = next((s for s in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if duration / s <= MOST_TRACE_ROWS), 1.0)
    description = "A speed trace" if flags["follows_speed"] else "Driver inputs"
    rows = tuple(map(tuple, table.tolist()))
    return Maneuver(name, rows, duration, description, interval=interval, start=Start(speed=speed), settings=settings)


def _shortened(name: str, columns: dict[str, Any], until: float, warnings: list[str]) -> dict[str, Any]:
    """The driver's FMU carries every row, as text and as C."""
    end = np.searchsorted(columns["time"], until, "right") + 1
    columns = {key: values[:end] for key, values in columns.items()}
    shorter, time = thinned(columns, TRACE_TOLERANCES), columns["time"]
    if len(shorter["time"]) <= MOST_TABLE_ROWS:
        return shorter
    count = math.ceil(len(time) / MOST_TABLE_ROWS)
    warnings.append(
        f"{name} has over {MOST_TABLE_ROWS} rows that matter, so every {count} are averaged, over "
        f"{count * time[-1] / len(time):.2g} s. For finer detail, run less of it with --stop-time."
    )
    return averaged(columns, TRACE_TOLERANCES, count)


def _from_toml(file: TomlFile, until: float) -> Maneuver:
    check_format(file, MANEUVER_FORMAT)
    durations = ["step", "interval", "stop_time"]
    found: dict[str, Any] = {"settings": Settings()}
    for key, raw, label in known_keys(
        file,
        file.data,
        ["format", "description", "analysis", *durations, "record", "start", "metrics", "set", "phase", "trace"],
    ):
        if key in durations:
            found[key] = _number(raw, "s", 1e-9, 1e9, label)
        elif key == "analysis" and _word(raw) not in ANALYSES:
            raise InputError(f"{label} = {raw} is not known. {suggest(str(raw), ANALYSES)}")
        elif key in ("analysis", "description"):
            found[key] = _word(raw) if key == "analysis" else str(raw)
        elif key == "record":
            found[key] = patterns_in(file)
        elif key == "start":
            found[key] = _start(file)
        elif key == "set":
            if not isinstance(raw, dict):
                raise InputError(f"{label} must be a table: write [set] on a line of its own.")
            found["set_table"] = file
    if "trace" in file.data:
        return _with_trace(file, found, until)
    if "stop_time" not in found or not isinstance(file.data.get("phase"), list) or not file.data["phase"]:
        raise InputError(f"{file.path}: a maneuver needs a stop_time and at least one [[phase]], or else a trace.")
    table, begins = _phases(file)
    ends = table[-1][0]
    if found.get("start", Start()).speed < 0 and any(row[COLUMNS.index("keeps_speed")] for row in table):
        raise InputError(
            f"{file.where('start', 'speed')}: the start is backward, and a speed is followed only forward."
            ' Give a throttle in place of speed = "keep".'
        )
    if "metrics" in file.data:
        found["window"] = begins, last = _window(file, found["stop_time"])
        ends = max([begins, *(row[0] for row in table if row[0] < last)])
    return Maneuver(file.path.stem, table, event_time=begins, event_ramp=ends - begins, **found)


def _with_trace(file: TomlFile, found: dict[str, Any], until: float) -> Maneuver:
    """What the file states outranks what follows from its trace. A bundled cycle's table will do by its name."""
    raw, where = file.data["trace"], file.where("trace")
    columns = dict(raw) if isinstance(raw, dict) else {"file": raw}
    if "phase" in file.data or "file" not in columns or not all(isinstance(text, str) for text in columns.values()):
        raise InputError(f'{where}: a trace is a file, such as trace = "lap.csv", and takes the place of the phases.')
    name = columns.pop("file")
    path = bundled("maneuvers")[name].with_suffix(".csv") if name in bundled("maneuvers") else file.path.parent / name
    if not path.is_file():
        raise InputError(f"{where}: trace = {name}: there is no file {path}.")
    traced = _from_table(path, columns, min(until, found.get("stop_time", until)))
    found["settings"] = traced.settings
    maneuver = replace(traced, name=file.path.stem, **found)
    window = _window(file, maneuver.stop_time) if "metrics" in file.data else None
    return replace(maneuver, window=window, event_time=window[0] if window else 0.0)


def _window(file: TomlFile, stop_time: float) -> tuple[float, float]:
    times = {"from": 0.0, "to": LONGEST}
    for key, raw, label in known_keys(file, file.data["metrics"], list(times), "metrics"):
        times[key] = _number(raw, "s", 0, LONGEST, label)
    if times["from"] >= (end := min(times["to"], stop_time)):
        raise InputError(
            f"{file.where('metrics', 'from')}: from = {times['from']:g} s: it must be before {end:g} s, where"
            f" {'the window' if end < stop_time else 'the maneuver'} ends."
        )
    return times["from"], times["to"]


def _start(file: TomlFile) -> Start:
    found: dict[str, Any] = {}
    for key, raw, label in known_keys(file, file.data["start"], ["gear", "speed", "revs", "revved"], "start"):
        if key == "gear":
            found[key] = {"top": TOP_GEAR, "fastest": FASTEST_GEAR}.get(_word(raw)) or int(_control("gear", raw, label))
        elif key == "revved":
            if not isinstance(raw, bool):
                raise InputError(f"{label} = {raw}: it must be true or false.")
            found[key] = raw
        else:
            found[key] = (
                _number(raw, "1", 0, 1, label) if key == "revs" else _number(raw, "m/s", -FASTEST, FASTEST, label)
            )
    return Start(**found)


def _phases(file: TomlFile) -> tuple[Table, float]:
    """The driver's table, and when the last phase begins. What a phase leaves out stays as it was."""
    rows, controls, begins = list[dict[str, float]](), dict(_HANDS_OFF), 0.0
    for index, phase in enumerate(file.data["phase"]):
        before, timing = dict(controls), {"time": 0.0, "ramp": 0.0}
        for key, raw, label in known_keys(file, phase, [*timing, *_CONTROLS], "phase", index):
            if key in timing:
                timing[key] = _number(raw, "s", 0, 1e9, label)
            elif _word(raw) and _word(raw) in _CONTROLS[key][3]:
                controls |= _CONTROLS[key][3][_word(raw)]
            else:
                controls |= _CONTROLS[key][3][""] | {key: _control(key, raw, label)}
        if len(phase.keys() & {"throttle", "effort", "speed"}) > 1:
            raise InputError(f"{file.where('phase', index)}: give only one of throttle, effort and speed in a phase.")
        begins = timing["time"]
        if rows and begins < rows[-1]["time"] - 1e-12:
            raise InputError(
                f"{file.where('phase', index, 'time')}: time = {begins:g} s, but the phase before lasts until"
                f" {rows[-1]['time']:g} s. Put the phases in order."
            )
        if not rows and begins > 0:
            rows.append(before)
        ramp_start = controls | {name: before[name] for name in RAMPED}
        rows += [ramp_start | {"time": begins}, controls | {"time": begins + timing["ramp"]}]
    return tuple(tuple(float(row[name]) for name in COLUMNS) for row in rows), begins


def _word(raw: Any) -> str:
    return str(raw).strip().lower()


def _control(key: str, raw: Any, label: str) -> float:
    unit, low, high, words = _CONTROLS[key]
    try:
        value = _number(raw, unit, low, high, label)
    except InputError as error:
        others = " or ".join(f'"{word}"' for word in words if word)
        raise InputError(f"{error} A phase may also give {others}." if others else str(error)) from None
    if key == "gear" and value != round(value):
        raise InputError(f"{label} = {raw}: it must be a whole number.")
    return value


def _number(raw: Any, unit: str, low: float, high: float, label: str) -> float:
    value = to_si(raw, unit, label)
    if not low <= value <= high:
        raise InputError(f"{label} = {raw}: it must be from {low:g} to {high:g}{'' if unit == '1' else ' ' + unit}.")
    return value
