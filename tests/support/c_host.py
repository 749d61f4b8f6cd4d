"""Builds host.c, and runs an FMU in it."""

import os
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import fmpy
import numpy as np

from driveline_fmu.fmi.export.native.toolchain import fmi_headers
from support.rig import SCRATCH
from support.tools import missing, require

SOURCE = Path(__file__).with_name("host.c")
SANITIZERS = ("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
_TYPES = {"Real": 0, "Integer": 1, "Enumeration": 1, "Boolean": 2, "Float64": 0, "Int32": 1}
_WINDOWS_IMPORTS = {
    "ucrtbase": "__acrt_iob_func calloc free exit fopen fclose fread fwrite fputs fputc memset memcpy",
    "kernel32": "LoadLibraryW GetProcAddress MultiByteToWideChar",
}


@dataclass(frozen=True)
class Run:
    seconds: float  # of CPU time in the stepping loop, the least of the repeats
    worst_step: float  # each step counts with the least of its times, which takes out the machine's noise
    peak_bytes: float
    allocations: float  # while stepping
    threads: list[dict[str, np.ndarray]]  # the outputs after each step

    def __getitem__(self, name):
        return self.threads[0][name]


def compile_c(*arguments):
    subprocess.run([require("cc"), f"-I{fmi_headers()}", *map(str, arguments)], check=True)


@cache
def linux_host(*, sanitized=False, fmi=2):
    path = SCRATCH / f"host_{sanitized}_{fmi}"
    compile_c(
        "-O2",
        f"-DFMI={fmi}",
        *(SANITIZERS if sanitized else ["-DCOUNT_ALLOCATIONS"]),
        SOURCE,
        "-o",
        path,
        "-ldl",
        "-pthread",
    )
    return (path,)


@cache
def windows_host(*, fmi=2):
    wine = require("wine", "/usr/lib/wine/wine64")  # Debian's wine64 alone puts nothing on the PATH
    folder = Path(tempfile.mkdtemp(dir=SCRATCH))

    def zig(command, *more):
        subprocess.run([sys.executable, "-m", "ziglang", *command.split(), *more], cwd=folder, check=True)

    for library, functions in _WINDOWS_IMPORTS.items():
        (folder / f"{library}.def").write_text("\n".join([f"LIBRARY {library}.dll", "EXPORTS", *functions.split()]))
        zig(f"dlltool -m i386:x86-64 -d {library}.def -l {library}.lib")
    zig(
        f"cc -target x86_64-windows-gnu -DFMI={fmi} -O2 -g0 -fno-stack-protector -c -o host.o",
        f"-I{fmi_headers()}",
        SOURCE,
    )
    zig("lld-link -lldmingw -entry:mainCRTStartup -subsystem:console -out:host.exe host.o ucrtbase.lib kernel32.lib")
    return wine, folder / "host.exe"


@cache
def arm_host():
    """For 64-bit ARM Linux, under qemu and with Debian's C library for it."""
    emulator, libraries, path = require("qemu-aarch64"), Path("/usr/aarch64-linux-gnu"), SCRATCH / "host_arm"
    if not (libraries / "include/stdio.h").exists():
        missing("needs Debian's libc6-dev-arm64-cross")
    zig = [sys.executable, "-m", "ziglang"]
    options = ["-target", "aarch64-linux-gnu", "-O2", "-g0", "-fno-stack-protector", f"-I{fmi_headers()}"]
    subprocess.run([*zig, "cc", *options, "-c", SOURCE, "-o", f"{path}.o"], check=True)
    files = [libraries / "lib" / name for name in ("crt1.o", "libc.so.6", "libc_nonshared.a", "ld-linux-aarch64.so.1")]
    subprocess.run(
        [*zig, "ld.lld", "-dynamic-linker", "/lib/ld-linux-aarch64.so.1", f"{path}.o", *files, "-o", path], check=True
    )
    return emulator, "-L", libraries, path


def unpack(archive, folder=None):
    folder = folder or Path(tempfile.mkdtemp(dir=SCRATCH))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.fmu").write_bytes(archive)
    return Path(fmpy.extract(folder / "model.fmu", folder))


def run(folder, duration, outputs, inputs=None, *, step=1e-3, host=None, **options):
    """Step the FMU unpacked in `folder`. Each of `inputs` is a function of time, sampled in the middle of a step.

    The options are `tolerance`, `threads`, `repeats`, `rolls_back`, `times_steps`, and `description` if it is at hand.
    """
    host, inputs, steps = host or linux_host(), inputs or {}, round(duration / step)
    description = options.get("description") or fmpy.read_model_description(folder, validate=False)
    variables = {variable.name: variable for variable in description.modelVariables}
    name, threads = description.coSimulation.modelIdentifier, options.get("threads", 1)
    on_windows = str(host[-1]).endswith(".exe")
    linux = "aarch64-linux" if str(host[-1]).endswith("_arm") else "linux64"
    windows, linux = ("win64", linux) if description.fmiVersion == "2.0" else ("x86_64-windows", "x86_64-linux")
    library = folder / "binaries" / (f"{windows}/{name}.dll" if on_windows else f"{linux}/{name}.so")
    job = struct.pack(
        "1024s128s1024s2d7q",
        *(text.encode() for text in ("Z:" * on_windows + str(library), description.guid)),
        (folder / "resources").as_uri().encode(),
        *(step, options.get("tolerance", 0), steps, len(inputs), len(outputs), threads, options.get("repeats", 1)),
        *(options.get(flag, False) for flag in ("rolls_back", "times_steps")),
    )
    for variable in map(variables.get, (*inputs, *outputs)):
        job += struct.pack("2I", variable.valueReference, _TYPES[variable.type])
    job += np.array([[signal((n + 0.5) * step) for signal in inputs.values()] for n in range(steps)], float).tobytes()

    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        Path(scratch, "job.bin").write_bytes(job)
        wine = {"WINEPREFIX": str(SCRATCH / "wine"), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
        # To a file, since Wine's server outlives the host and would hold a pipe open.
        with Path(scratch, "log").open("w+", errors="replace") as log:
            done = subprocess.run(host, cwd=scratch, env=os.environ | wine, stdout=log, stderr=log, check=False)
            log.seek(0)
            assert done.returncode == 0, log.read()
        result = np.fromfile(Path(scratch, "result.bin"))
    tables = result[4:].reshape(threads, steps, len(outputs))
    return Run(*result[:4], [dict(zip(outputs, table.T, strict=True)) for table in tables])
