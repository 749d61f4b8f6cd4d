"""Values that are allowed but of an unusual size, which usually means that a unit was left out."""

import re
from collections.abc import Iterator

from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.settings import Settings
from driveline_fmu.units import convert

# What people write in place of each SI unit, the likeliest first.
_EVERYDAY = {
    "1": ("%",),
    "rad": ("deg", "arcmin"),
    "1/rad": ("1/deg",),
    "rad/s": ("rpm",),
    "s": ("ms",),
    "m": ("mm", "cm", "in"),
    "m2": ("ft2", "cm2"),
    "m/s": ("km/h",),
    "m/s2": ("g",),
    "kg": ("t", "g"),
    "kg.m2": ("kg.cm2", "kg.mm2"),
    "N.m": ("kN.m", "N.mm"),
    "N.m/rad": ("N.m/deg", "kN.m/rad", "N.mm/rad"),
    "N/m": ("N/mm", "N/um"),
    "W": ("kW",),
}


def unusual_values(layout: Layout, given: Settings, *, has_usual_sizes: bool) -> Iterator[str]:
    """A rig may be of any size, so only its angles are judged. The elements of a list share one warning."""
    told, settable = set(), layout.settable
    for name, setting in given.items():
        if (
            not _is_usual(variable := settable[name], setting.value)
            and (has_usual_sizes or variable.unit == "rad")
            and (listed := re.sub(r"\[\d+\]", "", name)) not in told
        ):
            told.add(listed)
            unit = f" {variable.unit}" if variable.unit not in ("", "1") else ""
            low, high = variable.usual_range
            side = f"above the usual {high:.3g}" if abs(setting.value) > high else f"below the usual {low:.3g}"
            side = f"{'in size ' * (setting.value < 0)}{side}"
            where = f"{setting.origin}: " * bool(setting.origin)
            hint = likely_unit(variable, setting.value)
            yield f"{where}{name} = {setting.value:g}{unit} is {side}{unit}. {hint}".strip()


def likely_unit(variable: Variable, value: float) -> str:
    """A sentence, if some everyday unit would make an unusual `value` usual."""
    least, most = variable.limits
    for unit in () if _is_usual(variable, value) else _EVERYDAY.get(variable.unit, ()):
        meant = convert(value, unit, variable.unit)
        if _is_usual(variable, meant) and least <= meant <= most:
            return f'If it is in {unit}, write "{value:g} {unit}".'
    return ""


def _is_usual(variable: Variable, value: float) -> bool:
    low, high = variable.usual_range
    return low <= abs(value) <= high or value in (0, variable.default)
