"""System structure descriptions, and the others that they refer to."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.archive import ArchiveMember, Element, Workspace, tag
from driveline_fmu.fmi.master.conversions import Unit, read_units

MAX_DEPTH = 16
MAX_ELEMENTS = 2000
DEFAULT_SSD = "SystemStructure.ssd"
FMU, _SSD, _SSP = "application/x-fmu-sharedlibrary", "application/x-ssp-definition", "application/x-ssp-package"


@dataclass(frozen=True)
class Document:
    file: ArchiveMember
    root: Element
    units: dict[str, Unit]
    system: Element


def read_document(file: ArchiveMember) -> Document:
    root = file.xml()
    system = root.find("{*}System")
    if tag(root) != "SystemStructureDescription" or system is None:
        raise InputError(f"{file} is not a system structure description with a <System>.")
    if not root.get("version", "1.0").startswith(("1.", "2.")):
        raise InputError(f"{file}: SSP version '{root.get('version')}' is not supported. Export it as SSP 1.0.")
    return Document(file, root, read_units(root, file), system)


class Sources:
    """Follows components to their files. Each description is parsed, and each inner package unpacked, once."""

    def __init__(self, space: Workspace) -> None:
        self._space, self._count = space, 0
        self._packages: dict[Path, ArchiveMember] = {}
        self._documents: dict[Path, Document] = {}

    def check_limits(self, system: Element, document: Document, depth: int = 0) -> None:
        """Of the whole hierarchy, before any FMU is unpacked."""
        if depth > MAX_DEPTH:
            raise InputError(
                f"{document.file.at(system)}: systems are nested past the limit of {MAX_DEPTH} levels. "
                "Does one contain itself?"
            )
        for child in system.iterfind("{*}Elements/*"):
            self._count += 1
            if self._count > MAX_ELEMENTS:
                raise InputError(
                    f"{document.file.at(child)}: the package is past the limit of {MAX_ELEMENTS} elements."
                )
            if tag(child) == "System":
                self.check_limits(child, document, depth + 1)
            elif tag(child) == "Component":
                kind, base = self.locate(child, document, child.get("name", ""))
                if kind != FMU:
                    _, inner, inner_system = self.inner_system(child, document, kind, base)
                    self.check_limits(inner_system, inner, depth + 1)

    def locate(self, component: Element, document: Document, name: str) -> tuple[str, ArchiveMember]:
        """The component's media type and file."""
        file, where = document.file, document.file.at(component)
        source = file.attribute(component, "source").partition("#")[0]
        kind = component.get("type") or {".ssd": _SSD, ".ssp": _SSP, "": _SSD}.get(source[-4:].lower(), FMU)
        if kind not in (FMU, _SSD, _SSP):
            raise InputError(f"{where}: '{name}' is of type '{kind}', which is not supported. Use an FMU.")
        return kind, file.resolve(source, where) if source or kind != _SSD else file

    def inner_system(
        self, component: Element, document: Document, kind: str, base: ArchiveMember
    ) -> tuple[ArchiveMember, Document, Element]:
        """For a component that is a system: what its own paths start from, its description, and the system in that."""
        where, fragment, file = document.file.at(component), component.get("source").partition("#")[2], base
        if kind == _SSP:
            if base.path not in self._packages:
                self._packages[base.path] = self._space.unpack(base.path, str(base))
            base = self._packages[base.path]
            file = base.resolve(fragment or DEFAULT_SSD, where)
        if file.path not in self._documents:
            self._documents[file.path] = read_document(file)
        inner = self._documents[file.path]
        if kind == _SSP or not fragment:
            return base, inner, inner.system
        system = next((s for s in inner.root.iter("{*}System") if s.get("id") == unquote(fragment)), None)
        if system is None:
            raise InputError(f"{where}: {inner.file} has no system with the id '{fragment}'.")
        return base, inner, system
