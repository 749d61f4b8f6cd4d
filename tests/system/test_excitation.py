"""What repeats with an angle: pistons, propellers and gear teeth, against closed forms and SciPy."""

from math import copysign, cos, pi, sin

import numpy as np
import pytest
from scipy.integrate import odeint, quad
from support.systems import saved, trajectory

from driveline_fmu import InputError, run

CRANK = {"type": "Cylinder", "bore": 0.1, "stroke": 0.12, "rod_length": 0.2, "inertia": 0.02, "initial_speed": 200.0}
PRESSURE = [[-pi, 0.0], [-0.5, 1e6], [0.2, 8e6], [1.0, 2e6], [pi, 0.0]]
MESH = {"type": "GearMesh", "stiffness": 1e5, "backlash": 0, "damping_time": 1e-5, "a.inertia": 0.01, "b.inertia": 0.04}
REDUCED, RESONANCE = 0.005, (1e5 / 0.005) ** 0.5  # kg.m2 and rad/s, with 20 and 40 teeth


def lever(angle):
    """By differences, from the piston's travel."""
    ahead, behind = (-0.06 * np.cos(q) - np.sqrt(0.04 - (0.06 * np.sin(q)) ** 2) for q in (angle + 1e-5, angle - 1e-5))
    return (ahead - behind) / 2e-5


def amplitude(values, phase):
    waves = np.column_stack([np.sin(phase), np.cos(phase), np.ones_like(phase)])
    return np.hypot(*np.linalg.lstsq(waves, values)[0][:2])


def test_a_crank_with_no_gas_load_keeps_its_energy():
    found = trajectory({"crank": CRANK | {"reciprocating_mass": 3, "firing_angle": 1}}, 0.5, 1e-3)
    felt = 0.02 + 3 * lever(found["crank.a.angle"] - 1) ** 2
    assert found["crank.speed"] == pytest.approx(200 * np.sqrt(felt[0] / felt), rel=2e-3)


@pytest.mark.parametrize(("strokes", "load"), [(4, 1.0), (2, 0.5)])
def test_the_gas_does_its_work_once_in_each_cycle_whatever_the_hosts_step(strokes, load):
    crank = CRANK | {"inertia": 50, "pressure": PRESSURE, "strokes": strokes, "load": load, "firing_angle": pi}
    found = trajectory({"crank": crank}, 0.25, 0.25)
    angles, pressures = np.transpose(PRESSURE)

    def torque(angle):
        return load * np.interp(angle, angles, pressures) * pi / 4 * 0.01 * lever(angle)

    cycles, rest = divmod(found["crank.a.angle"][-1], strokes * pi)
    work = cycles * quad(torque, -pi, pi, points=angles)[0] + quad(torque, -pi, rest - pi, limit=200)[0]
    assert found["crank.energy.stored"][-1] - found["crank.energy.stored"][0] == pytest.approx(work, rel=2e-3)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rod_length": 0.05}, "rod_length = 0.05 m: it must be above half the stroke"),
        ({"strokes": 3}, "strokes = 3: it must be 2 or 4"),
        ({"pressure": [[0, 1e5], [720, 0]]}, "pressure spans 720 rad, but a cycle is 12.566"),
        (
            {"strokes": 2, "pressure": [["-360 deg", 0], ["0 deg", 6e6], ["360 deg", 0]]},
            "pressure spans 720 deg, but with strokes = 2 a cycle is 360 deg. Give one cycle, or correct strokes",
        ),
    ],
)
def test_an_impossible_cylinder_is_refused(values, message):
    with pytest.raises(InputError, match=f"crank.{message}"):
        trajectory({"crank": CRANK | values}, 0)


@pytest.mark.parametrize("way", [1, -1])
def test_a_propeller_coasts_down_with_its_ripple(way):
    propeller = {"type": "Propeller", "inertia": 2, "rated_speed": 50, "rated_torque": 100, "blades": 5, "ripple": 0.3}
    found = trajectory({"screw": propeller | {"initial_speed": way * 60}}, 1.0)
    angle = found["screw.a.angle"]
    swept = angle + 0.3 * (1 - np.cos(5 * angle)) / 5
    assert found["screw.a.speed"] == pytest.approx(way * 60 * np.exp(-way * 0.02 * swept), rel=1e-4)


@pytest.mark.parametrize("share", [0.3, 1.0, 2.5])
def test_transmission_error_below_at_and_above_resonance(share):
    rate = share * RESONANCE
    found = trajectory({"mesh": MESH | {"transmission_error": 2e-5, "initial_speed": rate / 20}}, 0.15, 2e-4)
    stiffness, late = 1e5 * (1 + 1j * rate * 1e-5), found["time"] > 0.1
    expected = abs(2e-5 * REDUCED * rate**2 * stiffness / (stiffness - REDUCED * rate**2))
    phase = 20 * found["mesh.a.angle"][late]
    assert amplitude(found["mesh.mesh_torque"][late], phase) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("share", [0.01, 0.03, 0.06])
def test_far_below_resonance_its_small_torque_has_the_right_peaks(share):
    rate = share * RESONANCE
    mesh = MESH | {"transmission_error": 2e-5, "initial_speed": rate / 20, "damping_time": 1e-4}
    found = trajectory({"mesh": mesh}, 0.02 + 2 * pi / rate, 0.05 / rate)
    expected = 2e-5 * REDUCED * rate**2 / (1 - share**2)
    assert abs(found["mesh.mesh_torque"][found["time"] > 0.02]).max() == pytest.approx(expected, rel=0.01)


@pytest.mark.tools
def test_each_harmonic_of_the_error_drives_the_mesh_at_its_own_frequency():
    errors, rate = [2e-5, 0.0, -1e-5], 0.45 * RESONANCE
    found = trajectory({"mesh": MESH | {"transmission_error": errors, "initial_speed": rate / 20}}, 0.15, 2e-4)
    rates, late = rate * np.arange(1, 4), found["time"] > 0.1
    stiffness = 1e5 * (1 + 1j * rates * 1e-5)
    torques = np.array(errors) * REDUCED * rates**2 * stiffness / (stiffness - REDUCED * rates**2)
    expected = (np.exp(1j * np.outer(20 * found["mesh.a.angle"][late], [1, 2, 3])) @ torques).imag
    assert found["mesh.mesh_torque"][late] == pytest.approx(expected, abs=0.01 * expected.max())


@pytest.mark.parametrize(
    ("errors", "message"), [([1e-6] * 9, "has 9 harmonics"), ([[1, 1e-6], [2.5, 1e-6]], "each must be whole")]
)
def test_harmonics_that_cannot_be_are_refused(errors, message):
    with pytest.raises(InputError, match=rf"mesh\.transmission_error .*{message}"):
        trajectory({"mesh": MESH | {"transmission_error": errors}}, 0)


@pytest.mark.tools
def test_stiffness_ripple_acts_as_an_error_of_its_share_of_the_deflection():
    loads = {"a.torque": 100, "b.torque": -200, "initial_penetration": 1e-3, "initial_speed": 0.7 * RESONANCE / 20}
    found = trajectory({"mesh": MESH | loads | {"stiffness_ripple": 0.01}}, 0.15, 2e-4)
    late, swinging = found["time"] > 0.1, 0.49 / abs(1 + 0.7j * RESONANCE * 1e-5 - 0.49)
    phase = 20 * found["mesh.a.angle"][late]
    assert amplitude(found["mesh.mesh_torque"][late], phase) == pytest.approx(0.01 * 100 * swinging, rel=0.01)


@pytest.mark.tools
def test_the_energy_of_an_excited_mesh_closes():
    rough = {"transmission_error": 3e-4, "stiffness_ripple": 0.3, "backlash": 1e-3, "sharpness": 2e4}
    found = trajectory({"mesh": MESH | rough | {"initial_speed": RESONANCE / 20}}, 0.03, 1e-3)
    stored, heat, supplied = (found[f"mesh.energy.{term}"] for term in ("stored", "dissipated", "supplied"))
    assert heat[-1] > 0
    assert stored - stored[0] + heat == pytest.approx(supplied, abs=0.01 * supplied.max())


@pytest.mark.tools
def test_with_backlash_the_jump_comes_at_two_speeds_as_in_scipy():
    """The teeth part near resonance, which softens the mesh. So the large swing lasts longer on the way down."""
    gap, sharpness, error, mean, duration = 2e-3, 1e6, 5e-5, 20.0, 3.0

    def jumps(time, speed, torque):
        blocks = np.array_split(np.arange(len(time))[len(time) // 20 :], 285)
        swings = np.array([np.ptp(torque[block]) for block in blocks])
        large = [speed[block].mean() for block, swing in zip(blocks, swings, strict=True) if swing > 50]
        return min(large), swings.max()

    def scipy(first, last):
        acceleration = (last - first) / duration

        def torque(angle, speed, lead, closing):
            x, rate = lead - error * sin(20 * angle), closing - 20 * error * speed * cos(20 * angle)
            return 1e5 * (x - copysign(gap / 2, x) + 2e-5 * rate) if abs(x) > gap / 2 else 0.0

        def rates(state, time):
            passed = torque(*state.tolist())
            on_a = (mean + 0.02 * acceleration - passed) / 0.01
            return [state[1], on_a, state[3], on_a - 2 * (2 * passed - 2 * mean) / 0.04]

        time, start = np.linspace(0, duration, 30001), [0, first, gap / 2 + mean / 1e5, 0]
        states = odeint(rates, start, time, rtol=1e-10, atol=[1e-7, 1e-7, 1e-11, 1e-7])
        return jumps(time, states[:, 1], np.array([torque(*state) for state in states.tolist()]))

    def ours(first, last):
        mesh = MESH | {"backlash": gap, "sharpness": sharpness, "damping_time": 2e-5, "transmission_error": error}
        mesh |= {"a.torque": mean + 0.02 * (last - first) / duration, "b.torque": -2 * mean, "initial_speed": first}
        system = {"mesh": mesh | {"initial_penetration": gap / 2 + mean / 1e5}, "stop_time": duration, "interval": 1e-4}
        found = run(saved(system), native=True).results
        return jumps(found["time"], found["mesh.a.speed"], found["mesh.mesh_torque"])

    up, down = ours(130, 260), ours(260, 130)
    assert down[0] < 0.9 * up[0]
    assert (*up, *down) == pytest.approx((*scipy(130, 260), *scipy(260, 130)), rel=0.01)


@pytest.mark.tools
def test_the_gear_whine_example_peaks_at_its_resonance():
    found = trajectory("gear-whine", 1.2, 2e-4)
    reduced = 1 / (1 / 0.054 + (57 / 23) ** 2 / 0.55)
    resonance, loudest = (3e5 / reduced) ** 0.5, found["mesh.mesh_torque"].argmax()
    assert 23 * found["motor.speed"][loudest] == pytest.approx(resonance, rel=0.015)
    assert np.ptp(found["mesh.mesh_torque"]) / 2 == pytest.approx(1e-5 * 3e5 / (3e-5 * resonance), rel=0.02)


@pytest.mark.tools
def test_the_propshaft_example_runs_smoothly_only_in_phase():
    def ripple(phase):
        found = trajectory("propshaft", 0.3, 1e-3, overrides={"centre.phase": phase})
        return amplitude(found["axle.speed"][150:], 2 * found["front.a.angle"][150:])

    stiffness = 80e9 * pi / 32 * (0.07**4 - 0.066**4) / 1.8
    rigid = 50 * pi * sum(np.radians([3, 5, 4]) ** 2) / 2
    assert ripple(0) == pytest.approx(rigid / (1 - 0.031 * (100 * pi) ** 2 / stiffness), rel=0.03)
    assert ripple(pi / 2) < 0.02 * rigid
