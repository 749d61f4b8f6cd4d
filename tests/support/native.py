"""Native FMUs for the tests: single components, and systems in one FMU."""

from functools import cache

import tomli_w

from driveline_fmu.components import COMPONENTS
from driveline_fmu.files import digest, write_file
from driveline_fmu.fmi.export.native import build_native_fmu, this_platform
from driveline_fmu.fmi.package.one_piece import OnePiece
from driveline_fmu.runtime import timing
from driveline_fmu.runtime.sources import load_model
from support import shuffle
from support.rig import SCRATCH

HERE = (this_platform(),)
ENGINE_TORQUE, HALF_SHAFT_TORQUE = "engine.a.torque", "wheels.a.shaft.torque"


def shuffle_system():
    """The shuffle benchmark as a system file."""
    tables = {name: {"type": kind} | values for name, (kind, values) in shuffle.PARTS.items()}
    for number, (*ends, stiffness, damping) in enumerate(shuffle.SHAFTS):
        tables[f"shaft{number}"] = {"type": "Shaft", "between": ends, "stiffness": stiffness, "damping": damping}
    return system_file(tables | {"stop_time": shuffle.DURATION})


def system_file(tables):
    text = tomli_w.dumps({"format": 2} | tables)
    return write_file(SCRATCH / f"system_{digest(text)[:8]}.toml", text)


def in_one_piece(source="m3-e30", maneuver=None, overrides=None, *, sources=False):
    """The archive of a vehicle or a system file, for this platform alone."""
    model = load_model(source, maneuver, overrides)
    times = timing.in_one_piece(model, {})
    return OnePiece.of(model).fmu(model.duty.model_name, times.step, times.stop, platforms=HERE, sources=sources)


@cache
def native(name):
    """The path of a component's native archive, for this platform alone."""
    return stored(build_native_fmu(COMPONENTS[name], platforms=HERE))


def stored(archive):
    return write_file(SCRATCH / f"{digest(archive)[:16]}.fmu", archive)


def example_inputs(name):
    """A component's example inputs, as functions of time."""

    def held(changes):
        return lambda time: [value for since, value in changes if since <= time][-1]

    return {variable: held(changes) for variable, changes in COMPONENTS[name].example.inputs.items()}


def example_values(name):
    """A component's example parameters, as numbers."""
    variables, given = COMPONENTS[name].variables(), COMPONENTS[name].example.parameters
    return {key: variables[key].items.index(v) + 1 if isinstance(v, str) else v for key, v in given.items()}
