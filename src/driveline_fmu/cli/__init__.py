"""The `driveline` command. Each subcommand is a thin layer over a public function."""

import atexit
import functools
import gc
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from driveline_fmu.cli import build, check, compare, export, fit, run, signals, sweep, vibration
from driveline_fmu.errors import DrivelineError
from driveline_fmu.version import __version__

INTERRUPTED = 130

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"driveline-fmu {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Driveline mechanisms as FMUs, and a whole car made of them."""


def _explaining(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def explained(**arguments: Any) -> None:
        try:
            command(**arguments)
        except (DrivelineError, OSError) as error:
            typer.secho(f"error: {error}", fg="red", err=True)
            raise typer.Exit(1) from None
        except ArithmeticError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{error}, in {Path(frame.filename).name}, line {frame.lineno} of version {__version__}"
            typer.secho(f"error: {fault}. That is a fault of the program, not of your files.", fg="red", err=True)
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            typer.echo("Interrupted. Any results so far are kept.", err=True)
            raise typer.Exit(INTERRUPTED) from None

    return explained


_COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "modes": vibration.modes,
    "response": vibration.response,
    "orders": signals.orders,
    "loads": signals.loads,
    "compare": compare.compare,
    "sweep": sweep.sweep,
    "fit": fit.fit,
    "build": build.build,
    "export": export.export,
    "check": check.check,
    "list": build.list_models,
    "copy": build.copy,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_explaining(_command))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a console that lacks a character must not end a finished run
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    # Our matrices are small, so on a busy machine further threads only wait for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(500_000)  # a large model is millions of objects, which hold few cycles
    atexit.register(gc.freeze)  # and which need not be searched for any at the exit
    app()
