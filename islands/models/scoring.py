"""The metric by which models are compared, checked before any is fitted."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from difflib import get_close_matches

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer, get_scorer_names

from islands.exceptions import build_value_error
from islands.models.splits import Split
from islands.models.target import Target, Task

DEFAULT_SCORING = {Task.CLASSIFICATION: "accuracy", Task.REGRESSION: "r2"}


def check_name(scoring: str) -> None:
    names = get_scorer_names()
    if scoring not in names:
        close = get_close_matches(scoring, names, n=3)
        hint = f"Did you mean {' or '.join(close)}?" if close else f"The metrics are {', '.join(names)}."
        raise build_value_error("{scoring} is not one of scikit-learn's metrics. {}", hint, scoring=scoring)


def perfect_score(scoring: str) -> float | None:
    """None for a metric that has no upper end."""
    if scoring in ("mutual_info_score", "positive_likelihood_ratio"):
        return None
    return 0.0 if scoring.startswith("neg_") else 1.0


def baseline(scoring: str, target: Target, split: Split) -> float:
    """The score of always predicting the commonest class, or the mean."""
    guesser = DummyClassifier() if target.task is Task.CLASSIFICATION else DummyRegressor()
    guesser.fit(split.train[:, None], target.y[split.train])
    with warnings.catch_warnings(action="ignore"):
        return float(get_scorer(scoring)(guesser, split.test[:, None], target.y[split.test]))


def check_splits(scoring: str, target: Target, splits: Iterable[Split]) -> None:
    """What defeats a constant guess would fail every trial."""
    for split in splits:
        if target.classes and len(np.unique(target.y[split.train])) < 2:
            only = target.classes[target.y[split.train[0]]]
            raise ValueError(f"The training rows of one split all have the class {only!r}. The others need more rows.")
        try:
            problem = "a split has too few test rows, or lacks a class" * math.isnan(baseline(scoring, target, split))
        except ValueError as error:
            problem = str(error).rstrip(".")
        if problem:
            template = "The metric {} cannot be computed for {!r}: {}. Choose another {scoring}, or fewer {folds}."
            raise build_value_error(template, scoring, target.name, problem)
