"""The fitted values as files that `driveline run` and other tools take."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from driveline_fmu.fmi.export.ssp_xml import parameter_set
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.runtime.sources import is_archive
from driveline_fmu.studies.parameters import Parameter, supplier_of
from driveline_fmu.system.builder import SystemBuilder, SystemSource, plain
from driveline_fmu.system.model import Model
from driveline_fmu.system.model_files import SYSTEM_FORMAT, bundled
from driveline_fmu.system.settings import Settings, as_in_a_file
from driveline_fmu.units import is_si


def fitted_set(name: str, values: Mapping[Parameter, float]) -> bytes:
    """An .ssv for the whole system. A value with no unit is in its variable's own."""
    entries: dict[str, tuple[Variable, float]] = {}
    for parameter, value in values.items():
        unit = parameter.unit if is_si(parameter.unit) else ""
        entries |= parameter.overrides((Variable("parameter", "Real", unit, value, ""), value))
    return parameter_set(name, entries)


def fitted_vehicle(
    source: SystemSource,
    overrides: Mapping[str, Any],
    car: Model,
    values: Mapping[Parameter, float],
    folder: Path,
    log: Path,
) -> str:
    """The vehicle that was fitted, with the overrides that describe the car and not the test."""
    document: dict[str, Any] = {"format": SYSTEM_FORMAT}
    if isinstance(source, SystemBuilder):
        document = source.document()
    elif not is_archive(source):
        document["base"] = _base(source, folder)
    described = f"{car.system.description or car.system.name}, fitted to {log.name}"
    document["description"] = described.encode(errors="replace").decode()

    given = Settings(*[car.system.settings] * is_archive(source), car.overrides)
    fitted = {own for parameter in values for name in parameter.targets for own in car.layout.aliases.get(name, [name])}
    entries: dict[str, Any] = {}
    for name, setting in given.items():
        variable = car.layout.settable[name]
        if name not in fitted and variable.causality == "parameter" and "initial_" not in name:
            written = as_in_a_file(car.layout, name, setting)
            entries = written | entries if setting.is_table else entries | written  # a curve before its named points
    entries |= {name: raw for name, raw in plain(overrides).items() if supplier_of(car, name)}
    tables = defaultdict[str, dict[str, Any]](dict, {k: v for k, v in document.items() if isinstance(v, dict)})
    for key, table in car.layout.tables().items() if is_archive(source) else ():
        (tables if isinstance(table, dict) else document)[key] = table
    for name, value in (entries | {parameter.name: value for parameter, value in values.items()}).items():
        part, _, key = name.partition(".")
        if supplier_of(car, name):
            table, _, rest = key.partition(".")
            table, key = (table, rest) if table in ("parameters", "adapter") else ("parameters", key)
            tables[part].setdefault(table, {})[key] = value
        else:
            tables[part][key] = value
    return "# Written by driveline fit. A bare number is in SI units.\n" + tomli_w.dumps(document | tables)


def _base(source: str | Path, folder: Path) -> str:
    if str(source) in bundled("vehicles") | bundled("examples"):
        return str(source)
    path = Path(source).resolve()
    with contextlib.suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()
