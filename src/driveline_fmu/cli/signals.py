"""`driveline orders` and `driveline loads`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from driveline_fmu.cli import options

Source = Annotated[str, typer.Argument(help="A measured log, a folder of results, or whatever `run` takes.")]
Signals = Annotated[list[str], typer.Option("--signal", metavar="NAME", help="An output or a column; one or more.")]
Interval = Annotated[str | None, typer.Option(metavar="S", help="As for `run`. The result does not depend on it.")]


def _as_for_run(given: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that are given and that `run` has too."""
    found = {name: given[name] for name in ("maneuver", "step", "stop_time", "interval", "native", "tolerance")}
    found |= {"controller": given["controller"], "input": given["table"]}
    found |= {"columns": options.split_assignments(given["columns"], "--map")}
    found |= {"overrides": options.split_assignments(given["assignments"])}
    return {name: value for name, value in found.items() if value}


def orders(
    source: Source,
    signals: Signals,
    reference: Annotated[str, typer.Option(metavar="SPEED", help="The output or column that orders count by.")],
    wanted: Annotated[
        list[str] | None, typer.Option("--order", metavar="N", help="One or more.", show_default="the strongest")
    ] = None,
    turns: Annotated[int | None, typer.Option(metavar="N", help="In a block.", show_default="chosen to suit")] = None,
    maneuver: options.ManeuverName = None,
    table: options.InputTable = None,
    columns: options.Columns = None,
    assignments: options.Assignments = None,
    step: options.Step = None,
    stop_time: options.StopTime = None,
    interval: Interval = None,
    native: options.Native = False,
    tolerance: options.Tolerance = None,
    controller: options.ControllerFile = None,
    out: options.Out = Path("results/orders"),
) -> None:
    """A waterfall and order cuts of a run-up, simulated or measured."""
    as_for_run = _as_for_run(locals())
    import numpy as np

    from driveline_fmu.studies.orders import orders as orders_of

    asked = [order for given in wanted or () for order in given.split(",")]
    found = orders_of(source, signals=signals, reference=reference, orders=asked, turns=turns, out=out, **as_for_run)
    options.show_warnings(found.warnings)
    typer.secho(found.title, bold=True)
    for name, cuts in found.amplitudes.items():
        for order, cut in cuts.items():
            at = np.nan_to_num(cut).argmax()
            size = f"{cut[at]:.4g} {found.units[name]}".strip()
            typer.echo(f"  {name}, order {order:g}: up to {size}, at {found.speeds[at] * 30 / np.pi:.0f} rpm")
    typer.echo(f"Table: {out / 'orders.csv'}\nReport: {out / 'report.html'}")


def loads(
    source: Source,
    signals: Signals,
    reference: Annotated[
        str | None,
        typer.Option(metavar="SPEED", help="Whose revolutions are counted.", show_default="the signal's own part's"),
    ] = None,
    slope: options.Slope = None,
    strength: options.Strength = None,
    maneuver: options.ManeuverName = None,
    table: options.InputTable = None,
    columns: options.Columns = None,
    assignments: options.Assignments = None,
    step: options.Step = None,
    stop_time: options.StopTime = None,
    interval: Interval = None,
    native: options.Native = False,
    tolerance: options.Tolerance = None,
    controller: options.ControllerFile = None,
    out: options.Out = Path("results/loads"),
) -> None:
    """Rainflow counts, time and revolutions at each level, and damage."""
    as_for_run = _as_for_run(locals())
    from driveline_fmu.studies.loads.study import loads as loads_of

    found = loads_of(
        source, signals=signals, reference=reference, slope=slope, strength=strength, out=out, **as_for_run
    )
    options.show_warnings(found.warnings)
    typer.secho(found.title, bold=True)
    for name, each in found.spectra.items():
        largest = f"{each.cycles.ranges.max(initial=0):.4g} {each.unit}".strip()
        damage = "" if each.damage is None else f", {'damage' if strength else 'relative damage'} {each.damage:.4g}"
        typer.echo(f"  {name}: {each.cycles.counts.sum():.10g} cycles, largest range {largest}{damage}")
    typer.echo(f"Table: {out / 'rainflow.csv'}\nReport: {out / 'report.html'}")
