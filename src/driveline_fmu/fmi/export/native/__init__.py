"""FMUs compiled from C, which need no Python on the host."""

from driveline_fmu.fmi.export.native.native_fmu import build_native_fmu, check_version
from driveline_fmu.fmi.export.native.toolchain import ALL_PLATFORMS, this_platform

__all__ = ["ALL_PLATFORMS", "build_native_fmu", "check_version", "this_platform"]
