"""`modes`, from the request to the files."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.io.outputs import guarded_outputs
from driveline_fmu.studies.sheets import Sheet
from driveline_fmu.studies.vibration import report
from driveline_fmu.studies.vibration.contacts import ContactState, passing_states, released, with_contacts
from driveline_fmu.studies.vibration.eigen import Mode, modes_of, stations
from driveline_fmu.studies.vibration.linear_model import Floats, LinearModel, linear_model, usual_signals
from driveline_fmu.studies.vibration.operating_point import OperatingPoint, operating_point, requested_setup
from driveline_fmu.studies.vibration.orders import CriticalSpeed, Running, critical_speeds
from driveline_fmu.studies.vibration.ranges import Range
from driveline_fmu.studies.vibration.result_files import CRITICAL, ENERGIES, GEARS, MODES, write_results
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.drive import maneuver_of, roles_of


@dataclass(frozen=True)
class Modes:
    title: str
    modes: list[Mode]
    """Those that oscillate, rising."""
    contacts: dict[str, str]
    """The state that each lash, clutch and friction contact is taken to be in."""
    by_gear: dict[int, list[Mode]]
    """A vehicle's, about the start of the maneuver in each forward gear."""
    reference: str
    """The part or flange whose speed the orders count by."""
    critical_speeds: list[CriticalSpeed]
    linear: LinearModel
    warnings: list[str]

    @cached_property
    def frequencies(self) -> Floats:
        return np.array([mode.frequency for mode in self.modes])

    @cached_property
    def damping_ratios(self) -> Floats:
        return np.array([mode.damping_ratio for mode in self.modes])


@dataclass(frozen=True)
class Analysis:
    point: OperatingPoint
    contacts: list[ContactState]
    modes: list[Mode]
    warnings: list[str]


def analyse(
    setup: Model, at: float | str | None, states: Mapping[str, str] | None, reference: str | None = None
) -> Analysis:
    return analysis_of(operating_point(setup, at, reference, released(states), judder=True), states)


def analysis_of(unchosen: OperatingPoint, states: Mapping[str, str] | None) -> Analysis:
    point, contacts = with_contacts(unchosen, states or {})
    found, warnings = modes_of(point)
    if found:
        warnings += passing_states(point, contacts, 1 / found[0].frequency)
    return Analysis(point, contacts, found, list(dict.fromkeys(point.warnings + warnings)))


def modes(
    source: str | Path = DEFAULT_VEHICLE,
    *,
    maneuver: str | Path | None = None,
    input: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    at: float | str | None = None,
    states: Mapping[str, str] | None = None,
    orders: Iterable[float | str] = (),
    speeds: Range | None = None,
    reference: str | None = None,
    out: str | Path | None = None,
) -> Modes:
    """The modes and critical speeds of a vehicle or a system file, running steadily or at the time `at` in its run.

    A vehicle's `maneuver` is tip-in unless given. `states` puts a lash or a contact into another state, such as
    `{"final_drive": "closed"}`. `orders` are added to those of the cylinders and teeth, and count by the turns of
    `reference`, whose running range is `speeds`. With `out`, modes.csv, linear.mat and report.html are written there.
    """
    with guarded_outputs() as outputs:
        setup = requested_setup(source, maneuver, input, columns, overrides)
        found = analyse(setup, at, states, reference)
        point, warnings = found.point, found.warnings
        if not found.modes:
            warnings.append("Nothing oscillates: no spring acts on an inertia that is free, or all is overdamped.")
        running = Running(point)
        excited, span = running.orders(orders), running.speeds(speeds)
        if len(span) < 2:
            raise InputError(f'--speeds {speeds}: the range is empty. Write it as "800..6000 rpm".')
        gears = _in_each_gear(found, states, warnings)
        criticals = critical_speeds(found.modes, excited, span)
        result = Modes(
            title=point.title,
            modes=found.modes,
            contacts={contact.name: contact.used for contact in found.contacts},
            by_gear={gear: each.modes for gear, each in gears.items()},
            reference=running.reference,
            critical_speeds=criticals,
            linear=linear_model(point, *usual_signals(point)),
            warnings=warnings,
        )
        if out is not None:
            by_gear = {
                gear: (each.modes, critical_speeds(each.modes, Running(each.point).orders(orders), span))
                for gear, each in gears.items()
            }
            page = report.modes_report(running, found.contacts, found.modes, excited, span, by_gear, warnings)
            write_results(outputs, Path(out), _sheets(result, list(stations(point))), result.linear, page)
        return result


def _in_each_gear(found: Analysis, states: Mapping[str, str] | None, warnings: list[str]) -> dict[int, Analysis]:
    setup, gears = found.point.setup, {}
    if maneuver_of(setup) is None:
        return {}
    first, selected = roles_of(setup).name("driver.initial_gear"), roles_of(setup).name("gearbox.gear")
    doubts = dict[str, list[str]]()  # the gears that each concerns
    for gear in range(1, int(setup.facts["gears"]) + 1):
        try:
            in_gear = {name: gear for name in (first, selected) if name == first or name in setup.given}
            same = gear == setup.given[first].value and not found.point.time
            gears[gear] = found if same else analyse(setup.changed(in_gear), None, states, found.point.reference)
        except InputError as error:
            doubts.setdefault(f"Left out. {error}", []).append(str(gear))
        for text in gears[gear].warnings if gear in gears else ():
            doubts.setdefault(text, []).append(str(gear))
    for text in (text for text in doubts if text not in found.warnings):
        warnings.append(f"At the start in gear {', '.join(doubts[text])}: {text}")
    return gears


def _sheets(result: Modes, bodies: list[str]) -> dict[str, Sheet]:
    found, start = result.modes, ["frequency", "damping_ratio"]
    strained, moving = (list(found[0].strain_energy), list(found[0].kinetic_energy)) if found else ([], [])
    sheets: dict[str, Sheet] = {
        MODES: ([*start, *bodies], [[m.frequency, m.damping_ratio, *m.shape.values()] for m in found]),
        ENERGIES: (
            [*start, *(f"strain.{part}" for part in strained), *(f"kinetic.{part}" for part in moving)],
            [[m.frequency, m.damping_ratio, *m.strain_energy.values(), *m.kinetic_energy.values()] for m in found],
        ),
        CRITICAL: ([member.name for member in fields(CriticalSpeed)], list(map(astuple, result.critical_speeds))),
    }
    rows = [[g, n, m.frequency, m.damping_ratio] for g, each in result.by_gear.items() for n, m in enumerate(each, 1)]
    return sheets | ({GEARS: (["gear", "mode", *start], rows)} if result.by_gear else {})
