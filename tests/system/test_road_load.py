"""A chassis that coasts, against closed forms."""

import numpy as np
import pytest
from support.rig import Rig

G, TURNING = 9.80665, 4 * 1 / 0.3**2  # and kg, which the wheels add


def coasted(values, seconds=0.5):
    with Rig("Chassis", {"initial_speed": 30.0} | values) as rig:
        for _ in range(round(seconds / 0.01)):
            rig.step(0.01)
        names = (
            "speed",
            "acceleration",
            "air_loss",
            "rolling_loss",
            "distance",
            "wheel.rear_left.load",
            "wheel.front_left.load",
        )
        return {name: rig[name] for name in names}


def test_a_coast_down_replaces_drag_and_rolling_resistance():
    replaced = {"drag_coefficient": 0.9, "rolling_resistance": 0.05}
    car = coasted({"road_load.a": 150.0, "road_load.b": -1.0, "road_load.c": 0.5} | replaced)
    load = 150 - car["speed"] + 0.5 * car["speed"] ** 2
    assert car["acceleration"] == pytest.approx(-load / (1300 + TURNING), rel=1e-3)
    assert car["rolling_loss"] == pytest.approx(150 * car["distance"], rel=1e-3)


def test_a_trailer_adds_its_mass_its_weight_on_a_grade_and_its_road_load():
    car = coasted({"trailer.mass": 900.0, "trailer.drag_area": 1.5, "road.grade": 0.05})
    slope = np.arctan(0.05)
    load = 2200 * G * np.sin(slope) + 0.01 * 900 * G * np.cos(slope) + 0.6 * 1.5 * car["speed"] ** 2
    assert car["acceleration"] == pytest.approx(-load / (2200 + TURNING), rel=1e-3)


def test_downforce_loads_each_axle_by_its_share():
    car, down = coasted({"downforce_coefficient": 2.0, "rear_downforce": 0.6}), 0.6 * 2 * 2 * 30**2
    assert 2 * car["wheel.rear_left.load"] == pytest.approx(650 * G + 0.6 * down, rel=1e-6)
    assert 2 * car["wheel.front_left.load"] == pytest.approx(650 * G + 0.4 * down, rel=1e-6)
