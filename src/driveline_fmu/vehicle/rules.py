"""What a vehicle adds to its parts' equations: what the driver knows of it, and how it starts.

These are formulas, and go into the one-piece FMU. So they follow whatever a host sets there.
"""

from typing import Any

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.in_step import Known
from driveline_fmu.compiler.start import StartRules, is_given
from driveline_fmu.compiler.trace import flanges_of, on_symbols
from driveline_fmu.components.vehicle.gear_changing import bite_speed
from driveline_fmu.components.vehicle.orders import STANDING
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.expression import as_set, symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, both, either, maximum, negate, sign, where
from driveline_fmu.vehicle.knowledge import Knowledge
from driveline_fmu.vehicle.roles import Roles, owner, reached, roles_in
from driveline_fmu.vehicle.train import Train

# What the maneuver says. `revs` is 0 unless an engine speed sets the car's.
REVS, REVVED, TOLERATED_MASS = "setting.revs", "setting.revved", "setting.tolerated_mass"


def vehicle_rules(model: FlatModel) -> StartRules:
    return _Vehicle(model).rules()


class _Vehicle:
    def __init__(self, model: FlatModel) -> None:
        self.model, self.roles = model, roles_in(model.topology)
        _refuse_undeclared_source(model, self.roles)
        most = len(on_symbols(model.topology.parts[self.roles["driver"]], "").gearing)
        self.train = Train(model, self.roles, [-1, *range(1, most + 1)])
        self.known = Knowledge(self.train)
        self.chassis, self.driver = self.known.chassis, self.known.driver

    def rules(self) -> StartRules:
        rules = StartRules(
            self.known.parameters() | self._tolerated_inertias(), held_speed=self.chassis.speed, steady=True
        )
        rules.definitions = {self.driver.acceleration.name: self.chassis.acceleration + self._awaited_acceleration()}
        rules.unmoved = self._turning_in()
        rules.facts = self.known.facts() | self.train.faults()
        if self.known.engine:
            self._start_by_the_engine(rules, self.known.engine.engine)
        elif self.known.power:
            self._start_by_the_motor(rules)
        else:
            rules.in_step = self.train.at_start(self.driver.initial_gear, True)
        for part in self.roles.peers["engine"]:
            if part != self.roles["power_source"]:
                self._start_a_further_engine(rules, part)
        return rules

    def _awaited_acceleration(self) -> Scalar:
        """What a hybrid's motor falls short by while the engine stands. The engine will give it, not the foot."""
        motors, force = self.known.motors, 0.0
        for part in motors.worked_by(motors.hybrid) if motors.hybrid else ():
            motor, speed = motors.motors[part], self.train.as_speeds(f"{part}.speed")
            if hasattr(motor, "torque_request") and hasattr(motor, "torque"):
                gearing = {gear: running(speed) for gear, running in self.train.running.items()}
                force += (motor.torque_request - motor.torque) * self.train.in_gear(self.driver.initial_gear, gearing)
        return force / self.driver.mass

    def _turning_in(self) -> Values:
        """A car that is steered from the first instant comes out of a straight, as in a step steer."""
        chassis, driver = self.chassis, self.driver
        steered = where(driver.row.holds_heading, driver.host.steering, chassis.steering) != 0
        lateral = [chassis.lateral_speed, chassis.yaw_rate, chassis.rolling_force]
        lateral += [wheel.side_slip for wheel in chassis.wheel.members().values()]
        return {state.name: steered for state in lateral}

    def _given_speed(self, part: str) -> tuple[Scalar, Scalar]:
        """Whether the user has given an engine's or a motor's first speed, and that speed."""
        name = f"{part}.initial_speed"
        starts = {getattr(value, "name", "") for value in self.model.traces[part].said.starts.values()}
        return (is_given(name), as_set(name)) if name in starts else (False, 0.0)

    def _first_speed(self, least_revs: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        """The car's, whether it follows from the power source's, and the gearing between them."""
        assert self.known.power
        gearing, cars = (
            self.train.in_gear(self.driver.initial_gear, self.known.gearing),
            self.chassis.initial_speed.name,
        )
        by_revs = both(symbol(REVS) > 0, negate(is_given(cars)))
        asked = maximum(symbol(REVS) * self.known.power.limit_speed, least_revs)
        revs = where(*self._given_speed(self.roles["power_source"]), asked)
        return where(by_revs, revs / where(gearing == 0, 1.0, gearing), as_set(cars)), by_revs, gearing

    def _start_by_the_motor(self, rules: StartRules) -> None:
        speed, by_revs, _ = self._first_speed(0.0)
        rules.known = [Known(self.chassis.speed, speed, by_revs)]
        rules.in_step = self.train.at_start(self.driver.initial_gear, True)
        rules.held_speed = where(by_revs, symbol(self.roles.name("power_source.speed")), self.chassis.speed)
        rules.steady = either(speed != 0, self.driver.asked_throttle == 0)  # a launch begins with slack shafts

    def _start_by_the_engine(self, rules: StartRules, engine: Any) -> None:
        """In gear, the engine keeps pace with the car. Otherwise it idles, or waits where the clutch bites."""
        chassis, driver, part = self.chassis, self.driver, self.roles["power_source"]
        gear, own_speed, by_hand = driver.initial_gear, self.train.as_speeds(f"{part}.speed"), self._is_manual
        engine_is_given, given = self._given_speed(part)
        speed, by_revs, gearing = self._first_speed(engine.idle_speed)
        in_gear = both(gear != 0, speed * gearing >= 0.999 * engine.idle_speed, driver.asked_clutch == 0)
        bite = maximum(bite_speed(driver.throttle, engine.idle_speed, driver.launch_speed), engine.idle_speed)
        waiting = where(both(symbol(REVVED), by_hand), bite, engine.idle_speed)

        rules.known = [Known(chassis.speed, speed, by_revs)]
        rules.known.append(Known(own_speed, waiting, negate(either(in_gear, engine_is_given))))
        rules.in_step = self.train.at_start(gear, coupled=both(in_gear, either(by_revs, negate(engine_is_given))))
        rules.held_speed = where(both(by_revs, in_gear, engine_is_given), own_speed, chassis.speed)
        pulls_at_rest = False if by_hand and "motor" not in self.roles else driver.asked_throttle > 0
        # A converter carries the drive at a crawl too, and the engine finds its own speed.
        is_fluid = "converter" in self.roles and not by_hand
        driven = either(in_gear, both(is_fluid, speed * sign(gear) > STANDING, negate(engine_is_given)))
        rules.steady = either(driven, both(speed == 0, negate(pulls_at_rest)))  # a launch begins with slack shafts
        rules.kept = {self._body_of(part): negate(driven)}
        rules.levelled = {self._body_of(part): both(is_fluid, negate(in_gear))}
        if hasattr(engine, "initial_slip") and hasattr(engine, "b"):
            rules.resumed = {engine.initial_slip.name: where(engine_is_given, given, own_speed) - engine.b.speed}
        rules.parameters[driver.initial_clutch.name] = where(in_gear, 0.0, 1.0)
        if hasattr(controller := self.known.parts.get("shift_controller"), "initial_lockup"):
            assert controller
            locked = both(in_gear, controller.locks_up(gear, speed * gearing))
            rules.parameters[controller.initial_lockup.name] = where(locked, 1.0, 0.0)

    def _start_a_further_engine(self, rules: StartRules, part: str) -> None:
        """One that the wheels leave free, as a hybrid's, idles while its ignition is on, and otherwise stands."""
        engine, speed = on_symbols(self.model.topology.parts[part], f"{part}."), self.train.as_speeds(f"{part}.speed")
        is_free = self.train.is_free(speed, rules.in_step)
        waiting = where(getattr(engine, "ignition", 1.0) > 0, engine.idle_speed, 0.0)
        rules.known.append(Known(speed, waiting, both(is_free, negate(self._given_speed(part)[0]))))
        rules.kept[self._body_of(part)] = is_free

    def _body_of(self, part: str) -> str:
        return next(iter(self.model.kinematics.factors(self.train.as_speeds(f"{part}.speed"))))

    @property
    def _is_manual(self) -> bool:
        return self.roles.drivetrain == "manual"

    def _tolerated_inertias(self) -> Values:
        """A share of the car's mass, as each part's first flange feels it in first gear."""
        values: dict[str, Scalar] = {}
        for part, traced in self.model.traces.items():
            if traced.flanges and f"{part}.tolerated_inertia" in self.model.variables:
                per_speed = self.train.running[1](symbol(f"{traced.flanges[0]}.speed"))
                inertia = symbol(TOLERATED_MASS) * self.chassis.mass / maximum(per_speed**2, TINY)
                values[f"{part}.tolerated_inertia"] = where(per_speed == 0, 0.0, inertia)
        return values


def _refuse_undeclared_source(model: FlatModel, roles: Roles) -> None:
    """A car with no power source at all may still roll, or be driven at its flanges by a host."""
    topology = model.topology
    throttled = (owner(name, topology) for name in reached(roles.name("driver.throttle"), topology))
    unknown = [part for part in throttled if flanges_of(topology.parts[part]) and not topology.parts[part].role]
    if unknown and "power_source" not in roles:
        raise InputError(
            f"The throttle works {unknown[0]}, but no part is an engine or a motor, so the car has no gearing. In its"
            ' class, write role = "engine" or role = "motor". Give a supplier\'s FMU type = "Engine" or "Motor".'
        )
