"""What a vehicle's driver and controllers know of it, as formulas for their parameters."""

from typing import Any

from driveline_fmu.compiler.trace import on_symbols
from driveline_fmu.components import Battery, Driver
from driveline_fmu.components.vehicle.gear_changing import FEEDING_BAND
from driveline_fmu.modelling.statements import Values
from driveline_fmu.physics.tyre import GRAVITY
from driveline_fmu.symbolic.calculus import Substitution
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, any_of, exp, fabs, log, maximum, minimum, where
from driveline_fmu.vehicle.controller_rules import Formulas, controller_knowledge
from driveline_fmu.vehicle.power import EnginePower, MotorPower
from driveline_fmu.vehicle.settling import Settling
from driveline_fmu.vehicle.train import Train

AT_THE_ROAD = 0.85  # share of the power source's work, for guesses at the top speed and the launch
SLICES = 24  # of a battery's charge, over which its voltage is summed
REACTION_TIME = 0.1  # s, where no engine's lag stands between the foot and the shafts


class Knowledge:
    def __init__(self, train: Train) -> None:
        self.train, self.roles = train, train.roles
        parts, source = train.model.topology.parts, self.roles.get("power_source")
        self.parts: dict[str, Any] = {role: on_symbols(parts[part], f"{part}.") for role, part in self.roles.items()}
        self.chassis, self.driver = self.parts["chassis"], self.parts["driver"]
        self.motors = MotorPower(train)
        self.engine = EnginePower(train, source) if source and source in self.roles.peers["engine"] else None
        self.power = self.engine or (self.motors if source else None)
        # The power source's speed over road speed.
        speed = train.as_speeds(f"{source}.speed") if source else 0.0
        self.gearing = {gear: running(speed) for gear, running in train.running.items()}

    def parameters(self) -> Values:
        known = [*self._of_the_car(), *self._of_the_gears(), *self._of_the_engine(), *self._of_the_motors()]
        known += controller_knowledge(self.train, self.motors)
        return {parameter.name: formula for parameter, formula in known}

    def facts(self) -> Values:
        driver, upshift = self.driver, getattr(self.parts.get("shift_controller"), "upshift", None)
        facts = {f"gearing[{gear}]": gearing for gear, gearing in self.gearing.items()}
        facts |= {f"effective_mass[{g}]": self.train.inertia_in(g) for g in self.gearing}
        facts["cruise_shift_speed"] = 0.75 * upshift.light[0] if upshift else driver.cruise_shift_speed
        facts["gears"] = driver.gears
        if self.power:
            facts["limit_speed"] = self.power.limit_speed
            facts["top_speed"] = self._top_speed(AT_THE_ROAD * self.power.most_power)
        return facts | self._limits()

    def _limits(self) -> Values:
        """Each engine's full-load curve, and the energy that each battery holds between the ends of its charge."""
        facts, parts = dict[str, Scalar](), self.train.model.topology.parts
        for part in self.roles.peers["engine"]:
            power = self.engine if self.engine and self.engine.part == part else EnginePower(self.train, part)
            for number, (speed, torque) in enumerate(zip(power.speeds, power.torques, strict=True)):
                facts |= {f"curve_speed:{number}:{part}": speed, f"curve_torque:{number}:{part}": torque}
        for part in (part for part in self.roles.peers["battery"] if issubclass(parts[part], Battery)):
            cells = on_symbols(parts[part], f"{part}.")
            step = (cells.max_charge - cells.min_charge) / SLICES
            voltages = (cells.voltage(cells.min_charge + (number + 0.5) * step) for number in range(SLICES))
            facts[f"usable_energy:{part}"] = cells.capacity * step * sum(voltages)
        return facts

    def _top_speed(self, power: Scalar) -> Scalar:
        """A guess: where the road load takes all the `power`."""
        speed: Scalar = 50.0
        for _ in range(3):
            per_square = maximum(self.chassis.road_load_at(speed) / speed**2, 1e-6)
            speed = exp(log(maximum(power / per_square, TINY)) / 3)
        return speed

    @property
    def _braking(self) -> Scalar:
        """The force of the brakes with the pedal down."""
        return maximum(sum(2 * a.brake_torque / a.wheel_radius for a in (self.chassis.front, self.chassis.rear)), 1e-3)

    def _of_the_car(self) -> Formulas:
        chassis, driver = self.chassis, self.driver
        front, rear = self.roles.drives("front"), self.roles.drives("rear")
        yield chassis.front.driven, float(front)
        yield chassis.rear.driven, float(rear or not front)
        yield driver.drivetrain.value, Driver.variables()["drivetrain"].items.index(self.roles.drivetrain) + 1
        yield driver.wheel_radius, (chassis.front if front and not rear else chassis.rear).wheel_radius
        yield driver.mass, chassis.moving_mass()
        yield driver.full_braking, self._braking / chassis.moving_mass()
        yield driver.initial_speed, chassis.initial_speed

    def _of_the_gears(self) -> Formulas:
        driver, gearbox, train = self.driver, self.parts.get("gearbox"), self.train
        yield driver.gears, gearbox.gears if gearbox else 1
        if not self.power:
            return
        for gear, each in enumerate(driver.gearing, 1):
            own = fabs(self.gearing.get(gear, 0.0))
            yield each, where(own > 1e-3, own, fabs(self.gearing[1]))  # a gear that the car lacks
        sensed = {wire.target: wire.source for wire in train.model.topology.wires}.get(driver.disc_speed.name)
        if sensed and sensed in train.model.kinematics.wanted:
            disc = train.running[1](symbol(sensed))
            yield driver.disc_ratio, where(disc == 0, 1.0, fabs(self.gearing[1]) / where(disc == 0, 1.0, disc))
            if train.ratio_changes_unseen():
                yield driver.feels_gearing, 1.0
        if "shift_controller" in self.roles:
            yield self.parts["shift_controller"].initial_gear, driver.initial_gear

    def _of_the_engine(self) -> Formulas:
        if not (power := self.engine):
            return
        driver, engine_map, engine = self.driver, self.driver.engine, power.engine
        yield driver.idle_speed, engine.idle_speed
        yield driver.launch_speed, self._launch_speed(power)
        yield driver.shift_speed, 0.97 * engine.limit_speed
        yield driver.cruise_shift_speed, engine.idle_speed + 0.3 * (engine.limit_speed - engine.idle_speed)
        yield from power.as_known_by(engine_map)
        if "converter" in self.roles:
            yield driver.creep, self._creep(engine.idle_speed)

    def _creep(self, idle_speed: Scalar) -> Scalar:
        """The torque on the converter's turbine while it stands."""
        model, part = self.train.model, self.roles["converter"]
        sides = {f"{part}.a.speed": idle_speed, f"{part}.b.speed": 0.0}
        torques = model.traces[part].said.torques.values()
        turbine = sum(torque * model.kinematics.factors(speed).get(f"{part}.b.speed", 0.0) for torque, speed in torques)
        return maximum(Substitution(sides)(Settling(model, {}, sides)(turbine)), 0.0)

    def _launch_speed(self, power: EnginePower) -> Scalar:
        """Revs beyond those at which the engine can spin the tyres on a dry road would only heat the clutch."""
        chassis, idle_speed = self.chassis, power.engine.idle_speed
        front, rear = float(self.roles.drives("front")), float(self.roles.drives("rear"))
        friction = chassis.tyre.longitudinal.peak * (chassis.rear if rear else chassis.front).grip
        transfer = (rear - front) * friction * chassis.centre_height / chassis.wheelbase
        weight = (front * (1 - chassis.rear_weight) + rear * chassis.rear_weight) / maximum(1 - transfer, TINY)
        traction = friction * minimum(weight, 1) * chassis.mass * GRAVITY
        torque = traction / maximum(AT_THE_ROAD * fabs(self.gearing[1]), TINY)
        clutches = zip(self.train.couplings, self.train.limits[1], strict=True)
        carried = sum(limit for each, limit in clutches if each.part == self.roles.get("clutch"))
        feeding = FEEDING_BAND * idle_speed * minimum(torque * fabs(self.driver.disc_ratio) / maximum(carried, TINY), 1)
        return maximum(power.speed_for(torque, 0.55 * power.limit_speed + feeding) - feeding, idle_speed)

    def _of_the_motors(self) -> Formulas:
        driver, engine_map, motors = self.driver, self.driver.engine, self.motors
        for controller in motors.controllers.values() if motors.motors else ():
            gearing = sum(map(motors.per_speed, motors.worked_by(controller)))
            yield controller.full_brake_torque, self._braking / maximum(gearing, 1e-3)
            if hasattr(controller, "reverses"):
                yield (
                    controller.reverses,
                    where(any_of(map(motors.is_reversed_for, motors.worked_by(controller))), 0.0, 1.0),
                )
            ratios = getattr(controller, "relative_ratio", ()) if "gearbox" in self.roles else ()
            for gear, ratio in enumerate(ratios[: max(self.gearing)], 1):
                in_gear = sum(motors.per_speed(motor, gear) for motor in motors.worked_by(controller))
                yield ratio, where(gearing > 0, in_gear / maximum(gearing, TINY), 1.0)
        if self.power is not motors:
            return
        limit = motors.limit_speed
        yield driver.idle_speed, 1e-3 * limit
        yield driver.reaction_time, REACTION_TIME
        yield driver.shift_speed, 0.97 * limit
        yield driver.cruise_shift_speed, 0.5 * limit
        yield from (
            (torque, maximum(motors.peak_torque, 1e-3)) for torque in (engine_map.idle_torque, engine_map.peak_torque)
        )
        yield engine_map.max_power, motors.most_power
        yield engine_map.braking_torque, motors.braking_torque
        yield engine_map.braking_slope, 0.0
        yield engine_map.braking_speed, motors.braking_speed
