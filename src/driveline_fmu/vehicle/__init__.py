"""What makes a system a car: roles, maneuvers, its start and its metrics."""
