"""Parts whose flanges turn."""
