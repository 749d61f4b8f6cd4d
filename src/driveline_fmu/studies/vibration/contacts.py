"""The state of each lash, clutch and friction contact at an operating point, and the user's choice of another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from driveline_fmu.compiler.mechanics import FREE, HOLDING
from driveline_fmu.components import GearMesh, RevoluteJoint, TorsionDamper
from driveline_fmu.components.rotating.teeth import Teeth
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.modelling.statements import Values
from driveline_fmu.studies.vibration.operating_point import OperatingPoint
from driveline_fmu.system.linear.loss_factors import gaps_closed

EVERY_LASH = "lash"
OPEN_BELOW, CLOSED_ABOVE = 0.01, 0.9  # shares of the contact stiffness, between which a rounded corner is "touching"
_LEAST_TORQUE, _LEAST_LOAD = 1e-9, 1e-6  # N.m
_SYNONYMS = {"closed": "stuck", "locked": "stuck", "sliding": "slipping"}  # for friction


@dataclass(frozen=True)
class ContactState:
    name: str
    kind: str  # "lash" or "friction"
    found: str
    used: str
    choices: Mapping[str, Values]  # the values that put it into each state
    is_chosen: bool = False


def released(chosen: Mapping[str, str] | None) -> list[str]:
    """The contacts that are not to hold."""
    return [name for name, word in (chosen or {}).items() if _spelt(word, "friction") != "stuck"]


def _spelt(word: str, kind: str) -> str:
    word = str(word).strip().lower()
    return word if kind == "lash" else _SYNONYMS.get(word, word)


def with_contacts(point: OperatingPoint, chosen: Mapping[str, str]) -> tuple[OperatingPoint, list[ContactState]]:
    contacts = {c.name: c for c in (*_lashes(point), *_frictions(point), *_rubbing(point))}
    asked = dict[str, str]()
    for name in sorted(chosen, key=EVERY_LASH.__ne__):
        asked |= _meant(contacts, name, chosen[name])
    changes: Values = {}
    for name, contact in contacts.items():
        contacts[name] = contact = replace(contact, used=asked.get(name, contact.found), is_chosen=name in asked)
        # What is open by itself may still hold a little, which would turn free motion into a slow mode.
        if contact.used != contact.found or contact.used == "open" or (point.is_settled and contact.used == "closed"):
            changes |= contact.choices[contact.used]
    warnings = [
        f"The lash in {name} is open, so it passes no vibration. To close it, give --state {name}=closed."
        for name, contact in contacts.items()
        if (contact.kind, contact.used) == ("lash", "open") and name not in asked
    ]
    warnings += [
        f"Friction holds {part}, so its springs take no part. For larger vibration, give --state {part}=slipping."
        for part in point.setup.layout.of_type(TorsionDamper)
        if (name := f"{part}.hysteresis") not in asked and contacts[name].used == "stuck"
    ]
    point = replace(point.changed(changes), warnings=point.warnings + warnings)
    for notice in point.model.mechanics.notices():
        if point.value(notice.when):
            raise InputError(f"With the contacts in these states, {notice.text}")
    return point, list(contacts.values())


def _meant(contacts: Mapping[str, ContactState], name: str, word: str) -> dict[str, str]:
    """A part's name stands for its only contact that can be in that state."""

    def spelt(contact: ContactState) -> str:
        return _spelt(word, contact.kind)

    is_all = name == EVERY_LASH and name not in contacts
    named = [c for c in contacts.values() if (c.kind == "lash" if is_all else f"{c.name}.".startswith(f"{name}."))]
    if not named and not is_all:
        raise InputError(f"--state {name}: there is no such lash or contact. {suggest(name, contacts)}")
    able = [c for c in named if spelt(c) in c.choices]
    able = [c for c in able if c.name == name] or able
    if named and not able:
        words = dict.fromkeys(choice for c in named for choice in c.choices)
        raise InputError(f"--state {name}={word}: it must be {' or '.join(words)}.")
    if len(able) > 1 and not is_all:
        raise InputError(f"--state {name}={word}: name one of {', '.join(c.name for c in able)}.")
    return {c.name: spelt(c) for c in able}


def _lashes(point: OperatingPoint) -> Iterator[ContactState]:
    model = point.model
    gaps = {part: gaps_closed(point, part) for part in model.traces}
    closed = point.changed({name: 0.0 for gap in gaps.values() for name in gap})
    angles = dict.fromkeys(model.rates.keys() - set(model.kinematics.coordinates), 0.0)
    tangents = [each.tangent(angles) for each in (point, closed)]
    for part in filter(gaps.get, gaps):
        torques = [torque for torque, _ in model.traces[part].said.torques.values()]
        now, full = ([sum(map(abs, point.mean_slopes(each, t).values())) for t in torques] for each in tangents)
        share = min((a / b for a, b in zip(now, full, strict=True) if b), default=1.0)
        found = "open" if share < OPEN_BELOW else "closed" if share > CLOSED_ABOVE else "touching"
        # The rounded corner would leave a stiff mesh soft under any ordinary load.
        if point.is_settled and any(abs(point.value(torque)) > _LEAST_LOAD for torque in torques):
            found = "closed"
        if issubclass(model.topology.parts[part], Teeth):
            apart = {f"{part}.stiffness": 0.0, f"{part}.linear_stiffness": 0.0}
        else:
            apart = {f"{part}.backlash": 1e9, f"{part}.damping": 0.0}
        yield ContactState(part, "lash", found, found, {"closed": gaps[part], "open": apart})


def _frictions(point: OperatingPoint) -> Iterator[ContactState]:
    for name, contact in point.model.said("contacts").items():
        mode, rule = point.values[f"{name}:mode"], point.model.stick_slip.rules[name]
        slip, torque = point.value(contact.slip), point.value(f"{name}:torque")
        # What holds with no capacity gives way to any vibration. An unloaded gear's losses have no one slope.
        is_idle = mode == HOLDING or (abs(mode) == 1 and any(map(point.value, contact.shares)))
        is_free = mode == FREE or (is_idle and point.value(rule.capacity) < _LEAST_TORQUE)
        found = "open" if is_free else "slipping" if abs(mode) == 1 else "stuck"
        way = slip if abs(slip) > 1e-9 else torque if abs(torque) > 1e-6 else 0.0
        side = {f"{name}:side": -1.0 if point.value(contact.load) < 0 else 1.0}
        modes = {"stuck": HOLDING, "slipping": (way > 0) - (way < 0) or FREE, "open": FREE}
        yield ContactState(name, "friction", found, found, {w: {f"{name}:mode": m} | side for w, m in modes.items()})


def _rubbing(point: OperatingPoint) -> Iterator[ContactState]:
    """Bearings and worms, which stick as a stiff spring does."""
    layout = point.setup.layout
    for kind, surface in ((RevoluteJoint, "pin"), (GearMesh, "flanks")):
        for part in layout.of_type(kind):
            if not point.value(f"{part}.case:{'loaded' if kind is RevoluteJoint else 'worm'}"):
                continue
            if not (point.values[f"{part}.static_friction"] or point.values.get(f"{part}.preload_torque")):
                continue
            speed = abs(point.value(point.model.rates[f"{part}.{surface}.deformation"]))
            found = "stuck" if speed < point.values[f"{part}.threshold_speed"] else "slipping"
            smooth = {f"{part}.{short}": 0.0 for short in ("static_friction", "dynamic_friction", "preload_torque")}
            choices: dict[str, Values] = {found: {}, "slipping": smooth}
            if kind is RevoluteJoint and f"{part}.base_speed" not in layout.signals:
                choices["stuck"] = {f"{part}.base_speed": point.value(f"{part}.speed"), f"{part}.pin.deformation": 0.0}
            yield ContactState(f"{part}.{surface}", "friction", found, found, choices)


def passing_states(point: OperatingPoint, contacts: list[ContactState], period: float) -> list[str]:
    """Warnings of slips that end within `period`."""
    warnings = []
    for name in (
        c.name for c in contacts if c.found == c.used == "slipping" and c.name in point.model.stick_slip.rules
    ):
        row = point.model.mechanics.constraints[name].row
        slip, rate = (sum(point.value(f) * point.value(c + end) for c, f in row.items()) for end in ("", ":rate"))
        if slip * rate < 0 and -slip / rate < period:
            warnings.append(
                f"This state is not steady: at its present rate, {name} stops slipping in {-1e3 * slip / rate:.3g} ms,"
                " within one cycle of the lowest mode. Choose another time with --at, or give --state."
            )
    return warnings
