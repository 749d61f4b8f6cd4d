"""`driveline run`."""

from pathlib import Path
from typing import Annotated

import typer

from driveline_fmu.cli import options
from driveline_fmu.files import DEFAULT_VEHICLE


def run(
    source: options.Source = DEFAULT_VEHICLE,
    maneuver: options.ManeuverName = None,
    table: options.InputTable = None,
    columns: options.Columns = None,
    assignments: options.Assignments = None,
    step: options.Step = None,
    stop_time: options.StopTime = None,
    interval: Annotated[str | None, typer.Option(metavar="S", help="Time between rows of results.csv.")] = None,
    native: options.Native = False,
    tolerance: options.Tolerance = None,
    controller: options.ControllerFile = None,
    record: options.Recorded = None,
    out: options.Out = Path("results"),
) -> None:
    """Drive a vehicle through a maneuver, or run a system file, an SSP package or an FMU."""
    from driveline_fmu.studies.run import run as run_source

    with options.progress_bar("Running") as progress:
        done = run_source(
            source,
            maneuver=maneuver,
            input=table,
            columns=options.split_assignments(columns, "--map"),
            overrides=options.split_assignments(assignments),
            step=step,
            stop_time=stop_time,
            interval=interval,
            native=native,
            tolerance=tolerance,
            controller=controller,
            record=record,
            out=out,
            progress=progress,
            warn=lambda text: options.show_warnings([text]),
        )
    options.show_warnings(done.warnings)
    typer.secho(done.title, bold=True)
    width = max(len(found.label) for found in done.measures)
    for found in done.measures:
        unit, scale = found.display
        typer.echo(
            f"  {found.label:<{width}}  " + ("-" if found.value is None else f"{found.value * scale:.4g} {unit}")
        )
    typer.echo(f"Report: {out / 'report.html'}")
