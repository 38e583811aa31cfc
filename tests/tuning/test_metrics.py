"""A quickened scorer must give the library's number to the last bit, and its errors and warnings too."""

import copy
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import accuracy_score, check_scoring, get_scorer, make_scorer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from islands import IslandSearchCV
from islands.tuning.cv.metrics import quickened

ERRORS = ["r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error"]
NAMES = ["accuracy", "neg_log_loss", "roc_auc", *ERRORS]


def behaviour(metric, true, guessed):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer = repr(metric(true, guessed))
        except (TypeError, ValueError) as error:
            answer = repr(error)
    return answer, [str(warning.message) for warning in caught]


def plain_case(name, rng):
    rows, width = rng.integers(5, 400), rng.choice([np.float64, np.float32])
    if name in ERRORS:
        true = rng.normal(50, 30, rows)
        return true.astype(int) if rows % 2 else true, rng.normal(true, 9)
    count = 2 if name == "roc_auc" else rng.integers(2, 5)
    words = np.array(["b", "a", "d", "c"])
    labels = [np.arange(4) * 3 - 1, words, words.astype(object), np.arange(4.0)][rng.integers(4)][:count]
    true = labels[rng.permutation(np.arange(rows) % count)]
    if name == "accuracy":
        return true, rng.choice(labels, rows)
    chances = rng.dirichlet([0.3] * count, rows)
    return true, (chances[:, 1].round(rng.integers(6)) if count == 2 else chances).astype(
        width if name == "roc_auc" else float
    )


@pytest.mark.parametrize("name", NAMES)
def test_plain_input_gives_the_same_bits_without_the_library(name, monkeypatch):
    rng, scorer = np.random.default_rng(0), get_scorer(name)
    cases = [plain_case(name, rng) for _ in range(100)]
    expected = [scorer._score_func(*case) for case in cases]
    for module in ("_classification", "_regression", "_ranking"):
        monkeypatch.setattr(f"sklearn.metrics.{module}.check_consistent_length", None)
    metric = quickened(scorer, None)._score_func
    assert [metric(*case) for case in cases] == expected
    assert [metric(pd.Series(true), guessed) for true, guessed in cases[:20]] == expected[:20]


ODD = [
    np.array(values)
    for values in (
        [0, 1, 1],
        [1, 1, 1],
        [0, 1, 2],
        [0.2, 0.5, 0.9],
        [0.2, np.nan, 0.9],
        [0.2, np.inf, -3],
        ["a", "b", "a"],
        ["a", None, "b"],
        [True, False, True],
        [[0, 1], [1, 1], [1, 0]],
        [[0.2], [0.5], [0.9]],
        [[0.2, 0.1], [0.5, 0.5], [0.1, 0.9]],
        [0.5],
        [1],
        [],
    )
]
ODD += [ODD[3].astype(np.float32), ODD[3].astype(np.float16), pd.Series([0, None, 1], dtype="Int64"), [0, 1, 0]]


@pytest.mark.parametrize("name", NAMES)
def test_odd_input_is_treated_as_the_library_treats_it(name):
    scorer = get_scorer(name)
    metric = quickened(scorer, None)._score_func
    for true in ODD:
        for guessed in ODD:
            assert behaviour(metric, true, guessed) == behaviour(scorer._score_func, true, guessed), (true, guessed)


class OwnScore(Ridge):
    def score(self, X, y):
        return 7.0


class WithoutClasses(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.threshold_ = X[:, 0].mean()
        return self

    def predict(self, X):
        return (X[:, 0] > self.threshold_).astype(int)


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_a_search_scores_plain_input_without_the_library(scoring, monkeypatch):
    X, y = load_iris(return_X_y=True)
    expected = cross_val_score(Ridge(), X, y, cv=2).mean()
    monkeypatch.setattr("sklearn.metrics._regression.check_consistent_length", None)
    assert IslandSearchCV(Ridge(), {"alpha": [1]}, cv=2, scoring=scoring, n_jobs=0).fit(X, y).best_score_ == expected


@pytest.mark.parametrize(
    "model", [LogisticRegression(max_iter=500), Ridge(), PoissonRegressor(), OwnScore(), WithoutClasses()]
)
def test_the_default_is_the_models_own_score(model):
    X, y = load_iris(return_X_y=True)
    for fitted in (model.fit(X, y), make_pipeline(StandardScaler(), copy.copy(model)).fit(X, y)):
        assert quickened(check_scoring(fitted), fitted)(fitted, X, y) == fitted.score(X, y)


def test_a_metrics_options_are_kept_and_the_users_scorer_is_left_alone():
    X, y = load_iris(return_X_y=True)
    model, scorer = LogisticRegression(max_iter=500).fit(X, y), make_scorer(accuracy_score, normalize=False)
    assert quickened(scorer, model)(model, X, y) == scorer(model, X, y) > 100
    assert scorer._score_func is accuracy_score
