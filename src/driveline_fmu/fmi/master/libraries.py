"""Loads each FMU's binary once, however often it is instantiated, and keeps Python FMUs out of each other's way."""

import contextlib
import copy
import ctypes
import importlib
import linecache
import os
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.structure import Fmu

_OURS = re.compile(r"driveline_[a-z]+_[0-9a-f]{16}")
_loaded: dict[Path, "Library"] = {}
_lock = threading.RLock()  # loading and instantiating change the working directory and sys.modules


def is_python(component: Fmu) -> bool:
    """Whether pythonfmu made the FMU, whose binary then runs a module in the host's interpreter."""
    return (component.folder / "resources" / "slavemodule.txt").is_file()


def binary_path(component: Fmu) -> Path:
    """Where the FMU's binary for this machine is, or would be."""
    import fmpy

    description = component.description
    interface = description.coSimulation or description.modelExchange or description.scheduledExecution
    platform = fmpy.platform if description.fmiVersion == "2.0" else fmpy.platform_tuple
    name, binaries = f"{interface.modelIdentifier}{fmpy.sharedLibraryExtension}", component.folder / "binaries"
    # FMI 2.0's usual folders are for x86, and ARM has those of FMI 3. fmpy looks in the usual ones all the same.
    own = binaries / fmpy.platform_tuple / name
    return own if fmpy.platform_tuple.startswith("aarch64") and own.is_file() else binaries / str(platform) / name


def require_binary(component: Fmu) -> Path:
    import fmpy

    binary = binary_path(component)
    if not binary.is_file():
        offered = ", ".join(fmpy.supported_platforms(component.folder)) or "no platform"
        raise InputError(
            f"{component.name}: {component.path.name} has no binaries/{binary.parent.name}/{binary.name} for this "
            f"machine. It supports {offered}. Ask its maker for a {binary.parent.name} build"
            + (", or compile its sources with `fmpy compile`." if "c-code" in offered else ".")
        )
    return binary


class Library:
    def __init__(self, component: Fmu) -> None:
        from fmpy.fmi2 import FMU2Model, FMU2Slave
        from fmpy.fmi3 import FMU3Model, FMU3Slave

        require_binary(component)
        description = component.description
        self._resources = component.folder / "resources"
        self._modules: dict[str, ModuleType] = {}
        self._packages: set[str] = set()
        if is_python(component):
            # Otherwise the FMU's bundled, partial pythonfmu would become this process's, and outlive its folder.
            importlib.import_module("pythonfmu")
            importable = (p for p in self._resources.iterdir() if p.suffix == ".py" or (p / "__init__.py").is_file())
            # Our own modules are named by their content, so they cannot clash, and loading them anew would leak.
            self._packages = {p.stem for p in importable if not _OURS.fullmatch(p.stem)} - {"pythonfmu"}
        classes = (FMU2Slave, FMU3Slave) if description.coSimulation else (FMU2Model, FMU3Model)
        slave_class = classes[description.fmiVersion != "2.0"]
        try:
            with contextlib.chdir(os.curdir):  # fmpy stays in the binary's folder when loading fails
                self._prototype = slave_class(
                    guid=description.guid or "",
                    modelIdentifier=(description.coSimulation or description.modelExchange).modelIdentifier,
                    unzipDirectory=str(component.folder),
                    libraryPath=str(binary_path(component)),
                    requireFunctions=False,
                )
        except Exception as error:  # fmpy raises plain Exception
            reason = str(error).replace(f"{component.folder}{os.sep}", "")
            raise InputError(f"{component.name}: cannot load {component.path.name}. {reason}") from error

    @contextlib.contextmanager
    def instantiating(self) -> Iterator[Any]:
        """A fresh fmpy slave, to be instantiated inside the block, where imports find this FMU's own modules."""
        with _lock:
            displaced = {name: sys.modules.pop(name) for name in self._clashing()}
            sys.modules.update(self._modules)
            search_path = sys.path.copy()
            try:
                yield copy.copy(self._prototype)
            finally:
                self._modules = {name: sys.modules[name] for name in self._clashing()}
                for module in self._modules.values():
                    # pythonfmu releases a reference to its entry module's globals that it never took.
                    ctypes.pythonapi.Py_IncRef(ctypes.py_object(vars(module)))
                sys.modules.update(displaced)
                if self._packages:  # pythonfmu adds an entry for every instance
                    sys.path[:] = [*dict.fromkeys(e for e in sys.path if e not in search_path), *search_path]

    def _clashing(self) -> list[str]:
        packages = tuple(f"{name}." for name in self._packages if (self._resources / name).is_dir())
        inner = [name for name in list(sys.modules) if name.startswith(packages)] if packages else []
        return [name for name in self._packages if name in sys.modules] + inner

    def close(self) -> None:
        for name, module in self._modules.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]
            if str(getattr(module, "__file__", "")).startswith(str(self._resources)):
                _empty(module)
        sys.path[:] = [entry for entry in sys.path if Path(entry) != self._resources]
        for entry in [entry for entry in sys.path_importer_cache if entry.startswith(str(self._resources))]:
            del sys.path_importer_cache[entry]
        self._prototype.freeLibrary()


def _empty(module: ModuleType) -> None:
    """pythonfmu leaks a class for each instance, which would keep its base classes' code and their modules alive."""
    linecache.cache.pop(str(module.__file__), None)
    for member in vars(module).values():
        if isinstance(member, type) and member.__module__ == module.__name__:
            for name in [name for name, value in vars(member).items() if isinstance(value, FunctionType)]:
                delattr(member, name)
    vars(module).clear()


def load(component: Fmu) -> Library:
    with _lock:
        if component.folder not in _loaded:
            _loaded[component.folder] = Library(component)
        return _loaded[component.folder]


def unload(parent: Path) -> None:
    """Release the binaries that were loaded from below `parent`."""
    with _lock:
        for folder in [folder for folder in _loaded if folder.is_relative_to(parent)]:
            _loaded.pop(folder).close()
