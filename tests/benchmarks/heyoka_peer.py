"""Solves a smooth train with heyoka's Taylor method. It runs in heyoka's own Python, from JSON to JSON."""

import json
import sys
import time
from itertools import groupby
from math import pi

import heyoka as hy
import numpy as np

job = json.load(sys.stdin)
bodies, links, step = job["bodies"], job["links"], job["step"]
speeds, twists = (
    [hy.expression(f"{letter}{n}") for n in range(len(each))] for letter, each in (("w", bodies), ("x", links))
)
net = [body["torque"] - body["drag"] * speed for body, speed in zip(bodies, speeds, strict=True)]
net[0] += hy.par[0]
rates, torques = [], []
for link, x in zip(links, twists, strict=True):
    rate, slope, deflection = speeds[link["a"]] - link["ratio"] * speeds[link["b"]], 1.0, x
    if s := float(link["sharpness"]):
        near, far = s * (x - link["half_gap"]), s * (x + link["half_gap"])
        deflection += (near * hy.atan(near) - far * hy.atan(far)) / (s * pi)
        slope += (hy.atan(near) + near / (1 + near * near) - hy.atan(far) - far / (1 + far * far)) / pi
    torque = link["stiffness"] * deflection + link["damping"] * slope * rate
    net[link["a"]] -= torque
    net[link["b"]] += link["ratio"] * torque
    rates.append(rate)
    torques.append(torque)
rates = [torque / body["inertia"] for torque, body in zip(net, bodies, strict=True)] + rates
start = [float(body["speed"]) for body in bodies] + [float(link["twist"]) for link in links]
watched = hy.cfunc([torques[job["watched"]]], speeds + twists)

stretches, row = [], 0  # over each, the drive is constant
for drive, rows in groupby(job["drive"]):
    count = len(list(rows))
    stretches.append((drive, step * np.arange(row, row + count + 1)))
    row += count

results = []
for tolerance in job["tolerances"]:
    solver, seconds = hy.taylor_adaptive(list(zip(speeds + twists, rates, strict=True)), start, tol=tolerance), []
    for _ in range(job["repeats"]):
        solver.time, solver.state[:], states, began = 0.0, start, [], time.thread_time()
        for drive, grid in stretches:
            solver.pars[0] = drive
            states.append(solver.propagate_grid(grid)[-1])
        seconds.append(time.thread_time() - began)
    found = watched(np.ascontiguousarray(np.vstack([each[1:] for each in states]).T))[0]
    results.append((min(seconds), found.tolist()))
json.dump(results, sys.stdout)
