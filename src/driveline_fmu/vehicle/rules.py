"""What a vehicle adds to its parts' equations: what the driver knows of it, and how it starts.

These are formulas, and go into the one-piece FMU. So they follow whatever a host sets there.
"""

from functools import reduce
from itertools import pairwise
from typing import Any

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.in_step import Known
from driveline_fmu.compiler.start import StartRules, is_given
from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.compiler.trace import on_symbols
from driveline_fmu.components import Clutch, Driver, ShiftController
from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.components.vehicle.driver import FEEDING_BAND, bite_speed
from driveline_fmu.modelling.statements import Values
from driveline_fmu.physics.tyre import GRAVITY
from driveline_fmu.symbolic.calculus import Substitution
from driveline_fmu.symbolic.expression import as_set, symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, either, fabs, maximum, minimum, negate, pick, where
from driveline_fmu.vehicle.roles import roles_in
from driveline_fmu.vehicle.shift_rules import Automatic

# What the maneuver says. `revs` is 0 unless an engine speed sets the car's.
REVS, REVVED, TOLERATED_MASS = "setting.revs", "setting.revved", "setting.tolerated_mass"
GEARS = range(-1, MOST_GEARS + 1)
FASTEST_MOTOR = 2000.0  # rad/s, which stands for the limit of one that has none
AT_THE_ROAD = 0.85  # share of the power source's work, for guesses at the top speed and the launch
REACTION_TIME = 0.1  # s, where no engine's lag stands between the foot and the shafts


def vehicle_rules(model: FlatModel) -> StartRules:
    return _Vehicle(model).rules()


class _Vehicle:
    def __init__(self, model: FlatModel) -> None:
        self.model, self.roles = model, roles_in(model.topology)
        parts: dict[str, Any] = {r: on_symbols(model.topology.parts[p], f"{p}.") for r, p in self.roles.items()}
        self.chassis, self.driver = parts["chassis"], parts["driver"]
        self.engine: Any = parts.get("engine")
        self.motor: Any = None if self.engine else parts.get("motor")
        self.source: Any = self.engine or self.motor
        self.gearbox: Any = parts.get("gearbox")
        self.converter: Any = parts.get("converter")
        self.motors, self.motor_controllers = (
            [on_symbols(model.topology.parts[part], f"{part}.") for part in self.roles.peers[role]]
            for role in ("motor", "motor_controller")
        )
        shifts_itself = self.gearbox and issubclass(model.topology.parts[self.roles["gearbox"]], ShiftController)
        self.automatic = Automatic(model.topology, self.roles["gearbox"]) if shifts_itself else None
        self.running = {gear: self._running(gear) for gear in GEARS if gear}
        # The power source's speed over road speed.
        self.gearing = {
            gear: running(self.source.speed) if self.source else 1.0 for gear, running in self.running.items()
        }

    def _running(self, gear: int) -> Substitution:
        """The speeds at 1 m/s."""
        known = [Known(self.chassis.speed, 1.0), *self._closed(gear, coupled=True)]
        return self.model.in_step(known, {self.gearbox.gear.name: gear} if self.gearbox else {}, resting=False)

    def _closed(self, gear: Scalar, coupled: Scalar) -> list[Known]:
        """The clutches that hold in `gear`. While `coupled`, a torque converter counts as one."""
        topology, closed = self.model.topology, self.automatic.closed(gear) if self.automatic else []
        taken = {wire.target for wire in topology.wires} | {join[0] for join in topology.joins if join[1] == GROUND}
        for part, kind in topology.parts.items():
            if issubclass(kind, Clutch) and taken.isdisjoint(f"{part}.{name}" for name in ("engagement", "a", "b")):
                closed.append(Known(symbol(f"{part}.slip"), 0.0, as_set(f"{part}.engagement") > 0))
        return closed + ([Known(self.converter.slip, 0.0, coupled)] if self.converter else [])

    def rules(self) -> StartRules:
        chassis, driver = self.chassis, self.driver
        rules = StartRules(self._knowledge() | self._tolerated_inertias(), pace=chassis.speed, steady=True)
        rules.definitions = {driver.acceleration.name: chassis.acceleration}
        rules.unmoved = self._turning_in()
        rules.facts = {f"gearing[{gear}]": gearing for gear, gearing in self.gearing.items()}
        rules.facts |= {f"effective_mass[{gear}]": self.model.inertia_at(r) for gear, r in self.running.items()}
        rules.facts |= {"cruise_shift_speed": driver.cruise_shift_speed, "gears": driver.gears}
        rules.facts |= self._top_speeds() | {"has_clutch_pedal": float(not (self.automatic or self.motor))}
        if self.automatic:
            rules.parameters |= self.automatic.knowledge(self.running, self.engine, self.converter)
            rules.parameters[self.gearbox.initial_gear.name] = driver.initial_gear
            rules.facts["cruise_shift_speed"] = 0.75 * self.gearbox.upshift.light[0]
        if self.engine:
            self._start_the_engine(rules)
        elif self.motor:
            self._start_the_motor(rules)
        return rules

    def _turning_in(self) -> Values:
        """A car that is steered from the first instant comes out of a straight, as in a step steer."""
        chassis, driver = self.chassis, self.driver
        steered = where(driver.row.holds_heading, driver.host.steering, chassis.steering) != 0
        lateral = [chassis.lateral_speed, chassis.yaw_rate, chassis.rolling_force]
        lateral += [wheel.side_slip for wheel in chassis.wheel.members().values()]
        return {state.name: steered for state in lateral}

    def _per_speed(self, motor: Any) -> Scalar:
        """Its speed over road speed, in first gear."""
        return fabs(self.running[1](motor.speed))

    def _share(self, motor: Any) -> Scalar:
        """Its speed over the power source's."""
        return self._per_speed(motor) / maximum(self._per_speed(self.source), TINY)

    def _worked_by(self, controller: Any) -> list[Any]:
        """The motors that take its request as it is, or else the one whose speed it reads."""
        wires = {(wire.source, wire.target) for wire in self.model.topology.wires}
        asked = [m for m in self.motors if (controller.torque_request.name, m.torque_request.name) in wires]
        return asked or [m for m in self.motors if (m.speed.name, controller.motor_speed.name) in wires] or self.motors

    def _limit_speed(self) -> Scalar:
        if self.engine:
            return self.engine.limit_speed
        return reduce(minimum, (m.max_speed / maximum(self._share(m), TINY) for m in self.motors), FASTEST_MOTOR)

    def _motor_power(self) -> Scalar:
        return sum(where(self._share(motor) > 0, motor.max_power, 0.0) for motor in self.motors)

    def _top_speeds(self) -> Values:
        """The cube of the speed at which drag takes all the power, and the power source's highest speed."""
        if not self.source:
            return {}
        chassis, power = self.chassis, 0.0 if self.engine else self._motor_power()
        if self.engine:
            curve = self.engine.torque_map()
            for speed, torque in zip(curve.speeds, curve.torques, strict=True):
                power = maximum(power, speed * torque)
        drag = chassis.air_density * chassis.drag_coefficient * chassis.frontal_area / 2
        return {"cubed_top_speed": AT_THE_ROAD * power / maximum(drag, 1e-6), "limit_speed": self._limit_speed()}

    def _first_gearing(self) -> Scalar:
        return pick(self.driver.initial_gear, [self.gearing[number or 1] for number in GEARS], first=-1)

    def _first_speed(self, least_revs: Scalar) -> tuple[Scalar, Scalar]:
        """The car's, and whether it follows from the power source's."""
        own, cars, gearing = self.source.initial_speed.name, self.chassis.initial_speed.name, self._first_gearing()
        by_revs = both(symbol(REVS) > 0, negate(is_given(cars)))
        revs = where(is_given(own), as_set(own), maximum(symbol(REVS) * self._limit_speed(), least_revs))
        return where(by_revs, revs / where(gearing == 0, 1.0, gearing), as_set(cars)), by_revs

    def _start_the_motor(self, rules: StartRules) -> None:
        speed, by_revs = self._first_speed(0.0)
        rules.known = [Known(self.chassis.speed, speed, by_revs), *self._closed(self.driver.initial_gear, True)]
        rules.pace = where(by_revs, self.motor.speed, self.chassis.speed)
        rules.steady = either(speed != 0, self.driver.asked_throttle == 0)  # a launch begins with slack shafts

    def _start_the_engine(self, rules: StartRules) -> None:
        """In gear, the engine keeps pace with the car. Otherwise it idles, or waits where the clutch bites."""
        chassis, driver, engine = self.chassis, self.driver, self.engine
        gear, gearing = driver.initial_gear, self._first_gearing()
        engine_is_given, given = is_given(engine.initial_speed.name), as_set(engine.initial_speed.name)
        speed, by_revs = self._first_speed(engine.idle_speed)
        in_gear = both(both(gear != 0, speed * gearing >= 0.999 * engine.idle_speed), driver.asked_clutch == 0)
        bite = maximum(bite_speed(driver.throttle, engine.idle_speed, driver.launch_speed), engine.idle_speed)
        revved = engine.idle_speed if self.automatic else bite

        waiting = Known(
            engine.speed, where(symbol(REVVED), revved, engine.idle_speed), negate(either(in_gear, engine_is_given))
        )
        rules.known = [Known(chassis.speed, speed, by_revs), waiting]
        rules.known += self._closed(gear, coupled=both(in_gear, either(by_revs, negate(engine_is_given))))
        rules.pace = where(both(both(by_revs, in_gear), engine_is_given), engine.speed, chassis.speed)
        pulls_at_rest = driver.asked_throttle > 0 if self.automatic or self.motors else False  # a launch begins slack
        rules.steady = either(in_gear, both(speed == 0, negate(pulls_at_rest)))
        rules.kept = {engine.speed.name: negate(in_gear)}
        rules.resumed = {engine.initial_slip.name: where(engine_is_given, given, engine.speed) - engine.b.speed}
        rules.parameters[driver.initial_clutch.name] = where(in_gear, 0.0, 1.0)
        if self.automatic:
            lockup = self.gearbox.lockup
            locked = both(in_gear, both(gear >= lockup.gear, speed * gearing > lockup.speed))
            rules.parameters[self.gearbox.initial_lockup.name] = where(locked, 1.0, 0.0)

    def _knowledge(self) -> Values:
        chassis, driver = self.chassis, self.driver
        braking = sum(2 * axle.brake_torque / axle.wheel_radius for axle in (chassis.front, chassis.rear))
        front, rear = self.roles.drives("front"), self.roles.drives("rear")
        drivetrain = "automatic" if self.automatic else "electric" if self.motor else "manual"
        known = [
            (chassis.front.driven, float(front)),
            (chassis.rear.driven, float(rear or not front)),
            (driver.drivetrain.value, Driver.variables()["drivetrain"].items.index(drivetrain) + 1),
            (driver.gears, self.gearbox.gears if self.gearbox else 1),
            (driver.wheel_radius, (chassis.front if front and not rear else chassis.rear).wheel_radius),
            (driver.mass, chassis.mass),
            (driver.full_braking, maximum(braking / chassis.mass, 1e-3)),
            (driver.initial_speed, chassis.initial_speed),
            *((each, maximum(fabs(self.gearing[gear]), 1e-3)) for gear, each in enumerate(driver.gearing, 1)),
        ]
        if self.engine:
            engine, felt = self.engine.torque_map(), driver.engine
            peak_speed, peak = engine.speeds[0], engine.torques[0]
            for speed, torque in zip(engine.speeds, engine.torques, strict=True):
                peak_speed, peak = where(torque > peak, speed, peak_speed), maximum(peak, torque)
            known += [
                (driver.idle_speed, engine.idle_speed),
                (driver.launch_speed, self._launch_speed()),
                (driver.shift_speed, 0.97 * engine.limit_speed),
                (driver.cruise_shift_speed, engine.idle_speed + 0.3 * (engine.limit_speed - engine.idle_speed)),
                (felt.idle_torque, maximum(engine.full_load(engine.idle_speed), 1e-3)),
                (felt.peak_torque, maximum(peak, 1e-3)),
                (felt.peak_speed, peak_speed),
                (felt.braking_torque, engine.braking_torque),
                (felt.braking_slope, engine.braking_slope),
            ]
            if self.converter:
                stalled = self.converter.curve[0]
                known.append((driver.creep, stalled.torque_ratio * (engine.idle_speed / stalled.k_factor) ** 2))
        elif self.motor:
            known += self._felt_motor()
        for controller in self.motor_controllers if self.motors else ():
            gearing = sum(map(self._per_speed, self._worked_by(controller)))
            known.append((controller.full_brake_torque, maximum(braking, 1e-3) / maximum(gearing, 1e-3)))
        return {parameter.name: formula for parameter, formula in known}

    def _launch_speed(self) -> Scalar:
        """Revs beyond those at which the engine can spin the tyres on a dry road would only heat the clutch."""
        chassis, curve = self.chassis, self.engine.torque_map()
        front, rear = float(self.roles.drives("front")), float(self.roles.drives("rear"))
        friction = chassis.tyre.longitudinal.peak * (chassis.rear if rear else chassis.front).grip
        transfer = (rear - front) * friction * chassis.centre_height / chassis.wheelbase
        weight = (front * (1 - chassis.rear_weight) + rear * chassis.rear_weight) / maximum(1 - transfer, TINY)
        traction = friction * minimum(weight, 1) * chassis.mass * GRAVITY
        torque = traction / maximum(AT_THE_ROAD * fabs(self.gearing[1]), TINY)
        feeding = FEEDING_BAND * curve.idle_speed * minimum(torque / maximum(self.engine.clutch_torque, TINY), 1)
        speed = 0.55 * curve.limit_speed
        for (s0, t0), (s1, t1) in pairwise(zip(curve.speeds, curve.torques, strict=True)):
            reached = s0 + (s1 - s0) * clip((torque - t0) / maximum(t1 - t0, TINY), 0, 1)
            speed = where(t1 >= torque, minimum(speed, maximum(reached - feeding, curve.idle_speed)), speed)
        return speed

    def _felt_motor(self) -> list[tuple[Scalar, Scalar]]:
        """All the motors as one, which turns with the power source."""
        driver, felt, limit = self.driver, self.driver.engine, self._limit_speed()
        most = sum(motor.max_torque * self._share(motor) for motor in self.motors)
        coasting = sum(c.coast_torque * self._share(m) for c in self.motor_controllers for m in self._worked_by(c))
        return [
            (driver.idle_speed, 1e-3 * limit),
            (driver.reaction_time, REACTION_TIME),
            (driver.shift_speed, 0.97 * limit),
            (driver.cruise_shift_speed, 0.5 * limit),
            *((torque, maximum(most, 1e-3)) for torque in (felt.idle_torque, felt.peak_torque)),
            (felt.max_power, self._motor_power()),
            (felt.braking_torque, coasting),
            (felt.braking_slope, 0.0),
        ]

    def _tolerated_inertias(self) -> Values:
        """A share of the car's mass, as each part's first flange feels it in first gear."""
        values: dict[str, Scalar] = {}
        for part, traced in self.model.traces.items():
            if traced.flanges and f"{part}.tolerated_inertia" in self.model.variables:
                per_speed = self.running[1](symbol(f"{traced.flanges[0]}.speed"))
                inertia = symbol(TOLERATED_MASS) * self.chassis.mass / maximum(per_speed**2, TINY)
                values[f"{part}.tolerated_inertia"] = where(per_speed == 0, 0.0, inertia)
        return values
