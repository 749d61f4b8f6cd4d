"""The native FMUs on other platforms, from their sources, and under sanitizers."""

import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from fmpy import read_model_description
from support import c_host
from support.native import HERE, example_inputs, example_values, native

from driveline_fmu.components import COMPONENTS
from driveline_fmu.files import unzipped
from driveline_fmu.fmi.export.native import ALL_PLATFORMS, build_native_fmu
from driveline_fmu.fmi.export.native.toolchain import fmi_headers

pytestmark = pytest.mark.tools
STRICT = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off", "-DDISABLE_PREFIX")


def unpacked(name, platforms, folder):
    # Undamped teeth rattle, and that chaos would grow from the last bit of one C library's atan to any size.
    values = example_values(name) | ({"damping_time": 5e-3} if "damping_time" in COMPONENTS[name].variables() else {})
    return c_host.unpack(build_native_fmu(COMPONENTS[name], values, platforms=platforms), folder / "ü + x")


def experiment(name, folder, **options):
    outputs = [v.name for v in read_model_description(folder).modelVariables if v.causality == "output"]
    return c_host.run(folder, 0.2, outputs, example_inputs(name), rolls_back=True, **options).threads


@pytest.mark.parametrize("name", COMPONENTS)
def test_the_sources_are_strict_c99(name):
    c_host.compile_c(*STRICT, "-fsyntax-only", c_host.unpack(native(name).read_bytes()) / "sources/all.c")


# Kernels read fixed slots only, so it is the runtime that can stray: with friction, and with a time table.
@pytest.mark.parametrize("name", ["Clutch", "Driver"])
def test_the_sources_run_clean_under_sanitizers_and_give_the_binarys_results(name, tmp_path):
    folder = unpacked(name, HERE, tmp_path)
    (expected,) = experiment(name, folder)
    binary = folder / f"binaries/linux64/{name}.so"
    c_host.compile_c(*STRICT, *c_host.SANITIZERS, "-shared", "-fPIC", folder / "sources/all.c", "-o", binary, "-lm")
    for results in experiment(name, folder, host=c_host.linux_host(sanitized=True), threads=2):
        assert [output for output in expected if not np.array_equal(results[output], expected[output])] == []


@pytest.mark.parametrize("name", ["Gearbox", "GearMesh", "RevoluteJoint", "Differential"])
def test_windows_gives_the_linux_results_under_wine(name, tmp_path):
    host = c_host.windows_host()
    folder = unpacked(name, ("linux64", "win64"), tmp_path)
    (expected,), (results,) = experiment(name, folder), experiment(name, folder, host=host)
    for output, values in expected.items():
        assert np.abs(results[output] - values).max() <= 1e-6 * np.abs(values).max(), output


def test_windows_words_an_error_as_linux_does(tmp_path):
    folder = unpacked("Differential", ("linux64", "win64"), tmp_path)
    with pytest.raises(AssertionError, match=r"host at t = 0 s: throttle = 1\.5e\+07: it must be"):
        c_host.run(folder, 0.01, [], {"throttle": lambda _: 1.5e7}, host=c_host.windows_host())


def test_the_sources_of_two_fmus_link_into_one_program(tmp_path):
    names = ("Gear", "Inertia")
    sources = [c_host.unpack(native(name).read_bytes()) / "sources/all.c" for name in names]
    # fmpy has taken the prefix out of its copy of the standard's header, so this puts it back.
    prefixing = "#define PASTED(a, b) a##b\n#define JOINED(a, b) PASTED(a, b)\n"
    prefixing += "#define fmi2FullName(name) JOINED(FMI2_FUNCTION_PREFIX, name)"
    header = (fmi_headers() / "fmi2Functions.h").read_text().replace("#define fmi2FullName(name) name", prefixing)
    for source in sources:
        source.with_name("fmi2Functions.h").write_text(header)
    calls = " + ".join(f"*{name}_fmi2GetVersion()" for name in names)
    declarations = "".join(f"const char *{name}_fmi2GetVersion(void);\n" for name in names)
    (tmp_path / "main.c").write_text(f"{declarations}int main(void) {{ return {calls} != 2 * '2'; }}\n")
    c_host.compile_c(tmp_path / "main.c", *sources, "-o", tmp_path / "both", "-lm")
    subprocess.run([tmp_path / "both"], check=True)


def test_builds_for_all_platforms_are_reproducible(tmp_path):
    script = (
        "import sys; from driveline_fmu.components import COMPONENTS as c; "
        "from driveline_fmu.fmi.export.native import build_native_fmu as f; "
        "sys.stdout.buffer.write(f(c['Clutch']))"
    )
    first, afresh = build_native_fmu(COMPONENTS["Clutch"]), os.environ | {"DRIVELINE_CACHE": str(tmp_path)}
    assert first == subprocess.check_output([sys.executable, "-c", script], env=afresh | {"PYTHONHASHSEED": "1"})

    binaries = {name: content for name, content in unzipped(first).items() if name.startswith("binaries/")}
    assert [name.split("/")[1] for name in sorted(binaries)] == sorted(ALL_PLATFORMS)
    assert struct.unpack_from("<II", binaries["binaries/aarch64-darwin/Clutch.dylib"]) == (0xFEEDFACF, 0x0100000C)
    universal = binaries["binaries/darwin64/Clutch.dylib"]
    assert struct.unpack_from(">II", universal) == (0xCAFEBABE, 2)
    for index, processor in enumerate((0x01000007, 0x0100000C)):  # x86-64 and ARM64
        listed, _, offset, size, _ = struct.unpack_from(">5I", universal, 8 + 20 * index)
        library = universal[offset : offset + size]
        assert struct.unpack_from("<II", library) == (0xFEEDFACF, processor) == (0xFEEDFACF, listed)
        assert b"/usr/lib/libSystem.B.dylib" in library
