"""Estimates with 95% intervals, and paired tests."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Array = NDArray[np.float64]
CONFIDENCE = 0.95


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def margin(samples: Array) -> Array:
    """Half the width of Student's interval for the mean along the first axis. NaN for one sample."""
    if len(samples) < 2:
        return np.full(samples.shape[1:], math.nan)
    with np.errstate(invalid="ignore"):
        error = samples.std(axis=0, ddof=1) / math.sqrt(len(samples))
    return stats.t.ppf((1 + CONFIDENCE) / 2, len(samples) - 1) * error


def mean(samples: Array, least: float = -math.inf, most: float = math.inf) -> Estimate:
    if len(samples) == 0:
        return Estimate(math.nan, math.nan, math.nan)
    centre, half = float(samples.mean()), float(margin(samples))
    return Estimate(centre, *np.clip([centre - half, centre + half], least, most).tolist())


def share(successes: int, tries: int) -> Estimate:
    """Wilson's interval, which stays honest at 0 and at 1."""
    interval = stats.binomtest(successes, tries).proportion_ci(CONFIDENCE, method="wilson")
    return Estimate(successes / tries, interval.low, interval.high)


def signed_ranks(differences: Array) -> Array:
    """Ties are left out."""
    untied = differences[(differences > 0) | (differences < 0)]
    return stats.rankdata(abs(untied)) * np.sign(untied)


def wilcoxon(differences: Array) -> float:
    """The two-sided p-value."""
    ranks = signed_ranks(differences)
    return float(stats.wilcoxon(ranks).pvalue) if len(ranks) > 1 else 1.0


def holm(p_values: Array) -> Array:
    """Corrected so that the chance of any false finding among them stays under the level."""
    order = p_values.argsort()
    corrected = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected[order.argsort()]
