"""A driveline as checked data, from a file or from Python."""
