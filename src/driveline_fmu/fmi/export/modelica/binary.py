"""An export's binaries as C text, so that its Modelica model needs no other file and can stand in any package."""

import base64
import re
from collections.abc import Mapping

from driveline_fmu.files import digest

# What a C compiler defines on the platform of each of FMI 2's folders. The first that holds is taken.
_CONDITIONS = {
    "win64": "defined(_WIN64)",
    "darwin64": "defined(__APPLE__)",
    "aarch64-darwin": "defined(__APPLE__) && defined(__aarch64__)",
    "aarch64-linux": "defined(__linux__) && defined(__aarch64__)",
    "linux64": "defined(__linux__)",
}
_NO_DIGITS = bytes.maketrans(b"0123456789", b"!#&(),-:;<")  # so that a search for a number finds none here
_LINE = 500  # the longest string that C89 promises is 509


def constructor_source(libraries: Mapping[str, bytes], name: str, guid: str, indicators: int) -> tuple[str, str]:
    """The name of the C function that makes an instance, and its text. `libraries` are by their paths in an FMU."""
    by_folder = {path.split("/")[1]: content for path, content in libraries.items()}
    if "darwin64" in by_folder:  # which holds both
        by_folder.pop("aarch64-darwin", None)
    function = f"dfmu_new_{digest(guid, *sorted(by_folder))[:16]}"
    branches = [f"{test}\n{_encoded(by_folder[folder])}" for folder, test in _CONDITIONS.items() if folder in by_folder]
    return function, (
        f"#ifndef {function.upper()}\n#define {function.upper()}\nstatic void *{function}(DFMU_VALUES) {{\n"
        f"    static const char *const binary[] = {{\n#if {'#elif '.join(branches)}#endif\n    NULL}};\n"
        f'    return dfmu_new(binary, "{name}", "{guid}", {indicators}, references, types, values, count);\n'
        "}\n#endif\n"
    )


def _encoded(library: bytes) -> str:
    """As glue.c decodes it."""
    shorter = re.sub(rb"\x00{1,255}", lambda zeros: bytes([0, len(zeros[0])]), library)
    text = base64.b64encode(shorter).rstrip(b"=").translate(_NO_DIGITS).decode()
    return "".join(f'"{text[at : at + _LINE]}",\n' for at in range(0, len(text), _LINE))
