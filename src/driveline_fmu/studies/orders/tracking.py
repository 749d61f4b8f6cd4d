"""Spectra over order, the orders that stand out in them, and each one's amplitude along a record."""

from collections.abc import Sequence
from itertools import pairwise
from math import pi

import numpy as np

from driveline_fmu.io.results import Floats
from driveline_fmu.studies.orders.blocks import OVERLAP, Blocks, tapered

_FAINTEST, _ABOVE_NOISE = 0.01, 2.5  # of the strongest order; and times the floor around it
_CONFIDENCE = 2.5  # standard deviations
_MEDIAN_DEVIATION = 0.6745  # of normal noise, in standard deviations
_FARTHEST_FOLLOWED = 1.2  # cycles in a block. Further off, it is a neighbour that leaks


def spectra(blocks: Blocks, values: Floats, up_to: float, bins: Sequence[int]) -> Floats:
    """Root mean square amplitudes, by the bin that each block is put into, and by order in steps of 1 / turns."""
    orders = np.arange(int(up_to * blocks.turns) + 1) / blocks.turns
    squares, counts = np.zeros((2, max(bins) + 1, len(orders)))
    for number, (_, weighted) in enumerate(blocks.windowed(values, up_to)):
        sizes = abs(np.fft.rfft(weighted)[: len(orders)]) / blocks.gain(number, orders)
        squares[bins[number]] += np.nan_to_num(sizes) ** 2
        counts[bins[number]] += ~np.isnan(sizes)
    return np.sqrt(squares / np.where(counts, counts, np.nan))


def standing_out(spectrum: Floats, turns: int) -> dict[float, float]:
    """The sharp peaks of a mean spectrum, with their heights. One near a half or a whole order is taken for that."""
    from scipy.ndimage import percentile_filter
    from scipy.signal import find_peaks

    floor = percentile_filter(spectrum, 10, size=4 * turns + 1, mode="mirror")
    least = np.maximum(_FAINTEST * spectrum.max(), _ABOVE_NOISE * floor)
    found = {}
    for peak in find_peaks(spectrum, height=least, width=(None, 5))[0]:
        before, top, after = spectrum[peak - 1 : peak + 2]
        order = float(peak + 2 * (after - before) / (before + 2 * top + after)) / turns  # exact for Hann's window
        half = round(2 * order) / 2
        found[half if half and abs(order - half) < 0.2 / turns else round(order, 2)] = float(top)
    return found


def is_present(spectrum: Floats, turns: int, order: float) -> bool:
    """Whether a mean spectrum rises at the order above the noise and the leakage of what lies around it."""
    around = np.nan_to_num(spectrum[max(round((order - 0.5) * turns), 0) : round((order + 0.5) * turns) + 1])
    return bool(spectrum[round(order * turns)] > max(_FAINTEST * around.max(), _ABOVE_NOISE * np.median(around)))


def turns_to_part(orders: Sequence[float]) -> float:
    """In a block of so many turns, none of the orders leaks into another. Half orders meet the window's zeros."""
    pairs = list(pairwise(sorted({0.0, *orders})))
    return max(((7 if low % 0.5 or high % 0.5 else 2) / (high - low) for low, high in pairs), default=1.0)


def cuts(blocks: Blocks, values: Floats, orders: Sequence[float]) -> Floats:
    """Amplitudes by order and block. NaN where the rows are too far apart."""
    wanted, found, waves = np.array(orders), np.zeros((len(blocks.time), len(orders)), complex), np.zeros((0, 0))
    for number, (angles, weighted) in enumerate(blocks.windowed(values, max(orders))):
        if waves.shape[1] != len(angles):
            waves = np.exp(-1j * np.outer(wanted, angles - angles[0]))
        if not number:  # with few cycles in a block, the trend takes a share of the order, which depends on its phase
            own = np.array([wave @ tapered(wave.conj()) / 2 for wave in waves])
            mirrored = np.array([wave @ tapered(wave) / 2 for wave in waves])
        sums = waves @ weighted
        sums = (own.conj() * sums - mirrored * sums.conj()) / (abs(own) ** 2 - abs(mirrored) ** 2)
        found[number] = sums * np.exp(-1j * wanted * angles[0]) * (1 / blocks.gain(number, wanted))
    amplitudes = np.full(found.T.shape, np.nan)
    for amplitude, each in zip(amplitudes, found.T, strict=True):
        edges = np.flatnonzero(np.diff(np.isfinite(each), prepend=False, append=False))
        for shown in map(slice, edges[::2], edges[1::2]):
            amplitude[shown] = _denoised(_sizes(each[shown]), blocks.rows[shown] ** -0.5)
    return amplitudes


def _sizes(cut: Floats) -> Floats:
    """Of a complex cut. Its phase drifts if the order is a little off, which tells what the window has taken."""
    from scipy.ndimage import maximum_filter, median_filter

    def restored(off: Floats) -> Floats:
        kept = np.sinc(off) + (np.sinc(off - 1) + np.sinc(off + 1)) / 2
        return np.asarray(abs(cut) / np.where(abs(off) < _FARTHEST_FOLLOWED, kept, 1))

    if len(cut) < 2:
        return abs(cut)
    brief = np.gradient(np.unwrap(np.angle(cut))) * OVERLAP / (2 * pi)
    lasting = median_filter(brief, min(8 * OVERLAP + 1, len(cut)), mode="mirror")
    # Resonances, beats and noise turn the phase too, so a brief drift may fill a dip but not raise a peak.
    return np.asarray(np.minimum(restored(brief), maximum_filter(restored(lasting), 2 * OVERLAP + 1)))


def _denoised(cut: Floats, noisiness: Floats) -> Floats:
    """Amplitudes, smoothed at each block as far as that changes them by no more than their noise.

    So a level stretch gets a long mean, and a resonance keeps its height. Each longer parabola is taken only while
    its confidence interval meets those of all shorter ones. Phases stay out of it, since one that wanders would cancel.
    """
    from scipy.signal import savgol_filter

    count, best = len(cut), cut
    if count < 8 * OVERLAP:
        return best
    # Blocks this far apart share no rows. A fourth difference leaves little but their noise, 70 times its variance.
    rough = cut / noisiness
    for _ in range(4):
        rough = rough[OVERLAP:] - rough[:-OVERLAP]
    noise = noisiness * np.median(abs(rough)) / (_MEDIAN_DEVIATION * np.sqrt(70))
    low, high, length = best - _CONFIDENCE * noise, best + _CONFIDENCE * noise, 4 * OVERLAP + 1
    from_end = np.minimum(np.arange(count), np.arange(count)[::-1])
    while length <= count / 2:
        size = savgol_filter(cut, length, 2)
        lopsided = 1 + 3 * (1 - 2 * from_end / length).clip(0) ** 4
        spread = _CONFIDENCE * noise * np.sqrt((1.5 * OVERLAP * lopsided / length).clip(max=1))
        low, high = np.maximum(low, size - spread), np.minimum(high, size + spread)
        best, length = np.where(low <= high, size, best), 2 * length - 1
    return np.asarray(np.sqrt((best.clip(0) ** 2 - noise**2).clip(0)))  # noise across the phase adds to a size
