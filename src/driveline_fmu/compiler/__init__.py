"""Time stepping and shaft coupling, traced into kernels that both forms of FMU run."""
