"""What a study has read of its runs so far. Its later runs follow only that, which makes them much cheaper."""

from collections.abc import Sequence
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

    def among(self, layout: Layout, names: Sequence[str]) -> list[str]:
        """Those of others' parts are always among them, since a run fails where one is no longer finite."""
        wanted = self.signals | of_others(layout)
        return [name for name in names if name in wanted]

    def noting(self, offered: Sequence[str], followed: Course, *, has_bounds: bool) -> Course:
        """As if all that is `offered` had been followed."""

        def load(index: int) -> Floats:
            if not index:
                return followed["time"]
            bound, place = divmod(index - 1, len(offered))
            self.signals.add(name := offered[place])
            self.bounds |= bound > 0
            if name not in followed or (bound and not has_bounds):
                raise NotFollowed
            return followed.bounds(name)[bound - 1] if bound else followed[name]

        return Course(["time", *offered], load)


@kept_on_owner
def of_others(layout: Layout) -> set[str]:
    """The variables of users' and suppliers' parts."""
    others = {*layout.supplied, *(part for part, kind in layout.declared.items() if transcript_of(kind))}
    return {name for name in layout.variables if layout.split(name)[0] in others} if others else set()
