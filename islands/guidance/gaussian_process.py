"""A small Gaussian process: a Matérn 5/2 kernel with a length scale per gene.

The formulas are those of Rasmussen and Williams, Gaussian Processes for Machine Learning: 4.17 for the
kernel, algorithm 2.1 for the posterior, 5.9 for the likelihood's gradient.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

Array = NDArray[np.float64]

# Normal priors on the logarithms of a length scale, the signal variance and the noise variance.
PRIOR_MEANS = np.log([0.7, 1.0, 0.02])
PRIOR_DEVIATIONS = np.array([1.0, 1.0, 1.5])
LOWER_BOUNDS = np.log([0.02, 0.05, 1e-4])
UPPER_BOUNDS = np.log([30.0, 30.0, 1.0])
# Beyond it the kernel is as good as 0, and smaller numbers would be denormal, which is very slow.
FARTHEST = 30.0


class GaussianProcess:
    """`gene_of` gives each feature's gene: the columns of one unordered gene share a length scale."""

    def __init__(self, gene_of: NDArray[np.intp]) -> None:
        self._gene_of = gene_of
        self._kinds = np.array([0] * (gene_of.max() + 1) + [1, 2])
        self._logs = PRIOR_MEANS[self._kinds]

    def fit(self, features: Array, targets: Array, iterations: int) -> None:
        """Move the kernel's settings towards the most probable ones, starting from the last."""
        self._logs = minimize(
            self._loss,
            self._logs,
            args=(features, targets),
            jac=True,
            method="L-BFGS-B",
            bounds=np.column_stack([LOWER_BOUNDS[self._kinds], UPPER_BOUNDS[self._kinds]]),
            options={"maxiter": iterations, "ftol": 1e-4},
        ).x

    def predict(self, features: Array, targets: Array, queries: Array) -> tuple[Array, Array]:
        """Mean and deviation at `queries`. Rows of `features` past the last target only lower the deviation."""
        signal, noise = np.exp(self._logs[-2:])
        known = self._scaled(features, self._logs)
        factor = _cholesky(_matern(_distances(known, known), signal), noise)
        # The largest matrix by far, and only for ranking: single precision halves its cost.
        distances = _distances(known, self._scaled(queries, self._logs)).astype(np.float32)
        whitened = blas.strsm(1.0, factor, _matern(distances, signal).T, side=1, lower=1, trans_a=1, overwrite_b=1)
        scored = len(targets)
        mean = whitened[:, :scored] @ blas.strsv(factor[:scored, :scored], targets, lower=1)
        variance = signal - np.einsum("ij,ij->i", whitened, whitened).astype(float)
        return mean.astype(float), np.sqrt(variance.clip(1e-7))

    def _scaled(self, features: Array, logs: Array) -> Array:
        return features * (np.sqrt(5) * np.exp(-logs[self._gene_of]))

    def _loss(self, logs: Array, features: Array, targets: Array) -> tuple[float, Array]:
        signal, noise = np.exp(logs[-2:])
        scaled = self._scaled(features, logs)
        distances = _distances(scaled, scaled)
        covariance = _matern(distances, signal)
        factor = _cholesky(covariance, noise)
        lower = lapack.dpotri(factor, lower=1)[0]
        inverse = lower + np.tril(lower, -1).T
        solved = inverse @ targets
        residual = inverse - np.outer(solved, solved)
        slopes = residual * (signal / 3) * (1 + distances) * np.exp(-distances)
        per_feature = slopes.sum(axis=1) @ scaled**2 - np.einsum("ij,ij->j", scaled, slopes @ scaled)
        variances = [(residual * covariance).sum() / 2, noise * np.trace(residual) / 2]
        gradient = np.concatenate([np.bincount(self._gene_of, per_feature), variances])
        spread = PRIOR_DEVIATIONS[self._kinds]
        surprise = (logs - PRIOR_MEANS[self._kinds]) / spread
        loss = targets @ solved / 2 + np.log(np.diag(factor)).sum() + surprise @ surprise / 2
        return loss, gradient + surprise / spread


def _distances(left: Array, right: Array) -> Array:
    # |a - b|² = |a|² + |b|² - 2ab, as one product.
    lefts = np.column_stack([left, (left * left).sum(axis=1), np.ones(len(left))])
    rights = np.column_stack([-2 * right, np.ones(len(right)), (right * right).sum(axis=1)])
    squared = lefts @ rights.T
    return np.sqrt(np.abs(squared, out=squared), out=squared)


def _matern(distances: NDArray[np.floating[Any]], signal: float) -> Array:
    """(1 + d + d²/3) exp(-d), in place: at this size, allocating costs more than computing."""
    kernel = distances * float(signal / 3)
    kernel += float(signal)
    kernel *= distances
    kernel += float(signal)
    decay = np.minimum(distances, FARTHEST)
    kernel *= np.exp(np.negative(decay, out=decay), out=decay)
    return kernel


def _cholesky(covariance: Array, noise: float) -> Array:
    return lapack.dpotrf(covariance + noise * np.eye(len(covariance)), lower=1, overwrite_a=1)[0]
