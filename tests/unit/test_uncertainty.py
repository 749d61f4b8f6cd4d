from types import SimpleNamespace

import numpy as np
import pytest

from driveline_fmu.studies.fit.uncertainty import Uncertainty


@pytest.mark.parametrize("names", [["radius"], ["radius", "mass"]])
def test_a_misfit_that_jumps_is_not_blamed_on_another_parameter(names):
    """A nudge of the radius moves a gear change, so its slopes ahead and behind lie in different rows."""
    count, residuals = len(names), (-1.0) ** np.arange(20)[None]
    ahead, behind = np.zeros((2, count, 1, 20))
    ahead[1:], behind[1:] = 100, 100
    ahead[0, 0, 5], behind[0, 0, 6] = 1000, 1000
    unknown = {"low": 0, "high": 2, "value": lambda at: 1 + at}
    problem = SimpleNamespace(
        unknowns=[SimpleNamespace(parameter=SimpleNamespace(name=n, value=1, unit="1"), **unknown) for n in names],
        rows=20,
        low=-np.ones(count),
        high=np.ones(count),
        scatter=lambda _: np.ones(1),
        slopes=lambda point, rows, way: ahead if way > 0 else behind,
        residuals=lambda points, rows: [10 * residuals],
        cost=lambda found: (found**2).sum(),
    )
    found = SimpleNamespace(point=np.full(count, 0.1), residuals=residuals, cost=20)
    radius = Uncertainty(problem, found).estimates(found.point, np.zeros(count))["radius"]
    assert (radius.status, radius.interval, radius.confused_with) == ("poorly determined", None, ())
