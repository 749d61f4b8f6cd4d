"""Vehicles, maneuvers and suppliers' FMUs, put together into systems and packages."""
