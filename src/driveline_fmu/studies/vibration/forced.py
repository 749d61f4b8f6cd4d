"""Steady vibration against speed, in every shaft, damper and mesh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from driveline_fmu.components import Gear, GearMesh, TorsionDamper
from driveline_fmu.components.rotating.shaft import Shaft
from driveline_fmu.errors import InputError
from driveline_fmu.studies.vibration.contacts import ContactState, with_contacts
from driveline_fmu.studies.vibration.dry_friction import friction_torques
from driveline_fmu.studies.vibration.given_orders import GivenOrder
from driveline_fmu.studies.vibration.grids import resolving
from driveline_fmu.studies.vibration.linear_model import Complexes, Floats
from driveline_fmu.studies.vibration.operating_point import OperatingPoint
from driveline_fmu.studies.vibration.orders import RPM, Running
from driveline_fmu.studies.vibration.plant import Plant, orders_of, plant_at
from driveline_fmu.studies.vibration.speed_range import SpeedRange
from driveline_fmu.studies.vibration.synthesis import Synthesis
from driveline_fmu.system.linear.steady import steady, with_motions_held

_WEAKEST = 1e-5  # of the strongest order that a part excites, below which one is left out
_FAINTEST = 3e-3  # of a torque's peak. An order that reaches this in none is added up, but not listed
_TORQUES = {TorsionDamper: "torque", GearMesh: "mesh_torque", Gear: "torque"}


@dataclass(frozen=True, eq=False)
class Vibration:
    """Of one part's torque, in SI. Each array has a value for each speed."""

    harmonics: dict[float, Complexes]
    """By order. The torque is the mean plus each `abs(h) * cos(order * angle + phase(h))`."""
    mean: Floats
    lowest: Floats
    """Of all orders added with their phases, about the mean. The first row is for normal firing, then each misfire."""
    highest: Floats
    heat: Floats
    """That its damping makes, in W, in the same rows. 0 for a mesh."""

    @property
    def synthesised(self) -> Floats:
        """Half the range of all orders added with their phases."""
        return np.asarray(self.by_case[0])

    @property
    def by_case(self) -> Floats:
        return (self.highest - self.lowest) / 2

    @property
    def worst(self) -> Floats:
        """The most that is synthesised, with any misfire that was asked for or with none."""
        return np.asarray(self.by_case.max(axis=0))


class _Solved(NamedTuple):
    harmonics: Complexes  # by part and order
    mean: Floats  # by part
    lowest: Floats  # by case and part
    highest: Floats
    heat: Floats


class Forced:
    """`unchosen` is the operating point before any contact was put into another state."""

    def __init__(
        self,
        unchosen: OperatingPoint,
        running: Running,
        contacts: Sequence[ContactState],
        given: Sequence[GivenOrder],
        speeds: Floats,
        *,
        by_parts: bool,
        misfire: bool,
        damping: float,
    ) -> None:
        self._running, self._given, layout = running, given, unchosen.layout
        # Any load closes a lash. Whether the vibration opens it again is judged afterwards.
        taken = {c.name: c.used if c.is_chosen else "closed" for c in contacts if c.is_chosen or c.kind == "lash"}
        dry = [p for p in layout.of_type(TorsionDamper) if f"{p}.hysteresis" not in taken]
        taken |= {f"{part}.hysteresis": "open" for part in dry}  # as their friction is added for each amplitude
        self._chosen, self._dry = set(taken), dry
        sides = [f"{part}.{side}.torque" for part in dry for side in "ab"]
        self._inputs = list(dict.fromkeys([*sides, *(each.input for each in given)]))
        changes = {k: v for c in contacts if c.name in taken for k, v in c.choices[taken[c.name]].items()}
        self._start = unchosen.changed(changes)

        torques = dict.fromkeys(layout.of_type(Shaft), "torque")
        torques |= {part: output for kind, output in _TORQUES.items() for part in layout.of_type(kind)}
        self.parts = list(torques)
        if not torques:
            raise InputError(f"{unchosen.title} has no shaft, damper or mesh whose torque could vibrate.")
        damped = [part for part in self.parts if part in layout.between or part in layout.of_type(TorsionDamper)]
        dampers = [(part, *each) for part in damped for each in unchosen.model.traces[part].said.torques.values()]
        self._heated = np.equal.outer([self.parts.index(part) for part, *_ in dampers], range(len(self.parts))) * 1.0
        pieces = {shaft: np.flatnonzero(self._heated[:, n]) for n, shaft in enumerate(layout.of_type(Shaft))}
        self._in_pieces = {self.parts.index(shaft): own for shaft, own in pieces.items() if len(own) > 1}
        outputs = [f"{part}.{output}" for part, output in torques.items()]
        rubbing = [unchosen.model.mechanics.contacts[f"{part}.hysteresis"] for part in dry]
        outputs += [*(each.slip for each in rubbing), *(each.limit for each in rubbing)]
        outputs += [each[column] for column in (1, 2) for each in dampers]

        self.misfiring = self._cylinders() if misfire else []
        cases = [{}, *({f"{part}.load": 0.0} for part in self.misfiring)] * by_parts

        def plant(speed: float) -> Plant:
            return plant_at(self.point_at(speed), self._inputs, outputs, damping, cases)

        self._range = SpeedRange(
            plant, speeds, running.corners(part for cycle in running.cycles for part in cycle.parts)
        )
        own = self._strong_orders() if by_parts else {}
        self.orders = sorted({_rounded(order) for order in (*own.values(), *(each.order for each in given))})
        if not self.orders:
            raise InputError(
                f"No part of {unchosen.title} excites it. Give it a Cylinder, a Propeller, a CardanJoint, a ripple or a"
                ' transmission error; or give --from INPUT, with any --order "2=50 N.m".'
            )
        self._places = [self.orders.index(_rounded(each.order)) for each in given]
        shares = np.zeros((len(self.orders), len(orders_of(running.cycles))))
        shares[[self.orders.index(_rounded(order)) for order in own.values()], list(own)] = 1
        self._range.regroup_orders(shares)
        self._synthesis, self._solved = Synthesis(self.orders), dict[float, _Solved]()

    def point_at(self, speed: float) -> OperatingPoint:
        try:
            point = steady(self._running.at(self._start, speed), self._chosen)
        except InputError as error:
            raise InputError(f"At {speed * RPM:.0f} rpm: {error}") from None
        return with_contacts(with_motions_held(replace(point, warnings=[]), self._inputs), {})[0]

    def _cylinders(self) -> list[str]:
        inputs = self._start.layout.settable
        found = [part for cycle in self._running.cycles for part in cycle.parts if f"{part}.load" in inputs]
        if not found:
            raise InputError("--misfire: no Cylinder turns in this system, nor another periodic part with a `load`.")
        return found

    def _strong_orders(self) -> dict[int, float]:
        """By their places among the pushes."""
        sizes = np.max([abs(plant.pushes[0]).max(axis=0) for plant in self._range.plants.values()], axis=0)
        orders, rows = orders_of(self._running.cycles), sizes.max(axis=0, initial=0.0)
        kept = np.flatnonzero((sizes > _WEAKEST * rows)[:, rows > 1e-12 * rows.max(initial=0.0)].any(axis=1)).tolist()
        return {place: orders[place] for place in kept}

    def _solve(self, speed: float) -> _Solved:
        if speed in self._solved:
            return self._solved[speed]
        plant, count = self._range.at(speed), len(self.parts)
        sizes = np.zeros((len(self.orders), len(self._inputs)), complex)
        for place, each in zip(self._places, self._given, strict=True):
            sizes[place, self._inputs.index(each.input)] += each.at(speed)
        pushes = plant.by_inputs(sizes) + (plant.pushes if plant.pushes.size else 0)
        found, heat = self._with_friction(plant, speed * np.array(self.orders), pushes)
        torques, speeds = np.split(found[..., count + 2 * len(self._dry) :], 2, axis=-1)
        heat -= 0.5 * (torques * speeds.conj()).real.sum(axis=1) @ self._heated
        for part, pieces in self._in_pieces.items():  # a shaft is judged where it carries most
            worst = pieces[np.linalg.norm(torques[..., pieces], axis=1).argmax(axis=1)]
            found[..., part] = -torques[np.arange(len(worst)), :, worst]
        harmonics = found[..., :count].transpose(0, 2, 1)
        solved = _Solved(harmonics[0].copy(), plant.means[:count], *self._synthesis.extremes(harmonics), heat.clip(0))
        return self._solved.setdefault(speed, solved)

    def _with_friction(self, plant: Plant, rates: Floats, pushes: Complexes) -> tuple[Complexes, Floats]:
        """The outputs by case and order, and the heat of dry friction by case and part."""
        count, dry, cases = len(self.parts), len(self._dry), pushes.shape[1]
        units = np.eye(len(self._inputs), dtype=complex)
        along = [plant.by_inputs(np.tile(units[2 * n] - units[2 * n + 1], (len(rates), 1))) for n in range(dry)]
        found, by_friction = np.split(plant.outputs(rates, np.concatenate([pushes, *along], axis=1)), [cases])
        heat, slips = np.zeros((cases, count)), slice(count, count + dry)
        places = [self.parts.index(part) for part in self._dry]
        for case in range(cases if dry else 0):
            torques = friction_torques(found[case, :, slips], by_friction[..., slips], plant.means[slips.stop :][:dry])
            found[case] -= np.einsum("od,doy->oy", torques, by_friction)
            found[case][:, places] += torques
            heat[case, places] = 0.5 * (torques * found[case, :, slips].conj()).real.sum(axis=0)
        return found, heat

    def resolved(self, speeds: Floats, more: Sequence[float] = ()) -> Floats:
        """With every critical speed among them, and enough others to draw each peak."""

        def curves(points: Floats) -> Floats:
            ranges = [each.highest - each.lowest for each in map(self._solve, points.tolist())]
            return np.array([np.append(each[0], each.max(axis=0)) for each in ranges])

        return resolving(speeds, [*self._range.critical_speeds(np.array(self.orders)), *more], curves)

    def vibration(self, speeds: Floats) -> dict[str, Vibration]:
        solved = [self._solve(speed) for speed in speeds.tolist()]
        harmonics, mean, *by_case = (np.stack(member, axis=-1) for member in zip(*solved, strict=True))
        peaks = np.nan_to_num(abs(harmonics)).max(axis=-1)
        strong = np.flatnonzero((peaks > _FAINTEST * peaks.max(axis=1, keepdims=True)).any(axis=0)).tolist()
        listed = sorted({*strong, *self._places}) or [0]
        return {
            part: Vibration({self.orders[k]: harmonics[n, k] for k in listed}, mean[n], *(m[:, n] for m in by_case))
            for n, part in enumerate(self.parts)
        }


def _rounded(order: float) -> float:
    """So that orders which differ only by rounding add up."""
    return float(f"{order:.9g}")
