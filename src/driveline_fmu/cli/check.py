"""`driveline check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from driveline_fmu.fmi.check import Finding

_COLOURS = {"pass": "green", "note": "cyan", "warn": "yellow", "fail": "red"}


def check(
    file: Annotated[Path, typer.Argument(help="The .fmu or .ssp file to test.", show_default=False)],
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    timeout: Annotated[float, typer.Option(help="Seconds without progress after which an FMU has hung.")] = 20.0,
) -> None:
    """Test any FMU or SSP package, and exit with 1 if it fails. This runs the file's code."""
    from driveline_fmu.fmi.check import check as check_file

    subject = None

    def show(finding: "Finding") -> None:
        nonlocal subject
        if finding.subject != subject:
            subject = finding.subject
            typer.secho(_printable(subject), bold=True)
        status = typer.style(finding.status.upper(), fg=_COLOURS.get(finding.status))
        # Not wrapped, so that a path or a command can be copied.
        typer.echo(f"  {status}  {finding.test:<14} {_printable(finding.message)}")

    report = check_file(file, timeout=timeout, on_finding=None if as_json else show)
    if as_json:
        typer.echo(report.to_json())
    else:
        failures, warnings = len(report.with_status("fail")), len(report.with_status("warn"))
        verdict = "passed" if report.passed else "FAILED"
        typer.secho(f"\n{file.name} {verdict}. Failures: {failures}, warnings: {warnings}.", bold=True)
    if not report.passed:
        raise typer.Exit(1)


def _printable(text: str) -> str:
    """On one line, and without the control characters with which an FMU could rewrite the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
