"""The tracked record of each FMU's interface. Update it with `python -m driveline_fmu.fmi.export.snapshot fmus`."""

import sys
from pathlib import Path

from driveline_fmu.compiler.library import program_of
from driveline_fmu.components import COMPONENTS
from driveline_fmu.files import write_file

_HEADER = "name\tvalueReference\tcausality\ttype\tunit\titems\n"


def snapshot(name: str) -> str:
    variables = program_of(COMPONENTS[name]).variables.values()
    rows = [(v.name, str(v.reference), v.causality, v.type, v.unit or "-", " ".join(v.items) or "-") for v in variables]
    return _HEADER + "".join("\t".join(row) + "\n" for row in rows)


def broken(recorded: str, current: str) -> list[str]:
    """The recorded variables that are gone or have changed. New ones, and items added at the end, break nothing."""
    now = {line.partition("\t")[0]: line + " " for line in current.splitlines()}
    names = {line.partition("\t")[0]: line + " " for line in recorded.splitlines()}
    return [name for name, line in names.items() if not now.get(name, "").startswith(line)]


def update(folder: Path) -> list[str]:
    """Record what is new. A snapshot that would lose or change a variable is left alone, and named in the result."""
    refused = []
    for name in COMPONENTS:
        path, current = folder / f"{name}.tsv", snapshot(name)
        if path.exists() and (changes := broken(path.read_text("utf-8"), current)):
            refused.append(f"{path}: users rely on {', '.join(changes)}. Put them back as they were.")
        else:
            write_file(path, current)
    return refused


if __name__ == "__main__":
    sys.exit("\n".join(update(Path(sys.argv[1]))) or None)
