"""An experiment packed for a process that shares no files with this one and has no compiler."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from driveline_fmu.cosim.ssp_reader import as_archive, open_system
from driveline_fmu.studies.experiment import Experiment
from driveline_fmu.studies.request import Request
from driveline_fmu.version import __version__


@dataclass(frozen=True)
class Shipment:
    files: list[tuple[str, bytes]]  # the archive, and the package that it was fused from, if any
    rest: dict[str, Any]  # the experiment's other fields
    version: str = __version__

    @classmethod
    def of(cls, request: Request, experiment: Experiment) -> "Shipment":
        paths = [experiment.archive, *[Path(request.source)] * (experiment.outline is not experiment.system)]
        opened = ("archive", "system", "outline")
        rest = {field.name: getattr(experiment, field.name) for field in fields(experiment) if field.name not in opened}
        overrides = dict(experiment.overrides)
        if overrides.pop("engine.curve", None) and (car := experiment.case().car):  # as numbers, not as a file's name
            overrides |= {name: setting.value for name, setting in car.overrides.items()}
        return cls([as_archive(path) for path in paths], rest | {"overrides": overrides})

    @contextmanager
    def opened(self, folder: Path) -> Iterator[Experiment]:
        with ExitStack() as stack:
            systems = []
            for name, content in self.files:
                (folder / name).write_bytes(content)
                systems.append(stack.enter_context(open_system(folder / name)))
            systems[0].start_time, systems[0].warnings = systems[-1].start_time, []  # the sender has the warnings
            yield Experiment(archive=folder / self.files[0][0], system=systems[0], outline=systems[-1], **self.rest)
