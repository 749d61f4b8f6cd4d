"""Gives the signals of single FMUs the same names, whatever their files are called."""

from collections.abc import Sequence
from dataclasses import replace

from driveline_fmu.io.results import Results
from driveline_fmu.studies.compare.stored import Stored


def matched(runs: Sequence[Stored], signals: Sequence[str]) -> tuple[list[Stored], list[str]]:
    """The runs and the chosen signals without their FMU's name in front, if more columns are then in common."""
    prefixes = [_prefix(run) for run in runs]
    bare = [_without(run, prefix) for run, prefix in zip(runs, prefixes, strict=True)]
    if _in_common(bare) <= _in_common(runs):
        return list(runs), [_with_prefix(name, runs[0], prefixes[0]) for name in signals]
    known = {name for run in bare for name in run.results or ()}
    shorter = {name: (name, *(name.removeprefix(prefix) for prefix in prefixes)) for name in signals}
    return bare, [next((each for each in shorter[name] if each in known), name) for name in signals]


def _with_prefix(name: str, run: Stored, prefix: str) -> str:
    return prefix + name if run.results and name not in run.results and prefix + name in run.results else name


def _prefix(run: Stored) -> str:
    names = run.results.names[1:] if run.results else []
    stems = [f"{path.stem}." for path in run.folder.glob("*.fmu")]
    # A folder may have kept only its results.
    stems = stems or [name.partition(".")[0] + "." for name in names[:1]] * (not any(run.folder.glob("*.ssp")))
    return max((stem for stem in stems if all(name.startswith(stem) for name in names)), key=len, default="")


def _without(run: Stored, prefix: str) -> Stored:
    results = run.results
    if results is None or not prefix:
        return run
    names = results.names
    return replace(
        run,
        results=Results([name.removeprefix(prefix) for name in names], lambda index: results[names[index]]),
        parameters={name.removeprefix(prefix): each for name, each in run.parameters.items()},
        units={name.removeprefix(prefix): each for name, each in run.units.items()},
    )


def _in_common(runs: Sequence[Stored]) -> int:
    columns = [set(run.results.names) for run in runs if run.results is not None]
    return len(set.intersection(*columns)) if columns else 0
