"""The tests that run none of an FMU's code."""

import re
import shlex
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import fmpy
from fmpy.validation import validate_fmu
from lxml import etree

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.check.report import Verdict
from driveline_fmu.fmi.master.archive import ArchiveMember
from driveline_fmu.fmi.master.libraries import is_python, require_binary
from driveline_fmu.fmi.master.structure import Fmu, FmuSystem

_LISTED = 10


def inspect_description(component: Fmu) -> Iterator[Verdict]:
    problems, count = validate_fmu(str(component.folder)), len(component.description.modelVariables)
    # Many exporters, stock pythonfmu among them, leave this list out, and their FMUs run all the same.
    harmless = [problem for problem in problems if "InitialUnknown" in problem]
    serious = [problem for problem in problems if problem not in harmless]
    yield from (("warn", problem) for problem in harmless[:_LISTED])
    yield from (("fail", f"fmpy's validator says: {problem}") for problem in serious[:_LISTED])
    if len(serious) > _LISTED:
        yield "fail", f"And {len(serious) - _LISTED} more, which `fmpy validate` lists."
    if not problems:
        yield (
            "pass",
            f"Valid FMI {component.description.fmiVersion}, with {count} variables.",
        )


def inspect_structure(file: ArchiveMember, system: FmuSystem) -> Iterator[Verdict]:
    root, size = file.xml(), f"with {len(system.components)} FMUs and {len(system.connections)} connections"
    schema = etree.XMLSchema(file=str(Path(fmpy.__file__).parent / "ssp/schema/SystemStructureDescription.xsd"))
    if root.get("version", "").startswith("2."):
        yield "pass", f"Read as SSP 2.0, {size}. It is not held to that version's schema."
    elif schema.validate(root):
        yield "pass", f"Valid SSP 1.0, {size}."
    for entry in list(schema.error_log)[:_LISTED]:
        yield "warn", f"{file}, line {entry.line}, departs from the SSP 1.0 schema: {entry.message}"
    yield from (("warn", warning) for warning in system.warnings if "`driveline check`" not in warning)


def inspect_machine(component: Fmu) -> Iterator[Verdict]:
    """What this machine lacks to run the FMU, here or in another host."""
    description = component.description
    interface = description.coSimulation or description.modelExchange
    if interface is None:
        yield "fail", "The FMU offers neither Co-Simulation nor Model Exchange, so it cannot be run here."
        return
    try:
        require_binary(component)
    except InputError as error:
        yield "fail", str(error)
        return
    yield "pass", f"Has a binary for this machine. It supports {', '.join(fmpy.supported_platforms(component.folder))}."
    if is_python(component):
        yield "note", _python_advice()
        if missing := _missing_packages(component):
            yield "warn", f"It asks for Python packages that are not installed: pip install {shlex.join(missing)}"
    elif interface.needsExecutionTool:
        yield "warn", f"It needs its own tool to be installed: {description.generationTool or 'it does not say which'}."


def _python_advice() -> str:
    lead = "It runs in Python. A host that is not a Python program needs"
    if sys.platform != "linux":
        return f"{lead} this folder on its PATH: {sys.base_prefix}"
    names = [sysconfig.get_config_var("INSTSONAME"), f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"]
    folders = [sysconfig.get_config_var("LIBDIR"), Path(sys.base_prefix, "lib")]
    for library in (Path(folder, name) for folder in folders for name in names if folder and ".so" in (name or "")):
        if library.is_file():
            return f"{lead} this before its command: LD_PRELOAD={shlex.quote(str(library))}"
    return (
        f"{lead} LD_PRELOAD set to the path of {names[1]}, which this Python lacks. "
        f"On Debian and Ubuntu the package libpython{sysconfig.get_python_version()} has it."
    )


def _missing_packages(component: Fmu) -> list[str]:
    missing = []
    for file in component.folder.glob("*/requirements.txt"):
        for name in re.findall(r"^\w[\w.-]*", file.read_text(errors="replace"), re.MULTILINE):
            try:
                metadata.version(name)
            except metadata.PackageNotFoundError:
                missing.append(name)
    return missing
