"""Speed traces to drive."""

import numpy as np

from driveline_fmu.system.model_files import bundled

CYCLES = ("udds", "hwfet", "us06", "wltc")
SHORT_MANEUVERS = [name for name in bundled("maneuvers") if name not in CYCLES]

# The urban part of the New European Driving Cycle in outline, then a run up to motorway speed: (s, km/h).
CORNERS = [
    (0, 0), (5, 0), (9, 15), (17, 15), (22, 0), (28, 0), (40, 32), (55, 32), (66, 0), (72, 0), (98, 50), (110, 50),
    (118, 35), (128, 35), (150, 90), (165, 120), (175, 120), (197, 0), (200, 0),
]  # fmt: skip


def write_cycle(path, duration):
    """The cycle, repeated for `duration` seconds, with a row every second."""
    times = np.arange(duration + 1)
    speeds = np.interp(times % CORNERS[-1][0], *np.transpose(CORNERS))
    path.write_text("time [s],speed [km/h]\n" + "".join(f"{t},{v:.3f}\n" for t, v in zip(times, speeds, strict=True)))
    return path
