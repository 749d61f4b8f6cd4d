"""What vehicle and maneuver files share: where they are found, their format number, and the check of their keys."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import models_folder
from driveline_fmu.io.toml_file import TomlFile

SYSTEM_FORMAT, MANEUVER_FORMAT = 2, 1  # the latest


def bundled(kind: str) -> dict[str, Path]:
    """The "vehicles", "examples" or "maneuvers" that come with the package, by name."""
    return {path.stem: path for path in sorted((models_folder() / kind).glob("*.toml"))}


def locate(kind: str, name: str | Path, folder: Path = Path()) -> Path:
    """A bundled file by its name, or else a user's by its path. An example will do in place of a vehicle."""
    known = bundled(kind) | (bundled("examples") if kind == "vehicles" else {})
    if str(name) in known:
        return known[str(name)]
    if (folder / name).exists() or Path(name).suffix:
        return folder / name
    raise InputError(f"'{name}' is neither a file nor one of the bundled {kind}. {suggest(str(name), known)}")


def check_format(file: TomlFile, latest: int, unstated: int = 1) -> int:
    version = file.data.get("format", unstated)
    for known in range(1, latest + 1):
        if str(version) in (str(known), str(float(known))):
            return known
    formats = "format 1" if latest == 1 else f"formats 1 to {latest}"
    raise InputError(f"{file.where('format')}: format = {version}, but this release reads {formats}. Upgrade it.")


def known_keys(file: TomlFile, table: Any, allowed: list[str], *keys: str | int) -> Iterator[tuple[str, Any, str]]:
    """Each key of a TOML table, with its value and its label for messages."""
    if not isinstance(table, Mapping):
        raise InputError(f"{file.where(*keys)}: {keys[0]} must be a table.")
    for key, raw in table.items():
        if key not in allowed:
            raise InputError(f"{file.where(*keys, key)}: '{key}' is not known here. {suggest(key, allowed)}")
        yield key, raw, f"{file.where(*keys, key)}: {key}"


def patterns_in(file: TomlFile) -> tuple[str, ...]:
    """Under the key `record`."""
    raw = file.data["record"]
    patterns = [raw] if isinstance(raw, str) else raw
    if not (isinstance(patterns, list) and patterns and all(isinstance(each, str) for each in patterns)):
        raise InputError(f'{file.where("record")}: record = {raw}: it must list signals, as in record = ["*.speed"].')
    return tuple(patterns)
