"""`driveline modes` and `driveline response`."""

from pathlib import Path
from typing import Annotated

import typer

from driveline_fmu.cli import options
from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE

MOST_LINES = 20

Source = Annotated[str, typer.Argument(help="A bundled vehicle, or a system file.")]
ManeuverName = Annotated[
    str | None, typer.Option("--maneuver", help="A bundled maneuver, or a .toml file or a log.", show_default="tip-in")
]
At = Annotated[str | None, typer.Option(metavar="S", help="Time in the run to linearise about.", show_default="0")]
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
    input: Annotated[str, typer.Option("--from", metavar="INPUT", help="Such as engine.b.torque.")],
    source: Source = DEFAULT_VEHICLE,
    outputs: Annotated[
        list[str] | None,
        typer.Option("--to", metavar="OUTPUT", help="One or more.", show_default="each shaft's torque"),
    ] = None,
    frequencies: Annotated[
        str | None, typer.Option(metavar="RANGE", help='Such as "1..100 Hz:400".', show_default="around the modes")
    ] = None,
    orders: Annotated[
        list[str] | None,
        typer.Option("--order", metavar="N=AMPLITUDE", help='Excite the input as it turns, such as "2=50 N.m".'),
    ] = None,
    speeds: Speeds = None,
    reference: Reference = None,
    maneuver: ManeuverName = None,
    table: options.InputTable = None,
    columns: options.Columns = None,
    assignments: options.Assignments = None,
    at: At = None,
    states: States = None,
    out: options.Out = Path("results/response"),
) -> None:
    """Gain and phase from an input to outputs, and vibratory torque against speed."""
    import numpy as np

    from driveline_fmu.studies import vibration
    from driveline_fmu.studies.vibration.orders import RPM

    found = vibration.response(
        source,
        from_input=input,
        to=outputs,
        frequencies=frequencies,
        orders=orders or (),
        speeds=speeds,
        reference=reference,
        maneuver=maneuver,
        input=table,
        columns=options.split_assignments(columns, "--map"),
        overrides=options.split_assignments(assignments),
        at=at,
        states=_states(states),
        out=out,
    )
    options.show_warnings(found.warnings)
    typer.secho(f"{found.title}, from {input}", bold=True)
    for name, gain in list(found.gain.items())[:MOST_LINES]:
        peak = np.nan_to_num(gain).argmax()
        typer.echo(f"  {name}: highest gain {gain[peak]:.4g}, at {found.frequencies[peak]:.4g} Hz")
    for shaft, by_order in list(found.vibratory_torque.items())[:MOST_LINES]:
        total = np.sum(list(by_order.values()), axis=0)
        typer.echo(f"  {shaft}: up to {total.max():.4g} N.m, at {found.speeds[total.argmax()] * RPM:.0f} rpm")
    typer.echo(f"Table: {out / 'response.csv'}\nReport: {out / 'report.html'}")


def _states(given: list[str] | None) -> dict[str, str]:
    for each in (each for each in given or () if not all(part.strip() for part in each.partition("="))):
        raise InputError(f"--state {each}: write NAME=STATE, such as final_drive=closed or differential=slipping.")
    return options.split_assignments(given)
