"""Damps the Leaf's shuffle with its motor."""

from driveline_fmu import Controller

RATIO = 7.9377  # of the motor's speed to the wheels'
GAIN = 2.0  # N.m at the motor per rad/s by which it runs ahead of the wheels


def damp(time, read):
    twisting = read("motor.speed") - RATIO * read("chassis.driven_speed")
    return {"motor.torque_request": read("controller.torque_request") - GAIN * twisting}


damping = Controller(damp, period="1 ms", sets=["motor.torque_request"])
