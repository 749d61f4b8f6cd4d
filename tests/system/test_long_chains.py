"""Like parts share their compiled code, and each still has its own values."""

import io
import zipfile

import numpy as np
import pytest
from scipy.linalg import expm
from support import c_host
from support.native import in_one_piece, system_file
from support.trains import shaft

pytestmark = pytest.mark.tools
COUNT, TORQUE, DAMPING, STEP, STEPS = 36, 80.0, 2.0, 1e-3, 300
_random = np.random.default_rng(5)
INERTIAS, STIFFNESSES = _random.uniform(0.05, 0.2, COUNT), _random.uniform(5e3, 2e4, COUNT - 1)
PRELOADS = _random.uniform(0.1, 3, COUNT)


@pytest.fixture(scope="module")
def archive():
    """Joints that turn too fast ever to stick, so that each one's friction is two thirds of its preload."""
    tables = {
        f"j{n}": {"type": "RevoluteJoint", "inertia": inertia, "preload_torque": preload, "initial_speed": 100.0}
        for n, (inertia, preload) in enumerate(zip(INERTIAS.tolist(), PRELOADS.tolist(), strict=True))
    }
    for n, stiffness in enumerate(STIFFNESSES.tolist()):
        tables[f"s{n}"] = shaft(f"j{n}.b", f"j{n + 1}.a", stiffness, damping=DAMPING)
    return in_one_piece(system_file(tables), sources=True)


def exact_speeds():
    """Over the start's. The states are the angles, the speeds and a constant 1."""
    twists, torques = np.diff(np.eye(COUNT), axis=0), TORQUE * np.eye(COUNT)[0] - PRELOADS * 2 / 3
    forces = np.column_stack([-twists.T * STIFFNESSES @ twists, -DAMPING * twists.T @ twists, torques])
    rates = np.vstack([np.eye(COUNT, 2 * COUNT + 1, COUNT), forces / INERTIAS[:, None], np.zeros(2 * COUNT + 1)])
    onward, states = expm(rates * STEP), [np.eye(2 * COUNT + 1)[-1]]
    for _ in range(STEPS):
        states.append(onward @ states[-1])
    return np.array(states)[1:, COUNT:-1]


def test_every_joint_of_an_uneven_chain_follows_the_closed_form(archive):
    names, drive = [f"j{n}.a.speed" for n in range(COUNT)], {"j0.a.torque": lambda _: TORQUE}
    run = c_host.run(c_host.unpack(archive), STEPS * STEP, names, drive, step=STEP, tolerance=1e-8)
    speeds, exact = np.column_stack([run[name] for name in names]) - 100, exact_speeds()
    assert np.abs(speeds - exact).max() < 1e-5 * np.abs(exact).max()


def test_a_solver_step_calls_far_more_pieces_than_it_has_code_for(archive):
    lines = zipfile.ZipFile(io.BytesIO(archive)).read("sources/equations.c").decode().splitlines()
    defined, called = (
        sum(line.startswith(f"{start} co_simulation_next_stage_") for line in lines) for start in ("KERNEL", "")
    )
    assert 0 < defined < 0.75 * called
