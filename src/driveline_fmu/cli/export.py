"""`driveline export`."""

from pathlib import Path
from typing import Annotated

import typer

from driveline_fmu.cli import options


def export(
    source: Annotated[str, typer.Argument(help="A type such as Differential, a bundled vehicle, or a .toml file.")],
    out: Annotated[Path | None, typer.Option(metavar="NAME.fmu", help="The file.", show_default="SOURCE.fmu")] = None,
    part: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this part, with the others named.")
    ] = None,
    maneuver: options.ManeuverName = None,
    columns: options.Columns = None,
    assignments: options.Assignments = None,
    speed: Annotated[
        list[str] | None, typer.Option(metavar="FLANGE", help="This flange takes a speed and gives the torque.")
    ] = None,
    expose: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Make this variable an input or an output too.")
    ] = None,
    hide: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Hide a value, a part or `all`, and what follows from it.")
    ] = None,
    native: Annotated[
        bool, typer.Option("--native", help="Compile it, add Model Exchange, and write a Modelica model beside it.")
    ] = False,
    fmi: Annotated[int, typer.Option(metavar="2|3", help="With --native: the version of FMI.")] = 2,
    stimulus: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Your own inputs for the FMU's reference test.")
    ] = None,
    sources: Annotated[
        bool | None,
        typer.Option(help="With --native: put the C sources inside the FMU.", show_default="unless values are hidden"),
    ] = None,
    platform: Annotated[
        list[str] | None,
        typer.Option(help="With --native: linux64, win64, aarch64-linux and so on.", show_default="all"),
    ] = None,
) -> None:
    """Make one FMU of a part, an axle, a system or a car, with your values and few ports."""
    from driveline_fmu.studies.exporting import export_fmu

    with options.progress_bar("Exporting"):
        written = export_fmu(
            source,
            out,
            parts=part or (),
            maneuver=maneuver,
            columns=options.split_assignments(columns, "--map"),
            overrides=options.split_assignments(assignments),
            speeds=speed or (),
            expose=expose or (),
            hide=hide or (),
            native=native,
            fmi=fmi,
            stimulus=stimulus,
            sources=sources,
            platforms=platform,
            warn=lambda text: options.show_warnings([text]),
        )
    typer.echo("\n".join(map(str, written)))
