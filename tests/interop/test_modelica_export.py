"""The Modelica models of exports in OpenModelica, with its default solver and no library, against closed forms."""

import math
import re
import subprocess

import numpy as np
import pandas
import pytest
from support import c_host
from support.native import HERE
from support.tools import require

from driveline_fmu import export_fmu

pytestmark = pytest.mark.tools

# As in the Rotational library, which OpenModelica does not bring along.
BENCH = """
connector Flange
  Real phi(quantity = "Angle", unit = "rad"); flow Real tau(quantity = "Torque", unit = "N.m");
end Flange;
model Inertia
  parameter Real J, w0 = 0; input Real drive; Flange flange;
  Real phi(start = 0, fixed = true), w(start = w0, fixed = true);
equation
  phi = flange.phi; w = der(phi); J*der(w) = flange.tau + drive;
end Inertia;
model SpringDamper
  parameter Real c, d; Flange a, b; Real phi_rel(start = 0, stateSelect = StateSelect.prefer), w_rel, tau;
equation
  phi_rel = b.phi - a.phi; w_rel = der(phi_rel); tau = c*phi_rel + d*w_rel; b.tau = tau; a.tau = -tau;
end SpringDamper;
model Clutch "Solves for the relative acceleration, and so needs an inertia on each side"
  parameter Real most; Flange a, b; Real w_rel(stateSelect = StateSelect.prefer), a_rel, tau, along;
  Real phi_rel(stateSelect = StateSelect.prefer); Boolean stuck(start = false, fixed = true);
equation
  phi_rel = b.phi - a.phi; w_rel = der(phi_rel); a_rel = der(w_rel); b.tau = tau; a.tau = -tau;
  a_rel = if stuck then 0 else along; tau = if stuck then along else -most;
  when w_rel > 0 then stuck = true; end when;
end Clutch;
model Motion
  input Real w; Flange flange;
equation
  der(flange.phi) = w;
end Motion;
"""


def simulated(folder, rig, **exports):
    """Each of `exports` is a type, its values and further options. The models move into a package, alone."""
    parts = folder / "ü library" / "Parts"
    parts.mkdir(parents=True)
    (parts / "package.mo").write_text("package Parts end Parts;")
    for name, (source, values, options) in exports.items():
        out = folder / "exports" / f"{name}.fmu"
        files = export_fmu(source, out, overrides=values, native=True, platforms=HERE, sources=False, **options)
        (parts / f"{name}.mo").write_text(f"within Parts;\n{files[1].read_text()}")
        out.unlink()
    (folder / "rig.mo").write_text(f"{BENCH}\nmodel Rig\nimport Parts.*;\n{rig}\nend Rig;\n")
    script = f'loadFile("{parts}/package.mo");\n'
    script += 'loadFile("rig.mo");\nsimulate(Rig, outputFormat = "csv", cflags = "-O0");\ngetErrorString();\n'
    (folder / "run.mos").write_text(script)
    done = subprocess.run([require("omc"), "run.mos"], cwd=folder, capture_output=True, text=True, timeout=300)
    assert "The simulation finished successfully" in done.stdout, done.stdout
    assert not any(text in done.stdout for text in ("different speeds", "twists by", "Chattering")), done.stdout
    result = pandas.read_csv(folder / "Rig_res.csv")
    return lambda name, time: np.interp(time, result["time"], result[name])


def close(found, expected):
    print(f"{found:.6g} against {expected:.6g}: {abs(found / expected - 1):.4%}")
    return found == pytest.approx(expected, rel=1e-4)


def test_a_differential_and_a_joint_stick_and_slip_between_inertias(tmp_path):
    rig = """
      Diff diff(throttle = 1, preload = 20);
      Inertia input_(J = 0.1, drive = 100), left(J = 1, drive = if time < 0.2 then -50 else -10);
      Inertia right(J = 1, drive = -100 - left.drive);
      Joint joint(axial_force = 0, radial_force = 1000, bending_moment = 0, base_speed = 0);
      Inertia rotor(J = 0.09, drive = if time < 0.5 then 1.4 else 2);
      Diff unloaded(throttle = 0);
      Inertia idle(J = 0.1, drive = 0), one(J = 1, drive = 50*time), other(J = 1, drive = -one.drive);
    equation
      connect(diff.carrier, input_.flange); connect(diff.left, left.flange); connect(diff.right, right.flange);
      connect(joint.a, rotor.flange);
      connect(unloaded.carrier, idle.flange); connect(unloaded.left, one.flange); connect(unloaded.right, other.flange);
    """
    salisbury = {"kind": "salisbury", "power_ramp": "60 deg", "clutches": 1, "preload": 5}
    at = simulated(tmp_path, rig, Diff=("Differential", salisbury, {}), Joint=("RevoluteJoint", {}, {}))
    fraction = math.cos(math.radians(60)) * (1 + 1) * 0.05
    pins = 100  # the loads balance the drive, so the carrier stays at rest
    assert abs(at("diff.slip", 0.19)) < 1e-9
    assert close(at("left.w", 1) - at("right.w", 1), 0.8 * (80 - fraction * pins - 20) / 1.01)
    # The pins carry nothing here, and rounding noise in their torque must raise no events.
    assert close(at("unloaded.slip", 1), 50 * 0.95**2 / 1.01)
    # It breaks away at 0.15 x 1000 N x 10 mm, and then slides against 1 N.m.
    assert abs(at("rotor.phi", 0.49)) < 2e-3
    assert close(at("rotor.w", 1) - at("rotor.w", 0.6), 0.4 * (2 - 1) / 0.1)


def test_a_gear_mesh_between_spring_dampers_and_a_gearbox_that_shifts(tmp_path):
    rig = """
      Mesh mesh; SpringDamper s1(c = 5000, d = 10), s2(c = 20000, d = 40);
      Inertia motor(J = 0.1, drive = 20), load(J = 1, drive = 0);
      Box box; Inertia engine(J = 0.2, w0 = 90, drive = 0), car(J = 2, w0 = 30, drive = 0);
    equation
      connect(motor.flange, s1.a); connect(s1.b, mesh.a); connect(mesh.b, s2.a); connect(s2.b, load.flange);
      connect(engine.flange, box.a); connect(box.b, car.flange);
      box.gear = if time < 0.3 then 2 else 3;
    """
    mesh = {"a.teeth": 20, "b.teeth": 40, "a.inertia": 0.01, "b.inertia": 0.02, "damping_time": 1e-3}
    box = {"ratio": [4, 3, 2], "initial_speed": 90}
    at = simulated(tmp_path, rig, Mesh=("GearMesh", mesh, {}), Box=("Gearbox", box, {}))
    acceleration = 20 / (0.11 + 1.02 / 4) / 2
    assert close(at("load.w", 1), acceleration)
    assert close(at("s2.tau", 1), -acceleration)
    # The synchroniser keeps the momentum along the new ratio.
    assert close(at("car.w", 0.29), 30) and at("box.engaged_gear", 0.31) == 0
    assert close(at("car.w", 1), (2 * 0.22 * 90 + 2.02 * 30) / (4 * 0.22 + 2.02))
    assert close(at("engine.w", 1), 2 * at("car.w", 1)) and at("box.engaged_gear", 1) == 3


def test_an_axle_whose_wheels_belong_to_the_host(tmp_path):
    rig = """
      Axle axle(differential_throttle = 1);
      Inertia shaft(J = 0.2, drive = 100), left(J = 20, drive = 0), right(J = 20, drive = 0);
    equation
      connect(shaft.flange, axle.final_drive_a);
      connect(axle.half_shafts_1_b, left.flange); connect(axle.half_shafts_2_b, right.flange);
    """
    at = simulated(tmp_path, rig, Axle=("m3-e30", {}, {"parts": ["final_drive", "differential", "half_shafts"]}))
    assert close(at("left.w", 1), 325 / (40.1 + 0.208 * 3.25**2))


def test_a_flange_joins_a_clutch_a_prescribed_motion_a_spring_and_another_flange(tmp_path):
    rig = """
      Motion engine(w = 100), dyno(w = 3*time); Clutch clutch(most = 30); Box box(gear = 1), second(gear = 1);
      Inertia load(J = 1, drive = 0);
      Diff diff(throttle = 1, initial_angle = 1, initial_speed = 10);
      Inertia left(J = 1, w0 = 10, drive = 0), right(J = 1, w0 = 10, drive = 0);
      Driven driven(throttle = 1); SpringDamper tyre(c = 2e4, d = 50); Inertia car(J = 2, drive = 4.12);
      Diff sprung(throttle = 1, initial_angle = 0.7, carrier(phi(fixed = true)));
      SpringDamper spring(c = 100, d = 1); Inertia flywheel(J = 1, drive = 0);
      Box third(gear = 1); Real acceleration = der(box.b_speed);
    equation
      connect(engine.flange, clutch.a); connect(clutch.b, box.a); connect(box.b, load.flange);
      connect(dyno.flange, second.a); connect(second.b, third.a);
      connect(diff.left, left.flange); connect(diff.right, right.flange);
      connect(driven.carrier, tyre.a); connect(tyre.b, car.flange);
      connect(flywheel.flange, spring.a); connect(spring.b, sprung.carrier);
    """
    exports = {"Box": ("Gearbox", {"ratio": [3, 2]}, {"fmi": 3}), "Diff": ("Differential", {}, {})}
    at = simulated(tmp_path, rig, **exports, Driven=("Differential", {}, {"speeds": ["carrier"]}))
    slipping = 30 / (0.02 + 1.02 / 9) / 3
    assert close(at("load.w", 0.4), 0.4 * slipping) and close(at("acceleration", 0.4), slipping)
    assert close(at("load.w", 1), 100 / 3)
    assert close(at("third.b_speed", 1), 3 / 9)
    assert close(at("diff.carrier.phi", 0), 1) and close(at("diff.carrier.phi", 1), 11)
    assert close(at("car.w", 1), 2)
    assert close(at("sprung.carrier.phi", 0), 0.7) and close(at("spring.phi_rel", 0), 0.7)


def test_the_model_is_standard_modelica_with_c89(tmp_path):
    text = export_fmu("Differential", tmp_path / "Diff.fmu", native=True, platforms=HERE)[1].read_text()
    assert "OpenModelica" not in text and "annotation(derivative = " in text
    assert len(re.findall(r"^ *(im)?pure function", text, re.MULTILINE)) == text.count('external "C"')
    glue = re.search(r'Include = "(/\* Runs.*?[^\\])"\)', text, re.DOTALL)[1].replace('\\"', '"').replace("\\\\", "\\")
    (tmp_path / "ModelicaUtilities.h").write_text("void ModelicaFormatError(), ModelicaFormatWarning();")
    main = "void ModelicaFormatError() {}\nvoid ModelicaFormatWarning() {}\nint main(void) { dfmu_free(0); return 0; }"
    (tmp_path / "glue.c").write_text(f"{glue}\n{main}\n")
    strict = ("-std=c89", "-pedantic", "-Wall", "-Werror", "-Wno-unused-function")
    c_host.compile_c(*strict, tmp_path / "glue.c", "-o", tmp_path / "glue", "-ldl")
    subprocess.run([tmp_path / "glue"], check=True)


def test_a_wheel_and_a_spring_drive_a_mass_of_the_hosts(tmp_path):
    """The wheel's 100 kg at its rim and the host's 300 kg swing about their common acceleration, at 20 rad/s."""
    rig = """
      connector Slide Real s(unit = "m"); flow Real f(unit = "N"); end Slide;
      model Body
        Slide flange; Real s(start = 0, fixed = true), v(start = 0, fixed = true);
      equation
        s = flange.s; v = der(s); 300*der(v) = flange.f;
      end Body;
      Drum drum(load = 0); Rope rope; Body body; Inertia motor(J = 3, drive = 80);
    equation
      connect(motor.flange, drum.a); connect(drum.b, rope.a); connect(rope.b, body.flange);
      annotation(experiment(StopTime = 0.5, Interval = 0.005, Tolerance = 1e-8));
    """
    drum, rope = (
        ("Wheel", {"radius": 0.2, "inertia": 0.6, "b.mass": 10}, {}),
        ("Spring", {"stiffness": 3e4, "a.tracking_time": 1e-7, "b.tracking_time": 1e-7}, {}),
    )
    at = simulated(tmp_path, rig, Drum=drum, Rope=rope)
    assert close(at("body.v", 0.5), 0.5 - math.sin(10) / 20)
