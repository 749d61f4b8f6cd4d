"""A system is compiled without the optional features that it does not use, and gets them when it does."""

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from support.native import HERE, system_file

from driveline_fmu import InputError, Simulation, export_fmu, sweep

PARTS = {
    "stop_time": 0.1,
    "rigid": [["clutch.b", "mesh.a"]],
    "clutch": {"type": "Clutch", "a.inertia": 0.5, "max_torque": 40, "engagement": 1, "initial_speed": 100},
    "mesh": {"type": "GearMesh", "backlash": 0, "damping_time": 1e-3, "initial_speed": 0, "b.inertia": 2},
}
pytestmark = pytest.mark.filterwarnings("ignore:.*engagement is an input that starts at 1")
UNUSED = {"clutch.slip_curve": 1, "mesh.transmission_error": 0, "mesh.stiffness_ripple": 0, "mesh.smoothing_time": 0}


def slowed_to(factor):
    """The clutch slips throughout."""
    return 100 - factor * 40 / 0.5 * 0.1


def in_a_host(path, **values):
    said = []
    try:
        rows = fmpy.simulate_fmu(
            path, stop_time=0.1, start_values=values, fmi_type="CoSimulation", logger=lambda *a: said.append(a[-1])
        )
    except FMICallException:
        return b" ".join(said).decode()
    return rows[-1]


@pytest.mark.parametrize("backend", ["compiled", "python"])
def test_a_reset_brings_in_what_it_needs_and_neutral_values_change_nothing(backend):
    with Simulation(system_file(PARTS), backend=backend) as sim:
        without = sim.run().results
        sim.reset({"clutch.slip_curve": 0.5})
        assert sim.run().results["clutch.a.speed"][-1] == pytest.approx(slowed_to(0.5), rel=1e-6)
        sim.reset(UNUSED)
        neutral = sim.run().results
        assert neutral.names == without.names
        for name in without:
            assert neutral[name] == pytest.approx(without[name], abs=1e-6 * np.abs(without[name]).max() + 1e-9), name
        sim.reset()
        assert sim.run().results["clutch.a.speed"][-1] == pytest.approx(slowed_to(1), rel=1e-6)


def test_what_was_left_out_cannot_be_set_in_mid_run():
    with Simulation(system_file(PARTS)) as sim:
        with pytest.raises(InputError, match=r"clutch.slip_curve can be set only if it has a value at the start"):
            sim["clutch.slip_curve"] = 0.5
        sim.reset({"clutch.slip_curve": 1})
        sim.advance(0.05)
        sim["clutch.slip_curve"] = 0.5
        assert sim.run().results["clutch.a.speed"][-1] == pytest.approx(slowed_to(0.75), rel=1e-6)


def test_a_sweep_varies_what_the_file_does_not_use():
    done = sweep(system_file(PARTS), vary={"clutch.slip_curve": [0.5, 1], "mesh.kind": ["spur", "worm"]}, workers=1)
    assert not done.errors
    assert done.columns["final.clutch.a.speed"] == pytest.approx(slowed_to(done.columns["clutch.slip_curve"]), rel=1e-6)
    axial = done.columns["max.mesh.a.force.axial"]
    assert list(axial != 0) == [kind == "worm" for kind in done.columns["mesh.kind"]]


def test_a_host_is_refused_what_was_left_out_and_told_the_remedy(tmp_path):
    options = {"native": True, "platforms": HERE}
    path, _ = export_fmu(system_file(PARTS), tmp_path / "Lean.fmu", **options)
    assert "slip_curve = 0.5: this FMU was built without that" in in_a_host(path, **{"clutch.slip_curve": 0.5})
    assert "kind = worm: this FMU was built without that" in in_a_host(path, **{"mesh.kind": 5})
    assert in_a_host(path, **{"mesh.kind": 2})["clutch.a.speed"] == pytest.approx(slowed_to(1), rel=1e-6)
    path, _ = export_fmu(system_file(PARTS), tmp_path / "Full.fmu", expose=["clutch.slip_curve"], **options)
    assert in_a_host(path, **{"clutch.slip_curve": 0.5})["clutch.a.speed"] == pytest.approx(slowed_to(0.5), rel=1e-6)


def test_an_export_of_one_part_has_everything(tmp_path):
    values = {name: value for name, value in PARTS["clutch"].items() if name != "type"}
    (path,) = export_fmu("Clutch", tmp_path / "Clutch.fmu", overrides=values | {"b.inertia": 1, "initial_slip": 100})
    assert in_a_host(path, slip_curve=0.5)["a.speed"] == pytest.approx(slowed_to(0.5), rel=1e-6)
