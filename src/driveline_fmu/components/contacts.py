"""The states and events of the two kinds of friction contact, shared by the components that have one."""

from driveline_fmu.modelling.component import UNCHECKED, Component
from driveline_fmu.modelling.declaration import Group, internal, state
from driveline_fmu.physics.dry_friction import by_direction
from driveline_fmu.physics.ops import Scalar, both, clip, either, fabs, maximum, minimum, sign, where
from driveline_fmu.physics.stiction import Stiction

SPEED_TOLERANCE = 1e-6  # rad/s
STOP_TOLERANCE = 1e-5  # rad/s: how far past zero a sliding contact may get before it is caught
BREAKAWAY_SPEED = 1e-7  # rad/s: the slip at which a contact has let go
FREE = 2  # in Model Exchange, the direction of a contact that has no friction just now


class DryContact(Group):
    """Slides against a set torque, or holds with no slip at all."""

    direction = internal("Sign of the slip; 0 while the contact holds")

    def slides(self, model: Component, slip: Scalar, forward: Scalar, backward: Scalar) -> tuple[Scalar, Scalar]:
        """The slip's rate, from its rates in either direction, and whether the slip is now to be set to zero."""
        if not model.co_simulation:
            return self._slides_between_events(model, slip, forward, backward)
        holding = self.direction == 0
        # Slip gained within one long step from rest is real motion, which has to be braked away.
        passed_zero = where(holding, both(slip != 0, fabs(slip) < STOP_TOLERANCE), self.direction * slip < 0)
        stops = where(passed_zero, both(forward <= 0, backward >= 0), False)
        model.start(self.direction, sign(slip))
        model.reinit(self.direction, where(stops, 0, sign(slip)))
        margin = where(holding, BREAKAWAY_SPEED - fabs(slip), self.direction * slip)
        model.watch(
            where(margin < 0, where(forward < backward, margin, 1), margin), where(holding, UNCHECKED, STOP_TOLERANCE)
        )
        broken_away = where(fabs(slip) > BREAKAWAY_SPEED, slip, 0)
        return by_direction(where(holding, broken_away, self.direction), forward, backward), stops

    def holds(self, model: Component, slip: Scalar, rigid: Scalar) -> Scalar:
        """Only our own stepper keeps a held slip at exactly zero."""
        return slip == 0 if model.co_simulation else either(rigid, self.direction == 0)

    def _slides_between_events(
        self, model: Component, slip: Scalar, forward: Scalar, backward: Scalar
    ) -> tuple[Scalar, Scalar]:
        """A host's solver leaves noise in the slip, so here the torques say when the contact lets go."""
        direction, rubbing = self.direction, forward < backward
        was_free, would_hold = direction == FREE, both(forward <= 0, backward >= 0)
        slow = both(fabs(slip) < STOP_TOLERANCE, either(was_free, direction * slip <= 0))
        rests = both(rubbing, either(slow, both(would_hold, where(was_free, False, direction * slip < 0))))
        model.start(direction, sign(slip))
        model.reinit(direction, where(rubbing, sign(where(rests, by_direction(0, forward, backward), slip)), FREE))
        margin = where(direction == 0, minimum(-forward, backward), direction * slip)
        model.watch(where(was_free, where(rubbing, -1, 1), margin), STOP_TOLERANCE)
        return by_direction(direction, forward, backward), both(rests, slip != 0)


class StickingContact(Group):
    """Deforms like a spring at rest, and slides when that is used up."""

    deformation = state("m", "Stiction deformation of the surfaces", nominal=1e-6)
    work = state("J", "Work done against friction")
    heat = internal("The part of that work which cannot come back")

    def rubs(
        self,
        model: Component,
        law: Stiction,
        speed: Scalar,
        normal: Scalar,
        force: Scalar,
        *,
        work_tolerance: Scalar = None,
    ) -> Scalar:
        """Follow the surfaces as they move at `speed` against `force`, and return the heat made so far."""
        limit = law.max_deformation
        # The law saturates, so the deformation may run on until the surfaces turn back.
        sticking = fabs(speed) < law.threshold_speed
        model.der(self.deformation, speed, absolute=where(sticking, 1e-4 * limit, UNCHECKED))
        model.scale(self.deformation, 10 * limit)
        model.reinit(self.deformation, clip(self.deformation, -limit, limit))
        model.watch(
            maximum(1.001 - fabs(self.deformation) / limit, sign(self.deformation) * speed / law.threshold_speed), 0.05
        )
        model.der(self.work, force * speed, absolute=work_tolerance, relative=1e-6)
        return self._heat(model, normal * law.spring_energy(self.deformation))

    def idles(self, model: Component) -> Scalar:
        """Let the surfaces relax while nothing presses them together, and return the heat made so far."""
        model.reinit(self.deformation, 0)
        return self._heat(model, 0)

    def _heat(self, model: Component, recoverable: Scalar) -> Scalar:
        heat = maximum(self.heat, self.work - recoverable)
        model.reinit(self.heat, heat)
        # Our stepper has just stored it, and working it out again could lower its last bit.
        return self.heat if model.co_simulation else heat
