"""A simulation, its back ends, and the workers that run many."""
