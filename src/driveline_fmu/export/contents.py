"""The files that an FMU holds beside its model, whichever form it takes."""

from collections.abc import Mapping

from driveline_fmu.cache import cached
from driveline_fmu.export.python_kernels import Table
from driveline_fmu.export.reference import reference_files
from driveline_fmu.files import PACKAGE, unzipped, zipped
from driveline_fmu.modelling.component import Component


def shared_contents(
    component: type[Component], values: Mapping[str, float], table: Table, *, native: bool
) -> dict[str, bytes]:
    manual = cached(f"manual {component.__name__} {native}", lambda: _manual(component, native))
    return unzipped(manual) | licence_files() | reference_files(component, values, table)


def licence_files() -> dict[str, bytes]:
    """The licence is inside the package once installed, and beside `src` in a checkout."""
    installed = PACKAGE / "LICENSE"
    source = installed if installed.is_file() else PACKAGE.parents[1] / "LICENSE"
    return {"documentation/licenses/license.txt": source.read_text("utf-8").encode()}


def _manual(component: type[Component], native: bool) -> bytes:
    # Imported here, since a cached build needs neither the templates nor NumPy.
    from driveline_fmu.export.manual.icons import icon
    from driveline_fmu.export.manual.pages import fmu_files

    pages = {f"documentation/{name}": text for name, text in fmu_files(component, native=native).items()}
    return zipped({**pages, "model.png": icon(component.__name__)})
