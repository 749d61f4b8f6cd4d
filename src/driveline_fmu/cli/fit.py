"""`driveline fit`."""

from pathlib import Path
from typing import Annotated

import typer

from driveline_fmu.cli import options
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.runtime.head_start import head_start


def fit(
    data: Annotated[Path, typer.Option(metavar="FILE", help="The measured log: CSV, a workbook or MDF.")],
    free: Annotated[
        list[str],
        typer.Option(metavar="COMPONENT.VARIABLE[=LOW..HIGH]", help='A parameter to find, with bounds as "1..5 deg".'),
    ],
    source: options.Source = DEFAULT_VEHICLE,
    columns: options.Columns = None,
    signals: Annotated[
        list[str] | None,
        typer.Option("--signal", metavar="NAME[=NOISE]", help="A signal to match.", show_default="all in the log"),
    ] = None,
    maneuver: options.ManeuverName = None,
    assignments: options.Assignments = None,
    step: options.Step = None,
    stop_time: Annotated[str | None, typer.Option(metavar="S", help="Use the log only up to this time.")] = None,
    native: options.Native = False,
    delay: Annotated[
        str | None,
        typer.Option(
            metavar="S|LOW..HIGH", help="By how much the log's signals lag its inputs.", show_default="estimated"
        ),
    ] = None,
    starts: Annotated[int, typer.Option(metavar="N", help="The most points to search from.")] = 4,
    workers: options.Workers = None,
    timeout: options.Timeout = "30",
    out: options.Out = Path("results/fit"),
) -> None:
    """Find the parameter values with which a simulation matches a measured log."""
    with head_start(workers, "driveline_fmu.studies.fit.problem"), options.progress_bar("Fitting") as progress:
        from driveline_fmu.studies.fit import fit as fit_source
        from driveline_fmu.studies.fit.unknowns import DELAY
        from driveline_fmu.system.layout import shown_as_in_car

        done = fit_source(
            source,
            data=data,
            free=_with_optional_values(free, "--free"),
            columns=options.split_assignments(columns, "--map"),
            signals=_with_optional_values(signals or [], "--signal"),
            maneuver=maneuver,
            overrides=options.split_assignments(assignments),
            step=step,
            stop_time=stop_time,
            native=native,
            delay=delay,
            starts=starts,
            workers=workers,
            timeout=timeout,
            out=out,
            progress=progress,
        )
    options.show_warnings(done.warnings)
    typer.secho(done.title, bold=True)
    estimates = done.estimates | ({DELAY: done.delay} if done.delay else {})
    width = max(map(len, estimates))
    for name, estimate in estimates.items():
        unit, scale = ("ms", 1e3) if name == DELAY else shown_as_in_car(name, estimate.unit)
        ends = [f"{end * scale:.4g}" for end in estimate.interval or ()]
        notes = [f"95 %: {' to '.join(ends)}"] * bool(ends) + [estimate.status] * (estimate.status != "fitted")
        typer.echo(f"  {name:<{width}}  {estimate.value * scale:.4g} {unit}".rstrip() + f" ({', '.join(notes)})")
    typer.echo("Files: " + ", ".join(map(str, done.files)))


def _with_optional_values(entries: list[str], option: str) -> dict[str, str | None]:
    options.refuse_repeats(entries, option)
    valued = options.split_assignments([entry for entry in entries if "=" in entry], option)
    return {name: valued.get(name) for name in (entry.partition("=")[0].strip() for entry in entries)}
