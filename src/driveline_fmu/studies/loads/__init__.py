"""Load spectra: rainflow counts, time and revolutions at each level, and damage."""

from driveline_fmu.studies.loads.study import Loads, Spectrum, loads

__all__ = ["Loads", "Spectrum", "loads"]
