"""Whether something turns or slides. The laws are the same, so only the words and the units differ."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from driveline_fmu.modelling.declaration import Variable


@dataclass(frozen=True, eq=False)
class Freedom:
    """Its members map the words and the units of rotation to its own."""

    verb: str
    words: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def named(self, owner: str, short: str) -> str:
        """The full name of the flange's or shaft's variable that in rotation is called `short`."""
        return f"{owner}.{self.worded(short)}"

    def worded(self, text: str) -> str:
        return re.sub(r"[a-z]+", lambda word: self.words.get(word[0], word[0]), text) if self.words else text

    def unit(self, unit: str) -> str:
        return self.units.get(unit, unit)

    def variable(self, declared: Variable) -> Variable:
        name, description = self.worded(declared.name), self.worded(declared.description)
        return replace(declared, name=name, unit=self.unit(declared.unit), description=description)


ROTATION = Freedom("turns")
TRANSLATION = Freedom(
    "slides",
    {"torque": "force", "angle": "position", "twist": "compression", "inertia": "mass"},
    {"N.m": "N", "rad": "m", "rad/s": "m/s", "N.m/rad": "N/m", "N.m.s/rad": "N.s/m", "kg.m2": "kg"},
)
