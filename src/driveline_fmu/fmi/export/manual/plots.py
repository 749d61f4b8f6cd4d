"""The manual's plots, drawn from the laws that the FMUs are made of."""

from collections.abc import Callable, Mapping
from functools import partial
from math import radians
from types import SimpleNamespace

from driveline_fmu.components.rotating.gear_mesh import GearMesh
from driveline_fmu.components.rotating.revolute_joint import RevoluteJoint, friction_law
from driveline_fmu.fmi.export.manual.sketches import SKETCHES, sketch
from driveline_fmu.fmi.export.svg_plot import svg_plot
from driveline_fmu.physics import locking
from driveline_fmu.physics.backlash import Backlash, ramped_sharpness

SHARPNESSES = (100, 250, 500, 1000, 5000)
_POINTS = 240


def _plot(labels: tuple[str, str, str], span: tuple[float, float], laws: Mapping[str, Callable[[float], float]]) -> str:
    xs = [span[0] + (span[1] - span[0]) * n / _POINTS for n in range(_POINTS + 1)]
    return svg_plot(*labels, {label: (xs, map(law, xs)) for label, law in laws.items()})


def _backlash(title: str, unit: str, quantity: Callable[[Backlash, float], float]) -> str:
    stiffness, half_gap = GearMesh.stiffness.default, GearMesh.backlash.default / 2
    laws = {f"sharpness {s}": partial(quantity, Backlash(stiffness, half_gap, s)) for s in SHARPNESSES}
    return _plot((title, "penetration, rad", unit), (-0.02, 0.02), laws)


def _sharpness_ramp() -> str:
    labels = ("The sharpness ramp, with a smoothing_time of 0.1 s", "time from the start, s", "sharpness, 1/rad")
    return _plot(labels, (0, 0.14), {"sharpness 1000": lambda time: ramped_sharpness(time, 1000, 0.1)[0]})


def _friction_curve() -> str:
    def coefficient(effect: str, deformed: bool, multiple: float) -> float:
        defaults = {name: variable.default for name, variable in RevoluteJoint.variables().items()}
        law = friction_law(SimpleNamespace(**defaults | {"effect": effect}))
        return float(law.coefficient(multiple * law.threshold_speed, deformed * law.max_deformation))

    laws = {"fully deformed, with stiction": partial(coefficient, "stiction_and_sliding", True)}
    laws |= {effect: partial(coefficient, effect, False) for effect in reversed(RevoluteJoint.effect.items)}
    return _plot(("Friction against surface speed", "speed over threshold_speed", "coefficient"), (0, 2), laws)


def _locking(title: str, law: Callable[[float, int], float]) -> str:
    def percent(clutches: int, degrees: float) -> float:
        return 100 * law(radians(degrees), clutches)

    laws = {f"{count} clutch{'es' * (count > 1)}": partial(percent, count) for count in range(1, 7)}
    return _plot((title, "ramp angle, deg", "locking, %"), (20, 90), laws)


PLOTS: dict[str, Callable[[], str]] = {
    **{f"sketch-{name}": partial(sketch, name) for name in SKETCHES},
    "backlash-torque": partial(_backlash, "Elastic torque", "N·m", Backlash.elastic_torque),
    "backlash-stiffness": partial(_backlash, "Local stiffness", "N·m/rad", Backlash.local_stiffness),
    "sharpness-ramp": _sharpness_ramp,
    "friction-curve": _friction_curve,
    "locking-cosine": partial(_locking, "Locking by gpl_cosine", locking.gpl_cosine),
    "locking-cotangent": partial(_locking, "Locking by gpl_cotangent", locking.gpl_cotangent),
}
