"""A part's statements as means over each of its periods, which is how a linear analysis sees them."""

from dataclasses import replace

from driveline_fmu.compiler.trace import Trace
from driveline_fmu.modelling.statements import Period, Statements
from driveline_fmu.symbolic.calculus import Substitution, names_in
from driveline_fmu.symbolic.ops import Scalar, where

LEAST_SAMPLES, SAMPLES_PER_HARMONIC = 12, 6


def over_its_periods(traced: Trace) -> Trace:
    said = traced.said
    for angle, period in said.periods.items():
        said = _averaged(said, angle, period)
    return replace(traced, said=said)


def _averaged(said: Statements, angle: str, period: Period) -> Statements:
    count = max(LEAST_SAMPLES, SAMPLES_PER_HARMONIC * period.harmonics)
    samples = [Substitution({angle: period.length * number / count}) for number in range(count)]

    def mean(value: Scalar) -> Scalar:
        if angle not in names_in(value):
            return value
        return where(period.when, sum(at(value) for at in samples) / count, samples[0](value))

    def shared_out(statements: dict[int, tuple[Scalar, Scalar]]) -> dict[int, tuple[Scalar, Scalar]]:
        """An inertia or a torque along a speed that varies becomes a share of it at each sample."""
        found: dict[int, tuple[Scalar, Scalar]] = {}
        for key, (size, speed) in statements.items():
            if angle in names_in(speed):
                found |= {-1 - key * count - n: (at(size) / count, at(speed)) for n, at in enumerate(samples)}
            else:
                found[key] = mean(size), speed
        return found

    def contact(name: str) -> Scalar:
        found = said.contacts[name]
        return found._replace(slip=mean(found.slip), limit=mean(found.limit), holding_limit=mean(found.holding_limit))

    return replace(
        said,
        bodies=shared_out(said.bodies),
        torques=shared_out(said.torques),
        contacts={name: contact(name) for name in said.contacts},
        gears={name: mean(speed) for name, speed in said.gears.items()},
        rates={name: mean(rate) for name, rate in said.rates.items()},
        outputs={name: mean(value) for name, value in said.outputs.items()},
    )
