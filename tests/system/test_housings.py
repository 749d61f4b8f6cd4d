"""Parts whose reaction rocks their housing on its mounts."""

import numpy as np
import pytest
from support.systems import inertia, saved, trajectory

from driveline_fmu import InputError, run

MOUNTS = {"type": "Shaft", "between": ["part.housing", "ground"], "stiffness": 2e4}
GEARS = {
    "Gear": {"ratio": 3, "a.inertia": 0, "b.inertia": 0},
    "GearMesh": {"b.teeth": 60, "stiffness": 1e8, "backlash": 0, "damping_time": 1e-4, "a.inertia": 1e-6},
    "Gearbox": {"ratio": [3], "rod": [{"inertia": 1e-9}] * 4},
}


def sprung(part, **more):
    return {"part": part | {"housing.inertia": 5}, "mounts": MOUNTS, **more}


def geared(kind):
    ends = {"motor": inertia(0.1, **{"a.torque": 40}), "load": inertia(2)}
    part = {"type": kind, **GEARS[kind]}
    part |= {"b.inertia": 1e-6} if kind == "GearMesh" else {}
    return sprung(part, **ends, rigid=[["motor.b", "part.a"], ["part.b", "load.a"]])


def assert_rocks_as_the_closed_form(found):
    """With the motor's speed as 3 load - 2 housing, in the angles of the load and of the housing."""
    masses, torques = np.diag([2.0, 5.0]) + 0.1 * np.outer([3, -2], [3, -2]), 40 * np.array([3, -2])
    felt = masses[1, 1] - masses[0, 1] ** 2 / masses[0, 0]
    deflection = (torques[1] - masses[0, 1] / masses[0, 0] * torques[0]) / 2e4
    rocking = deflection * (1 - np.cos((2e4 / felt) ** 0.5 * found["time"]))
    assert found["part.housing.angle"] == pytest.approx(rocking, abs=2e-3 * abs(deflection))
    turned = (torques[0] * found["time"] ** 2 / 2 - masses[0, 1] * rocking) / masses[0, 0]
    assert found["load.a.angle"] == pytest.approx(turned, rel=2e-3, abs=1e-5)


@pytest.mark.parametrize("kind", GEARS)
def test_a_gear_on_a_sprung_housing(kind):
    assert_rocks_as_the_closed_form(trajectory(geared(kind), 0.3, 5e-3))


@pytest.mark.tools
def test_the_same_as_a_package_which_opens_again(tmp_path):
    assert_rocks_as_the_closed_form(run(saved(geared("Gear") | {"stop_time": 0.3}), step=1e-4, out=tmp_path).results)
    assert_rocks_as_the_closed_form(run(next(tmp_path.glob("*.ssp")), native=True).results)


@pytest.mark.parametrize(
    "part",
    [
        {"type": "Motor", "inertia": 0.2, "torque_request": 50, "max_power": 2000},
        {
            "type": "Engine",
            "inertia": 0.2,
            "throttle": 1,
            "initial_speed": 100,
            "braking_torque": 10,
            "b.inertia": 1e-6,
        },
        {"type": "Cylinder", "inertia": 0.2, "pressure": 1e6, "damping": 0.1, "initial_speed": 100},
        {"type": "RevoluteJoint", "inertia": 0.2, "radial_force": 1e4, "initial_speed": 10},
        {"type": "RevoluteJoint", "inertia": 0.2, "motion": "acceleration", "imposed_acceleration": 100},
    ],
    ids=["Motor", "Engine", "Cylinder", "bearing", "drive"],
)
@pytest.mark.tools
def test_a_free_housing_takes_the_opposite_momentum(part):
    system = {"part": part, "casing": inertia(0.5), "rigid": [["part.housing", "casing.a"]]}
    found = trajectory(system, 0.3)
    momentum = 0.2 * found["part.b.speed"] + 0.5 * found["casing.speed"]
    assert found["casing.speed"][0] == pytest.approx(0, abs=1e-6)
    assert np.abs(found["casing.speed"]).max() > 0.5
    assert momentum == pytest.approx(momentum[0], abs=2e-3)
    stored = found["part.energy.stored"] + found["casing.energy.stored"]
    net = found["part.energy.supplied"] - found["part.energy.dissipated"]
    assert stored - stored[0] == pytest.approx(net, abs=1e-3 * stored.max())


def test_a_housing_adds_no_variable_until_it_is_joined():
    assert not [name for name in trajectory({"part": {"type": "Gear"}}, 0) if "housing" in name]
    with pytest.raises(InputError, match=r"part\.housing is the ground until it is joined"):
        trajectory({"part": {"type": "Gear", "housing.inertia": 5}}, 0)


def test_a_users_part_has_one_too(tmp_path):
    (tmp_path / "own.py").write_text("""
from driveline_fmu.modelling import *

class Pusher(Mechanical):
    a = flange()
    housing = housing()

    def equations(self):
        self.add_body(1, self.a.speed)
        self.add_torque(10, self.a.speed - self.housing.speed)
""")
    part = {"type": f"{tmp_path / 'own.py'}:Pusher"}
    assert trajectory({"part": part}, 0.1)["part.a.speed"][-1] == pytest.approx(1)
    assert trajectory(sprung(part), 0.1, 1e-3)["mounts.torque"].min() == pytest.approx(-20, rel=2e-3)


def test_gears_at_an_angle_have_none():
    with pytest.raises(InputError, match=r"part\.housing is joined, which needs parallel axes"):
        trajectory(sprung({"type": "GearMesh", "kind": "bevel"}), 0)
