"""Step control for a system. Its steps may outgrow the host's, and outputs then come from within the pending one.

A state's error is measured against how far that state has lately moved in a step. So a vibration counts by its own
size, whatever the speed and the load on which it rides. The parts' tolerances are only the floor under that.
"""

from collections.abc import Collection

from driveline_fmu.compiler.event_search import EventSearch
from driveline_fmu.compiler.narrow_features import NarrowFeatures
from driveline_fmu.compiler.rounded_corners import longest_step
from driveline_fmu.compiler.stages import Stages, entry, slot
from driveline_fmu.compiler.stepping import SHORTEST, Problem, moved_on
from driveline_fmu.compiler.tableaus import RODAS3, RODAS5P
from driveline_fmu.modelling.statements import UNCHECKED, Values
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import Scalar, both, either, fabs, maximum, minimum, negate, piecewise, sqrt, where
from driveline_fmu.symbolic.routine import If, Routine, While

# Of a state's motion in a step, that its estimated error may be. The true error of a vibration is a tenth of that.
MOTION_SHARE, LEAST_MOTION_SHARE = 2e-3, 1e-5
MEMORY = 0.9995  # the share of that motion which still counts in the next step
AT_REST = 1e-5  # a long step with less than this share of it ends that memory
# Errors add up for as long as a vibration lasts, so the share falls with the square of the number of even steps, and
# has halved after this many. A step that is longer than the recent mean by the factor says that it has died down.
LASTING, DIED_DOWN = 20, 1.3
BETWEEN_IMPACTS = 10  # steps after a kink, in which a long one may be only the flight to the next
# The least and the most error, as shares of a state's scale: its largest size so far, or a speed's largest change in
# one step. The most keeps a ringing of 2 % of a load right, after the large motion that brought that load. It falls
# as the share does, but only to half.
SHARES_OF_A_SPEED, SHARES_OF_OTHERS = (1.5e-4, 1.5e-3), (0.0, 8e-5)
# The step changes by these factors only. A smooth rule would let one platform's last bit steer all later steps.
FACTORS = (8, 5, 3, 2, 1.5, 1.25, 1.1, 1, 0.9, 0.8, 0.65, 0.5, 0.35, 0.2)
# Both estimates fade in a step of many periods, which wipes a vibration out. The last bend is then 48 times its size.
LEAP = 2e-3
AIM = 0.6  # of the tolerance
LEAST_RETRY = 0.2  # of a refused step, as the place of an event in it is only a guess
# A step across a kink is wrong before it too, by more than its estimate shows. So it may use only this share of the
# tolerance, or else it is taken again, over that share of the time to the kink. A rounded one is no kink to the
# short steps that `longest_step` gives there.
KINK_MARGIN, SHORT_OF_KINK = 0.05, 0.9
SHORT_BY = 2.0  # where the host cuts the steps short by this factor, the third order may do
PATIENCE = 20  # steps, until the third order is tried again after it has failed


def _own(name: str) -> Scalar:
    return symbol(f"solver.{name}")


def _named(**values: Scalar) -> Values:
    return {f"solver.{name}": value for name, value in values.items()}


class SystemStepper:
    def __init__(self, problem: Problem, speeds: Collection[str]) -> None:
        self.problem, self.speeds = problem, speeds
        self.stages = Stages(problem.rates, problem.tolerances, problem.never_falling, problem.watched())
        self.search = EventSearch(problem, self.stages)
        rates = self.stages.rates
        moving = {name: rates[name] for name in self.stages.solved} | {"": problem.out_of_date}
        moving |= {f"indicator {number}": indicator for number, (indicator, _) in enumerate(problem.indicators)}
        moving |= {f"breach {number}": breach for number, breach in enumerate(problem.breaches)}
        self.features = NarrowFeatures(moving, [rates[name] for name in self.stages.integrals], problem.hidden_corners)
        self.kernels = self._stages() | {"judge": self._judge(), "conclude": self._conclude()}
        steps: Routine = [If("solver.low_order", self.stages.routine(RODAS3), self.stages.routine(RODAS5P)), "judge"]
        search = [While("solver.searching", ["probe"])] if self.search.is_needed else []
        if search:
            self.kernels["probe"] = self.search.probe(_own("accurate"))
        self.routines: dict[str, Routine] = {
            "attempt": ["first_stage", If("solver.going", [*steps, *search, "conclude"])]
        }
        self.slots = self.stages.slots
        memories = [slot(vector, name) for vector in ("motion", "scale") for name in problem.tolerances]
        self.starts: Values = dict.fromkeys([*memories, *self.search.memories], 0.0) | self.features.starts
        self.starts |= _named(patience=0.0, refused=0.0, mean_step=0.0, even_steps=0.0, since_kink=BETWEEN_IMPACTS)

    def _stages(self) -> dict[str, Values]:
        problem = self.problem
        reach, wish = problem.reach(), minimum(_own("proposed"), problem.longest)
        at_corner = longest_step(problem, wish)
        is_at_corner, wish = at_corner <= wish, minimum(wish, at_corner)
        h, stale = self.features.limited(where(reach < 1.05 * wish, reach, wish)), problem.stale()
        # The third order takes rates at a step's ends alone, and would miss the heat of a clutch that a ramp opens.
        low_order = both(SHORT_BY * reach <= wish, _own("patience") <= 0, negate(problem.is_ramped))
        first, later = self.stages.kernels(h, where(low_order, RODAS3.gamma, RODAS5P.gamma))
        first |= self.search.at_start() | _named(trying=h, low_order=low_order, unsettled=stale, going=negate(stale))
        first |= _named(kink_margin=where(is_at_corner, 1.0, KINK_MARGIN))
        return {"first_stage": first, "next_stage": later}

    def _judge(self) -> Values:
        fallen = 1 / (1 + (_own("even_steps") / LASTING) ** 2)
        share = maximum(fallen * MOTION_SHARE, LEAST_MOTION_SHARE)
        at_rest = where(_own("trying") > DIED_DOWN * _own("mean_step"), AT_REST, 0.0)
        # Its square over what is allowed. A sum of high powers is near the worst state's, and does not drop a NaN.
        error: Scalar = 0.0
        memories: Values = {}
        for name, (absolute, relative) in self.problem.tolerances.items():
            allowed = absolute + relative * fabs(symbol(name))
            if not self.stages.is_integral(name):
                change, is_speed = fabs(entry("change", name)), name in self.speeds
                motion, earlier = change + fabs(entry("bend0", name)), MEMORY * entry("motion", name)
                motion = where(motion < at_rest * earlier, motion, maximum(motion, earlier))
                scale = maximum(change if is_speed else change + fabs(symbol(name)), entry("scale", name))
                least, most = SHARES_OF_A_SPEED if is_speed else SHARES_OF_OTHERS
                allowed += least * scale + minimum(share * motion, maximum(fallen, 0.5) * most * scale)
                memories |= {slot("motion", name): motion, slot("scale", name): scale}
            square = entry("stage", name) ** 2 + entry("check", name) ** 2 + (LEAP * entry("bend2", name)) ** 2
            error += where(absolute >= UNCHECKED, 0, (square / allowed**2) ** 4)
        error = sqrt(sqrt(error)) / self.problem.looseness**2
        accurate = either(error <= 1, both(_own("trying") <= SHORTEST, error < 1e300))
        values = {name: where(accurate, value, symbol(name)) for name, value in memories.items()}
        return values | self.search.begin(accurate) | _named(error=error, accurate=accurate)

    def _conclude(self) -> Values:
        h, share, proposed, accurate, low_order = map(_own, ("trying", "share", "proposed", "accurate", "low_order"))
        is_doubtful = both(self.search.spans_kink(), _own("error") > _own("kink_margin") ** 2, h > SHORTEST)
        # The third order's parabola is too rough to go on from, so a step of it that has an event is taken again.
        is_rough = both(low_order, share < 1)
        middles, ends = self.stages.within(share / 2), self.stages.within(share)
        passed = where(accurate, self.features.first_passed(share * h, middles, ends), 1.0)
        kept = both(accurate, negate(either(is_doubtful, is_rough, passed < 1)))
        patience = where(accurate, 1.0, PATIENCE)
        mean, even_steps, refused_before = map(_own, ("mean_step", "even_steps", "refused"))
        growth = piecewise(_own("error"), [(AIM / factor**5) ** 2 for factor in FACTORS], [*FACTORS, 0.1])
        growth = where(refused_before, minimum(growth, 1.0), growth)
        # A step that was cut short says nothing against the one proposed.
        onward = where(both(h < proposed, growth >= 1), maximum(proposed, h * growth), h * growth)
        # An event within a refused step is the likely cause, so the next attempt aims at it.
        shorter = where(both(share < 1, negate(refused_before)), share, minimum(share, growth))
        shorter = where(accurate, SHORT_OF_KINK * share, maximum(shorter, LEAST_RETRY))
        has_died_down = both(h > DIED_DOWN * mean, _own("since_kink") >= BETWEEN_IMPACTS)
        values = self.stages.finished_integrals(h, share, negate(low_order))
        values |= self.features.remembered(share * h, passed, kept)
        return values | _named(
            pending=where(kept, share * h, 0.0),
            proposed=where(
                either(low_order, passed < 1), proposed, where(kept, onward, maximum(h * shorter, SHORTEST))
            ),
            patience=where(both(low_order, negate(kept)), patience, maximum(_own("patience") - 1, 0.0)),
            mean_step=where(kept, mean + (h - mean) / 10, mean),
            even_steps=where(kept, where(has_died_down, 0.0, even_steps + 1), even_steps),
            since_kink=where(self.search.spans_kink(), 0.0, _own("since_kink") + where(kept, 1.0, 0.0)),
            refused=negate(either(accurate, low_order)),
        )

    def within(self, share: Scalar) -> Values:
        """The states at a `share` of the pending step, which an event may have cut short."""
        found = self.stages.within(share * _own("share")) | self.stages.integrals_within(share)
        return found | {"time": symbol("time") + share * _own("pending")}

    def advanced(self, share: Scalar) -> Values:
        return moved_on(share * _own("pending"), both(_own("ends_in_event"), share >= 1))
