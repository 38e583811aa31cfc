"""Checks and defaults of the options that `IslandSearchCV` and `IslandFeatureSelector` share."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils._param_validation import Interval

from islands.runtime.ranks.pickling import Pickler
from islands.space import Space
from islands.tuning.cv.validation import Validation

# The engine checks the options that have the same name there, such as `max_time`.
SHARED_CONSTRAINTS: dict[str, Any] = {
    **{name: BaseSearchCV._parameter_constraints[name] for name in ("estimator", "cv", "n_jobs", "verbose")},
    "n_iter": [Interval(Integral, 1, None, closed="left"), None],
    "random_state": ["random_state"],
    "islands": [Interval(Integral, 1, None, closed="left")],
    "racing": ["boolean"],
}
_INTEGER_OPTIONS = ("n_iter", "n_jobs", "random_state", "islands", "max_features")


def reject_boolean_integers(estimator: Any) -> None:
    """scikit-learn's constraints accept True and False as integers."""
    for name in _INTEGER_OPTIONS:
        if isinstance(value := getattr(estimator, name, None), bool):
            raise ValueError(f"{name} must be an integer, got {name}={value}.")


def choose_worker_count(
    n_jobs: int | None, validation: Validation, space: Space | None = None, *, worker_options: Sequence[object]
) -> int:
    """scikit-learn pickles nothing at `n_jobs=None`, so what cannot be pickled is then evaluated in this process.

    `worker_options` are the values of the options that need a worker process, such as `timeout`.
    """
    if n_jobs is not None:
        return n_jobs
    if all(option is None for option in worker_options):
        try:
            # The callback keeps arrays from being copied.
            pickler = Pickler(io.BytesIO(), protocol=5, buffer_callback=lambda _: None)
            pickler.dump((replace(validation, X=None, y=None), space))
        except Exception:
            return 0
    return 1
