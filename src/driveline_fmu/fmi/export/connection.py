"""A signal from one FMU to another."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Connection:
    """target = factor * source + offset. An end on a connector of a system has the empty name for its component."""

    source: str
    source_variable: str
    target: str
    target_variable: str
    factor: float = 1.0
    offset: float = 0.0
    mapping: tuple[tuple[int, int], ...] = ()
    """Discrete values that change on the way."""

    def carry(self, value: Any) -> Any:
        if self.mapping:
            return dict(self.mapping).get(value, value)
        return value if (self.factor, self.offset) == (1.0, 0.0) else self.factor * value + self.offset
