"""What a vehicle's engine or motors can do, as its driver feels it."""

from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from typing import Any

from driveline_fmu.compiler.trace import on_symbols
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import Substitution, gradients, names_in
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, fabs, maximum, minimum, where
from driveline_fmu.vehicle.settling import Settling
from driveline_fmu.vehicle.train import STILL, Train

FASTEST_MOTOR = 2000.0  # rad/s, which stands for the limit of one that has none
POINTS, HIGHEST = 17, 0.97  # at which an engine is tried, from idle to this share of its limit


class EnginePower:
    """From the engine's own equations, as a dynamometer would find it. So it may be a user's own part."""

    def __init__(self, train: Train, part: str) -> None:
        self.train, self.part = train, part
        self.engine = engine = on_symbols(train.model.topology.parts[part], f"{part}.")
        self.limit_speed, span = engine.limit_speed, HIGHEST * engine.limit_speed - engine.idle_speed
        self.speeds = [engine.idle_speed + span * number / (POINTS - 1) for number in range(POINTS)]
        self._torque = self._steady_torque()
        self.torques = [self.torque_at(speed, 1.0) for speed in self.speeds]
        self.peak_speed, self.peak_torque, self.most_power = self.speeds[0], self.torques[0], 0.0
        for speed, torque in zip(self.speeds, self.torques, strict=True):
            self.peak_speed = where(torque > self.peak_torque, speed, self.peak_speed)
            self.peak_torque = maximum(self.peak_torque, torque)
            self.most_power = maximum(self.most_power, speed * torque)
        slow, fast = self.speeds[POINTS // 2], self.speeds[-1]  # clear of the idle governor
        self.braking_slope = maximum((self.torque_at(slow, 0.0) - self.torque_at(fast, 0.0)) / (fast - slow), 0.0)
        self.braking_torque = maximum(-self.torque_at(slow, 0.0) - self.braking_slope * slow, 0.0)

    def torque_at(self, speed: Scalar, throttle: Scalar) -> Scalar:
        return Substitution({"tried:speed": speed, "tried:throttle": throttle})(self._torque)

    def as_known_by(self, known: Any) -> Iterator[tuple[Scalar, Scalar]]:
        """The parameters of a driver's or a controller's outline of the engine, each with its formula."""
        yield known.idle_torque, maximum(self.torques[0], 1e-3)
        yield known.peak_torque, maximum(self.peak_torque, 1e-3)
        yield known.peak_speed, self.peak_speed
        yield known.braking_torque, self.braking_torque
        yield known.braking_slope, self.braking_slope

    def speed_for(self, torque: Scalar, at_most: Scalar) -> Scalar:
        """The lowest at which it gives `torque`."""
        found = at_most
        for (s0, t0), (s1, t1) in pairwise(zip(self.speeds, self.torques, strict=True)):
            reached = s0 + (s1 - s0) * clip((torque - t0) / maximum(t1 - t0, TINY), 0, 1)
            found = where(t1 >= torque, minimum(found, reached), found)
        return found

    def _steady_torque(self) -> Scalar:
        """With its other inputs at their defaults, and each lag run out."""
        model, part = self.train.model, self.part
        said, declared = model.traces[part].said, model.topology.parts[part].variables()
        held: Values = {f"{part}.{name}": v.default for name, v in declared.items() if v.causality == "input"}
        turning = [*said.speeds, *(f"{flange}.speed" for flange in model.traces[part].flanges)]
        turning = [name for name in turning if not name.endswith(".housing.speed")]
        held |= dict.fromkeys([*turning, f"{part}.initial_speed"], symbol("tried:speed"))
        held[f"{part}.throttle"] = symbol("tried:throttle")
        states = dict.fromkeys(name for name in said.rates if name not in held)
        loose = Settling(model, held, states)
        torque = loose(self.engine.torque)
        lags = sorted(names_in(torque) & states.keys())
        values = Settling(model, held)({name: symbol(name) for name in states})
        for name in lags * len(lags):  # one lag may feed the next
            rate = loose(said.rates[name])
            rate, slope = Substitution(values)([rate, gradients([rate], {name})[0].get(name, 0.0)])
            values[name] -= where(slope < 0, rate / minimum(slope, -TINY), 0.0)
        return Substitution(values)(torque)


class MotorPower:
    """All the motors as one, which turns with the power source. A hybrid's controller says what the pedal asks for."""

    def __init__(self, train: Train) -> None:
        self.train, parts, peers = train, train.model.topology.parts, train.roles.peers
        self.motors, self.controllers = (
            {part: on_symbols(parts[part], f"{part}.") for part in peers[role]}
            for role in ("motor", "motor_controller")
        )

    def per_speed(self, part: str, gear: int = 1) -> Scalar:
        """Its speed over road speed."""
        return fabs(self.train.running[gear](self.train.as_speeds(f"{part}.speed")))

    def is_reversed_for(self, part: str) -> Scalar:
        """Whether a gearbox lets it keep its way in reverse."""
        forward, backward = (self.train.running[gear](self.train.as_speeds(f"{part}.speed")) for gear in (1, -1))
        return forward * backward < -STILL

    def worked_by(self, controller: Any) -> list[str]:
        """The motors that take its request as it is, or else the one whose speed it reads."""
        wires = {(wire.source, wire.target) for wire in self.train.model.topology.wires}
        prefix = controller.throttle.name.removesuffix("throttle")
        asked = [m for m in self.motors if (f"{prefix}torque_request", f"{m}.torque_request") in wires]
        return asked or [m for m in self.motors if (f"{m}.speed", f"{prefix}motor_speed") in wires] or list(self.motors)

    @property
    def limit_speed(self) -> Scalar:
        limits = (self.motors[m].max_speed / maximum(self._share(m), TINY) for m in self._driving)
        return reduce(minimum, limits, FASTEST_MOTOR)

    @property
    def peak_torque(self) -> Scalar:
        if self.hybrid:
            return self.hybrid.max_torque
        return sum(self.motors[m].max_torque * self._share(m) for m in self._driving)

    @property
    def most_power(self) -> Scalar:
        if self.hybrid:
            return self.hybrid.max_power
        return sum(where(self._share(m) > 0, self.motors[m].max_power, 0.0) for m in self._driving)

    @property
    def braking_torque(self) -> Scalar:
        return sum(c.coast_torque * self._share(m) for c in self.controllers.values() for m in self.worked_by(c))

    @property
    def braking_speed(self) -> Scalar:
        """Below which the braking torque fades."""
        fading = [(c, m) for c in self.controllers.values() if hasattr(c, "coast_speed") for m in self.worked_by(c)]
        return reduce(maximum, (c.coast_speed / maximum(self._share(m), TINY) for c, m in fading), 0.0)

    @property
    def hybrid(self) -> Any:
        return next(
            (c for c in self.controllers.values() if hasattr(c, "max_torque") and hasattr(c, "max_power")), None
        )

    @property
    def _driving(self) -> list[str]:
        """A generator's speed does not follow from the car's."""
        return self.worked_by(self.hybrid) if self.hybrid else list(self.motors)

    def _share(self, part: str) -> Scalar:
        """Its speed over the power source's."""
        return self.per_speed(part) / maximum(self.per_speed(self.train.roles["power_source"]), TINY)
