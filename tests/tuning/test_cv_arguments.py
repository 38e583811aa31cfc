"""IslandSearchCV and IslandFeatureSelector give their arguments the meaning that GridSearchCV gives them."""

import os
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn import clone, config_context
from sklearn.datasets import make_regression
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from islands import IslandFeatureSelector, IslandSearchCV

lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names|The argument 'eval_set'")

X, y = make_regression(60, 3, n_informative=2, noise=10, random_state=0)
ROWS = np.arange(len(y))
WEIGHTS = np.linspace(0.1, 3, len(y))
PAIRS = list(KFold(3).split(X))
LIGHTGBM = lightgbm.LGBMRegressor(n_estimators=3, min_child_samples=5, verbose=-1, n_jobs=1)
XGBOOST = xgboost.XGBRegressor(n_estimators=3, n_jobs=1)
PIPELINE = Pipeline([("scale", StandardScaler()), ("model", Ridge())])


def assert_search_equals_grid_search(estimator, grid, make_cv=lambda: 2, **fit_params):
    search = IslandSearchCV(estimator, grid, cv=make_cv(), n_jobs=0, racing=False).fit(X, y, **fit_params)
    expected = GridSearchCV(estimator, grid, cv=make_cv()).fit(X, y, **fit_params)
    assert search.cv_results_["params"] == expected.cv_results_["params"]
    assert search.cv_results_["mean_test_score"] == pytest.approx(expected.cv_results_["mean_test_score"])


def assert_selector_equals_grid_search(estimator, make_cv=lambda: 2, scoring=None, **fit_params):
    selector = IslandFeatureSelector(estimator, cv=make_cv(), scoring=scoring, n_jobs=0).fit(X, y, **fit_params)
    expected = GridSearchCV(estimator, {}, cv=make_cv(), scoring=scoring).fit(selector.transform(X), y, **fit_params)
    assert selector.best_score_ == pytest.approx(expected.best_score_)


class LockedKFold(KFold):
    def __init__(self):
        super().__init__(3)
        self.lock = threading.Lock()


SPLITTERS = {
    "generator": lambda: KFold(3).split(X),
    "lists": lambda: [[train.tolist(), test.tolist()] for train, test in PAIRS],
    "tuples": lambda: [(tuple(train), tuple(test)) for train, test in PAIRS],
    "masks": lambda: [(np.isin(ROWS, train), np.isin(ROWS, test)) for train, test in PAIRS],
    "series": lambda: [(pd.Series(ROWS < 40), pd.Index(ROWS[40:]))],
    "predefined": lambda: PredefinedSplit(ROWS % 3 - 1),
    "not_copyable": LockedKFold,
}


@pytest.mark.parametrize("make_cv", SPLITTERS.values(), ids=SPLITTERS)
def test_splitter_has_the_meaning_of_grid_search(make_cv):
    assert_search_equals_grid_search(Ridge(), {"alpha": [1, 9]}, make_cv, sample_weight=WEIGHTS)
    assert_selector_equals_grid_search(Ridge(), make_cv, sample_weight=WEIGHTS)


def test_split_of_ranges_equals_split_of_arrays():
    searches = [
        IslandSearchCV(Ridge(), {"alpha": [1]}, cv=[(rows[:40], rows[40:])], n_jobs=0) for rows in (range(60), ROWS)
    ]
    assert len({search.fit(X, y, sample_weight=WEIGHTS).best_score_ for search in searches}) == 1


@pytest.mark.parametrize(
    "cv", [[(ROWS, [0.5])], [(ROWS, [60])], [(ROWS, [True, False])], [1, 2], [(ROWS, ROWS, ROWS)], KFold, 61]
)
def test_invalid_splits_are_rejected(cv):
    with pytest.raises(ValueError, match="cv must yield"):
        IslandSearchCV(Ridge(), {"alpha": [1]}, cv=cv).fit(X, y)


class LockedRidge(Ridge):
    def __init__(self, alpha=1.0):
        super().__init__(alpha)
        self.lock = threading.Lock()

    def fit(self, X, y):
        return super().fit(X, y)


class RidgeWithFitLock(Ridge):
    def fit(self, X, y, lock):
        with lock:
            return super().fit(X, y)


def make_locked_scorer(lock):
    return lambda model, X, y: model.score(X, y) + lock.locked()


@pytest.mark.parametrize(
    ("estimator", "scoring", "fit_params"),
    [
        (LockedRidge(), None, {}),
        (Ridge(), make_locked_scorer(threading.Lock()), {}),
        (RidgeWithFitLock(), None, {"lock": threading.Lock()}),
    ],
)
def test_unpicklable_argument_works_at_the_default_n_jobs(estimator, scoring, fit_params, tmp_path):
    options = {"cv": 2, "scoring": scoring}
    expected = GridSearchCV(estimator, {"alpha": [1]}, **options).fit(X, y, **fit_params).best_score_
    search = IslandSearchCV(estimator, {"alpha": [1]}, run_dir=tmp_path, **options)
    assert search.fit(X, y, **fit_params).best_score_ == expected
    assert IslandFeatureSelector(estimator, parsimony=0, **options).fit(X, y, **fit_params).best_score_ >= expected
    for worker_option in ({"n_jobs": 1}, {"timeout": 60}):
        with pytest.raises(TypeError, match="cannot be sent to a worker"):
            IslandSearchCV(estimator, {"alpha": [1]}, **options, **worker_option).fit(X, y, **fit_params)


def test_default_n_jobs_uses_a_worker_unless_a_choice_is_unpicklable():
    def get_fit_pid(model):
        search = IslandSearchCV(PIPELINE, {"model": [model]}, cv=2, scoring=lambda *_: os.getpid())
        return search.fit(X, y).best_score_

    assert get_fit_pid(LockedRidge()) == os.getpid() != get_fit_pid(Ridge())


def test_empty_list_of_grids_is_rejected():
    with pytest.raises(ValueError, match="no parameters"):
        IslandSearchCV(Ridge(), []).fit(X, y)


def test_selector_accepts_lists():
    selector = IslandFeatureSelector(Ridge(), cv=2, n_jobs=0)
    assert clone(selector).fit(X.tolist(), y.tolist()).best_score_ == selector.fit(X, y).best_score_


def test_selector_rejects_several_metrics():
    with pytest.raises(ValueError, match="scoring must return one number"):
        IslandFeatureSelector(Ridge(), scoring=lambda *_: {"r2": 1}, n_jobs=0).fit(X, y)


def test_selector_routes_metadata_also_inside_a_pipeline():
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight="fit_weight")
        scorer = get_scorer("r2").set_score_request(sample_weight="score_weight")
        params = {"fit_weight": WEIGHTS, "score_weight": WEIGHTS[::-1], "groups": ROWS % 4}
        assert_selector_equals_grid_search(ridge, lambda: GroupKFold(2), scorer, **params)
        selector = IslandFeatureSelector(ridge, cv=GroupKFold(2), scoring=scorer, n_jobs=0)
        nested = make_pipeline(clone(selector), ridge).fit(X, y, **params)[0]
        assert nested.best_score_ == selector.fit(X, y, **params).best_score_


@pytest.mark.parametrize(
    ("estimator", "make_params"),
    [
        (LIGHTGBM, lambda X: {"eval_set": [(X[:9], y[:9])], "callbacks": [lightgbm.early_stopping(1, verbose=False)]}),
        (XGBOOST, lambda X: {"eval_set": [(X[:9], y[:9])], "verbose": False, "feature_weights": np.ones(X.shape[1])}),
        (HistGradientBoostingRegressor(max_iter=3, early_stopping=True), lambda X: {"X_val": X[:9], "y_val": y[:9]}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*feature_weights")
def test_validation_data_reaches_the_estimator_with_the_selected_columns(estimator, make_params):
    assert_search_equals_grid_search(estimator, {"learning_rate": [0.1, 0.5]}, **make_params(X))
    selector = IslandFeatureSelector(estimator, max_features=1, cv=2, n_jobs=0).fit(X, y, **make_params(X))
    selected = selector.transform(X)
    assert (
        selector.best_score_ == GridSearchCV(estimator, {}, cv=2).fit(selected, y, **make_params(selected)).best_score_
    )


@pytest.mark.parametrize("feature", [1, "store"])
def test_selector_renumbers_categorical_features(feature):
    table = pd.DataFrame({"noise": X[:, 0], "store": ROWS % 6})
    estimator = clone(LIGHTGBM).set_params(min_data_per_group=1, cat_smooth=0, num_leaves=2, learning_rate=1)
    selector = IslandFeatureSelector(estimator, max_features=1, cv=2, n_jobs=0)
    selector.fit(table, ROWS % 2, categorical_feature=[feature])
    expected = GridSearchCV(estimator, {}, cv=2).fit(table[["store"]], ROWS % 2, categorical_feature=[0])
    assert selector.best_score_ == expected.best_score_


def test_selector_rejects_a_precomputed_kernel():
    with pytest.raises(ValueError, match="precomputed matrix"):
        IslandFeatureSelector(KernelRidge(kernel="precomputed")).fit(X @ X.T, y)


def test_scorer_that_raises_on_the_training_rows_does_not_fail_the_candidate():
    def score_test_rows(model, X, y):
        assert len(y) == 20
        return {"r2": model.score(X, y)}

    options = {"cv": 3, "n_jobs": 0, "scoring": score_test_rows, "refit": "r2", "return_train_score": True}
    with pytest.warns(UserWarning, match="Scoring failed"):
        search = IslandSearchCV(Ridge(), {"alpha": [1]}, **options).fit(X, y)
    assert search.best_score_ > 0.9
    assert np.isnan(search.cv_results_["mean_train_r2"]).all()


class KeywordRidge(Ridge):
    def set_params(self, **params):
        return super().set_params(alpha=float(params["alphas"]))


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (clone(PIPELINE).set_params(model=LIGHTGBM), {"model__num_leaves": [2, 4], "model__verbosity": [-1]}),
        (make_pipeline(lightgbm.LGBMRegressor(n_estimators=2, n_jobs=1)), {"lgbmregressor__verbose": [-1]}),
        (
            PIPELINE,
            [
                {"model": [HistGradientBoostingRegressor(max_iter=2)], "model__max_bins": [7]},
                {"model": [LIGHTGBM], "model__max_bin": [7]},
                {"model": [XGBOOST], "model__eta": [0.1]},
            ],
        ),
        (LIGHTGBM, {"num_leaf": [31], "colsample_bynode": [1.0], "n_iter": [2]}),
        (PIPELINE, {"steps": [[("tree", DecisionTreeRegressor(random_state=0))]], "tree__max_depth": [1, 2]}),
        (
            PIPELINE,
            {
                "model": [BaggingRegressor(n_estimators=2, random_state=0)],
                "model__estimator": [LIGHTGBM],
                "model__estimator__max_bin": [7],
            },
        ),
        (KeywordRidge(), {"alphas": [1, 2]}),
    ],
)
def test_name_that_the_estimator_takes_is_accepted(estimator, grid):
    search = IslandSearchCV(estimator, grid, cv=2, n_jobs=0, racing=False).fit(X, y)
    expected = GridSearchCV(estimator, grid, cv=2).fit(X, y)
    assert search.cv_results_["mean_test_score"] == pytest.approx(expected.cv_results_["mean_test_score"])


def test_name_that_only_the_estimator_of_another_dict_takes_is_rejected():
    grid = [
        {"model": [DecisionTreeRegressor()], "model__max_depth": [1]},
        {"model": [Ridge()], "model__max_depth": [1]},
    ]
    with pytest.raises(ValueError, match="Invalid parameter 'model__max_depth'"):
        IslandSearchCV(PIPELINE, grid).fit(X, y)


SHARED_OPTIONS = {"racing": "off", "n_iter": True, "n_jobs": 0.5, "random_state": True, "islands": None, "cv": "3"}


@pytest.mark.parametrize(
    ("search", "options"),
    [
        (IslandSearchCV(Ridge(), {"alpha": [1]}), {"staging": 0.5, "screening": "no", "initial": None}),
        (IslandFeatureSelector(Ridge()), {"verbose": "yes", "max_features": True, "parsimony": "0.1"}),
    ],
)
def test_option_of_the_wrong_type_is_rejected(search, options):
    for name, value in (SHARED_OPTIONS | options).items():
        with pytest.raises(ValueError, match=rf"^(The ')?{name}\b"):
            clone(search).set_params(**{name: value}).fit(X, y)
