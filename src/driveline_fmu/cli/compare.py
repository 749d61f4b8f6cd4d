"""`driveline compare`."""

from pathlib import Path
from typing import Annotated

import typer

from driveline_fmu.cli import options

MOST_LINES = 30


def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR DIR...", help="Folders that run or modes has written.")],
    signals: Annotated[
        list[str] | None,
        typer.Option("--signal", metavar="NAME", help="A column to overlay.", show_default="those of a run's report"),
    ] = None,
    tolerance: Annotated[
        str | None,
        typer.Option(metavar="1%", help="Exit with 1 if a signal or metric differs from the first folder's by more."),
    ] = None,
    time_tolerance: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="How early or late an event may come.", show_default="5 ms, or two rows"),
    ] = None,
    out: options.Out = Path("results/compare"),
) -> None:
    """Show several runs in one report: curves overlaid, metrics side by side, and the parameters that differ."""
    from driveline_fmu.studies.compare import compare as compare_folders

    done = compare_folders(folders, signals=signals or (), tolerance=tolerance, time_tolerance=time_tolerance, out=out)
    options.show_warnings(done.warnings)
    for table in done.tables:
        rows = [
            ["-" if cell is None else cell if isinstance(cell, str) else f"{cell:.5g}" for cell in row]
            for row in (table.header, *table.rows[:MOST_LINES])
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        typer.secho(table.title, bold=True)
        for row in rows if table.rows else [[table.note]]:
            typer.echo("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False)).rstrip())
        if len(table.rows) > MOST_LINES:
            typer.echo(f"  and {len(table.rows) - MOST_LINES} more")
    typer.echo(f"Report: {out / 'report.html'}")
    if done.judgement:
        typer.secho(f"{'Passed' if done.passed else 'FAILED'}. {done.judgement}", bold=True)
    if not done.passed:
        raise typer.Exit(1)
