"""What a study has read of its runs so far. Its later runs follow only that, which makes them much cheaper."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from driveline_fmu.cache import kept_on_owner
from driveline_fmu.compiler.transcript import transcript_of
from driveline_fmu.io.results import Course, Floats
from driveline_fmu.system.layout import Layout


class NotFollowed(Exception):
    """More has been read than the run has followed."""


@dataclass
class Needs:
    signals: set[str] = field(default_factory=set)  # while there are none, a run follows all
    bounds: bool = False  # between the samples, which takes looks at every step of the solver

    def among(self, layout: Layout, names: Iterable[str]) -> list[str]:
        """Those of others' parts are always among them, since a run fails where one is no longer finite."""
        wanted = self.signals | of_others(layout)
        return [name for name in names if name in wanted]


class Noting(Course):
    """As if all that is `offered` had been followed. It adds what is read of it to the `needs`."""

    def __init__(
        self,
        needs: Needs,
        offered: Collection[str],
        has_bounds: bool,
        names: Sequence[str],
        load: Callable[[int], Floats],
    ) -> None:
        super().__init__(names, load)
        self._needs, self._offered, self._has_bounds = needs, offered, has_bounds

    def __contains__(self, name: object) -> bool:
        return name in self._offered or name in self._indices

    def __getitem__(self, name: str) -> Floats:
        self._note(name)
        return super().__getitem__(name)

    def bounds(self, name: str) -> tuple[Floats, Floats]:
        self._needs.bounds = True
        self._note(name)
        if not self._has_bounds:
            raise NotFollowed
        return super().bounds(name)

    def _note(self, name: str) -> None:
        if name in self._offered:
            self._needs.signals.add(name)
            if name not in self._indices:
                raise NotFollowed


@kept_on_owner
def of_others(layout: Layout) -> set[str]:
    """The variables of users' and suppliers' parts."""
    others = {*layout.supplied, *(part for part, kind in layout.declared.items() if transcript_of(kind))}
    return {name for name in layout.variables if layout.split(name)[0] in others} if others else set()
