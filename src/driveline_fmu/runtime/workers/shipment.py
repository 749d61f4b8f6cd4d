"""An experiment packed for a process that shares no files with this one and has no compiler."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from driveline_fmu.fmi.master.ssp_reader import as_archive, open_system
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.runtime.experiment import Experiment
from driveline_fmu.runtime.request import Request
from driveline_fmu.version import __version__


@dataclass(frozen=True)
class Shipment:
    files: list[tuple[str, bytes]]  # the archive, and the package that it was made from, if any
    experiment: Experiment  # whose simulator has yet to open those
    version: str = __version__

    @classmethod
    def of(cls, request: Request, experiment: Experiment) -> "Shipment":
        simulator = experiment.simulator
        paths = [simulator.archive, *[request.path] * (simulator.outline is not simulator.system)]
        overrides = dict(experiment.overrides)
        if setup := experiment.case().setup:  # an engine's curve goes as numbers, not as a file's name
            for name in [name for name in overrides if setup.layout.typed(name) == "Engine.curve"]:
                del overrides[name]
                overrides |= {name: setting.value for name, setting in setup.overrides.items()}
        closed = replace(simulator, system=FmuSystem("", []), outline=FmuSystem("", []))
        files = [as_archive(path) for path in paths]
        controller = experiment.controller and experiment.controller.packed()
        return cls(files, replace(experiment, simulator=closed, overrides=overrides, controller=controller))

    @contextmanager
    def opened(self, folder: Path) -> Iterator[Experiment]:
        with ExitStack() as stack:
            systems = []
            for name, content in self.files:
                (folder / name).write_bytes(content)
                systems.append(stack.enter_context(open_system(folder / name)))
            systems[0].start_time, systems[0].warnings = systems[-1].start_time, []  # the sender has the warnings
            archive = folder / self.files[0][0]
            simulator = replace(self.experiment.simulator, archive=archive, system=systems[0], outline=systems[-1])
            yield replace(self.experiment, simulator=simulator)
