"""Maps between a gene and its quantile, for parameters whose values are not equally likely."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Quantiles(Protocol):
    def to_unit(self, genes: Floats) -> Floats:
        """Return the quantiles of `genes`. That of a discrete gene is the middle of its interval."""

    def from_unit(self, quantiles: Floats) -> Floats: ...


class DiscreteTable:
    """`genes` are ascending, and `weights` are proportional to their probabilities."""

    def __init__(self, genes: ArrayLike, weights: ArrayLike) -> None:
        self.genes = np.asarray(genes, dtype=float)
        probabilities = np.asarray(weights, dtype=float) / np.sum(weights)
        self._cumulative = probabilities.cumsum()
        self._midpoints = self._cumulative - probabilities / 2

    def to_unit(self, genes: Floats) -> Floats:
        return np.interp(genes, self.genes, self._midpoints)

    def from_unit(self, quantiles: Floats) -> Floats:
        return self.genes[self._cumulative[:-1].searchsorted(quantiles)]


class ContinuousTable:
    """Interpolates between ascending `genes` and their `quantiles`."""

    def __init__(self, genes: Floats, quantiles: Floats) -> None:
        self._genes, self._quantiles = genes, quantiles

    def to_unit(self, genes: Floats) -> Floats:
        return np.interp(genes, self._genes, self._quantiles)

    def from_unit(self, quantiles: Floats) -> Floats:
        return np.interp(quantiles, self._quantiles, self._genes)


class ExactQuantiles:
    """Calls the methods of a SciPy distribution."""

    def __init__(self, distribution: Any) -> None:
        self._distribution = distribution

    def to_unit(self, genes: Floats) -> Floats:
        below = self._distribution.cdf(genes)
        return below - self._distribution.pmf(genes) / 2 if hasattr(self._distribution, "pmf") else below

    def from_unit(self, quantiles: Floats) -> Floats:
        return self._distribution.ppf(quantiles)
