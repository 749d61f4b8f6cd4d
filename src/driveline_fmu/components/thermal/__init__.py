"""Parts that hold heat."""
