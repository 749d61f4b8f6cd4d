"""Decides which tests a file gets, and gathers their findings."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.check.child import run_in_child
from driveline_fmu.fmi.check.inspection import inspect_description, inspect_machine, inspect_structure
from driveline_fmu.fmi.check.report import CheckReport, Finding
from driveline_fmu.fmi.check.system_trials import PackageTrials
from driveline_fmu.fmi.check.trials import FmuTrials
from driveline_fmu.fmi.master.archive import Workspace, workspace
from driveline_fmu.fmi.master.fmu_reader import read_fmu
from driveline_fmu.fmi.master.ssp_reader import is_fmu, read_package, structure_file, system_of, unpack_model
from driveline_fmu.fmi.master.structure import Fmu

TIMEOUT = 20.0


def check(
    path: Path | str, *, timeout: float = TIMEOUT, on_finding: Callable[[Finding], None] | None = None
) -> CheckReport:
    """Test a .fmu or .ssp file. Its code runs in child processes, and has hung after `timeout` s without progress."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the path of a .ssp or .fmu file.")
    if not 0 < timeout < math.inf:
        raise InputError(f"The timeout is {timeout:g} s, but must be a finite time above 0.")
    findings = []
    with workspace() as space:
        for finding in _check_file(path, space, timeout):
            findings.append(finding)
            if on_finding:
                on_finding(finding)
    return CheckReport(str(path), findings)


def _check_file(path: Path, space: Workspace, timeout: float) -> Iterator[Finding]:
    try:
        folder = unpack_model(path, space)
        model = read_fmu(path.stem, path, folder, []) if is_fmu(folder) else read_package(path, folder, space)
    except InputError as error:
        yield Finding(path.name, "archive", "fail", str(error))
        return
    if isinstance(model, Fmu):
        yield from _check_fmu(model, path.name, space.folder, timeout, in_package=False)
        return
    for component in model.components:
        yield from _check_fmu(component, component.name, space.folder, timeout, in_package=True)
    for verdict in inspect_structure(structure_file(path, folder), model):
        yield Finding(path.name, "structure", *verdict)
    yield from run_in_child(PackageTrials(model), path.name, space.folder, timeout)


def _check_fmu(component: Fmu, name: str, scratch: Path, timeout: float, in_package: bool) -> Iterator[Finding]:
    yield from (Finding(name, "description", *verdict) for verdict in inspect_description(component))
    needs = [Finding(name, "machine", *verdict) for verdict in inspect_machine(component)]
    yield from needs
    if any(finding.status == "fail" for finding in needs):
        return
    if component.description.coSimulation:
        yield from run_in_child(FmuTrials(component, in_package), name, scratch, timeout)
    else:
        yield from run_in_child(PackageTrials(system_of(component)), name, scratch, timeout)
