"""The files that an FMU holds beside its model, whichever form it takes."""

from collections.abc import Mapping, Sequence

from driveline_fmu.cache import cached
from driveline_fmu.compiler.library import Source, key_of, topology_of
from driveline_fmu.compiler.topology import Table
from driveline_fmu.compiler.view import View
from driveline_fmu.files import PACKAGE, unzipped, zipped
from driveline_fmu.fmi.export.arrays import Array
from driveline_fmu.fmi.export.reference import reference_files


def shared_contents(
    source: Source,
    values: Mapping[str, float],
    table: Table,
    view: View | None,
    *,
    native: bool,
    arrays: Sequence[Array] | None = None,
) -> dict[str, bytes]:
    """`arrays` are those of an FMI 3.0 FMU."""
    shown = view.starts(values) if view else {}
    manual = cached(f"manual {key_of(source)} {native} {view} {shown}", lambda: _manual(source, native, view, shown))
    return unzipped(manual) | licence_files() | reference_files(source, values, table, view, arrays)


def licence_files() -> dict[str, bytes]:
    """The licence is inside the package once installed, and beside `src` in a checkout."""
    installed = PACKAGE / "LICENSE"
    source = installed if installed.is_file() else PACKAGE.parents[1] / "LICENSE"
    return {"documentation/licenses/license.txt": source.read_text("utf-8").encode()}


def _manual(source: Source, native: bool, view: View | None, starts: Mapping[str, float]) -> bytes:
    # Imported here, since a cached build needs neither the templates nor NumPy.
    from driveline_fmu.fmi.export.manual.icons import icon
    from driveline_fmu.fmi.export.manual.pages import PAGES, fmu_files

    pages = {f"documentation/{name}": text for name, text in fmu_files(source, view, starts, native=native).items()}
    names = [part.__name__ for part in topology_of(source).parts.values() if part.__name__ in PAGES]
    return zipped({**pages, "model.png": icon(names[-1] if names else "Gearbox")})
