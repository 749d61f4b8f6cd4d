import pytest

from driveline_fmu.errors import suggest

NAMES = [
    *(f"chassis.{name}" for name in ("mass", "centre_height", "height", "rear.wheel_radius", "left.inertia")),
    *(f"engine.{name}" for name in ("max_speed", "idle_speed", "clutch_torque", "inertia", "a.torque")),
    *(f"gearbox.{name}" for name in ("ratio[1]", "efficiency")),
    "final_drive.backlash",
]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("chasis.mas", "chassis.mass"),
        ("Chassis.CenterHeight", "chassis.centre_height"),
        ("chassis.wheel_radius", "chassis.rear.wheel_radius"),
        ("engine.speed_idle", "engine.idle_speed"),
        ("finaldrive.backlsah", "final_drive.backlash"),
        ("gearbox.ratio1", "gearbox.ratio[1]"),
        ("gearbox.eff", "gearbox.efficiency"),
    ],
)
def test_a_misspelling_is_mended(typed, meant):
    assert suggest(typed, NAMES) == f"Did you mean '{meant}'?"


@pytest.mark.parametrize(
    "typed",
    [
        "chassis.weight",
        "engine.min_speed",
        "chassis.right.inertia",
        "gearbox.ratio[9]",
        "engine.power",
        "x.inertia",
        "",
    ],
)
def test_a_name_of_another_meaning_is_not_put_forward(typed):
    assert suggest(typed, NAMES).startswith("Among the names are: ")
