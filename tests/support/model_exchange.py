"""Runs a native mechanism in fmpy, through either of its interfaces."""

import contextlib
import io
from functools import cache

import fmpy
import numpy as np
from fmpy.fmi2 import FMU2Model, fmi2CallbackFunctions, fmi2CallbackLoggerTYPE

from driveline_fmu.components import COMPONENTS
from driveline_fmu.fmi.export.native import build_native_fmu, this_platform
from support.rig import SCRATCH, Rig

STATELESS = ("MotorController", "DualClutchController")
MECHANISMS = [name for name, part in COMPONENTS.items() if part.model_exchange and name not in STATELESS]


@cache
def native(name):
    """The path of a component's archive, for this platform alone."""
    path = SCRATCH / f"exchange_{name}.fmu"
    path.write_bytes(build_native_fmu(COMPONENTS[name], platforms=[this_platform()]))
    return path


@cache
def unpacked(name):
    return fmpy.read_model_description(native(name)), fmpy.extract(native(name), native(name).with_suffix(""))


def held(value, *changes):
    """The corners of a signal that jumps to a new value at each (time, value)."""
    corners = [(0, value)]
    for time, new in changes:
        corners += [(time, corners[-1][1]), (time, new)]
    return corners


def value_at(corners, time):
    """Linear between corners; at a jump, the later value."""
    return np.interp(time + 1e-13, *zip(*corners, strict=True))


def _numbered(name, values):
    variables = COMPONENTS[name].variables()
    return {key: variables[key].items.index(v) + 1 if isinstance(v, str) else v for key, v in values.items()}


def _signals(inputs):
    """As fmpy takes them: one table, in which a jump is two rows at one time."""
    rows = []
    for time in sorted({time for corners in inputs.values() for time, _ in corners}):
        sides = [[v for t, v in corners if t == time] or [value_at(corners, time)] for corners in inputs.values()]
        rows += dict.fromkeys((time, *(values[side] for values in sides)) for side in (0, -1))
    rows.append((1e4, *rows[-1][1:]))
    return np.array(rows, dtype=[("time", float), *((key, float) for key in inputs)])


def simulate(name, values, inputs, stop_time, interval=None, **options):
    """`simulate_fmu` in Model Exchange. Returns the rows at regular times, and the number of events."""
    description, folder = unpacked(name)
    with contextlib.redirect_stdout(io.StringIO()):  # fmpy lists every input that is not given
        fmu = fmpy.instantiate_fmu(folder, description, "ModelExchange")
        events, enter_event_mode = [], fmu.enterEventMode
        fmu.enterEventMode = lambda: events.append(enter_event_mode())
        result = fmpy.simulate_fmu(
            folder,
            fmi_type="ModelExchange",
            model_description=description,
            fmu_instance=fmu,
            start_values=_numbered(name, values),
            input=_signals(inputs),
            stop_time=stop_time,
            output_interval=interval,
            record_events=False,
            **options,
        )
    fmu.freeInstance()
    return result, len(events)


def co_simulate(name, values, inputs, times, record, steps_per_row):
    """The same rig in co-simulation, with each input held at its value in mid-step."""
    step = (times[1] - times[0]) / steps_per_row
    whole = {key for key in inputs if COMPONENTS[name].variables()[key].type == "Integer"}

    def inputs_at(time):
        return {key: (round if key in whole else float)(value_at(corners, time)) for key, corners in inputs.items()}

    with Rig(native(name), values | inputs_at(0)) as rig:
        rows = [[rig[key] for key in record]]
        for _ in times[1:]:
            for _ in range(steps_per_row):
                rig.set(inputs_at(rig.time + step / 2))
                rig.step(step)
            rows.append([rig[key] for key in record])
    return dict(zip(record, np.array(rows, dtype=float).T, strict=True))


class ExchangeRig(Rig):
    """A Model Exchange instance that has just left initialisation."""

    def __init__(self, name, values=None, *, initialise=True):
        self.description, folder = unpacked(name)
        self.variables = {variable.name: variable for variable in self.description.modelVariables}
        self.state_names = [unknown.variable.derivative.name for unknown in self.description.derivatives]
        self.log = []
        self.fmu = FMU2Model(guid=self.description.guid, unzipDirectory=folder, modelIdentifier=name, instanceName=name)
        callbacks = fmi2CallbackFunctions.from_buffer_copy(fmpy.fmi2.defaultCallbacks)
        callbacks.logger = self._logger = fmi2CallbackLoggerTYPE(lambda *call: self.log.append(call[-1].decode()))
        self.fmu.instantiate(callbacks=callbacks)
        self.fmu.setupExperiment()
        self.set(values or {})
        if initialise:
            self.fmu.enterInitializationMode()
            self.fmu.exitInitializationMode()

    def run_on(self):
        self.fmu.newDiscreteStates()
        self.fmu.enterContinuousTimeMode()

    def set_states(self, values):
        states = [values.get(name, self[name]) for name in self.state_names]
        self.fmu.setContinuousStates(np.ctypeslib.as_ctypes(np.array(states, dtype=float)), len(states))
