"""`driveline sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from driveline_fmu.cli import options
from driveline_fmu.errors import SimulationError
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.runtime.head_start import head_start


def sweep(
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="COMPONENT.VARIABLE=VALUES",
            help='A list such as "30 deg,45 deg", a range and count such as "30..60 deg:4", or with --samples a range '
            'or a tolerance such as "+-10%".',
        ),
    ],
    source: options.Source = DEFAULT_VEHICLE,
    maneuver: options.ManeuverName = None,
    table: options.InputTable = None,
    columns: options.Columns = None,
    assignments: options.Assignments = None,
    step: options.Step = None,
    stop_time: options.StopTime = None,
    interval: Annotated[str | None, typer.Option(metavar="S", help="Time between the samples of a run.")] = None,
    native: options.Native = False,
    tolerance: options.Tolerance = None,
    controller: options.ControllerFile = None,
    record: options.Recorded = None,
    samples: Annotated[int | None, typer.Option(metavar="N", help="Size of a Latin hypercube in the ranges.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed of that sample.")] = 0,
    rank_by: Annotated[str | None, typer.Option(metavar="KEY", help="The column that the report ranks by.")] = None,
    modes: Annotated[int, typer.Option(metavar="N", help="Add the lowest N modes' frequency and damping.")] = 0,
    damage: Annotated[list[str] | None, typer.Option(metavar="SIGNAL", help="Add its damage; needs --slope.")] = None,
    slope: options.Slope = None,
    strength: options.Strength = None,
    workers: options.Workers = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster. Needs the extra `cluster`.")
    ] = None,
    timeout: options.Timeout = "30",
    out: options.Out = Path("results/sweep"),
) -> None:
    """Run every combination of some values, on all cores or on a cluster. The same command again resumes."""
    options.refuse_repeats(vary, "--vary")
    with (
        head_start(0 if scheduler else workers, "driveline_fmu.studies.sweep.tasks"),
        options.progress_bar("Sweeping") as progress,
    ):
        from driveline_fmu.studies.sweep.study import sweep as sweep_source

        done = sweep_source(
            source,
            vary=options.split_assignments(vary, "--vary"),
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
            samples=samples,
            seed=seed,
            rank_by=rank_by,
            modes=modes,
            damage=damage or (),
            slope=slope,
            strength=strength,
            workers=workers,
            scheduler=scheduler,
            timeout=timeout,
            out=out,
            progress=progress,
        )
    if len(done.errors) == len(done):
        raise SimulationError(f"Every case failed; {out / 'sweep.csv'} has the reasons. The first: {done.errors[0]}")
    options.show_warnings(done.warnings)
    typer.secho(done.title, bold=True)
    typer.echo(f"  {len(done)} cases, {len(done.errors)} failed" + f", {done.resumed} from before" * bool(done.resumed))
    typer.echo(f"Table: {out / 'sweep.csv'}\nReport: {out / 'report.html'}")
