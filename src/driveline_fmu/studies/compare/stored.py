"""What a folder of results holds, read back."""

import contextlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree, html

from driveline_fmu.errors import DrivelineError, InputError
from driveline_fmu.files import digest
from driveline_fmu.fmi.export.fmi_units import display_unit, shown_as
from driveline_fmu.fmi.master.ssp_reader import open_system
from driveline_fmu.fmi.master.variables import declared
from driveline_fmu.fmi.package.recipe import model_in
from driveline_fmu.io.results import Floats, Results
from driveline_fmu.io.tables import Column, read_table
from driveline_fmu.modelling.line_end import is_line_variable
from driveline_fmu.runtime.run import SUMMARY_FORMAT
from driveline_fmu.studies.run import OVERRIDES, REPORT, RESULTS, SUMMARY
from driveline_fmu.studies.sweep.modes import measures_of_mode
from driveline_fmu.studies.vibration.result_files import MODES, RESPONSE
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.drive import maneuver_of
from driveline_fmu.vehicle.measured import Measure
from driveline_fmu.vehicle.metrics import measure

MOST_MODES = 10
_SETTINGS = ("step", "stop_time")  # in summary.json


@dataclass(frozen=True)
class Parameter:
    value: float | str  # in SI
    unit: str = ""  # as it is shown
    scale: float = 1.0
    is_derived: bool = False


@dataclass
class Stored:
    label: str
    folder: Path
    results: Results | None = None
    response: dict[str, Floats] = field(default_factory=dict)  # the columns of response.csv
    setup: Model | None = None
    measures: dict[str, Measure] = field(default_factory=dict)
    parameters: dict[str, Parameter] = field(default_factory=dict)
    units: dict[str, tuple[str, float]] = field(default_factory=dict)  # of the results, as they are shown
    warnings: list[str] = field(default_factory=list)


def read_folder(label: str, folder: Path) -> Stored:
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder. Give the folders that `driveline run --out` has written.")
    if not any((folder / name).is_file() for name in (RESULTS, MODES, RESPONSE)):
        raise InputError(f"{folder} has no {RESULTS}, {MODES} or {RESPONSE}, so there is nothing to compare.")
    stored = Stored(label, folder)
    if (folder / RESULTS).is_file():
        stored.results = Results.read(folder)
        _read_model(stored)
        _read_summary(stored, stored.results)
    else:
        _read_reported_parameters(stored)
    if (folder / MODES).is_file():
        _read_modes(stored)
    if (folder / RESPONSE).is_file():
        stored.response = _columns(folder / RESPONSE, {"frequency": "Hz", "gain": "1", "phase": "rad"})
    return stored


def _columns(path: Path, units: dict[str, str]) -> dict[str, Floats]:
    with contextlib.suppress(ValueError, OSError), path.open(encoding="utf-8") as file:
        names, rows = file.readline().strip().split(","), file.readlines()
        if units.keys() <= set(names):
            table = np.loadtxt(rows, delimiter=",", ndmin=2) if rows else np.zeros((0, len(names)))
            return dict(zip(names, table.T, strict=True))
    return dict(read_table(path, [Column(name, unit) for name, unit in units.items()]).columns)


def _read_modes(stored: Stored) -> None:
    columns = _columns(stored.folder / MODES, {"frequency": "Hz", "damping_ratio": "1"})
    lowest = zip(columns["frequency"][:MOST_MODES].tolist(), columns["damping_ratio"].tolist(), strict=False)
    found = [each for number, pair in enumerate(lowest, 1) for each in measures_of_mode(number, *pair)]
    stored.measures |= {each.key: each for each in found}


def _read_summary(stored: Stored, results: Results) -> None:
    path = stored.folder / SUMMARY
    try:
        summary = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        stored.warnings.append(f"{path} is missing or damaged, so {stored.label} has no metrics.")
        return
    if not isinstance(version := summary.pop("format", None), int) or version > SUMMARY_FORMAT:
        raise InputError(f"{path} has format {version}, and this release reads up to {SUMMARY_FORMAT}. Upgrade.")
    if error := summary.pop("error", None):
        stored.warnings.append(f"{stored.label} stopped early: {error}")
    numbers = {key: value for key, value in summary.items() if value is None or isinstance(value, int | float)}
    stored.parameters |= {key: Parameter(value, "s") for key in _SETTINGS if (value := numbers.pop(key, None))}

    labelled = [Measure("energy_residual", "Energy residual", None, "1")]
    labelled.append(Measure("realtime_factor", "Real-time factor", None, "1", ("×", 1)))
    if stored.setup and (maneuver := maneuver_of(stored.setup)) and len(results["time"]) > 1:
        with np.errstate(all="ignore"):  # for their labels alone, since the rows may have been thinned
            labelled += measure(results, stored.setup, maneuver)[0]
    known = {each.key: each for each in labelled}
    for key, value in numbers.items():
        stored.measures[key] = replace(known.get(key, Measure(key, key, None, "")), value=value)


def _read_model(stored: Stored) -> None:
    """From the copy of what was run, and the overrides beside it."""
    folder = stored.folder
    archives = sorted(folder.glob("*.ssp")) or sorted(folder.glob("*.fmu"))
    if not archives:
        stored.warnings.append(f"{folder} no longer has the package that was run, so its parameters are not known.")
        return
    # A folder that was used before may hold another model's package too.
    archive = max(archives, key=lambda path: (path.stem == _reported_name(folder), path.stat().st_mtime))
    try:
        overrides = _overrides(folder / OVERRIDES)
        with open_system(archive) as system:
            stored.setup = model_in(system)
            for fmu in system.components:
                if stored.setup and fmu.name not in stored.setup.system.suppliers:
                    continue
                for short, variable in fmu.variables.items():
                    name, unit = f"{fmu.name}.{short}", declared(variable, "unit") or ""
                    stored.units[name] = unit, 1.0
                    if variable.causality in ("parameter", "input"):
                        stored.parameters[name] = Parameter(_number(fmu.values.get(short, variable.start)), unit)
            if stored.setup:
                _read_setup(stored, stored.setup)
    except (DrivelineError, etree.XMLSyntaxError) as error:
        stored.warnings.append(f"The parameters of {stored.label} are not known. {error}")
        return
    aliases = stored.setup.layout.aliases if stored.setup else {}
    for name, value in overrides.items():
        if name in aliases and isinstance(value, float):  # a shaft's, at one of its ends
            name, factor = next(iter(aliases[name].items()))
            value *= factor
        before = stored.parameters.get(name, Parameter(value))
        variable = stored.setup.layout.settable.get(name) if stored.setup else None
        if variable and variable.items and isinstance(value, float):
            value = variable.items[int(value) - 1]
        stored.parameters[name] = replace(before, value=value)


def _read_setup(stored: Stored, setup: Model) -> None:
    layout, values = setup.layout, setup.stated
    stored.units |= {name: shown_as(v.unit, display_unit(v)) for name, v in layout.variables.items()}
    stored.parameters |= {f"{part}.type": Parameter(kind.__name__) for part, kind in layout.declared.items()}
    stored.parameters |= {f"{shaft}.between": Parameter(", ".join(ends)) for shaft, ends in layout.between.items()}
    stored.parameters["rigid"] = Parameter("; ".join(sorted(", ".join(sorted(each)) for each in layout.rigid)))
    for name, variable in layout.settable.items():
        part, short = layout.split(name)
        if name in layout.signals:
            stored.parameters[name] = Parameter(layout.signals[name])
        elif part not in setup.system.suppliers and not is_line_variable(short.partition(".")[2]):
            is_derived = name in setup.settings and setup.settings[name].note == "derived"
            value = values.item(name) if variable.items else setup.values[name]
            stored.parameters[name] = Parameter(value, *stored.units[name], is_derived)
            if name in setup.given and setup.given[name].is_table:  # whose peak alone would hide a difference
                stored.parameters[name] = Parameter(f"table {digest(repr((value, setup.given[name].cells)))[:8]}")
    if setup.duty.name:
        stored.parameters["maneuver"] = Parameter(setup.duty.name)


def _overrides(path: Path) -> dict[str, float | str]:
    if not path.is_file():
        return {}
    root = etree.fromstring(path.read_bytes(), etree.XMLParser(resolve_entities=False))
    return {each.get("name"): _number(each[0].get("value")) for each in root.iter("{*}Parameter") if len(each)}


def _number(value: object) -> float | str:
    text = str(value).lower()
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return str(value)


def _page(folder: Path) -> Any:
    try:
        return html.fromstring((folder / REPORT).read_bytes())
    except (OSError, etree.ParserError):
        return html.Element("html")


def _reported_name(folder: Path) -> str:
    return str(_page(folder).findtext(".//h1") or "").partition(": ")[0]


def _read_reported_parameters(stored: Stored) -> None:
    """A folder of modes holds no package, so its report is the only record."""
    for table in _page(stored.folder).find_class("parameters"):
        part = table.getparent().findtext("summary").strip()
        for name, value, unit, note in ([cell.text or "" for cell in row] for row in table.iter("tr")):
            stored.parameters[f"{part}.{name}"] = Parameter(
                _number(value.replace("−", "-")), unit, 1, note == "derived"
            )
