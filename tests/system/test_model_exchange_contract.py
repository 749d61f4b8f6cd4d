"""Model Exchange call by call: the description, derivatives, order of calls, and saved states."""

from ctypes import c_void_p

import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from support.model_exchange import MECHANISMS, ExchangeRig, native
from support.rig import Rig
from support.tools import each_of

# Parameters, inputs and states, away from every corner of the laws.
POINTS = {
    "lossy gearbox": (
        "Gearbox",
        {"ratio[1]": 3, "efficiency[1]": 0.9, "drag_damping": 0.1, "initial_speed": 30, "a.torque": 9, "b.torque": -4},
        {},
    ),
    "hypoid": (
        "GearMesh",
        {"kind": "hypoid", "helix_angle": 0.7, "damping_time": 1e-3, "initial_speed": 5, "initial_penetration": 0.01},
        {"closing_speed": 0.3},
    ),
    "sticking worm": (
        "GearMesh",
        {"kind": "worm", "static_friction": 0.1, "dynamic_friction": 0.05, "initial_penetration": 0.01},
        {"closing_speed": 1e-3, "flanks.deformation": 4e-7, "flanks.work": 1},
    ),
    "rack": ("RackAndPinion", {"initial_penetration": -0.009, "damping_time": 1e-3}, {"closing_speed": 0.3}),
    "sticking bearing": (
        "RevoluteJoint",
        {"radial_force": 900, "axial_force": -50, "force[1]": 30, "moment[2]": 2, "bending_moment": 1},
        {"speed": 0.03, "pin.deformation": 3e-6, "pin.work": 1},
    ),
    "bearing with no load vectors": ("RevoluteJoint", {"radial_force": 900, "initial_speed": 0.12}, {"pin.work": 1}),
    "driven bearing": (
        "RevoluteJoint",
        {"motion": "angle", "initial_speed": 3},
        {"relative_angle": 0.1, "pin.work": 1},
    ),
    "slipping salisbury": (
        "Differential",
        {"kind": "salisbury", "left.inertia": 0.02, "initial_slip": 2, "carrier.torque": 50, "throttle": 0.5},
        {"speed": 7},
    ),
}


def refusal(rig, call, *arguments):
    with pytest.raises(FMICallException):
        call(*arguments)
    return rig.log[-1]


@each_of(MECHANISMS)
def test_description_is_valid(name):
    assert validate_fmu(str(native(name))) == []


@pytest.mark.parametrize("point", POINTS)
def test_directional_derivatives_and_dependencies_match_finite_differences(point):
    name, values, states = POINTS[point]
    with ExchangeRig(name, values) as rig:
        rig.run_on()
        rig.set_states(states)
        listed = [u for u in rig.description.derivatives + rig.description.outputs if u.variable.type == "Real"]
        references = [unknown.variable.valueReference for unknown in listed]
        inputs = [v.name for v in rig.variables.values() if (v.causality, v.variability) == ("input", "continuous")]

        def moved_to(known, value):
            rig.set_states({known: value}) if known in rig.state_names else rig.set({known: value})
            return np.array(rig.fmu.getReal(references))

        for known in rig.state_names + inputs:
            value = rig[known]
            step = 1e-5 * abs(value) or 5e-8
            above, below, here = (moved_to(known, value + change) for change in (step, -step, 0))
            exact = np.array(rig.fmu.getDirectionalDerivative(references, [rig.variables[known].valueReference], [2]))
            rounding = 1e-14 * np.abs(here) / step + 1e-6
            assert np.all(np.abs(exact / 2 - (above - below) / (2 * step)) <= 1e-5 * np.abs(exact) + rounding), known
            for unknown, changed in zip(listed, (above != here) | (below != here), strict=True):
                assert not changed or rig.variables[known] in unknown.dependencies, (unknown.variable.name, known)


@each_of(MECHANISMS)
def test_no_speed_or_angle_depends_on_an_input(name):
    with ExchangeRig(name) as rig:
        for unknown in rig.description.outputs:
            if unknown.variable.name.endswith((".speed", ".angle")):
                assert not [known for known in unknown.dependencies if known.causality == "input"]


@pytest.mark.parametrize("quantity", ["stiffness", "damping", "initial_torque"])
def test_a_shaft_is_refused(quantity):
    with ExchangeRig("Gearbox", {f"b.shaft.{quantity}": 5}, initialise=False) as rig:
        rig.fmu.enterInitializationMode()
        assert f"b.shaft.{quantity} = 5: it must be 0 in Model Exchange" in refusal(rig, rig.fmu.exitInitializationMode)


def test_calls_out_of_order_are_refused():
    with ExchangeRig("Differential") as rig:
        rig.fmu.newDiscreteStates()
        assert "call EnterContinuousTimeMode first" in refusal(rig, rig.set_states, {})
        assert "left.inertia is fixed" in refusal(rig, rig.set, {"left.inertia": 1})
        rig.fmu.enterContinuousTimeMode()
        assert "call EnterEventMode first" in refusal(rig, rig.fmu.newDiscreteStates)
        assert "only after EnterEventMode" in refusal(rig, rig.set, {"preload": 1})
        assert "needs an array of 6 values" in refusal(rig, rig.fmu.getDerivatives, None, 6)
        assert "an earlier call failed" in refusal(rig, rig.fmu.completedIntegratorStep)


def test_a_co_simulation_instance_refuses_model_exchange_calls():
    with Rig(native("Gearbox")) as rig:
        assert rig.fmu.dll.fmi2EnterEventMode(c_void_p(rig.fmu.component)) == 3
        assert "was made for Co-Simulation" in rig.log[-1]


def test_a_gear_that_the_gearbox_lacks_and_a_state_that_is_not_finite_are_errors():
    with ExchangeRig("Gearbox", {"gears": 4}) as rig:
        rig["gear"] = 5
        assert "gear = 5" in refusal(rig, rig.fmu.newDiscreteStates)
    with ExchangeRig("Gearbox") as rig:
        rig.run_on()
        rig.set_states({"input_speed": np.nan})
        assert "no longer finite" in refusal(rig, rig.fmu.completedIntegratorStep)


def test_values_set_in_the_order_of_openmodelica_are_start_values():
    with ExchangeRig("Gearbox") as rig:
        rig.set({"ratio[2]": 2, "initial_speed": 10})
        states = {name: rig[name] for name in rig.state_names}
        rig["gear"] = 2
        rig.set_states(states)
        rig.fmu.setTime(0)
        rig.fmu.enterEventMode()
        assert rig.fmu.newDiscreteStates()[3], "the host must read the states again"
        assert (rig["engaged_gear"], rig["b.speed"]) == (2, 5)


def test_a_tunable_parameter_acts_at_an_event():
    with ExchangeRig("Differential", {"initial_slip": 4}) as rig:
        rig.run_on()
        rig.fmu.enterEventMode()
        rig["kind"] = "locked"
        assert rig.fmu.newDiscreteStates()[3]
        assert (rig["slip"], rig["locked"]) == (0, True)
        assert rig["energy.dissipated"] == pytest.approx(0.01 * 2**2)


def test_a_saved_state_holds_the_modes():
    with ExchangeRig("Gearbox", {"ratio[2]": 2, "initial_speed": 10}) as rig, ExchangeRig("Gearbox") as other:
        rig["gear"] = 2
        rig.run_on()
        other.fmu.setFMUstate(other.fmu.deSerializeFMUstate(rig.fmu.serializeFMUstate(rig.fmu.getFMUstate())))
        assert other["der(input_speed)"] == pytest.approx(200 / 0.02)
        assert other.fmu.completedIntegratorStep() == (False, False)
