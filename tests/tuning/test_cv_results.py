"""The order of the rows of `cv_results_`, and the estimates that pruned rows show."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator
from sklearn.datasets import load_diabetes
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.tree import DecisionTreeRegressor

from islands import IslandSearchCV, load_run
from islands.evolution.records import Candidate, Origin, Outcome, Record, State, Step
from islands.evolution.stopping import StopReason
from islands.runtime.result import Result
from islands.tuning.cv.cv_results import cv_results

X, y = load_diabetes(return_X_y=True)
TREE = DecisionTreeRegressor(random_state=0)
# The values of `min_samples_split` tie.
GRID = {"min_samples_split": [4, 2, 3], "max_depth": [1, 2]}


def assert_equals_grid_search(search):
    expected = GridSearchCV(search.estimator, search.param_distributions, cv=2).fit(X, y)
    assert search.cv_results_["params"] == search.result_.params == expected.cv_results_["params"]
    for name in ("mean_test_score", "rank_test_score"):
        assert search.cv_results_[name].tolist() == expected.cv_results_[name].tolist()
    assert (search.best_index_, search.best_params_) == (expected.best_index_, expected.best_params_)


@pytest.mark.parametrize(
    ("grid", "options"),
    [
        (GRID, {"n_jobs": 2}),
        ([GRID, {}, {"max_depth": [2, 1, 2]}], {}),
        (GRID, {"initial": [{"min_samples_split": 3, "max_depth": 2}]}),
        (GRID, {"strategy": None, "n_iter": 6, "racing": False}),
        ([GRID, {"max_depth": [2]}], {"strategy": "random", "n_iter": 100}),
    ],
)
def test_grid_results_are_in_the_order_of_grid_search(grid, options):
    options = {"cv": 2, "strategy": "grid", "n_iter": None, "n_jobs": 0, "random_state": 0} | options
    assert_equals_grid_search(IslandSearchCV(TREE, grid, **options).fit(X, y))


def test_grid_that_began_with_a_smaller_budget_resumes_in_the_order_of_grid_search(tmp_path):
    search = IslandSearchCV(TREE, GRID, cv=2, strategy="grid", n_jobs=0, run_dir=tmp_path)
    search.set_params(n_iter=3).fit(X, y).set_params(n_iter=None).fit(X, y)
    assert not search.result_.trials.trial.is_monotonic_increasing
    assert_equals_grid_search(search)
    assert search.result_.best_params == load_run(tmp_path).best_params != search.best_params_


def test_grid_continues_after_its_first_thirty_points_fail():
    grid = {"alpha": [-1, 1], "random_state": range(31)}
    with pytest.warns(FitFailedWarning, match="31 of 62"):
        search = IslandSearchCV(Ridge(), grid, cv=2, strategy="grid", n_iter=None, n_jobs=0).fit(X, y)
    assert search.cv_results_["params"] == list(ParameterGrid(grid))


def test_argmax_of_mean_test_score_is_the_best_candidate():
    space = {"max_depth": range(1, 9), "min_samples_leaf": range(1, 200)}
    options = {"scoring": ["r2", "neg_max_error"], "refit": "r2", "return_train_score": True}
    search = IslandSearchCV(TREE, space, n_iter=20, n_jobs=0, random_state=0, **options).fit(X, y)
    results = search.cv_results_
    assert results["state"].tolist() == search.result_.trials.state.tolist()
    assert set(results["state"]) == {"complete", "pruned"}
    assert np.argmax(results["mean_test_r2"]) == search.best_index_
    assert results["state"][np.argmax(results["mean_test_neg_max_error"])] == "complete"
    assert all(np.isfinite(column).all() for name, column in results.items() if name.startswith(("mean_", "std_")))
    missing = np.isnan([results[f"split{split}_test_r2"] for split in range(5)]).any(axis=0)
    assert missing.tolist() == (results["state"] == "pruned").tolist()


def build_results(rows):
    """Each row is a state, and a list of three split scores with None for a split that did not run."""
    records = []
    for trial, (state, scores) in enumerate(rows):
        steps = [Step((s,), metrics={"test_scores": s}, fold=fold) for fold, s in enumerate(scores) if s is not None]
        outcome = Outcome(state, (np.mean(scores),) if state is State.COMPLETE else (), steps=tuple(steps))
        records.append(Record(Candidate(trial, (), 0, 0, Origin.GIVEN), outcome))
    params = [{}] * len(rows)
    return cv_results(Result(records, params, [], (1.0,), StopReason.EXHAUSTED), params, 3, np.nan, False)


def test_pruned_row_is_estimated_from_its_difference_to_the_best_row():
    results = build_results(
        [
            (State.FAILED, [None] * 3),
            (State.PRUNED, [7, None, None]),
            (State.PRUNED, [None, 2, None]),
            (State.COMPLETE, [9, 3, 3]),
            (State.COMPLETE, [0, 0, 0]),
        ]
    )
    assert results["mean_test_score"].tolist() == pytest.approx([np.nan, 3, 4, 5, 0], nan_ok=True)
    assert results["rank_test_score"].tolist() == [5, 4, 3, 1, 2]


SCORES = st.lists(st.floats(-1e12, 1e12), min_size=3, max_size=3)


@given(st.lists(SCORES, min_size=1, max_size=3), st.lists(SCORES, min_size=1, max_size=3))
def test_pruned_mean_is_finite_and_below_the_best_complete_mean(complete, pruned):
    rows = [(State.PRUNED, [scores[0], None, scores[2]]) for scores in pruned]
    means = build_results(rows + [(State.COMPLETE, scores) for scores in complete])["mean_test_score"]
    assert np.isfinite(means).all()
    assert means[: len(pruned)].max() < means[len(pruned) :].max()


class NearTie(BaseEstimator):
    """The challenger is slightly better on every fold but fold 1, on which the second trial begins."""

    def __init__(self, is_challenger=False):
        self.is_challenger = is_challenger

    def fit(self, X, y):
        return self

    def score(self, X, y):
        fold = int(y[0]) // 20
        return [0.7, 0.75, 0.8, 0.65, 0.85][fold] + self.is_challenger * (-0.01 if fold == 1 else 0.02)


def test_near_tie_in_a_small_space_runs_every_fold():
    search = IslandSearchCV(NearTie(), {"is_challenger": [False, True]}, n_jobs=0, random_state=0)
    assert search.fit(np.zeros((100, 1)), np.arange(100)).best_params_ == {"is_challenger": True}
