"""Teeth that excite vibration as each one passes, by a transmission error and a ripple in their stiffness."""

from math import pi

from driveline_fmu.components.rotating.teeth import Teeth
from driveline_fmu.modelling.declaration import parameter, state
from driveline_fmu.modelling.statements import UNCHECKED
from driveline_fmu.modelling.table import axis, table
from driveline_fmu.physics.mesh_excitation import Excitation, Harmonic, mesh_excitation
from driveline_fmu.symbolic.ops import TINY, Scalar, any_of, either, fabs, floor, maximum, minimum, negate, sqrt, where

MOST_HARMONICS, HIGHEST_HARMONIC = 8, 100


class ExcitedTeeth(Teeth):
    transmission_error = table(
        "rad", 0, "Amplitude at the mesh frequency, seen from a", axis("harmonic", "1"), usual=(0, 0.01), optional=True
    )
    stiffness_ripple = parameter(
        "1", 0, "Amplitude at the mesh frequency, over the stiffness", at_least=0, below=1, optional=True
    )

    mesh_angle = state("rad", "Angle of a to the housing")

    def excitation(self, speed: Scalar) -> Excitation:
        """Of teeth whose gear `a` turns at `speed` in its housing."""
        teeth, errors = self.a.teeth, self._harmonics()
        acts = either(self.transmission_error.peak != 0, self.stiffness_ripple > 0)
        self.periodic(self.mesh_angle, speed, 2 * pi / teeth, harmonics=errors[-1].number, when=acts)
        self._resolve_slow_errors(fabs(teeth * speed) * errors[-1].number)
        self.start(self.mesh_angle, self.initial_angle)
        return mesh_excitation(teeth * self.mesh_angle, teeth * speed, errors, self.stiffness_ripple, acts)

    def _resolve_slow_errors(self, frequency: Scalar) -> None:
        """Far below resonance the gears all but follow the error, and the torque is the little that is left."""
        resonance = sqrt(maximum(self.local_stiffness, 0) / self.inertia_along(self.closing_speed))
        longest = maximum(1 / (sqrt(frequency * resonance) + TINY), 0.1 / (frequency + TINY))
        self.limit_step(where(self.transmission_error.peak != 0, longest, UNCHECKED))

    def _harmonics(self) -> list[Harmonic]:
        """Those beyond the ones that are given repeat the last, with no amplitude."""
        given, found = self.transmission_error, []
        count = given.lengths[0]
        for place in range(MOST_HARMONICS):
            row = minimum(place, count - 1)
            number = where(given.varies, given.point(row), maximum(given.point(0), 1))
            found.append(Harmonic(number, where(place < count, given.scale * given.value(row), 0)))
        self.require(
            count <= MOST_HARMONICS, f"transmission_error has {{}} harmonics, and can have {MOST_HARMONICS}.", count
        )
        odd = (either(number != floor(number), number < 1, number > HIGHEST_HARMONIC) for number, _ in found)
        self.require(
            negate(any_of(odd)),
            f"transmission_error has harmonics from {{}} to {{}}: each must be whole, from 1 to {HIGHEST_HARMONIC}.",
            found[0].number,
            found[-1].number,
        )
        return found
