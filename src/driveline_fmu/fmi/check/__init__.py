"""The acceptance test for any FMU or SSP package."""

from driveline_fmu.fmi.check.acceptance import check
from driveline_fmu.fmi.check.report import CheckReport, Finding

__all__ = ["CheckReport", "Finding", "check"]
