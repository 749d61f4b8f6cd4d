"""A friction contact that gives a little before it slides, as a bearing's or a worm's does."""

from driveline_fmu.modelling.declaration import Group, internal, state
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.statements import UNCHECKED
from driveline_fmu.physics.stiction import Stiction
from driveline_fmu.symbolic.ops import Scalar, both, clip, fabs, maximum, sign, where


class StickingContact(Group):
    """Deforms like a spring at rest, and slides when that is used up."""

    deformation = state("m", "Stiction deformation of the surfaces", nominal=1e-6)
    work = state("J", "Work done against friction")
    heat = internal("The part of that work which cannot come back")

    def rubs(
        self,
        model: Mechanical,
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
        model.nominal(self.deformation, 10 * limit)
        model.reinit(self.deformation, clip(self.deformation, -limit, limit))
        model.watch(
            maximum(1.001 - fabs(self.deformation) / limit, sign(self.deformation) * speed / law.threshold_speed), 0.05
        )
        model.der(self.work, force * speed, absolute=work_tolerance, relative=1e-6)
        slides = both(fabs(self.deformation) >= limit, self.deformation * speed > 0)
        springing = where(slides, 0, normal * law.spring_coefficient(self.deformation))
        model.dissipate(maximum((force - springing) * speed, 0))
        return self._heat(model, normal * law.spring_energy(self.deformation))

    def idles(self, model: Mechanical) -> Scalar:
        """Let the surfaces relax while nothing presses them together, and return the heat made so far."""
        model.reinit(self.deformation, 0)
        return self._heat(model, 0)

    def _heat(self, model: Mechanical, recoverable: Scalar) -> Scalar:
        heat = maximum(self.heat, self.work - recoverable)
        model.reinit(self.heat, heat)
        return heat
