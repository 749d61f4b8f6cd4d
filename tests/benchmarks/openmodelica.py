"""A train as a Modelica model with no library, and as OpenModelica's co-simulation FMU with CVODE."""

import subprocess
import tempfile
from pathlib import Path

from support.tools import require
from support.train import CLUTCH, MESH

from driveline_fmu.cache import cached

_EXPORT = """loadFile("Train.mo");
setCommandLineOptions("--fmiFlags=s:cvode");
buildModelFMU(Train, version="2.0", fmuType="cs", platforms={"static"});
getErrorString();
"""


def _law(number, link):
    x, rate, k, gap, s = f"x{number}", f"r{number}", link.stiffness, link.half_gap, link.sharpness
    if link.kind != MESH:
        return f"{k} * {x} + {link.damping} * {rate}"
    if s > 1e6:  # a plain dead zone without events is the fastest way to write it
        return f"noEvent(if abs({x}) > {gap} then {k} * ({x} - sign({x}) * {gap}) + {link.damping} * {rate} else 0)"
    near, far = f"({s} * ({x} - {gap}))", f"({s} * ({x} + {gap}))"
    spring = f"{k} * ({x} + ({near} * atan{near} - {far} * atan{far}) / ({s} * pi))"
    slope = f"1 + (atan{near} + {near} / (1 + {near}^2) - atan{far} - {far} / (1 + {far}^2)) / pi"
    return f"{spring} + {link.damping} * ({slope}) * {rate}"


def modelica_text(train, watched):
    lines = ["constant Real pi = 3.141592653589793;", "input Real drive;", f"output Real torque = t{watched};"]
    equations = []

    def net(body, without=None):
        terms = ["drive" if body in train.inputs else f"({train.bodies[body].torque})"]
        terms += [f"- {train.bodies[body].drag} * w{body}"]
        for number, link in enumerate(train.links):
            if number != without:
                terms += [f"- t{number}"] * (link.a == body) + [f"+ {link.ratio} * t{number}"] * (link.b == body)
        return f"({' '.join(terms)})"

    for n, body in enumerate(train.bodies):
        lines.append(f"Real w{n}(start = {body.speed}, fixed = true);")
        equations.append(f"{body.inertia} * der(w{n}) = {net(n)};")
    for n, link in enumerate(train.links):
        lines.append(f"Real t{n}, r{n} = w{link.a} - {link.ratio} * w{link.b};")
        if link.kind != CLUTCH:
            lines.append(f"Real x{n}(start = {link.twist}, fixed = true);")
            equations += [f"der(x{n}) = r{n};", f"t{n} = {_law(n, link)};"]
            continue
        a, b = train.bodies[link.a], train.bodies[link.b]
        due = f"if hold{n} > {link.holding} then 1 elseif hold{n} < -{link.holding} then -1 else 0"
        lines.append(
            f"Real hold{n}; Integer mode{n}(start = {(a.speed > b.speed) - (a.speed < b.speed)}, fixed = true);"
        )
        equations += [
            f"hold{n} = ({net(link.a, n)} * {b.inertia} - {net(link.b, n)} * {a.inertia}) / {a.inertia + b.inertia};",
            f"t{n} = if pre(mode{n}) == 0 then hold{n} else pre(mode{n}) * {link.limit};",
            f"mode{n} = if pre(mode{n}) > 0 and r{n} > 0 then 1"
            f" elseif pre(mode{n}) < 0 and r{n} < 0 then -1 else{due};",
        ]
    return "\n".join(["model Train", *lines, "equation", *equations, "end Train;", ""])


def openmodelica_fmu(train, watched):
    """With the input `drive` and the output `torque`."""
    text, omc = modelica_text(train, watched), require("omc")

    def build():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "Train.mo").write_text(text)
            Path(folder, "export.mos").write_text(_EXPORT)
            done = subprocess.run([omc, "export.mos"], cwd=folder, capture_output=True, text=True, check=False)
            assert Path(folder, "Train.fmu").is_file(), f"OpenModelica exported no FMU:\n{done.stdout}{done.stderr}"
            return Path(folder, "Train.fmu").read_bytes()

    version = subprocess.run([omc, "--version"], capture_output=True, text=True, check=True).stdout
    return cached(f"benchmark {version} {_EXPORT} {text}", build, key_is_whole=True)
