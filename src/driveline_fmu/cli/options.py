"""The arguments that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from driveline_fmu.errors import InputError

_ASSIGNMENT = "COMPONENT.VARIABLE=VALUE, such as chassis.mass=1300"

Source = Annotated[str, typer.Argument(help="A bundled vehicle or example, or a .toml, .ssp or .fmu file.")]
ManeuverName = Annotated[
    str | None,
    typer.Option("--maneuver", help="A bundled maneuver, or a .toml file or a log.", show_default="acceleration"),
]
InputTable = Annotated[
    Path | None, typer.Option("--input", metavar="FILE", help="A table whose columns are named after free inputs.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="NAME=HEADER", help='A column of another name: "chassis.speed=vFront [km/h]".'),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="COMPONENT.VARIABLE=VALUE", help='Override a value, such as "60 deg".'),
]
Step = Annotated[str | None, typer.Option(metavar="S", help="Communication step.", show_default="chosen to suit")]
StopTime = Annotated[str | None, typer.Option(metavar="S", help="When to stop.", show_default="the maneuver's")]
Tolerance = Annotated[
    str | None,
    typer.Option(metavar="X", help="Scales the errors that the solvers allow.", show_default="chosen to suit"),
]
ControllerFile = Annotated[
    str | None, typer.Option(metavar="FILE.py[:NAME]", help="A Python controller that reads outputs and sets inputs.")
]
Recorded = Annotated[
    list[str] | None,
    typer.Option("--record", metavar="PATTERN", help='Signals to record, such as "*.speed".', show_default="all"),
]
Native = Annotated[
    bool, typer.Option("--native", help="Run it all as one FMU, compiled from C. Needs the extra `native`.")
]
Slope = Annotated[str | None, typer.Option(metavar="K", help="Of the S-N curve, for the damage.")]
Strength = Annotated[str | None, typer.Option(metavar="RANGE", help="The range that lasts a million cycles.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Processes to use.", show_default="one per core")]
Timeout = Annotated[str, typer.Option(metavar="S", help="End a simulation that has not advanced for this long.")]


def split_assignments(assignments: list[str] | None, option: str = "--set") -> dict[str, str]:
    pairs = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not (name.strip() and equals and value.strip()):
            form = "NAME=HEADER, such as time=Clock" if option == "--map" else _ASSIGNMENT
            raise InputError(f"{option} {assignment}: write {form}.")
        pairs[name.strip()] = value.strip().strip("\"'")
    return pairs


def refuse_repeats(assignments: list[str], option: str) -> None:
    names = [assignment.partition("=")[0].strip() for assignment in assignments]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{option} {name} is given twice. Keep one.")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. The bar is on stderr, and stays away from files and pipes."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda share: bar.update(task, total=1.0, completed=share)


def show_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        typer.secho(f"warning: {warning}", fg="yellow", err=True)
