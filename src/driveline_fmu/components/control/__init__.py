"""Controllers, which have signals and no flanges."""
