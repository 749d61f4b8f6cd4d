"""The body, the road and the driver."""
