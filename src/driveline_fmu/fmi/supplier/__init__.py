"""Fits a supplier's FMU into a package."""
