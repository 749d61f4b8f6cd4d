"""Load spectra: rainflow counts, time and revolutions at each level, and damage."""
