"""Opens an SSP package, a bare system structure or a single FMU, as a system that the master can run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lxml import etree

from driveline_fmu.errors import InputError
from driveline_fmu.files import noting_reads, zipped
from driveline_fmu.fmi.master.archive import ArchiveMember, Workspace, workspace
from driveline_fmu.fmi.master.fmu_reader import choose_interface, default_experiment, is_ours, read_fmu
from driveline_fmu.fmi.master.libraries import unload
from driveline_fmu.fmi.master.ssd_documents import DEFAULT_SSD, read_document
from driveline_fmu.fmi.master.ssd_reader import Flattener, free_inputs, unrecorded
from driveline_fmu.fmi.master.structure import Fmu, FmuSystem
from driveline_fmu.fmi.master.variables import is_numeric

# Where OMSimulator and libcosim note a package's step, which SSP itself has no place for.
_STEP_ANNOTATIONS = {"{*}FixedStepMaster": "stepSize", "{*}FixedStepAlgorithm": "baseStepSize"}


@contextmanager
def open_system(path: Path | str) -> Iterator[FmuSystem]:
    """The system in a .ssp, .ssd or .fmu file, unpacked for as long as the block lasts."""
    path = Path(path)
    with workspace() as space:
        try:
            folder = unpack_model(path, space)
            system = (
                _read_single(path, folder)
                if is_fmu(folder) and not _is_bare(path)
                else read_package(path, folder, space)
            )
            if not system.outputs:
                system.warnings.append(
                    f"{path.name} has no output to record, so the results hold only the time."
                    + " Declare the components' output connectors." * (not is_fmu(folder))
                )
            yield system
        finally:
            unload(space.folder)


def as_archive(path: Path) -> tuple[str, bytes]:
    """The name and content of one file that holds the model: a bare .ssd is packed with the files that it uses."""
    if not _is_bare(path):
        return path.name, path.read_bytes()
    with noting_reads() as used, open_system(path):
        root = _folder_of(path)
    # What came out of inner archives has gone by now.
    members = {p.relative_to(root).as_posix(): p.read_bytes() for p in used if p.is_relative_to(root) and p.exists()}
    return f"{path.stem}.ssp", zipped(members | {DEFAULT_SSD: path.read_bytes()})


def structure_file(path: Path, folder: ArchiveMember) -> ArchiveMember:
    return folder / (path.name if _is_bare(path) else DEFAULT_SSD)


def _is_bare(path: Path) -> bool:
    return path.suffix.lower() == ".ssd"


def _folder_of(path: Path) -> Path:
    return path.parent.resolve()


def unpack_model(path: Path, space: Workspace) -> ArchiveMember:
    """The folder that holds the model. That of a bare .ssd is the one that it lies in."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give the path of a .ssp, .ssd or .fmu file.")
    if _is_bare(path):
        return ArchiveMember(_folder_of(path), _folder_of(path), str(path.parent))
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
        if variable.causality == "output" and not component.elements(name):
            (system.outputs if is_numeric(variable) else left_out).append(f"{component.name}.{name}")
    system.warnings, system.unconnected = unrecorded(left_out), [] if is_ours(component) else free_inputs(component)
    return system


def _read_single(path: Path, folder: ArchiveMember) -> FmuSystem:
    warnings: list[str] = []
    component = read_fmu(path.stem, path.absolute(), folder, warnings)
    choose_interface(component)
    system = system_of(component)
    system.warnings += warnings
    return system


def read_package(path: Path, folder: ArchiveMember, space: Workspace) -> FmuSystem:
    document = read_document(structure_file(path, folder))
    file, root = document.file, document.root
    system = FmuSystem(root.get("name") or path.stem, [])
    Flattener(system, space).read(document)
    if not system.components:
        raise InputError(f"{file} has no component to run.")
    variants = sorted(p.name for p in folder.path.glob("*.ssd") if p.name != DEFAULT_SSD)
    if variants and not _is_bare(path):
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
