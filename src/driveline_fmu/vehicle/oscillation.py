"""The frequency and damping of a decaying vibration in a sampled signal."""

import numpy as np
from numpy.typing import NDArray

_POLES = 10  # the vibration's pair, with room for an offset, a drift, lags and other modes
_MOST_SAMPLES = 240
_USUAL_LAG = 30.0  # 1/s, at which an engine follows its throttle
_LEAST_SHARE = 0.1  # of what is left of the signal after a straight line; a weaker mode is only the method's filler


def dominant_mode(
    time: NDArray[np.float64], signal: NDArray[np.float64], lowest: float, highest: float
) -> tuple[float, float] | None:
    """The damped frequency in Hz and damping ratio of the strongest mode in the band, from a matrix pencil and a fit.

    Unlike counting peaks, it works on a vibration that dies within two cycles and rides on a slow change.
    """
    stride = -(-len(time) // _MOST_SAMPLES) or 1
    samples = signal[: len(signal) // stride * stride].reshape(-1, stride).mean(axis=1)
    if len(samples) < 4 * _POLES or not np.ptp(samples):
        return None
    hankel = np.lib.stride_tricks.sliding_window_view(samples, len(samples) // 2)
    _, strengths, directions = np.linalg.svd(hankel, full_matrices=False)
    basis = directions[: min(_POLES, int(np.sum(strengths > 1e-7 * strengths[0])))].T
    roots = np.linalg.eigvals(np.linalg.lstsq(basis[:-1], basis[1:])[0]).astype(complex)
    roots = roots[(np.abs(roots) > 1e-6) & (np.abs(roots) < 1.5)]
    shapes = roots ** np.arange(len(samples))[:, None]
    shapes /= np.linalg.norm(shapes, axis=0)
    sizes = np.abs(np.linalg.lstsq(shapes, samples.astype(complex))[0])
    poles = np.log(roots) / (stride * (time[1] - time[0]))
    frequencies, dampings = poles.imag / (2 * np.pi), -poles.real / np.maximum(np.abs(poles), 1e-12)
    places = np.arange(len(samples))
    swing = np.linalg.norm(samples - np.polyval(np.polyfit(places, samples, 1), places))
    fitting = (frequencies > lowest) & (frequencies < highest) & (dampings < 0.8) & (sizes > _LEAST_SHARE * swing)
    if not fitting.any():
        return None
    pole = _fitted(time - time[0], signal, poles[np.argmax(np.where(fitting, sizes, -1))])
    return pole.imag / (2 * np.pi), -pole.real / abs(pole)


def _fitted(time: NDArray[np.float64], signal: NDArray[np.float64], guess: complex) -> complex:
    """The pole of one vibration on a parabola and a lag. The pencil alone splits a mode in two at the least noise."""
    from scipy.optimize import least_squares  # slow to import, and only a tip-in needs it

    def misses(trial: NDArray[np.float64]) -> NDArray[np.float64]:
        vibration = np.exp(complex(*trial[:2]) * time)
        shapes = np.column_stack([vibration.real, vibration.imag, np.exp(trial[2] * time), np.vander(time, 3)])
        return np.asarray(shapes @ np.linalg.lstsq(shapes, signal)[0] - signal)

    size = abs(guess)
    bounds = [-2 * size, guess.imag / 2, -1e3], [size, 2 * guess.imag, -1]
    return complex(*least_squares(misses, [guess.real, guess.imag, -_USUAL_LAG], bounds=bounds).x[:2])
