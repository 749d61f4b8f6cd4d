"""Orders added with their phases."""

from collections.abc import Sequence

import numpy as np

from driveline_fmu.studies.vibration.linear_model import Complexes, Floats
from driveline_fmu.system.linear.cycles import common_order

_MOST_HARMONICS = 256  # of one cycle. Orders that take longer to come round together meet in every phase
_SAMPLES_PER_WAVE = 8


class Synthesis:
    def __init__(self, orders: Sequence[float]) -> None:
        families: list[list[int]] = []
        for new in np.argsort(orders).tolist():
            kin = (f for f in families if common_order([orders[n] for n in (*f, new)], _MOST_HARMONICS)[1] < 1e-5)
            if (family := next(kin, None)) is None:
                families.append(family := [])
            family.append(new)
        self._families = []
        for family in families:
            own = np.array([orders[n] for n in family])
            self._families.append((family, np.round(own / common_order(own, _MOST_HARMONICS)[0]).astype(int)))

    def extremes(self, harmonics: Complexes) -> tuple[Floats, Floats]:
        """The lowest and the highest value of the sum over the last axis, which is that of the orders."""
        from scipy.fft import irfft, next_fast_len

        low, high = np.zeros((2, *harmonics.shape[:-1]))
        for family, multiples in self._families:
            count = next_fast_len(max(_SAMPLES_PER_WAVE * int(multiples.max()), 256), real=True)
            spectrum = np.zeros((*harmonics.shape[:-1], multiples.max() + 1), complex)
            spectrum[..., multiples] = harmonics[..., family] * (count / 2)
            wave = irfft(spectrum, count)
            low, high = low - _top(-wave), high + _top(wave)
        return low, high


def _top(wave: Floats) -> Floats:
    """Of the parabola through the highest sample and its neighbours."""
    around = (wave.argmax(axis=-1)[..., None] + np.array([-1, 0, 1])) % wave.shape[-1]
    before, top, after = np.moveaxis(np.take_along_axis(wave, around, axis=-1), -1, 0)
    return np.asarray(top + (after - before) ** 2 / np.maximum(8 * (2 * top - before - after), 1e-300))
