"""Anyone's SSP package or FMU: reading it, and the master that runs it. Nothing here knows of cars."""
