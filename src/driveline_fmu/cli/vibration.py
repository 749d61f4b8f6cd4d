"""`driveline modes` and `driveline response`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driveline_fmu.cli import options
from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE

if TYPE_CHECKING:
    from driveline_fmu.studies.vibration import Verdict

MOST_LINES = 20

Source = Annotated[str, typer.Argument(help="A bundled vehicle, or a system file.")]
ManeuverName = Annotated[
    str | None, typer.Option("--maneuver", help="A bundled maneuver, or a .toml file or a log.", show_default="tip-in")
]
At = Annotated[
    str | None, typer.Option(metavar="S", help="Time in the run to linearise about.", show_default="steady running")
]
States = Annotated[
    list[str] | None,
    typer.Option("--state", metavar="NAME=STATE", help="Take a lash as open or closed, friction as stuck or slipping."),
]
Speeds = Annotated[
    str | None, typer.Option(metavar="RANGE", help='Such as "800..6000 rpm".', show_default="the engine's or motor's")
]
Reference = Annotated[
    str | None,
    typer.Option(metavar="PART", help="The part or flange that orders count by.", show_default="the engine or motor"),
]


def modes(
    source: Source = DEFAULT_VEHICLE,
    maneuver: ManeuverName = None,
    table: options.InputTable = None,
    columns: options.Columns = None,
    assignments: options.Assignments = None,
    at: At = None,
    states: States = None,
    orders: Annotated[
        list[str] | None, typer.Option("--order", metavar="N", help="A further order for the Campbell diagram.")
    ] = None,
    speeds: Speeds = None,
    reference: Reference = None,
    out: options.Out = Path("results/modes"),
) -> None:
    """Natural frequencies, damping, mode shapes and critical speeds."""
    from driveline_fmu.studies import vibration
    from driveline_fmu.studies.vibration.report import largest

    found = vibration.modes(
        source,
        maneuver=maneuver,
        input=table,
        columns=options.split_assignments(columns, "--map"),
        overrides=options.split_assignments(assignments),
        at=at,
        states=_states(states),
        orders=[order for given in orders or () for order in given.split(",")],
        speeds=speeds,
        reference=reference,
        out=out,
    )
    options.show_warnings(found.warnings)
    typer.secho(found.title, bold=True)
    if found.modes:
        typer.echo("  Mode          Hz   Damping   Strain energy")
    for number, mode in enumerate(found.modes[:MOST_LINES], 1):
        shares = largest(mode.strain_energy).replace("\u00a0", " ")
        typer.echo(f"  {number:4}  {mode.frequency:10.5g}  {100 * mode.damping_ratio:6.2f} %   {shares}")
    if len(found.modes) > MOST_LINES:
        typer.echo(f"  and {len(found.modes) - MOST_LINES} more")
    for gear, each in found.by_gear.items() if len(found.by_gear) > 1 else ():
        typer.echo(f"  Gear {gear}: {', '.join(f'{mode.frequency:.4g}' for mode in each[:6])} Hz")
    for state in dict.fromkeys(found.contacts.values()):
        typer.echo(f"  {state.capitalize()}: {', '.join(name for name, its in found.contacts.items() if its == state)}")
    typer.echo(f"Table: {out / 'modes.csv'}\nReport: {out / 'report.html'}")


def response(
    source: Source = DEFAULT_VEHICLE,
    input: Annotated[
        str | None,
        typer.Option("--from", metavar="INPUT", help="Such as engine.b.torque.", show_default="the parts excite it"),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option("--to", metavar="OUTPUT", help="One or more.", show_default="each shaft's torque"),
    ] = None,
    frequencies: Annotated[
        str | None, typer.Option(metavar="RANGE", help='Such as "1..100 Hz:400".', show_default="around the modes")
    ] = None,
    orders: Annotated[
        list[str] | None,
        typer.Option("--order", metavar="N=AMPLITUDE", help='Excite the input: "2=50 N.m", or a table.'),
    ] = None,
    speeds: Speeds = None,
    reference: Reference = None,
    modal_damping: Annotated[str, typer.Option(metavar="SHARE", help="Added to every mode, such as 1%.")] = "0",
    misfire: Annotated[bool, typer.Option("--misfire", help="Judge the worst of each cylinder misfiring.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 unless it passes.")] = False,
    maneuver: ManeuverName = None,
    table: options.InputTable = None,
    columns: options.Columns = None,
    assignments: options.Assignments = None,
    at: At = None,
    states: States = None,
    out: options.Out = Path("results/response"),
) -> None:
    """Vibratory torque against speed and its limits, or gain and phase from an input."""
    import numpy as np

    from driveline_fmu.studies import vibration

    found = vibration.response(
        source,
        from_input=input,
        to=outputs,
        frequencies=frequencies,
        orders=orders or (),
        speeds=speeds,
        reference=reference,
        modal_damping=modal_damping,
        misfire=misfire,
        maneuver=maneuver,
        input=table,
        columns=options.split_assignments(columns, "--map"),
        overrides=options.split_assignments(assignments),
        at=at,
        states=_states(states),
        out=out,
    )
    options.show_warnings(found.warnings)
    typer.secho(f"{found.title}, from {input}" if input else found.title, bold=True)
    for name, gain in list(found.gain.items())[:MOST_LINES]:
        peak = np.nan_to_num(gain).argmax()
        typer.echo(f"  {name}: highest gain {gain[peak]:.4g}, at {found.frequencies[peak]:.4g} Hz")
    if found.verdict:
        _show(found.verdict)
    typer.echo(f"Table: {out / ('vibratory-torque.csv' if found.verdict else 'response.csv')}")
    typer.echo(f"Report: {out / 'report.html'}")
    if strict and not (found.verdict and found.verdict.passed):
        raise typer.Exit(1)


def _show(verdict: "Verdict") -> None:
    from driveline_fmu.studies.vibration.torque_report import in_rpm, sentence

    shown = [check for check in verdict.checks if check.quantity == "torque" or check.limit is not None]
    for check in sorted(shown, key=lambda check: not check.exceeded)[:MOST_LINES]:
        unit, scale = {"torque": ("N.m", 1), "stress": ("MPa", 1e-6), "heat": ("W", 1)}[check.quantity]
        peak, limit = (f"{float(f'{value * scale:.4g}'):.10g} {unit}" for value in (check.peak, check.limit or 0))
        text = f"up to {peak}" if check.limit is None else f"{peak} against a limit of {limit}"
        misfiring = f", with {check.misfiring} misfiring" if check.misfiring else ""
        typer.echo(f"  {check.part}: {text}, at {in_rpm([(check.speed, check.speed)])}{misfiring}")
    if verdict.passed is not None:
        word, colour = ("Passes", "green") if verdict.passed else ("Fails", "red")
        typer.secho(f"{word}. {sentence(verdict)}", fg=colour, bold=True)


def _states(given: list[str] | None) -> dict[str, str]:
    for each in (each for each in given or () if not all(part.strip() for part in each.partition("="))):
        raise InputError(f"--state {each}: write NAME=STATE, such as final_drive=closed or differential=slipping.")
    return options.split_assignments(given)
