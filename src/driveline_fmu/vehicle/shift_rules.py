"""What a shift controller knows of its gear set, as formulas that follow from the teeth, the clutches and its table."""

from collections.abc import Mapping
from typing import Any

from driveline_fmu.compiler.in_step import Known
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.compiler.trace import on_symbols
from driveline_fmu.components import Clutch
from driveline_fmu.components.control.shift_controller import is_closed
from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import Substitution
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import Scalar, both, fabs, maximum, negate, where

_LEAST = 1e-6  # keeps what is worked out for a gear that is not in use within its bounds


class Automatic:
    def __init__(self, topology: Topology, part: str) -> None:
        self.controller = controller = on_symbols(topology.parts[part], f"{part}.")
        sources = {wire.target: wire.source for wire in topology.wires}
        elements = {each.name: element for each, element in zip(controller.engagement, controller.element, strict=True)}
        self.clutches = [
            (on_symbols(kind, f"{name}."), elements[sources[f"{name}.engagement"]])
            for name, kind in topology.parts.items()
            if issubclass(kind, Clutch) and sources.get(f"{name}.engagement") in elements
        ]
        for name in (controller.input_speed.name, controller.output_speed.name):
            if name not in sources:
                raise InputError(f"{name} has no source. Under [signals], give it the speed of one of the flanges.")
        self.input, self.output = (symbol(sources[s.name]) for s in (controller.input_speed, controller.output_speed))

    def closed(self, gear: Scalar) -> list[Known]:
        return [Known(clutch.slip, 0.0, is_closed(element, gear)) for clutch, element in self.clutches]

    def knowledge(self, running: Mapping[int, Substitution], engine: Any, converter: Any) -> Values:
        """`running` gives the speeds in each gear."""
        controller, known = self.controller, []
        for gear, ratio in enumerate(controller.ratio, 1):
            speeds = running[gear]
            known.append((ratio, maximum(speeds(self.input) / maximum(speeds(self.output), _LEAST), _LEAST)))
        for gear in range(1, MOST_GEARS):
            known.append((controller.capacity.lower[gear - 1], self._capacity(running, gear, gear + 1)))
            known.append((controller.capacity.upper[gear - 1], self._capacity(running, gear + 1, gear)))
        if engine and converter:
            known.append((controller.input_inertia, converter.b.inertia))
            known.append((controller.engine_inertia, engine.inertia + engine.b.inertia + converter.a.inertia))
        return {parameter.name: formula for parameter, formula in known}

    def _capacity(self, running: Mapping[int, Substitution], gear: int, other: int) -> Scalar:
        """By virtual work: the element's torque times its slip in the other gear, over the input's change in speed."""
        work: Scalar = 0.0
        for clutch, element in self.clutches:
            own = both(is_closed(element, gear), negate(is_closed(element, other)))
            work += where(own, clutch.max_torque * fabs(running[other](clutch.slip)), 0.0)
        return maximum(work / maximum(fabs(running[gear](self.input) - running[other](self.input)), _LEAST), _LEAST)
