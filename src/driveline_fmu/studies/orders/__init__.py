"""Order tracking: what a signal holds at each multiple of a shaft's speed."""

from driveline_fmu.studies.orders.study import Orders, orders

__all__ = ["Orders", "orders"]
