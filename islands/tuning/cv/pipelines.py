"""Saves a pipeline's transformers from being fitted or run more often than the candidates differ."""

from __future__ import annotations

import copy
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline

# Per worker. Past it, folds are prepared afresh for each candidate.
CACHE_BYTES = 64 * 2**20


class Fold(NamedTuple):
    """`X_seen` is the training rows as a fitted model would be given them, which for some encoders differs."""

    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any
    X_seen: Any


def fixed_steps(estimator: Any, names: Sequence[str]) -> int:
    """How many leading steps no parameter in `names` touches."""
    if type(estimator) is not Pipeline:
        return 0
    steps = [name for name, _ in estimator.steps]
    touched = {name.partition("__")[0] for name in names}
    if not touched <= set(steps):
        return 0
    return min(map(steps.index, touched | {steps[-1]}))


def through_transformers(model: Any, X: Any) -> tuple[Any, Any]:
    """A fitted pipeline's last estimator, and `X` as that sees it."""
    while type(model) is Pipeline:
        for _, step in model.steps[:-1]:
            X = X if step is None or isinstance(step, str) else step.transform(X)
        model = model.steps[-1][1]
    return model, X


class FoldCache:
    """Candidates cycle through the folds, so keeping the first that fit beats evicting any."""

    def __init__(self) -> None:
        self._folds: dict[int, Fold] = {}
        self._room = CACHE_BYTES

    def get(self, index: int, prepare: Callable[[], Fold]) -> Fold:
        if index not in self._folds:
            fold = prepare()
            if self._room > 0:
                self._room -= _size(fold)
            if self._room <= 0:
                return fold
            self._folds[index] = fold
        # An estimator is free to overwrite what it is given.
        return copy.deepcopy(self._folds[index])


def _size(fold: Fold) -> int:
    arrays: list[pickle.PickleBuffer] = []
    return len(pickle.dumps(fold, 5, buffer_callback=arrays.append)) + sum(array.raw().nbytes for array in arrays)
