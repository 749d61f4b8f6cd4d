"""From parts and their joins to kernels, which a runtime calls."""
