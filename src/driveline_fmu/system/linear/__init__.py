"""A system about one state: its means over a cycle, its steady running, and its equations to first order."""
