"""Native FMUs for the tests: single components, and systems in one FMU."""

from functools import cache

from driveline_fmu.assembly.car import assemble
from driveline_fmu.assembly.maneuver import load_maneuver
from driveline_fmu.assembly.settings import Settings
from driveline_fmu.assembly.vehicle import load_vehicle
from driveline_fmu.components import COMPONENTS
from driveline_fmu.export.connection import Connection
from driveline_fmu.export.native import Part, build_fused_fmu, build_native_fmu, this_platform
from driveline_fmu.files import digest, write_file
from driveline_fmu.modelling.flange import LINE
from support import shuffle
from support.rig import SCRATCH

HERE = (this_platform(),)
ENGINE_TORQUE, HALF_SHAFT_TORQUE = "engine.a.torque", "wheels.a.shaft.torque"


def shaft_wires(one_end, other_end):
    """Each end is PART.FLANGE."""
    ends = [end.split(".") for end in (one_end, other_end)]
    return [
        Connection(source, f"{sending}.send.{name}", target, f"{receiving}.receive.{name}")
        for (source, sending), (target, receiving) in (ends, ends[::-1])
        for name in LINE
    ]


def fused_shuffle():
    parts = [Part(name, COMPONENTS[kind], shuffle.values_of(name)) for name, (kind, _) in shuffle.PARTS.items()]
    wires = [wire for one, other, *_ in shuffle.SHAFTS for wire in shaft_wires(one, other)]
    return build_fused_fmu("Shuffle", parts, wires, step=5e-4, stop_time=shuffle.DURATION, platforms=HERE)


def bundled_car(maneuver="acceleration"):
    return assemble(load_vehicle("m3-e30"), load_maneuver(maneuver), Settings())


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
