"""Scores subsets of columns: one by cross-validation, or each column roughly, on its own."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import clone, config_context
from sklearn.base import is_classifier
from sklearn.feature_selection import f_classif, f_regression
from sklearn.utils import _safe_indexing

from islands.evolution.records import Step
from islands.space import Genome
from islands.tuning.cv.validation import Split, Validation
from islands.tuning.features.fit_params import select_param_columns


@dataclass(frozen=True)
class SubsetEvaluator:
    validation: Validation
    splits: Sequence[Split]
    parsimony: float

    @property
    def steps(self) -> int:
        return len(self.splits)

    def __call__(self, genome: Genome, step: int, variants: object) -> list[Step]:
        validation, (train, test), columns = self.validation, self.splits[step], np.flatnonzero(genome)
        X = _safe_indexing(validation.X, columns, axis=1)
        validation = replace(validation, fit_params=select_param_columns(validation.fit_params, validation.X, columns))
        with config_context(**validation.config):
            model = clone(validation.estimator)
            validation.fit(model, _safe_indexing(X, train), _rows(validation.y, train), train)
            score = validation.score(model, _safe_indexing(X, test), _rows(validation.y, test), test)
        if isinstance(score, dict):
            raise TypeError(f"scoring must return one number, but it returned the metrics {list(score)}.")
        # Relative to the score, and to the subset's size, so that one setting suits any metric and any width.
        toll = self.parsimony * abs(score) * math.log2(len(columns)) if math.isfinite(score) else 0.0
        return [Step((score - toll,), metrics={"test_score": score})]


def relevance_ranking(validation: Validation) -> np.typing.NDArray[np.intp] | None:
    """The columns by their F statistic, the highest first. None for data that has none, such as text."""
    statistic = f_classif if is_classifier(validation.estimator) else f_regression
    X = validation.X if hasattr(validation.X, "tocsr") else _without_gaps(validation.X)
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.argsort(-np.nan_to_num(statistic(X, np.asarray(validation.y))[0], nan=0.0), kind="stable")
    except (TypeError, ValueError):
        return None


def _without_gaps(X: Any) -> Any:
    numbers = np.asarray(X)
    if numbers.dtype.kind != "f" or not (gaps := np.isnan(numbers)).any():
        return X
    with warnings.catch_warnings(action="ignore"):
        return np.where(gaps, np.nan_to_num(np.nanmean(numbers, axis=0)), numbers)


def _rows(y: Any, rows: Any) -> Any:
    return None if y is None else _safe_indexing(y, rows)
