"""A system put together in Python. It says what a system file would, and is read by the same rules."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w

from driveline_fmu.errors import InputError
from driveline_fmu.files import write_file
from driveline_fmu.io.toml_file import TomlFile
from driveline_fmu.modelling.component import Component
from driveline_fmu.system.layout_reader import LAYOUT_KEYS
from driveline_fmu.system.model_files import SYSTEM_FORMAT, bundled
from driveline_fmu.system.part_types import TYPES


class SystemBuilder:
    """`run`, `build`, `sweep` and `fit` take one in place of a system file. Each method gives the builder back."""

    def __init__(self, name: str = "system", **top: Any) -> None:
        """`top` is what a file has above its tables: `stop_time`, `input`, `base`, `description` and so on."""
        if not re.fullmatch(r"\w[\w -]*", name):
            raise InputError(f"'{name}' cannot name a system, as its files are named after it. Use letters and digits.")
        self.name, self._data = name, {"format": SYSTEM_FORMAT, **plain(top)}

    def add(
        self,
        name: str,
        kind: str | Path | type[Component] | None = None,
        values: Mapping[str, Any] = {},
        /,
        **more: Any,
    ) -> Self:
        """A part of the type `kind`, or with none, values for one of the base's. `values` takes names with dots."""
        if name in self._data or name in LAYOUT_KEYS:
            raise InputError(f"{self.name} has '{name}' already. Give the part another name.")
        typed = (
            {}
            if kind is None
            else {"type": kind.__name__ if isinstance(kind, type) and kind in TYPES.values() else kind}
        )
        self._data[name] = plain({**typed, **values, **more})
        return self

    def shaft(self, name: str, one: str, other: str, /, **values: Any) -> Self:
        """Between two flanges, such as "motor.b" and "ground"."""
        return self.add(name, "Shaft", between=[one, other], **values)

    def rigid(self, *flanges: str) -> Self:
        """These turn as one."""
        self._data.setdefault("rigid", []).append(list(flanges))
        return self

    def signal(self, input: str, output: str) -> Self:
        """The `input` follows the `output`."""
        if (source := self._data.setdefault("signals", {}).setdefault(input, output)) != output:
            raise InputError(f"{input} has two sources, {source} and {output}. Keep one.")
        return self

    def group(self, name: str, *parts: str) -> Self:
        """These share one FMU in the package."""
        self._data.setdefault("groups", {})[name] = list(parts)
        return self

    def file(self) -> TomlFile:
        return TomlFile(Path(self.name), plain(self._data), "\n")

    def document(self) -> dict[str, Any]:
        """What its system file holds, with paths that stay right wherever that is saved."""
        document: dict[str, Any] = plain(self._data)
        for name, table in [("", document), *((name, t) for name, t in document.items() if isinstance(t, dict))]:
            if isinstance(table.get("type"), type):
                raise InputError(f'{name} is of a class, which a file cannot hold. Add it as "my_parts.py:NAME".')
            for key in ("type", "fmu") if name else ("base", "input"):
                known = TYPES if name else bundled("vehicles") | bundled("examples")
                if isinstance(raw := table.get(key), str) and raw not in known:
                    table[key] = Path(raw).absolute().as_posix()
            for holder, key in _table_files(table) if name not in ("", *LAYOUT_KEYS) else ():
                holder[key] = Path(holder[key]).absolute().as_posix()
        return document

    def save(self, path: str | Path) -> Path:
        """Write it as a system file."""
        return write_file(Path(path), tomli_w.dumps(self.document()))


def _table_files(table: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Where a part's table names the file of a curve or a map."""
    for key, raw in table.items():
        if isinstance(raw, dict):
            yield from _table_files(raw)
        elif isinstance(raw, str) and Path(raw).suffix and Path(raw).is_file():
            yield table, key


def plain(raw: Any) -> Any:
    """A copy in TOML's types."""
    if isinstance(raw, Mapping):
        return {key: plain(item) for key, item in raw.items()}
    if isinstance(raw, complex):
        raise InputError(f"{raw} is a complex number, and a value must be real.")
    if isinstance(raw, np.ndarray):
        return plain(raw.tolist())
    if isinstance(raw, list | tuple):
        return [plain(item) for item in raw]
    return raw.item() if isinstance(raw, np.generic) else str(raw) if isinstance(raw, Path) else raw


SystemSource = str | Path | SystemBuilder
