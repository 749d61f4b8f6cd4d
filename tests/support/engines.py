"""An in-line engine as a system file, and the same as the matrices of a handbook calculation."""

from dataclasses import dataclass
from math import pi
from pathlib import Path

import numpy as np

from support.trains import inertia, shaft, write

ANGLES, BARS = np.loadtxt(Path(__file__).parents[2] / "models/examples/six-cylinder.csv", delimiter=",", skiprows=1).T


@dataclass
class InlineEngine:
    """By default the bundled six-cylinder. `firing` has the angle in degrees at each node that is a cylinder."""

    inertias: tuple = (0.017, 0.009, 0.0406, 0.0266, 0.0406, 0.0406, 0.0266, 0.0426, 2.075)
    stiffnesses: tuple = (1.106e6, 1.631e6, 1.253e6, 1.253e6, 1.678e6, 1.253e6, 1.253e6, 1.976e6)
    firing: tuple = (None, None, 0, 480, 240, 600, 120, 360, None)
    losses: tuple = (0.035,) * 8
    strokes: int = 4
    boost: tuple = ()  # speeds, and the factor on the pressure at each
    bore, stroke, rod, piston, drag = 0.105, 0.137, 0.207, 2.521, 2.0

    @property
    def curve(self):
        kept = abs(ANGLES) <= 90 * self.strokes
        return np.radians(ANGLES[kept]), BARS[kept] * 1e5

    def write(self, path, **more):
        tables, points = {}, np.column_stack(self.curve).tolist()
        mapped = [[angle, speed, value * factor] for angle, value in points for speed, factor in self.boost]
        for n, (value, angle) in enumerate(zip(self.inertias, self.firing, strict=True)):
            tables[f"j{n}"] = inertia(value)
            if angle is not None:
                tables[f"j{n}"] |= {"type": "Cylinder", "bore": self.bore, "stroke": self.stroke, "damping": self.drag}
                tables[f"j{n}"] |= {"rod_length": self.rod, "reciprocating_mass": self.piston, "strokes": self.strokes}
                tables[f"j{n}"] |= {"firing_angle": f"{angle} deg", "pressure": mapped or points}
        for n, (stiffness, loss) in enumerate(zip(self.stiffnesses, self.losses, strict=True)):
            tables[f"s{n}"] = shaft(f"j{n}.b", f"j{n + 1}.a", stiffness, loss_factor=loss)
        return write(path, **tables | more)

    def harmonics(self, speed, misfiring=None):
        """The first 128 orders, and each shaft's complex torque in each."""
        cycle, count = self.strokes * pi, len(self.inertias)
        angle, radius = np.arange(5760) * cycle / 5760, self.stroke / 2
        lean = np.arcsin(radius / self.rod * np.sin(angle))
        lever = radius * np.sin(angle + lean) / np.cos(lean)
        gas = np.interp(angle, *self.curve, period=cycle) * pi / 4 * self.bore**2 * lever
        gas *= np.interp(speed, *np.transpose(self.boost)) if self.boost else 1
        shaking = -self.piston * speed**2 * lever * (np.roll(lever, -1) - np.roll(lever, 1)) / (2 * angle[1])
        orders = np.arange(1, 129) * 2 * pi / cycle
        forces, is_cylinder = np.zeros((len(orders), count), complex), np.array([f is not None for f in self.firing])
        for n in np.flatnonzero(is_cylinder):
            own = np.fft.rfft(shaking + gas * (n != misfiring))[1:129] * 2 / len(angle)
            forces[:, n] = own * np.exp(-1j * orders * np.radians(self.firing[n]))
        masses = np.diag(self.inertias + is_cylinder * self.piston * np.mean(lever**2))
        twists = (np.eye(count) - np.eye(count, k=1))[:-1]
        springs = (np.array(self.stiffnesses) * (1 + 1j * np.array(self.losses)))[:, None] * twists
        rates = (orders * speed)[:, None, None]
        matrices = twists.T @ springs - rates**2 * masses + 1j * rates * np.diag(is_cylinder * self.drag)
        return orders, springs @ np.linalg.solve(matrices, forces[..., None])[..., 0].T

    def synthesised(self, speed, misfiring=None):
        harmonics = np.pad(self.harmonics(speed, misfiring)[1], ((0, 0), (1, 0)))
        return np.ptp(np.fft.irfft(harmonics, 8192) * 4096, axis=1) / 2
