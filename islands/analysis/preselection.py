"""Chooses the parameters that the importance model sees, in a run that has too many for a Gaussian process.

Forward selection with an additive model: each step takes the parameter whose features, or their squares, explain most
of the residual. Its cost is linear in the number of parameters.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from islands.analysis.columns import Array

MAX_PARAMETERS = 100
# An unordered parameter has a feature per choice.
MAX_FEATURES = 300
MAX_SELECTED_FEATURES = 50
MIN_SQUARED_NORM = 1e-9


def select_parameters(blocks: Sequence[Array], targets: Array) -> list[int]:
    """Return the indices of the `blocks` that predict `targets`, at least one. Return all if they are few."""
    if len(blocks) <= MAX_PARAMETERS and sum(block.shape[1] for block in blocks) <= MAX_FEATURES:
        return list(range(len(blocks)))
    features = np.hstack(blocks)
    block_indices = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    # The square of a binary feature adds nothing.
    is_graded = ((features != features.min(axis=0)) & (features != features.max(axis=0))).any(axis=0)
    features = np.hstack([features, (features[:, is_graded] - 0.5) ** 2])
    block_indices = np.concatenate([block_indices, block_indices[is_graded]])
    features -= features.mean(axis=0)
    residual, squared_norms = targets - targets.mean(), (features**2).sum(axis=0)
    basis = np.empty((len(targets), 0))
    # The risk inflation criterion: the best of p irrelevant features gains about 2 log(p) times the noise variance.
    min_gain_ratio = 2 * np.log(features.shape[1])
    selected: list[int] = []
    for step in range(min(MAX_SELECTED_FEATURES, len(targets) // 2)):
        gains = (residual @ features) ** 2 / np.where(squared_norms > MIN_SQUARED_NORM, squared_norms, np.inf)
        best = int(gains.argmax())
        noise_variance = (residual @ residual - gains[best]) / (len(targets) - step - 2)
        if gains[best] <= max(min_gain_ratio * noise_variance, MIN_SQUARED_NORM):
            return sorted(set(selected)) or [int(block_indices[best])]
        selected.append(int(block_indices[best]))
        direction = features[:, best] - basis @ (basis.T @ features[:, best])
        direction /= np.linalg.norm(direction)
        basis = np.column_stack([basis, direction])
        residual -= direction * (direction @ residual)
        squared_norms -= (direction @ features) ** 2
    return sorted(set(selected))
