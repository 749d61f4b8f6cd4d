"""A supplier's FMU as a part of a system."""
