"""Statistics of learning curves. Higher values are better, and every window is a fraction of the epochs so far."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

WINDOW_DIVISOR = 4
MIN_NOISE_WINDOW = 16
# From the median second difference of white noise to the deviation of the difference of two draws.
NOISE_PER_SECOND_DIFFERENCE = math.sqrt(2 / 6) / 0.6745
MAX_GAIN_RATIO = 0.9


def compute_level(curve: Array, epoch_count: int) -> float:
    """The upper median of the last quarter of the first `epoch_count` epochs, or of all if `curve` is shorter."""
    end = min(epoch_count, len(curve))
    window = np.sort(curve[end - 1 - end // WINDOW_DIVISOR : end])
    return float(window[len(window) // 2])


def compute_late_change(curve: Array) -> float:
    """The absolute change over the second half of `curve`."""
    return abs(compute_level(curve, len(curve)) - compute_level(curve, math.ceil(len(curve) / 2)))


def estimate_noise(curves: Sequence[Array], epoch_count: int) -> float:
    """The deviation of the difference of two curves near `epoch_count`. It is local, as noise shrinks with a loss."""
    end = max(2 * epoch_count, epoch_count + MIN_NOISE_WINDOW)
    windows = [curve[min(epoch_count // 2, max(0, len(curve) - MIN_NOISE_WINDOW)) : end] for curve in curves]
    differences = np.concatenate([abs(np.diff(window, 2)) for window in windows])
    return NOISE_PER_SECOND_DIFFERENCE * float(np.median(differences)) if len(differences) else 0.0


def extrapolate_curve(curve: Array, remaining_epochs: int, noise: float) -> float:
    """The final value if the gains keep shrinking geometrically, or -inf if the last gain is within `noise`."""
    stride = max(1, len(curve) // 3)
    first, second, last = (float(curve[max(0, len(curve) - 1 - offset * stride)]) for offset in (2, 1, 0))
    gain, previous_gain = last - second, second - first
    if gain <= noise:
        return -math.inf
    ratio = min(gain / previous_gain, MAX_GAIN_RATIO) if previous_gain > 0 else MAX_GAIN_RATIO
    return last + gain * ratio * (1 - math.pow(ratio, remaining_epochs / stride)) / (1 - ratio)


def find_largest_reversal(levels: Array) -> float:
    """The largest deficit that a curve made up. `levels` is sorted by final score, from the best down."""
    return float((levels - np.minimum.accumulate(levels)).max())


def compute_correlation(levels: Array, final_scores: Array) -> float:
    """Pearson's coefficient, or NaN if either array is constant."""
    if not np.ptp(levels) or not np.ptp(final_scores):
        return math.nan
    # Rescaled, because the square of a diverged loss overflows.
    return float(np.corrcoef([(values - values.min()) / np.ptp(values) for values in (levels, final_scores)])[0, 1])
