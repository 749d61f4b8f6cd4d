"""Many runs over a grid or a sample of parameter values."""
