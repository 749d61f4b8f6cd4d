"""The tyre's law, which is worked out in two ways, beside the formula as the handbooks print it."""

from math import atan, hypot, sin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveline_fmu.physics.tyre import MagicFormula, combined_forces

formulas = st.builds(MagicFormula, st.floats(0.5, 2), st.floats(0.3, 2), st.floats(-20, 1), st.floats(3, 80))
slips = st.builds(lambda side, power: side * 10**power, st.sampled_from((-1, 1)), st.floats(-6, 0))


def handbook(law, slip, grip):
    b = law.stiffness / (law.shape * law.peak * grip)
    return grip * law.peak * sin(law.shape * atan(b * slip - law.curvature * (b * slip - atan(b * slip))))


@given(formulas, formulas, slips, slips, st.floats(0.05, 1.5))
def test_combined_forces_are_the_magic_formulas_at_the_combined_slip(along, across, slip, side_slip, grip):
    x, y = slip * along.stiffness / along.peak, side_slip * across.stiffness / across.peak
    total = hypot(x, y)
    expected = [
        handbook(law, total * law.peak / law.stiffness, grip) * n / total for law, n in ((along, x), (across, y))
    ]
    assert combined_forces(along, across, (slip, side_slip), grip) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("slip", [0.0, 1e-9, 0.2])
def test_a_tyre_with_no_grip_has_no_force(slip):
    law = MagicFormula(1.6, 1.2, 0.5, 22)
    assert combined_forces(law, law, (slip, slip), 0.0) == pytest.approx((0, 0), abs=1e-20)
