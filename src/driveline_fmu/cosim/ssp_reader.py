"""Opens an SSP package, or a single FMU, as a system that the master can run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lxml import etree

from driveline_fmu.cosim.archive import ArchiveMember, Workspace, workspace
from driveline_fmu.cosim.fmu_reader import default_experiment, is_ours, read_fmu, require_co_simulation
from driveline_fmu.cosim.libraries import unload
from driveline_fmu.cosim.ssd_reader import DEFAULT_SSD, Flattener, read_document, unconnected, unrecorded
from driveline_fmu.cosim.structure import Fmu, FmuSystem
from driveline_fmu.cosim.variables import is_numeric
from driveline_fmu.errors import InputError

# Where OMSimulator and libcosim note a package's step, which SSP itself has no place for.
_STEP_ANNOTATIONS = {"{*}FixedStepMaster": "stepSize", "{*}FixedStepAlgorithm": "baseStepSize"}


@contextmanager
def open_system(path: Path | str) -> Iterator[FmuSystem]:
    """The system in a .ssp or co-simulation .fmu file, unpacked for as long as the block lasts."""
    path = Path(path)
    with workspace() as space:
        try:
            folder = unpack_model(path, space)
            yield _read_single(path, folder) if is_fmu(folder) else read_package(path, folder, space)
        finally:
            unload(space.folder)


def unpack_model(path: Path, space: Workspace) -> ArchiveMember:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give the path of a .ssp or .fmu file.")
    folder = space.unpack(path, path.name)
    if not is_fmu(folder) and not (folder / DEFAULT_SSD).path.is_file():
        raise InputError(
            f"{path.name} is neither an SSP package nor an FMU: it has no {DEFAULT_SSD} or modelDescription.xml at "
            "its top level."
        )
    return folder


def is_fmu(folder: ArchiveMember) -> bool:
    return (folder / "modelDescription.xml").path.is_file()


def system_of(component: Fmu) -> FmuSystem:
    """The system that holds `component` alone, with that FMU's default experiment."""
    system = FmuSystem(component.name, [component])
    system.start_time = default_experiment(component, "startTime") or 0.0
    system.stop_time = default_experiment(component, "stopTime")
    system.step = default_experiment(component, "stepSize")
    left_out: list[str] = []
    for name, variable in component.variables.items():
        if variable.causality == "output":
            (system.outputs if is_numeric(variable) else left_out).append(f"{component.name}.{name}")
    inputs = [name for name, variable in component.variables.items() if variable.causality == "input"]
    system.warnings = unrecorded(left_out) + unconnected(component, [] if is_ours(component) else inputs)
    return system


def _read_single(path: Path, folder: ArchiveMember) -> FmuSystem:
    warnings: list[str] = []
    component = read_fmu(path.stem, path.absolute(), folder, warnings)
    require_co_simulation(component)
    system = system_of(component)
    system.warnings += warnings
    return system


def read_package(path: Path, folder: ArchiveMember, space: Workspace) -> FmuSystem:
    document = read_document(folder / DEFAULT_SSD)
    file, root = document.file, document.root
    system = FmuSystem(root.get("name") or path.stem, [])
    Flattener(system, space).read(document)
    if not system.components:
        raise InputError(f"{file} has no component to run.")
    if variants := sorted(p.name for p in folder.path.glob("*.ssd") if p.name != DEFAULT_SSD):
        system.warnings.append(f"{path.name}: {DEFAULT_SSD} is the variant that runs, not {', '.join(variants)}.")
    if (experiment := root.find("{*}DefaultExperiment")) is not None:
        system.start_time = file.number(experiment, "startTime", 0.0)
        system.stop_time = file.number(experiment, "stopTime") if experiment.get("stopTime") else None
    steps = []
    for owner in (owner for owner in (document.system, experiment, root) if owner is not None):
        for annotation in owner.iterfind("{*}Annotations/{*}Annotation"):
            content = "".join(etree.tostring(child, encoding="unicode") for child in annotation)
            system.annotations[annotation.get("type", "")] = ((annotation.text or "") + content).strip()
            for name, attribute in _STEP_ANNOTATIONS.items():
                steps += [file.number(master, attribute, 0.0) for master in annotation.iter(name)]
    preferred = filter(None, (default_experiment(component, "stepSize") for component in system.components))
    system.step = next((step for step in steps if step > 0), None) or min(preferred, default=None)
    return system
