"""Compiles and links C for each platform, with the compiler in the `ziglang` package."""

import importlib.util
import os
import platform
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from driveline_fmu.cache import cached
from driveline_fmu.errors import DrivelineError, InputError, missing_extra, suggest
from driveline_fmu.files import digest

RUNTIME = Path(__file__).parent / "runtime"


class Platform(NamedTuple):
    folder: str
    extension: str
    targets: tuple[str, ...]


_PLATFORMS = {
    "linux64": Platform("linux64", ".so", ("x86_64-linux-gnu.2.17",)),
    "win64": Platform("win64", ".dll", ("x86_64-windows-gnu",)),
    "darwin64": Platform("darwin64", ".dylib", ("x86_64-macos.11.0", "aarch64-macos.11.0")),
    "aarch64-linux": Platform("aarch64-linux", ".so", ("aarch64-linux-gnu.2.17",)),
    "aarch64-darwin": Platform("aarch64-darwin", ".dylib", ("aarch64-macos.11.0",)),
    # For hosts on ARM, such as fmpy, that still look in the folder that the standard keeps for x86.
    "linux64-arm": Platform("linux64", ".so", ("aarch64-linux-gnu.2.17",)),
}
ALL_PLATFORMS = ("linux64", "win64", "darwin64", "aarch64-linux", "aarch64-darwin")

# No fused multiply-add, merged sincos or exp2 for a power: every platform and the Python form must round alike.
_FLAGS = (
    "-std=c99 -O2 -g0 -fPIC -fvisibility=hidden -fno-stack-protector -fno-sanitize=undefined -fomit-frame-pointer"
    " -ffp-contract=off -fno-math-errno -fno-builtin-sin -fno-builtin-cos -fno-builtin-pow -D__USE_MINGW_ANSI_STDIO=0"
    # The kernels have no repeated terms left, so these passes would double the time to compile and find nothing.
    " -fno-slp-vectorize -mllvm -enable-misched=false -mllvm -earlycse-mssa-optimization-cap=0"
    " -mllvm -memssa-check-limit=0 -mllvm -opt-disable=gvn,dse,jump-threading,correlated-propagation,globalopt,sccp,"
    "called-value-propagation,ipsccp,bdce,reassociate,mldst-motion,memcpyopt,tailcallelim,aggressive-instcombine,"
    "constraint-elimination,vector-combine,float2int,div-rem-pairs,function-attrs,argpromotion"
    " -mllvm -funcspec-max-clones=0"  # or a function that like parts share would be copied for each again
)
# These macros pick the kernels that seldom run, or the rest. The first take a third of the time if compiled apart.
ONLY_SELDOM, WITHOUT_SELDOM = "DRIVELINE_ONLY_SELDOM", "DRIVELINE_WITHOUT_SELDOM"
_WORTH_TWO_UNITS = 200_000  # characters
# To start the compiler takes as long as one of these.
_ONE_UNIT = ("messages.c", "instance.c"), ("variables.c", "states.c", "life_cycle.c")
_C_FUNCTIONS = "calloc free memcpy memset memcmp strlen strcmp"
_MATH_FUNCTIONS = "sin cos tan atan atan2 sqrt fabs exp log pow"


def this_platform() -> str:
    """The one of `platforms` whose binary runs in this process."""
    if sys.platform == "win32":
        return "win64"
    if sys.platform == "darwin":
        return "darwin64"
    return "linux64-arm" if platform.machine() == "aarch64" else "linux64"


def fmi_headers() -> Path:
    return _package_folder("fmpy") / "c-code"


def binaries(name: str, files: Mapping[str, str], platforms: Iterable[str]) -> dict[str, bytes]:
    """The shared libraries made of `files`, by their paths in an FMU."""
    wanted = sorted(set(platforms))
    for unknown in (key for key in wanted if key not in _PLATFORMS):
        raise InputError(f"There is no platform '{unknown}'. {suggest(unknown, _PLATFORMS)}")
    _package_folder("ziglang")
    chosen = [_PLATFORMS[key] for key in wanted]
    headers = {file: text for file, text in files.items() if file.endswith(".h")}
    units = {file: text for file, text in files.items() if file not in headers}
    for together in _ONE_UNIT:
        if names := [file for file in together if file in units]:
            units[names[0]] = "".join(map(units.pop, names))
    # The longest first, so that all processors finish together.
    units = dict(sorted(units.items(), key=lambda unit: (-len(unit[1]), unit[0])))
    windows = {"windows.c": (RUNTIME / "windows.c").read_text("utf-8")}

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = {
            target: [
                pool.submit(_compiled, target, file, text, headers, *options)
                for file, text in (units | windows if "windows" in target else units).items()
                for options in _options_by_unit(target, text)
            ]
            for target in dict.fromkeys(target for each in chosen for target in each.targets)
        }
        libraries = {}
        for each in chosen:
            file = name + each.extension
            linked = [_linked(target, file, [job.result() for job in objects[target]]) for target in each.targets]
            libraries[f"binaries/{each.folder}/{file}"] = linked[0] if len(linked) == 1 else _universal(linked)
    return libraries


def _package_folder(name: str) -> Path:
    """Found without importing the package, which would take long."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise missing_extra("native", f"Compiling, with the `{name}` package,")
    return Path(spec.origin).parent


def _zig(arguments: Sequence[str], inputs: Mapping[str, str | bytes], output: str) -> bytes:
    """Run in a folder of its own, so that no path gets into the result and no cache is left behind."""
    with tempfile.TemporaryDirectory(prefix="driveline_") as temporary:
        folder = Path(temporary)
        for name, content in inputs.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(folder / "cache"))
        command = [str(_package_folder("ziglang") / "zig"), *arguments]
        try:
            done = subprocess.run(command, cwd=folder, env=os.environ | caches, capture_output=True, check=False)
        except OSError as error:
            raise DrivelineError(f"Cannot run the C compiler {command[0]}: {error.strerror}.") from error
        if done.returncode:
            raise DrivelineError(f"The C compiler failed on {output}:\n{done.stderr.decode(errors='replace')[-4000:]}")
        return (folder / output).read_bytes()


def _options_by_unit(target: str, text: str) -> list[tuple[str, ...]]:
    # On Windows, the large stack frames of plain code would need a function of the compiler's own runtime.
    if ONLY_SELDOM in text and len(text) > _WORTH_TWO_UNITS and "windows" not in target:
        return [(f"-D{WITHOUT_SELDOM}",), (f"-D{ONLY_SELDOM}", "-O0")]
    return [()]


def _included(text: str, headers: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
        if name in headers:
            found |= {name: headers[name]} | _included(headers[name], headers)
    return found


def _compiled(target: str, file: str, text: str, headers: Mapping[str, str], *options: str) -> bytes:
    from importlib import metadata

    headers = _included(text, headers)  # so that a run and an FMU, which have other headers, share their objects
    arguments = [
        "cc",
        "-target",
        target,
        *_FLAGS.split(),
        *options,
        "-I",
        str(fmi_headers()),
        "-c",
        file,
        "-o",
        "unit.o",
    ]
    key = f"object {target} {metadata.version('ziglang')} {digest(_FLAGS, *options, text, *headers.values())}"
    return cached(key, lambda: _zig(arguments, {**headers, file: text}, "unit.o"), key_is_whole=True)


def _linked(target: str, file: str, objects: Sequence[bytes]) -> bytes:
    """Against lists of the few functions that the system's C library must supply. Zig's own runtimes take minutes."""
    inputs = {f"{number}.o": content for number, content in enumerate(objects)}
    if "windows" in target:
        inputs["ucrtbase.lib"] = cached("ucrtbase.lib", _import_library)
        options = "lld-link -lldmingw -dll -brepro -nodefaultlib -entry:DllMainCRTStartup -noimplib"
        return _zig([*options.split(), f"-out:{file}", *inputs], inputs, file)
    if "linux" in target:
        inputs["libc.so.6"] = _stand_in(target, "libc.so.6", f"{_C_FUNCTIONS} snprintf bcmp")
        inputs["libm.so.6"] = _stand_in(target, "libm.so.6", _MATH_FUNCTIONS)
        options = "ld.lld -shared -s -z defs -z now -z noexecstack --hash-style=both --eh-frame-hdr"
        return _zig([*options.split(), "-o", file, *inputs], inputs, file)
    options = f"build-lib -dynamic -fno-compiler-rt -fstrip -lc -OReleaseFast -target {target} -install_name"
    return _zig([*options.split(), f"@rpath/{file}", f"-femit-bin={file}", *inputs], inputs, file)


def _import_library() -> bytes:
    functions = f"{_C_FUNCTIONS} {_MATH_FUNCTIONS} __stdio_common_vsprintf".split()
    definition = "\n".join(["LIBRARY ucrtbase.dll", "EXPORTS", *functions, ""])
    arguments = ["dlltool", "-m", "i386:x86-64", "-d", "ucrtbase.def", "-l", "ucrtbase.lib"]
    return _zig(arguments, {"ucrtbase.def": definition}, "ucrtbase.lib")


def _stand_in(target: str, library: str, functions: str) -> bytes:
    """A library with the name and the symbols of the system's, for the linker's eyes only."""

    def link() -> bytes:
        text = "".join(
            f'__attribute__((visibility("default"))) void f{n}(void) __asm__("{name}"); void f{n}(void) {{}}\n'
            for n, name in enumerate(functions.split())
        )
        inputs = {"empty.o": _compiled(target, "empty.c", text, {})}
        return _zig(["ld.lld", "-shared", "-soname", library, "-o", library, *inputs], inputs, library)

    return cached(f"stand-in {target} {library}", link)


def _universal(libraries: Sequence[bytes]) -> bytes:
    """One Mach-O file that holds a library for each processor."""
    alignment = 14  # as a power of two
    header, body = struct.pack(">II", 0xCAFEBABE, len(libraries)), b""
    for library in libraries:
        body += bytes(-len(body) % (1 << alignment))
        processor, variant = struct.unpack_from("<II", library, 4)
        header += struct.pack(">5I", processor, variant, (1 << alignment) + len(body), len(library), alignment)
        body += library
    return header.ljust(1 << alignment, b"\0") + body
