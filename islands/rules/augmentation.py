"""Fills the gaps between few training rows with nearby rows, labelled by a forest.

Many rule sets fit a small table equally well, and they differ in the gaps. The forest is an average over
many models, so agreeing with it there breaks those ties in a way that generalizes.
"""

from __future__ import annotations

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier

from islands.rules.genome import Layout
from islands.rules.packed_rows import Examples, Floats

EXTRA_ROWS = 5000
SHARE = 0.6
SPREAD = 0.15
TREES = 30


def smoothed(examples: Examples, layout: Layout, rng: np.random.Generator) -> Examples:
    """The examples with the extra rows, weighing the same in all. Only numbers are varied."""
    total = examples.weights.sum()
    if len(examples.labels) > EXTRA_ROWS or not any(field.ordered > 2 for field in layout.fields):
        return examples
    codes = examples.codes[rng.choice(len(examples.labels), EXTRA_ROWS, p=examples.weights / total)]
    for column, real, field in zip(codes.T, examples.codes.T, layout.fields, strict=True):
        if field.ordered > 2:
            known = column < field.ordered
            sizes = np.bincount(real, examples.weights, field.width)[: field.ordered]
            column[known] = _jitter(column[known], sizes / sizes.sum(), rng)
    forest = ExtraTreesClassifier(TREES, min_samples_leaf=2, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about many classes in few rows
        chances = forest.fit(*examples).predict_proba(codes)
    # Drawn, not the likeliest, so that the forest's doubts carry over and rare classes keep their share.
    labels = forest.classes_[rng.multinomial(1, chances / chances.sum(axis=1, keepdims=True)).argmax(axis=1)]
    return Examples(
        np.vstack([examples.codes, codes]),
        np.concatenate([examples.labels, labels]),
        np.concatenate([examples.weights * (1 - SHARE), np.full(EXTRA_ROWS, total * SHARE / EXTRA_ROWS)]),
    )


def _jitter(codes: NDArray[np.uint8], shares: Floats, rng: np.random.Generator) -> NDArray[np.intp]:
    """A normal step in quantiles, reflected at the ends, which leaves the column's distribution as it was."""
    tops = shares.cumsum()
    quantiles = tops[codes] - shares[codes] * rng.random(len(codes)) + rng.normal(0, SPREAD, len(codes))
    return tops[:-1].searchsorted(1 - np.abs(1 - np.abs(quantiles)))
