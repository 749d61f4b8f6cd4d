"""A system cut into FMUs, and the SSP package of those."""
