"""System files of inertias, shafts and gears, written from numbers."""

import tomli_w


def write(path, **tables):
    path.write_text(tomli_w.dumps({"format": 2, "stop_time": 1.0} | tables), encoding="utf-8")
    return path


def inertia(value, **more):
    return {"type": "Inertia", "inertia": value} | more


def shaft(one, other, stiffness, **more):
    return {"type": "Shaft", "between": [one, other], "stiffness": stiffness} | more


def chain(path, inertias, stiffnesses, damping=0.0):
    tables = {f"j{n}": inertia(value) for n, value in enumerate(inertias)}
    tables |= {f"s{n}": shaft(f"j{n}.b", f"j{n + 1}.a", k, damping=damping) for n, k in enumerate(stiffnesses)}
    return write(path, **tables)
