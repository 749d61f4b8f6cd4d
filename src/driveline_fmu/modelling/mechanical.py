"""What a part with flanges can say: bodies, gears, torques and friction. docs/reference/conventions.md fixes the signs.

Wherever a `speed` is asked for, any sum of the part's speeds with factors will do, such as `a.speed - ratio * b.speed`.
A factor may change with angles and other continuous states.
"""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple

from driveline_fmu.modelling.component import Component, name_of, notice
from driveline_fmu.modelling.declaration import Group, number_or_formula, output, parameter
from driveline_fmu.modelling.flange import Flange
from driveline_fmu.modelling.housing import Housing
from driveline_fmu.modelling.statements import Contact, Imposed, Motion, Period, Statements
from driveline_fmu.symbolic.calculus import changes
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, fabs, maximum, minimum, negate, where

SPEED_TOLERANCE, SPEED_ROUNDING = 1e-6, 3e-12  # rad/s
LOAD_SHARE, LEAST_LOAD = 1e-5, 1e-5  # the most that a spring's load may err by: a share, and N.m or N
RIGID_SWING = 5e-5  # s per radian of a vibration; a spring that is quicker stands for a rigid join
# As the firmness of `in_step`, between 0 for not at all and 1 for gear teeth: a shaft gives way to known speeds, and a
# clutch counts only where nothing else fixes the speed.
ELASTICALLY, LOOSELY = 0.75, 0.5
# For what even those leave open, in this order. The first counts only for a speed that would else be positive.
IF_POSITIVE, AT_REST, AS_A_LAST_RESORT = 0.375, 0.25, 0.125
MOST_HARMONICS = 360
BODY, COORDINATE = 2, 3  # how much a speed is wanted as a state, where gears leave a choice


def strain_tolerance(usual: Scalar, strain: Scalar, stiffness: Scalar, swing_time: Scalar) -> Scalar:
    """The `usual` one, unless a stiff spring between heavy bodies would hide a vibration of its load in that."""
    least = maximum(LEAST_LOAD / maximum(stiffness, TINY), SPEED_ROUNDING * swing_time)
    return where(swing_time > RIGID_SWING, minimum(maximum(LOAD_SHARE * fabs(strain), least), usual), usual)


def nominal_strain(stiffness: Scalar) -> Scalar:
    """For a host's solver, which would else allow a stiff spring a large error in its load."""
    return 100 / maximum(stiffness, 1e5)


class Friction(NamedTuple):
    """What `add_friction` gives back."""

    torque: Scalar  # positive against a positive slip
    slip: Scalar  # exactly 0 while it holds
    holds: Scalar
    power: Scalar  # the rate at which it makes heat


class Energy(Group):
    stored = output("J", "Kinetic and potential energy, shafts aside")
    dissipated = output("J", "Heat made since the start")
    supplied = output("J", "Work put in since the start other than through the flanges")


class Mechanical(Component):
    """A part with flanges. Its energy outputs follow from its statements, unless it sets them itself."""

    dead_centres: ClassVar[bool] = True  # a factor that varies in a gear may pass through zero, as a piston's does

    energy: Any = Energy()
    heat_flow = output("W", "Rate at which it makes heat")
    excess_inertia = output("kg.m2", "Inertia that the shafts' delay adds and that could not be made up for")
    tolerated_inertia = parameter(
        "kg.m2", 0, "No warning is given for an excess_inertia below this, or below half the part's own", at_least=0
    )

    def add_body(self, inertia: Scalar, speed: Scalar) -> None:
        """`inertia` turns at `speed`, which may be a declared state that is then a speed of the part's own."""
        said = self._statements
        said.bodies[len(said.bodies)] = (number_or_formula(inertia), self._speed(speed))
        if speed.name:
            said.speeds.setdefault(speed.name, BODY)

    def _speed(self, speed: Scalar) -> Scalar:
        declared = self.variables().get(getattr(speed, "name", "").removeprefix(self._statements.prefix))
        if is_number(speed) or (declared and declared.causality in ("parameter", "input")):
            given = f"'{declared.name}'" if declared else "a flange" if isinstance(speed, Flange) else repr(speed)
            raise TypeError(f"{given} stands where a speed is asked for, such as self.a.speed")
        return speed

    def add_gear(self, speed: Scalar) -> Scalar:
        """`speed` is always zero. Gives the torque that the mesh takes along it."""
        said = self._statements
        name = f"{said.prefix}gear:{len(said.gears)}"
        said.gears[name] = self._speed(speed)
        return symbol(name)

    def add_torque(
        self, torque: Scalar, speed: Scalar, *, work: Literal["supplied", "heat", "stored"] = "supplied"
    ) -> None:
        """`torque` speeds up `speed`. Its `work` comes from outside, is lost as heat, or is in what the part stores."""
        said, speed = self._statements, self._speed(speed)
        said.torques[speed.index] = (said.torques.get(speed.index, (0.0,))[0] + torque, speed)
        if work == "supplied":
            self.supply(torque * speed)
        elif work == "heat":
            self.dissipate(-torque * speed)
        elif work != "stored":
            raise TypeError(f"work = {work!r}: it must be 'supplied', 'heat' or 'stored'")

    def add_friction(
        self,
        name: str,
        slip: Scalar,
        limit: Scalar,
        *,
        holding_limit: Scalar = None,
        grows_with: tuple[Scalar, Scalar | Callable[[int, int], Scalar]] = (0.0, 0.0),
        rigid: Scalar = False,
        latches: Scalar = False,
    ) -> Friction:
        """The speed `slip` slides against the torque `limit`, or is held at zero by up to `holding_limit`.

        With `grows_with=(load, share)`, both limits grow by `share` times the size of `load`, which is the torque of
        one of the part's gears or frictions. `share` may be a function of the signs of the slip and of the load.
        While `rigid`, any slip ends at once. While it `latches`, it never lets go once it has stopped.
        """
        load, share = grows_with
        shares = tuple(share(way, side) if callable(share) else share for way in (1, -1) for side in (1, -1))
        holding = limit if holding_limit is None else holding_limit
        full = self._statements.prefix + name
        if full in self._statements.contacts:
            raise TypeError(f"there is a friction called '{name}' already. Give each its own name")
        self._statements.contacts[full] = Contact(self._speed(slip), limit, holding, load, shares, rigid, latches)
        torque, shown_slip, holds = (symbol(f"{full}:{member}") for member in ("torque", "slip", "holds"))
        self.dissipate(torque * shown_slip)
        return Friction(torque, shown_slip, holds, torque * shown_slip)

    def add_one_way(self, name: str, slip: Scalar) -> Friction:
        """The speed `slip` is free to be negative, and is held at zero by whatever it takes to keep it from rising."""
        torque = symbol(f"{self._statements.prefix}{name}:torque")
        self.in_step(slip, IF_POSITIVE)
        # It holds more than any positive torque, and no negative one. A positive slip from an impact ends at once.
        holding = 2 * maximum(torque, 0.0) + TINY
        return self.add_friction(name, slip, 0.0, holding_limit=holding, rigid=slip > 100 * SPEED_TOLERANCE)

    def add_motion(self, name: str, speed: Scalar, acceleration: Scalar, *, when: Scalar = True) -> Scalar:
        """Prescribe the acceleration of `speed`, `when` the parameters say so. Gives the torque that this takes."""
        full = self._statements.prefix + name
        self._statements.motions[full] = Motion(speed, acceleration, when)
        self.supply(-symbol(f"{full}:torque") * speed)
        return -symbol(f"{full}:torque")

    def impose(self, name: str, speed: Scalar, asked: Imposed, *, when: Scalar = True) -> Scalar:
        """Make `speed` follow an input. Gives the torque that this takes."""
        full = self._statements.prefix + name
        self._statements.imposed[full] = asked
        return self.add_motion(name, speed, 0.0, when=when) + symbol(f"{full}:jolt")

    def periodic(
        self, angle: Scalar, speed: Scalar, period: Scalar, *, harmonics: Scalar = 1, when: Scalar = True
    ) -> None:
        """The state `angle` turns at `speed`, and the equations repeat with it every `period`, `when` it matters.

        No solver step passes over any of the first `harmonics`. A linear analysis takes the mean over a period, and
        what is left as excitation.
        """
        if is_number(harmonics) and harmonics not in range(1, MOST_HARMONICS + 1):
            raise TypeError(f"harmonics = {harmonics!r}: it must be a whole number from 1 to {MOST_HARMONICS}")
        self.der(angle, speed)
        self._statements.periods[name_of(angle)] = Period(number_or_formula(period), harmonics, when)

    def coordinate(self, state: Scalar, speed: Scalar) -> None:
        """Name `speed`, and have the solver integrate just that. A small difference then keeps its digits."""
        self._statements.speeds[name_of(state)] = COORDINATE
        self.add_gear(state - speed)

    def in_step(self, speed: Scalar, firmness: Scalar = 1.0) -> None:
        """`speed` is zero in steady running, as across a spring. Initial speeds and overall ratios follow from that."""
        said = self._statements
        said.in_step[len(said.in_step)] = (speed, firmness)

    def acceleration_of(self, speed: Scalar) -> Scalar:
        """Of a flange's speed or one of the part's own."""
        return 0.0 if is_number(speed) else symbol(f"{name_of(speed)}:rate")

    def inertia_along(self, speed: Scalar) -> Scalar:
        """The inertia that a torque along `speed` meets, with all that is rigidly joined and no friction holding."""
        said = self._statements
        name = next(
            (known for known, along in said.reflected.items() if along is speed),
            f"{said.prefix}reflected:{len(said.reflected)}",
        )
        said.reflected[name] = speed
        return symbol(name)

    def require_inertia(self, condition: Scalar, text: str, *values: Scalar) -> None:
        """As `require`, but void where a rigid join may bring the inertia that the part lacks."""
        self._statements.notices_alone[text] = notice(negate(condition), True, text, values)

    def store(self, energy: Scalar) -> None:
        """Potential energy."""
        self._book("stored", energy)

    def supply(self, power: Scalar) -> None:
        self._book("supplied", power)

    def dissipate(self, power: Scalar) -> None:
        self._book("dissipated", power)

    def _book(self, account: str, amount: Scalar) -> None:
        energies = self._statements.energies
        energies[account] = energies.get(account, 0.0) + amount

    def _conclude(self) -> None:
        said, energy = self._statements, self.energy
        if isinstance(housing := getattr(self, "housing", None), Housing):
            self.add_body(housing.inertia, housing.speed)
            self.start(housing.speed, housing.initial_speed)
            self.in_step(housing.speed, ELASTICALLY)

        def is_open(account: str) -> bool:
            name = f"{said.prefix}energy.{account}"
            return getattr(energy, account) is symbol(name) and name not in said.rates

        if is_open("stored"):
            kinetic = sum(inertia * speed**2 for inertia, speed in said.bodies.values()) / 2
            energy.stored = kinetic + said.energies.get("stored", 0.0)
        for account, integrate in (("supplied", self.der), ("dissipated", self.accumulate)):
            if is_open(account):
                said.outputs[f"{said.prefix}energy.{account}"] = 0.0  # unless some case makes it a state
                if account in said.energies:
                    integrate(getattr(energy, account), said.energies[account])
        if type(self).heat_flow is Mechanical.heat_flow and self.heat_flow is symbol(f"{said.prefix}heat_flow"):
            self.heat_flow = heat_flow_of(said, energy.dissipated)
        said.energies.clear()


def heat_flow_of(said: Statements, dissipated: Scalar) -> Scalar:
    """The rate of a part's `energy.dissipated`, which is a state or a formula."""
    if getattr(dissipated, "name", "") != f"{said.prefix}energy.dissipated" and "dissipated" in said.energies:
        return said.energies["dissipated"]
    return changes({"": dissipated}, said.rates)[""]
