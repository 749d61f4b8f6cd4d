"""Thirty seeded systems, with no settings, against an independent solution: in one piece, exported and as a package.

Six layouts have five sets of values each, as a layout is compiled only once.
"""

from dataclasses import replace
from functools import cache
from math import sqrt

import numpy as np
import pytest
from fmpy import simulate_fmu
from support import c_host
from support.native import HERE, system_file
from support.train import CLUTCH, MESH, SHAFT, Body, Link, Train

from driveline_fmu import Simulation, export_fmu

pytestmark = pytest.mark.tools
SEEDS, ROWS, COMMON_SPEED = range(30), 2000, 1500.0
# For each body after the first: the one that it hangs on, and by what.
LAYOUTS = [
    [(0, "shaft"), (1, "shaft"), (2, "shaft")],
    [(0, "geared shaft"), (1, "shaft"), (1, "shaft")],
    [(0, "shaft"), (1, "mesh"), (2, "shaft")],
    [(0, "shaft"), (1, "clutch"), (2, "shaft")],
    [(0, "loose shaft"), (1, "shaft")],
    [(0, "clutch"), (1, "shaft"), (2, "mesh"), (2, "geared shaft")],
]


@cache
def random_train(seed):
    """A sudden torque on the first body. Sizes span decades, and links are damped by 0.3 to 10 %."""
    random = np.random.default_rng(seed)

    def spread(low, high):
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    size, rate, torque = spread(1e-3, 10), spread(100, 3000), spread(5, 5000)
    inertias, gearing, links = [size], [1.0], []
    for b, (a, kind) in enumerate(LAYOUTS[seed % len(LAYOUTS)], 1):
        ratio = int(random.integers(10, 70)) / 20 if kind in ("geared shaft", "mesh") else 1.0
        gearing.append(gearing[a] * ratio)
        inertias.append(size * spread(0.3, 5) * gearing[b] ** 2)
        reduced = 1 / (1 / inertias[a] + ratio**2 / inertias[b])
        stiffness, load = reduced * (rate * spread(0.5, 2)) ** 2, torque * gearing[a]
        has_gap = kind in ("mesh", "loose shaft")
        damping = 2 * spread(0.03 if has_gap else 0.003, 0.1) * sqrt(stiffness * reduced)
        gap, limit = has_gap * load / stiffness * spread(0.1, 3), load * spread(0.5, 1)
        if kind == "clutch":
            links.append(Link(CLUTCH, a, b, limit=limit, holding=limit * spread(1, 1.2)))
        elif kind == "mesh":
            links.append(Link(MESH, a, b, ratio, stiffness, damping, gap, spread(30, 3000) / gap))
        else:
            links.append(Link(SHAFT, a, b, ratio, stiffness, damping, gap))
    bodies = [Body(inertia, torque=torque * (n == 0)) for n, inertia in enumerate(inertias)]
    return Train(bodies, links, float(f"{40 / rate:.1g}")), gearing


def measures(torques, peaks):
    return np.array([peaks, np.sqrt(np.mean(np.square(torques), axis=1))])


@cache
def expected(seed):
    """The largest and the RMS torque of each link."""
    train, _ = random_train(seed)
    return measures(*train.solution(train.duration / ROWS, train.duration / ROWS / 20))


def names_of(train):
    return [*map(train.torque_name, range(len(train.links)))]


def of_run(simulation, train):
    """The peaks of a run, and the RMS of its rows up to the train's own end."""
    done = simulation.run()
    time, names = np.arange(1, ROWS + 1) * train.duration / ROWS, names_of(train)
    torques = [np.interp(time, done.results["time"], done.results[name]) for name in names]
    return measures(torques, [max(done.peaks[name].max, -done.peaks[name].min) for name in names])


def ran(train, **options):
    with Simulation(system_file(train.tables()), **options) as simulation:
        return of_run(simulation, train)


@pytest.mark.parametrize("seed", SEEDS)
def test_in_one_piece_whatever_the_stop_time_the_interval_and_the_common_speed(seed):
    train, gearing = random_train(seed)
    usual = ran(train, native=True)
    assert usual == pytest.approx(expected(seed), rel=0.01)

    longer = replace(train, duration=10 * train.duration)
    found = ran(train, native=True, stop_time=longer.duration)
    assert found[0] == pytest.approx(longer.solution(train.duration, train.duration / ROWS / 5)[1], rel=0.01)
    assert found[1] == pytest.approx(usual[1], rel=0.01)
    assert ran(train, native=True, interval=train.duration / 3)[0] == pytest.approx(usual[0], rel=0.01)
    spinning = [replace(body, speed=COMMON_SPEED / ratio) for body, ratio in zip(train.bodies, gearing, strict=True)]
    assert ran(replace(train, bodies=spinning), native=True) == pytest.approx(usual, rel=0.01)


@pytest.mark.parametrize("seed", SEEDS)
def test_as_an_export_in_a_host_that_sets_no_tolerance(seed, tmp_path):
    train, _ = random_train(seed)
    names, path = names_of(train), tmp_path / "Train.fmu"
    export_fmu(system_file(train.tables()), path, expose=names, native=True, platforms=HERE, sources=False, warn=print)
    step = train.duration / ROWS
    stepped = c_host.run(c_host.unpack(path.read_bytes()), train.duration, names, step=step)
    options = {"fmi_type": "ModelExchange", "output_interval": step, "output": names, "record_events": False}
    for run in (stepped, simulate_fmu(str(path), stop_time=train.duration, **options)[1:]):
        torques = np.array([run[name] for name in names])
        assert measures(torques, np.abs(torques).max(axis=1)) == pytest.approx(expected(seed), rel=0.01)


@pytest.mark.parametrize("seed", SEEDS)
def test_as_a_package(seed):
    assert ran(random_train(seed)[0], backend="package") == pytest.approx(expected(seed), rel=0.02)
