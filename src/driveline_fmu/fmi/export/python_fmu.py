"""A part or a system as a pythonfmu FMU."""

import json
import marshal
import platform
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from driveline_fmu.cache import cached
from driveline_fmu.compiler.library import Source, key_of, program_of
from driveline_fmu.compiler.python_kernels import kernel_source
from driveline_fmu.compiler.topology import Table
from driveline_fmu.compiler.view import View
from driveline_fmu.errors import DrivelineError
from driveline_fmu.files import PACKAGE, digest, unzipped, zipped
from driveline_fmu.fmi.export.contents import shared_contents
from driveline_fmu.fmi.export.description import describe, interface_of

# pythonfmu drops a reference to this module's globals at every instantiation. The method, defined anew each time,
# holds one more.
_ENTRY = """import {kernels}, {slave}

class {name}({slave}.Slave):
    kernels = {kernels}

    def __init__(self, **kwargs):
        if "logger" in kwargs:  # from a host, not from the builder, which removes the entry itself
            {slave}.forget_path(kwargs["resources"])
        super().__init__(**kwargs)
"""
_DEPENDENCIES = """This FMU needs Python 3.11 or newer, for x86-64 Linux or Windows, with its standard library alone.
On Linux, a host that is not a Python program must preload libpython with LD_PRELOAD.
On Windows, such a host needs Python's folder on its PATH.
index.html has the details. The native form of this FMU needs nothing.
"""
_START = "resources/start.json"
_BUILDER = "import sys; from pythonfmu import FmuBuilder; FmuBuilder.build_FMU(sys.argv[1], 'built.fmu', sys.argv[2:])"


def build_fmu(
    component: Source, values: Mapping[str, float] | None = None, table: Table | None = None, view: View | None = None
) -> bytes:
    """The archive, with `values` as its start values and `table` as its time table."""
    key = f"{key_of(component)} {view}"
    starts, rows = dict(values or {}), table or program_of(component).default_table
    start = json.dumps({"format": 1, "values": starts, "table": rows}, sort_keys=True)

    def bake() -> bytes:
        members: dict[str, str | bytes] = {**unzipped(cached(f"pythonfmu {key}", lambda: _build(component, view)))}
        members |= _start_files(component, starts, rows, view) if view and view.hidden else {_START: start}
        identity = digest(members["resources/slavemodule.txt"], start)
        members["modelDescription.xml"] = describe(interface_of(program_of(component), view), starts, identity)
        return zipped(members | _notices() | shared_contents(component, starts, rows, view, native=False))

    return cached(f"pythonfmu {key} {start}", bake)


def _start_files(component: Source, values: Mapping[str, float], table: Table, view: View) -> dict[str, str | bytes]:
    """Only what the host sees is spelt out. The rest is a piece of memory, as it is in a native FMU's binary."""
    slots, shown = program_of(component).slots, {inner for inner in view.inner.values() if inner in values}
    text = json.dumps({"format": 1, "values": {name: values[name] for name in shown}, "table": table}, sort_keys=True)
    cells = sorted((slots[name], value) for name, value in values.items() if name in slots and name not in shown)
    return {_START: text, "resources/start.bin": marshal.dumps(cells, 2)}


def runs_here() -> bool:
    """Whether pythonfmu has a binary for this machine."""
    return sys.platform in ("linux", "win32") and platform.machine().lower() in ("x86_64", "amd64")


def _notices() -> dict[str, str]:
    """pythonfmu's licence asks for its text in every copy, and FMI for a list of what the host must have."""
    from importlib import metadata

    licence = next(file for file in metadata.files("pythonfmu") or () if file.name.startswith("LICENSE"))
    return {
        "documentation/licenses/license-pythonfmu.txt": licence.read_text("utf-8"),
        "documentation/externalDependencies.txt": _DEPENDENCIES,
    }


def _build(component: Source, view: View | None) -> bytes:
    modules: dict[str, str] = {}
    interface = interface_of(program_of(component), view)

    def bundle(stem: str, source: str) -> str:
        # All FMUs in a process share sys.modules, so a module's name must tell its content.
        name = f"driveline_{stem}_{digest(source)[:16]}"
        modules[name] = source
        return name

    instance = bundle("instance", (PACKAGE / "compiler" / "instance.py").read_text("utf-8"))
    slave_source = (PACKAGE / "fmi" / "export" / "slave.py").read_text("utf-8")
    slave = bundle("slave", slave_source.replace("driveline_fmu.compiler.instance", instance))
    kernels = bundle("kernels", kernel_source(component, view))
    entry = bundle("entry", _ENTRY.format(name=interface.name, slave=slave, kernels=kernels))

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, source in modules.items():
            (folder / f"{name}.py").write_bytes(source.encode())
        (folder / "modelDescription.xml").write_bytes(describe(interface, {}, entry))
        others = [path.name for path in folder.iterdir() if path.stem != entry]
        # In a process of its own: here, `pythonfmu` may be the copy with no binaries that a loaded FMU brought along.
        command = [sys.executable, "-c", _BUILDER, f"{entry}.py", *others]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        if done.returncode:
            raise DrivelineError(f"pythonfmu's builder failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
        archive = (folder / "built.fmu").read_bytes()
    return zipped({name: data for name, data in unzipped(archive).items() if name != "resources/modelDescription.xml"})
