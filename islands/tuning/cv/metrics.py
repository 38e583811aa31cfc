"""The commonest metrics, without scikit-learn's checks, which on a small fold cost far more than the arithmetic.

Each gives the library's very number for plain input, and None for any other, which is then left to the library.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.pipeline import Pipeline

Values = NDArray[Any]
Metric = Callable[..., Any]

_OWN_METRICS = {ClassifierMixin.score: metrics.accuracy_score, RegressorMixin.score: metrics.r2_score}


def quickened(scorer: Any, model: Any) -> Any:
    """A scorer that gives `model` the same scores."""
    if type(scorer) is _PassthroughScorer:
        last = model.steps[-1][1] if type(model) is Pipeline else model
        own = _OWN_METRICS.get(getattr(type(last), "score", None))
        return (lambda model, X, y: _quick(own)(y, model.predict(X))) if own else scorer
    if type(scorer) is _MultimetricScorer:
        scorer = copy.copy(scorer)
        scorer._scorers = {name: quickened(one, model) for name, one in scorer._scorers.items()}
    elif type(scorer) is _Scorer:
        scorer = copy.copy(scorer)
        scorer._score_func = _quick(scorer._score_func)
    return scorer


def _quick(metric: Metric) -> Metric:
    return next((quick for library, quick in _QUICK if library is metric), metric)


def _accuracy(true: Values, guessed: Values) -> Any:
    alike = (true.dtype.kind in "OU") == (guessed.dtype.kind in "OU")
    return (true == guessed).mean() if alike and _are_labels(true) and _are_labels(guessed) else None


def _log_loss(true: Values, chances: Values) -> Any:
    # Releases of the library differ in how they sum single precision.
    if not _are_labels(true) or chances.dtype != float or not 0 <= chances.min() <= chances.max() <= 1:
        return None
    classes, codes = np.unique(true, return_inverse=True)
    table = np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances
    margin = np.finfo(table.dtype).eps
    if table.shape[1:] != classes.shape or len(classes) < 2 or abs(table.sum(axis=1) - 1).max() > margin**0.5:
        return None
    return -np.log(table[np.arange(len(true)), codes].clip(margin, 1 - margin)).mean()


def _roc_auc(true: Values, ratings: Values) -> Any:
    if not _are_labels(true) or not _are_reals(ratings) or len(classes := np.unique(true)) != 2:
        return None
    levels, places = np.unique(-ratings, return_inverse=True)
    steps = np.array([np.bincount(places[true == label], minlength=len(levels)) for label in classes])
    # A straight stretch of the curve is one trapezoid, which matters to the last digit.
    corners = np.append((steps[:, 1:] != steps[:, :-1]).any(axis=0), True)
    corners[0] = True
    false_rate, true_rate = (np.append(0, row.cumsum()[corners]) / row.sum() for row in steps)
    return (np.diff(false_rate) * (true_rate[1:] + true_rate[:-1]) / 2).sum()


def _of_errors(formula: Callable[[Values, Values], Any]) -> Metric:
    def metric(true: Values, guessed: Values) -> Any:
        if true.dtype.kind in "iu":
            true = true.astype(float)
        # Releases of the library differ in the precision that they use for single-precision predictions.
        plain = true.dtype == guessed.dtype == float and _are_reals(true) and _are_reals(guessed)
        return formula(true, true - guessed) if plain else None

    return metric


def _r2(true: Values, errors: Values) -> Any:
    spread = ((true - true.mean()) ** 2).sum()
    return 1 - (errors**2).sum() / spread if spread else None


def _are_labels(values: Values) -> bool:
    if values.dtype == object:
        return values.ndim == 1 and set(map(type, values)) == {str}
    whole = _are_reals(values) and abs(values).max() < 2**31 and (values == values.round()).all()
    return bool(whole) or (values.ndim == 1 and values.dtype.kind in "biuU")


def _are_reals(values: Values) -> bool:
    return values.ndim == 1 and values.dtype in (np.float64, np.float32) and bool(np.isfinite(values).all())


def _before(library: Metric, quick: Metric) -> tuple[Metric, Metric]:
    @wraps(library)
    def metric(true: Any, guessed: Any, **options: Any) -> Any:
        plain = not options and type(guessed) is np.ndarray and guessed.ndim > 0
        plain = plain and len(guessed) > 0 and (known := np.asarray(true)).shape == guessed.shape[:1]
        score = quick(known, guessed) if plain else None
        return library(true, guessed, **options) if score is None else float(score)

    return library, metric


_QUICK = (
    _before(metrics.accuracy_score, _accuracy),
    _before(metrics.log_loss, _log_loss),
    _before(metrics.roc_auc_score, _roc_auc),
    _before(metrics.r2_score, _of_errors(_r2)),
    _before(metrics.mean_squared_error, _of_errors(lambda _, errors: (errors**2).mean())),
    _before(metrics.root_mean_squared_error, _of_errors(lambda _, errors: np.sqrt((errors**2).mean()))),
    _before(metrics.mean_absolute_error, _of_errors(lambda _, errors: abs(errors).mean())),
)
