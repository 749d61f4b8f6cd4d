"""The joints with a supplier's ordinary ports, and whether they are stable at a step."""

from collections.abc import Iterable
from dataclasses import dataclass

from driveline_fmu.components import Chassis, Gearbox, GearMesh
from driveline_fmu.components.rotating.adapters import OTHER_START
from driveline_fmu.fmi.supplier.names import PortKind
from driveline_fmu.physics.inertia import side_inertias
from driveline_fmu.system.settings import Values
from driveline_fmu.system.supplier.declaration import Supplier

# The most that (k*h + c)*h/J may be, for a pure spring and for a pure damper; in between it goes with the damper's
# share of k*h + c. The loop's eigenvalues give these, for the worst inertia at the shaft's far end.
LIMITS = 0.018, 0.22
# If any port takes speed, torque may pass straight through the FMU to another adapter, which doubles the delay.
LIMITS_WITH_SPEED_IN = 0.004, 0.094


@dataclass(frozen=True)
class Joint:
    """An inertia on a spring and damper, where the two are in different FMUs."""

    part: str
    flange: str
    inertia: float
    stiffness: float
    damping: float
    limits: tuple[float, float] = LIMITS

    def is_stable(self, step: float) -> bool:
        impedance = self.stiffness * step + self.damping
        limit = self.limits[0] + (self.limits[1] - self.limits[0]) * self.damping / impedance
        return impedance * step / self.inertia <= limit

    def __str__(self) -> str:
        return (
            f"the ordinary port at {self.part}.{self.flange} ({self.inertia:.3g} kg.m2 on {self.stiffness:.3g} N.m/rad"
            f" and {self.damping:.3g} N.m.s/rad)"
        )


def flange_inertia(supplier: Supplier, flange: str, values: Values) -> float:
    """What turns with a flange of the replaced part, even in neutral or within the backlash."""
    if stated := supplier.adapter.get(f"{flange}.inertia"):
        return stated
    part, layout = supplier.part, supplier.layout
    kind = layout.parts[part]
    if issubclass(kind, Gearbox):
        rods = [values[f"{part}.rod[{number}].inertia"] for number in (1, 2, 3, 4)]
        return float(side_inertias(rods, values[f"{part}.primary_ratio"], values[f"{part}.drop_ratio"])[flange != "a"])
    if issubclass(kind, Chassis):
        return values[f"{part}.{'front' if flange.startswith('front') else 'rear'}.wheel_inertia"]
    if f"{part}.{flange}.inertia" in layout.settable:
        return values[f"{part}.{flange}.inertia"]
    if f"{part}.inertia" not in layout.settable:
        return 0.0
    impedance = {end: values[f"{part}.{end}.shaft.stiffness"] or 1.0 for end in layout.flanges(part)}
    return values[f"{part}.inertia"] * impedance[flange] / sum(impedance.values())  # one rotor, which all pull on


def joint(supplier: Supplier, flange: str, ports: dict[str, PortKind], values: Values) -> Joint:
    """A port that takes torque has its inertia on our shaft. At one that takes speed, ours is on its spring."""
    spring = [values[f"{supplier.part}.{flange}.shaft.{quantity}"] for quantity in ("stiffness", "damping")]
    if ports[flange] == "speed" and issubclass(supplier.layout.parts[part := supplier.part], GearMesh):
        ratio = values[f"{part}.b.teeth"] / values[f"{part}.a.teeth"]
        stiffness = values[f"{part}.stiffness"] * (ratio**2 if flange == "b" else 1)
        spring = [stiffness, stiffness * values[f"{part}.damping_time"]]
    stated = [supplier.adapter.get(f"{flange}.{quantity}") for quantity in ("stiffness", "damping")]
    if stated[0]:
        spring = [stated[0], 0.0 if ports[flange] == "speed" else spring[1]]
    limits = LIMITS_WITH_SPEED_IN if "speed" in ports.values() else LIMITS
    damping = spring[1] if stated[1] is None else stated[1]
    return Joint(supplier.part, flange, flange_inertia(supplier, flange, values), spring[0], damping, limits)


def advice(joints: list[Joint], step: float) -> str:
    """For a run that has failed."""
    tables = ", ".join(dict.fromkeys(f"[{joint.part}.adapter]" for joint in joints))
    return (
        "If a joint with a supplier's FMU is the cause, check the signs and units in the map: a torque and a speed of"
        f" the same sign put power into the FMU. Then try --step {step / 4:g}, or give its true inertia or stiffness"
        f" under {tables}, from which the step is derived."
    )


def other_starts(warnings: Iterable[str]) -> list[str]:
    """Those that say that a supplier's FMU starts at another speed than its neighbour, which explains much else."""
    return [text for text in warnings if OTHER_START in text]
