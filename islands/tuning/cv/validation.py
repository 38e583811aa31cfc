"""A cross-validation as the user has asked for it: the data, the folds, and how a model is fitted and scored."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.model_selection._validation import _score
from sklearn.utils.validation import _check_method_params, _num_samples

from islands.evolution.randomness import seeded_globals
from islands.runs.digests.format_1 import Digest
from islands.runs.fingerprint import Fingerprint, digest, get_format_1
from islands.tuning.cv.metrics import quickened

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True, kw_only=True)
class Validation:
    """What is asked of each fold. With several metrics, `metric` drives the search; if it is None, the first."""

    estimator: Any
    X: Any
    y: Any
    scorer: Any
    metric: str | None = None
    fit_params: Mapping[str, Any]
    score_params: Mapping[str, Any]
    train_scores: bool = False
    config: Mapping[str, Any]
    times_predictions: bool = False
    raises_errors: bool = False

    @property
    def allows_shortcuts(self) -> bool:
        """Whether a score depends on predictions alone, and nothing but weights bears on the fit."""
        if self.times_predictions:
            return False  # only the whole, real model takes the real time
        scorers = self.scorer._scorers.values() if isinstance(self.scorer, _MultimetricScorer) else [self.scorer]
        routed = self.config["enable_metadata_routing"] and (self.fit_params or self.score_params)
        only_weights = all(name.rpartition("__")[2] == "sample_weight" for name in self.fit_params)
        return all(type(scorer) in (_Scorer, _PassthroughScorer) for scorer in scorers) and only_weights and not routed

    def fit(self, model: Any, X: Any, y: Any, rows: NDArray[np.intp] | None = None) -> None:
        data = (X,) if y is None else (X, y)
        model.fit(*data, **_check_method_params(self.X, self.fit_params, rows))

    def score(self, model: Any, X: Any, y: Any, rows: NDArray[np.intp], *, required: bool = True) -> Any:
        """A score that is not `required`, or whose metric does not drive the search, is NaN if the scorer raises."""
        params = _check_method_params(self.X, self.score_params, rows)
        several = isinstance(self.scorer, _MultimetricScorer)
        scorer = self.scorer if params else quickened(self.scorer, model)
        raises = self.raises_errors or (required and not several)
        scores = _score(model, X, y, scorer, params, "raise" if raises else np.nan)
        if several and required and np.isnan(self.driving_score(scores)):
            _score(model, X, y, _MultimetricScorer(scorers=self.scorer._scorers, raise_exc=True), params)
        return {name: float(score) for name, score in scores.items()} if isinstance(scores, dict) else float(scores)

    def driving_score(self, scores: Any) -> float:
        if not isinstance(scores, dict):
            return scores
        # A `refit` that names no metric is refused once the scorer's names are known.
        if self.metric in scores:
            return scores[self.metric]
        # The user has not chosen the first metric, so its NaN must not discard the candidate's other metrics.
        is_nan = np.isnan(values := list(scores.values()))
        return -np.inf if is_nan[0] and not is_nan.all() else values[0]

    def fingerprint(self, splits: Sequence[Split] = ()) -> Fingerprint:
        # The default scorer holds the estimator, whose change is named on its own.
        scoring = None if isinstance(self.scorer, _PassthroughScorer) else self.scorer
        # Without `metric`, the first of several metrics drives the search. Format 1 does not cover their order.
        first_metric = list(getattr(scoring, "_scorers", ()))[:1] if self.metric is None else []
        scorer = Digest(digest([scoring, self.metric, *first_metric]), get_format_1(digest([scoring, self.metric])))
        return {
            "the data X": digest(self.X),
            "the target y": digest(self.y),
            "the estimator": digest(self.estimator),
            "the scorer": scorer,
            "the fit parameters": digest([self.fit_params, self.score_params]),
        } | ({"the folds": digest(splits)} if splits else {})


def split(cv: Any, X: Any, y: Any, params: Mapping[str, Any], seed: int) -> list[Split]:
    """Return the splits as `cv` yields them, which is the form that stored digests cover."""
    # A RandomState in `cv` would advance with each call. A splitter that holds a lock or a generator has no copy.
    with suppress(Exception):
        cv = copy.deepcopy(cv)
    try:
        # An unseeded shuffle draws from the global generator.
        with seeded_globals(seed % 2**32):
            splits = list(cv.split(X, y, **params))
    except (TypeError, ValueError) as error:
        raise ValueError(f"cv must yield (train, test) pairs, but splitting X failed: {error}") from error
    if not splits:
        raise ValueError("No fits were performed: `cv` yields no folds.")
    return splits


def convert_to_indices(splits: Sequence[Any], X: Any) -> list[Split]:
    """Convert splits given as boolean masks, slices or any sequences of integers to arrays of row indices."""

    def convert_rows(rows: Any) -> NDArray[np.intp]:
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
            return rows
        return np.arange(_num_samples(X))[rows if isinstance(rows, slice) else np.asarray(rows)]

    try:
        return [(convert_rows(train), convert_rows(test)) for train, test in splits]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(f"cv must yield (train, test) pairs that select rows of X: {error}.") from None
