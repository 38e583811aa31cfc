"""Runs the installed scikit-learn's tests of GridSearchCV and RandomizedSearchCV against IslandSearchCV."""

import importlib
import inspect
import re
from unittest import mock

import numpy as np
import pytest

from islands import IslandSearchCV

# docs/scikit-learn.md describes each difference in behaviour.
EXPECTED_FAILURES = {
    "The error or warning has another text.": [
        "test_grid_search_bad_param_grid",
        "test_empty_cv_iterator_error",
        "test_grid_search_classifier_all_fits_fail",
        "test_callable_multimetric_clf_all_fits_fail",
    ],
    "A candidate ends at its first failed or NaN split, so the warning counts candidates.": [
        "test_grid_search_failing_classifier",
        "test_callable_multimetric_error_failing_clf",
        "test_searchcv_raise_warning_with_non_finite_score",
    ],
    "A search in which every score is NaN raises an error, instead of returning its first candidate.": [
        "test_search_cv_results_none_param",
        "test_unsupported_sample_weight_scorer",
    ],
    "The splits are counted, so a wrong get_n_splits is no error.": ["test_random_search_bad_cv"],
    "verbose shows progress, not a line per split.": ["test_search_cv_verbose_3"],
    "The test expects the candidates that ParameterSampler draws for its seed.": ["test_search_with_2d_array"],
}
# These are expected to fail too, but not strictly: they include cases for scikit-learn's halving searches.
CALLBACK_TEST_PREFIX = "test_search_callbacks_"
# These inspect an object that the scorer mutates, so they run with n_jobs=0.
IN_PROCESS_TESTS = ("test_multi_metric_search_forwards_metadata",)


class RandomizedSearchCV(IslandSearchCV):
    """IslandSearchCV with scikit-learn's default `n_iter`, and without racing: the tests read every split's score."""

    def __init__(
        self,
        estimator,
        param_distributions,
        *,
        n_iter=10,
        scoring=None,
        n_jobs=None,
        refit=True,
        cv=None,
        verbose=0,
        pre_dispatch="2*n_jobs",
        random_state=None,
        error_score=np.nan,
        return_train_score=False,
        comm=None,
        warm_start=None,
    ):
        super().__init__(**get_arguments(locals()), racing=False)

    def fit(self, X, y=None, **params):
        return drop_extra_results(super().fit(X, y, **params))


class GridSearchCV(IslandSearchCV):
    """IslandSearchCV as docs/migrating.md configures it for a grid."""

    def __init__(
        self,
        estimator,
        param_grid,
        *,
        scoring=None,
        n_jobs=None,
        refit=True,
        cv=None,
        verbose=0,
        pre_dispatch="2*n_jobs",
        error_score=np.nan,
        return_train_score=False,
        comm=None,
        warm_start=None,
    ):
        arguments = get_arguments(locals())
        super().__init__(param_distributions=arguments.pop("param_grid"), **arguments, strategy="grid", n_iter=None)

    @property
    def param_grid(self):
        return self.param_distributions

    @param_grid.setter
    def param_grid(self, grid):
        self.param_distributions = grid

    def fit(self, X, y=None, **params):
        return drop_extra_results(super().fit(X, y, **params))


def get_arguments(local_variables):
    return {name: value for name, value in local_variables.items() if name not in ("self", "__class__")}


def drop_extra_results(search):
    """The tests compare the whole lists of columns and of fitted attributes."""
    del search.cv_results_["state"], search.result_
    return search


@pytest.fixture(autouse=True)
def default_n_jobs(request, monkeypatch):
    if request.node.originalname in IN_PROCESS_TESTS:
        for search_class in (GridSearchCV, RandomizedSearchCV):
            monkeypatch.setitem(search_class.__init__.__kwdefaults__, "n_jobs", 0)


def collect_tests():
    """Return the tests that use either class, by name."""
    classes = {"GridSearchCV": GridSearchCV, "RandomizedSearchCV": RandomizedSearchCV}
    # Decorators capture the classes while the module is imported.
    with mock.patch.multiple("sklearn.model_selection", **classes):
        module = importlib.import_module("sklearn.model_selection.tests.test_search")
    reasons = {name: reason for reason, names in EXPECTED_FAILURES.items() for name in names}
    tests = {}
    for name, test in vars(module).items():
        if name.startswith(CALLBACK_TEST_PREFIX):
            tests[name] = pytest.mark.xfail(reason="set_callbacks has no effect.", strict=False)(test)
        elif name.startswith("test_") and re.search(r"\b(Grid|Randomized)SearchCV\b", inspect.getsource(test)):
            tests[name] = pytest.mark.xfail(name in reasons, reason=reasons.get(name, ""), strict=True)(test)
    return tests


globals().update(collect_tests())
