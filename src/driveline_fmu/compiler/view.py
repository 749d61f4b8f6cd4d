"""What a host sees of a program. A view renames, recasts and hides variables, and needs no new kernels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from driveline_fmu.compiler.kernels import references_of
from driveline_fmu.compiler.program import Program
from driveline_fmu.modelling.declaration import Variable


@dataclass(frozen=True)
class FlangePort:
    """A flange that the host joins. Its variables are NAME.torque, NAME.speed and NAME.angle."""

    name: str
    takes_speed: bool
    damping_time: float | None = None  # damping over stiffness at the end of a shaft; NaN if either is hidden
    translates: bool = False  # so that it has NAME.force and NAME.position instead

    @property
    def load(self) -> str:
        return f"{self.name}.{'force' if self.translates else 'torque'}"

    @property
    def speed(self) -> str:
        return f"{self.name}.speed"

    @property
    def place(self) -> str:
        return f"{self.name}.{'position' if self.translates else 'angle'}"

    @property
    def given(self) -> str:
        """The one that the host sets."""
        return self.speed if self.takes_speed else self.load


@dataclass(frozen=True)
class View:
    name: str
    summary: str
    variables: Mapping[str, Variable]  # by the names that the host sees
    inner: Mapping[str, str]  # the program's own name for each
    flanges: tuple[FlangePort, ...]
    opening: tuple[str, ...]  # inputs from which the start follows, and which some hosts set only after it
    step: float
    stop_time: float
    hidden: tuple[str, ...] = ()  # by the program's names. With any, the FMU says nothing of its insides
    # The supplier's own inputs for the reference test: the name, the times, the values, and whether they are held.
    stimulus: tuple[tuple[str, tuple[float, ...], tuple[float, ...], bool], ...] = ()

    def named(self, causality: str) -> list[str]:
        return [name for name, variable in self.variables.items() if variable.causality == causality]

    def starts(self, values: Mapping[str, float]) -> dict[str, float]:
        """Those of the program's `values` that the host sees."""
        return {name: values[inner] for name, inner in self.inner.items() if inner in values}

    def dependencies(self, own: Mapping[str, list[str]], program: Program) -> dict[str, list[str]]:
        """The program's `own`, on those states and inputs that the view shows as such."""
        knowns = {self.inner[name]: name for name in self.named("input")}
        knowns |= {inner: name for name, inner in self.inner.items() if inner in program.continuous_states}
        return {name: [knowns[n] for n in own.get(inner, ()) if n in knowns] for name, inner in self.inner.items()}


def seen_through(view: View | None, program: Program) -> Program:
    """Start values still go by the program's own names."""
    if view is None:
        return program
    public = {inner: name for name, inner in view.inner.items()}
    return replace(
        program,
        name=view.name,
        summary=view.summary,
        variables=dict(view.variables),
        references=references_of(view.variables),
        continuous_states=[public[state] for state in program.continuous_states],
        initial_dependencies=None,
        behind=program,
        inner_names=dict(view.inner),
        opening=view.opening,
    )
