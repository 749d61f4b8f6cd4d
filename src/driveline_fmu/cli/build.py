"""`driveline build`, `driveline list` and `driveline copy`."""

from pathlib import Path
from typing import Annotated

import typer

from driveline_fmu.cli import options
from driveline_fmu.files import DEFAULT_VEHICLE


def build(
    source: Annotated[
        str, typer.Argument(help="A bundled vehicle, a .toml file, or with --native an .ssp.")
    ] = DEFAULT_VEHICLE,
    maneuver: options.ManeuverName = None,
    columns: options.Columns = None,
    assignments: options.Assignments = None,
    native: options.Native = False,
    fmi: Annotated[int, typer.Option(metavar="2|3", help="With --native: the version of FMI.")] = 2,
    sources: Annotated[bool, typer.Option(help="With --native: put the C sources inside the FMUs.")] = True,
    platform: Annotated[
        list[str] | None,
        typer.Option(help="With --native: linux64, win64, aarch64-linux and so on.", show_default="all"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder for the files.", show_default="fmus/ and ssp/")
    ] = None,
) -> None:
    """Make the FMUs, and the vehicle's SSP package."""
    from driveline_fmu.fmi.export.native import ALL_PLATFORMS
    from driveline_fmu.studies.build import build as build_source

    with options.progress_bar("Building"):
        written = build_source(
            source,
            maneuver=maneuver,
            columns=options.split_assignments(columns, "--map"),
            overrides=options.split_assignments(assignments),
            native=native,
            fmi=fmi,
            sources=sources,
            platforms=platform or ALL_PLATFORMS,
            out=out,
            warn=lambda text: options.show_warnings([text]),
        )
    typer.echo("\n".join(map(str, written)))


def list_models() -> None:
    """List the bundled vehicles, maneuvers and examples."""
    from driveline_fmu.studies.build import list_models as bundled_models

    for kind, descriptions in bundled_models().items():
        typer.secho(kind.capitalize(), bold=True)
        for name, description in descriptions.items():
            typer.echo(f"  {name:<20}{description}")
    typer.echo("`driveline copy NAME` writes one out to edit.")


def copy(
    name: Annotated[str, typer.Argument(help="A name from `driveline list`.")],
    destination: Annotated[Path | None, typer.Argument(help="File or folder.", show_default="my-NAME.toml")] = None,
) -> None:
    """Write out a copy of a bundled vehicle, maneuver or example to edit."""
    from driveline_fmu.studies.build import copy_model

    typer.echo(copy_model(name, destination))
