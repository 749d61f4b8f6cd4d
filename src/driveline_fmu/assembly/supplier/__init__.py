"""A supplier's FMU in place of one of the car's parts."""
