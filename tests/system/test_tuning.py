"""Parameters that a host changes in mid-run."""

import math
import zipfile

import pytest
from support.native import HERE, system_file
from support.rig import Rig

from driveline_fmu import InputError, Simulation, export_fmu
from driveline_fmu.compiler.tuning import tuned_variables
from driveline_fmu.components import COMPONENTS

RIG = {
    "motor": {"type": "Inertia", "inertia": 1, "initial_speed": 100},
    "gear": {"type": "Gear", "ratio": 2},
    "load": {"type": "Inertia", "inertia": 4},
    "brake": {"type": "Clutch", "max_torque": 0, "engagement": 1},
    "rigid": [["motor.b", "gear.a"], ["gear.b", "load.a"], ["load.b", "brake.a"], ["brake.b", "ground"]],
}


@pytest.mark.parametrize("native", [False, pytest.param(True, marks=pytest.mark.tools)])
def test_damping_friction_and_efficiency_count_from_the_step_that_they_are_set_for(native, tmp_path):
    options = {"native": True, "platforms": HERE} if native else {}
    path = export_fmu(system_file(RIG), tmp_path / "Rig.fmu", warn=print, **options)[0]
    with Rig(path) as rig:
        rig.step(0.5)
        rig["motor.damping"] = 2
        assert rig["motor.a.speed"] == pytest.approx(100)
        rig.step(0.5)
        speed = 100 * math.exp(-2 / 2 * 0.5)
        assert rig["motor.a.speed"] == pytest.approx(speed, rel=1e-4)
        rig.set({"motor.damping": 0, "brake.max_torque": 40, "gear.efficiency": 0.5})
        rig.step(0.5)
        assert rig["motor.a.speed"] == pytest.approx(speed - 0.5 * (40 / 2 / 0.5) / (1 + 1 / 0.5), rel=1e-4)
    page = zipfile.ZipFile(path).read("documentation/index.html").decode()
    assert "momentum would jump</td>\n<td><code>motor.inertia</code>" in page


def test_a_simulation_takes_the_same_parameters():
    with Simulation(system_file(RIG)) as simulation:
        simulation.advance(0.5)
        simulation["motor.damping"] = 2
        simulation.advance(1)
        assert simulation["motor.a.speed"] == pytest.approx(100 * math.exp(-1), rel=1e-4)
        with pytest.raises(InputError, match="is fixed"):
            simulation["motor.inertia"] = 2


@pytest.mark.parametrize(
    ("part", "tunable", "fixed"),
    [
        ("GearMesh", "damping_time static_friction dynamic_friction", "stiffness backlash a.teeth"),
        ("RevoluteJoint", "static_friction dynamic_friction preload_torque", "inertia motion"),
        ("Gearbox", "efficiency[1] drag_damping synchroniser_torque", "ratio[1] gears initial_speed"),
        ("TorsionDamper", "damping hysteresis", "stage[1].stiffness"),
        ("Differential", "power_ramp kind", "split"),
    ],
)
def test_what_is_tunable_follows_from_the_equations(part, tunable, fixed):
    found = {name for name, variable in tuned_variables(COMPONENTS[part]).items() if variable.tunable}
    assert found >= set(tunable.split()) and found.isdisjoint(fixed.split())
