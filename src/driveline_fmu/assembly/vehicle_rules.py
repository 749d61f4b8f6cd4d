"""What a vehicle adds to its parts' equations: what the driver knows of it, and how it starts.

These are formulas, and go into the one-piece FMU. So they follow whatever a host sets there.
"""

from typing import Any

from driveline_fmu.assembly.roles import roles_in
from driveline_fmu.compiler.calculus import Substitution
from driveline_fmu.compiler.in_step import Known
from driveline_fmu.compiler.model import Model
from driveline_fmu.compiler.start import StartRules, is_given
from driveline_fmu.compiler.trace import on_symbols
from driveline_fmu.components.driver import bite_speed
from driveline_fmu.components.gearbox import MOST_GEARS
from driveline_fmu.modelling.statements import Values
from driveline_fmu.physics.expression import as_set, symbol
from driveline_fmu.physics.ops import TINY, Scalar, both, either, fabs, maximum, negate, pick, where

# What the maneuver says. `revs` is 0 unless an engine speed sets the car's.
REVS, REVVED, TOLERATED_MASS = "setting.revs", "setting.revved", "setting.tolerated_mass"
GEARS = range(-1, MOST_GEARS + 1)


def vehicle_rules(model: Model) -> StartRules:
    return _Vehicle(model).rules()


class _Vehicle:
    def __init__(self, model: Model) -> None:
        self.model, self.roles = model, roles_in(model.topology)
        parts: dict[str, Any] = {r: on_symbols(model.topology.parts[p], f"{p}.") for r, p in self.roles.items()}
        self.chassis, self.driver = parts["chassis"], parts["driver"]
        self.engine: Any = parts.get("engine")
        self.gearbox: Any = parts.get("gearbox")
        self.running = {gear: self._running(gear) for gear in GEARS if gear}
        # Engine speed over road speed.
        self.gearing = {
            gear: running(self.engine.speed) if self.engine else 1.0 for gear, running in self.running.items()
        }

    def _running(self, gear: int) -> Substitution:
        """The speeds at 1 m/s."""
        return self.model.in_step(
            [Known(self.chassis.speed, 1.0)], {self.gearbox.gear.name: gear} if self.gearbox else {}
        )

    def rules(self) -> StartRules:
        chassis, driver = self.chassis, self.driver
        rules = StartRules(self._knowledge() | self._tolerated_inertias(), pace=chassis.speed, steady=True)
        rules.definitions = {driver.acceleration.name: chassis.acceleration}
        rules.facts = {f"gearing[{gear}]": gearing for gear, gearing in self.gearing.items()}
        rules.facts |= {f"effective_mass[{gear}]": self.model.inertia_at(r) for gear, r in self.running.items()}
        rules.facts |= {"cruise_shift_speed": driver.cruise_shift_speed, "gears": driver.gears}
        if self.engine:
            self._start_the_engine(rules)
        return rules

    def _start_the_engine(self, rules: StartRules) -> None:
        """In gear, the engine keeps pace with the car. Otherwise it idles, or waits where the clutch bites."""
        chassis, driver, engine = self.chassis, self.driver, self.engine
        gear = driver.initial_gear
        gearing = pick(gear, [self.gearing[number or 1] for number in GEARS], first=-1)
        engine_is_given, given = is_given(engine.initial_speed.name), as_set(engine.initial_speed.name)
        by_revs = both(symbol(REVS) > 0, negate(is_given(chassis.initial_speed.name)))
        revs = where(engine_is_given, given, maximum(symbol(REVS) * engine.limit_speed, engine.idle_speed))
        speed = where(by_revs, revs / where(gearing == 0, 1.0, gearing), as_set(chassis.initial_speed.name))
        in_gear = both(both(gear != 0, speed * gearing >= 0.999 * engine.idle_speed), driver.asked_clutch == 0)
        revved = bite_speed(driver.throttle, engine.idle_speed, driver.launch_speed)

        waiting = Known(
            engine.speed, where(symbol(REVVED), revved, engine.idle_speed), negate(either(in_gear, engine_is_given))
        )
        rules.known = [Known(chassis.speed, speed, by_revs), waiting]
        rules.pace = where(both(by_revs, in_gear), engine.speed, chassis.speed)
        rules.steady = either(in_gear, speed == 0)
        rules.kept = {engine.speed.name: negate(in_gear)}
        rules.resumed = {engine.initial_slip.name: where(engine_is_given, given, engine.speed) - engine.b.speed}
        rules.parameters[driver.initial_clutch.name] = where(in_gear, 0.0, 1.0)

    def _knowledge(self) -> Values:
        chassis, driver = self.chassis, self.driver
        braking = sum(2 * axle.brake_torque / axle.wheel_radius for axle in (chassis.front, chassis.rear))
        known = [
            (driver.gears, self.gearbox.gears if self.gearbox else 1),
            (driver.wheel_radius, chassis.rear.wheel_radius),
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
                (driver.launch_speed, 0.55 * engine.limit_speed),
                (driver.shift_speed, 0.97 * engine.limit_speed),
                (driver.cruise_shift_speed, engine.idle_speed + 0.3 * (engine.limit_speed - engine.idle_speed)),
                (felt.idle_torque, maximum(engine.full_load(engine.idle_speed), 1e-3)),
                (felt.peak_torque, maximum(peak, 1e-3)),
                (felt.peak_speed, peak_speed),
                (felt.braking_torque, engine.braking_torque),
                (felt.braking_slope, engine.braking_slope),
            ]
        return {parameter.name: formula for parameter, formula in known}

    def _tolerated_inertias(self) -> Values:
        """A share of the car's mass, as each part's first flange feels it in first gear."""
        values: dict[str, Scalar] = {}
        for part, traced in self.model.traces.items():
            if traced.flanges and f"{part}.tolerated_inertia" in self.model.variables:
                per_speed = self.running[1](symbol(f"{traced.flanges[0]}.speed"))
                inertia = symbol(TOLERATED_MASS) * self.chassis.mass / maximum(per_speed**2, TINY)
                values[f"{part}.tolerated_inertia"] = where(per_speed == 0, 0.0, inertia)
        return values
