"""Simulations in other processes, here or on a cluster, so that a crash or a hang costs only its own result."""

from driveline_fmu.runtime.workers.child import Failure
from driveline_fmu.runtime.workers.cluster import cluster_workers
from driveline_fmu.runtime.workers.local import Workers, local_workers, workers_in_this_process
from driveline_fmu.runtime.workers.pool import PATIENCE, seconds_of_patience

__all__ = [
    "PATIENCE",
    "Failure",
    "Workers",
    "cluster_workers",
    "local_workers",
    "seconds_of_patience",
    "workers_in_this_process",
]
