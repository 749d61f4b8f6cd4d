"""Parts with a flange that moves along a line."""
