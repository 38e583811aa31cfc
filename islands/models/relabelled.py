"""Lets XGBoost learn from a fold that lacks a class."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone


class Relabelled(ClassifierMixin, BaseEstimator):
    """Gives `estimator` the labels 0, 1, 2, ... without a gap."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, codes)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[self.estimator_.predict(X)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self.estimator_.predict_proba(X)
