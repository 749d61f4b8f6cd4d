"""Several folders of results in one report."""

from driveline_fmu.studies.compare.study import Comparison, compare

__all__ = ["Comparison", "compare"]
