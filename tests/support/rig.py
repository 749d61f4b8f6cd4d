"""A test rig that drives one built FMU through FMI calls."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import fmpy
import numpy as np
from fmpy.fmi2 import FMU2Slave, fmi2CallbackFunctions, fmi2CallbackLoggerTYPE

from driveline_fmu.components import COMPONENTS
from driveline_fmu.fmi.export import build_fmu

SCRATCH = Path(tempfile.mkdtemp(prefix="driveline_tests_"))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)


@cache
def built(name):
    """The path of a component's pythonfmu archive."""
    path = SCRATCH / f"{name}.fmu"
    path.write_bytes(build_fmu(COMPONENTS[name]))
    return path


@cache
def _unpacked(path):
    return fmpy.read_model_description(path), fmpy.extract(path, tempfile.mkdtemp(dir=SCRATCH))


class Rig:
    """`fmu` is a component's name or an archive's path. Variables are read and set by name, as `rig["a.speed"]`."""

    def __init__(self, fmu, values=None, *, start_time=0.0, initialise=True, name="rig"):
        description, folder = _unpacked(built(fmu) if isinstance(fmu, str) else fmu)
        self.variables = {variable.name: variable for variable in description.modelVariables}
        self.time, self.log = start_time, []
        self.fmu = FMU2Slave(
            guid=description.guid,
            unzipDirectory=folder,
            modelIdentifier=description.coSimulation.modelIdentifier,
            instanceName=name,
        )
        callbacks = fmi2CallbackFunctions.from_buffer_copy(fmpy.fmi2.defaultCallbacks)
        callbacks.logger = self._logger = fmi2CallbackLoggerTYPE(lambda *call: self.log.append(call[-1].decode()))
        self.fmu.instantiate(callbacks=callbacks, loggingOn=True)
        self.fmu.setupExperiment(startTime=start_time)
        self.set(values or {})
        if initialise:
            self.fmu.enterInitializationMode()
            self.fmu.exitInitializationMode()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.fmu.freeInstance()

    def _call(self, verb, name):
        variable = self.variables[name]
        return getattr(self.fmu, verb + variable.type.replace("Enumeration", "Integer")), [variable.valueReference]

    def __getitem__(self, name):
        get, references = self._call("get", name)
        return get(references)[0]

    def __setitem__(self, name, value):
        if isinstance(value, str):
            value = next(int(item.value) for item in self.variables[name].declaredType.items if item.name == value)
        put, references = self._call("set", name)
        put(references, [value])

    def set(self, values):
        for name, value in values.items():
            self[name] = value

    def step(self, step):
        self.fmu.doStep(self.time, step)
        self.time += step

    def run(self, duration, step=1e-3, record=(), inputs=None):
        """Arrays of `record` and of "time", the start included. `inputs(time)` gives the values to hold over a step."""
        rows = [[self.time, *(self[name] for name in record)]]
        for _ in range(round(duration / step)):
            self.set(inputs(self.time) if inputs else {})
            self.step(step)
            rows.append([self.time, *(self[name] for name in record)])
        return dict(zip(("time", *record), np.array(rows).T, strict=True))
