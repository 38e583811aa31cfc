import inspect
import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import expon, loguniform
from sklearn import clone, config_context
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_absolute_error, r2_score
from sklearn.model_selection import GroupKFold, KFold, RandomizedSearchCV, cross_val_score, cross_validate
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from islands import IslandSearchCV, ProblemMismatchError, load_run

IRIS = load_iris(return_X_y=True)
X, y = load_diabetes(return_X_y=True)
ALPHAS = {"alpha": loguniform(1e-4, 10)}


def ridge_search(**options):
    return IslandSearchCV(Ridge(), ALPHAS, **{"n_iter": 6, "cv": 3, "random_state": 0} | options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "space", "error_score"),
    [(Ridge(), {"alpha": [0.1, 1.0]}, np.nan), (LogisticRegression(), {"C": [0.1, 1.0]}, "raise")],
)
@pytest.mark.slow
def test_it_passes_every_estimator_check_that_randomized_search_passes(estimator, space, error_score):
    def passed(kind):
        search = kind(estimator, space, cv=2, error_score=error_score, random_state=0)
        checks = check_estimator(search, on_fail=None, on_skip=None)
        return [(check["check_name"], check["status"] == "passed") for check in checks]

    ours, theirs = passed(IslandSearchCV), passed(RandomizedSearchCV)
    assert sum(ok for _, ok in theirs) > 40
    assert [name for (name, ok), (_, expected) in zip(ours, theirs, strict=True) if expected and not ok] == []


def test_it_takes_the_arguments_of_randomized_search():
    ours, theirs = (inspect.signature(kind).parameters for kind in (IslandSearchCV, RandomizedSearchCV))
    assert [name for name in theirs if repr(ours[name].default) != repr(theirs[name].default)] == ["n_iter"]


def test_the_best_score_is_the_cross_validated_score_of_the_best_settings():
    tree, cv = DecisionTreeRegressor(random_state=0), KFold(10, shuffle=True, random_state=1)
    space = {"max_depth": range(1, 9), "min_samples_leaf": [1, 5, 20], "max_features": [0.5, 1.0, "sqrt"]}
    search = IslandSearchCV(tree, space, n_iter=25, cv=cv, n_jobs=2).fit(X, y)
    best = clone(tree).set_params(**search.best_params_)
    assert search.best_score_ == search.result_.best_score == cross_val_score(best, X, y, cv=cv).mean()
    assert search.cv_results_["rank_test_score"][search.best_index_] == 1
    assert (pickle.loads(pickle.dumps(search)).predict(X) == best.fit(X, y).predict(X)).all()


def test_the_textbook_example():
    space = {"kernel": ("linear", "rbf"), "C": expon(scale=10)}
    search = IslandSearchCV(SVC(), space, n_iter=10, cv=10, scoring="f1_macro", random_state=0).fit(*IRIS)
    assert search.best_score_ > 0.96
    assert len(search.cv_results_["params"]) == 10


def two_metrics(model, X, y):
    return {"r2": model.score(X, y), "small": -np.abs(model.coef_).sum()}


@pytest.mark.filterwarnings("ignore:The total space")
@pytest.mark.parametrize(
    "options",
    [
        {"return_train_score": True},
        {"scoring": ["r2", "neg_max_error"], "refit": "neg_max_error", "return_train_score": True},
        {"scoring": two_metrics, "refit": "small"},
        {"scoring": ["r2", "neg_max_error"], "refit": False},
        {"refit": False},
        {"refit": lambda table: int(np.argmin(table["mean_test_score"]))},
    ],
)
def test_attributes_and_columns_equal_those_of_randomized_search(options):
    space = [{"alpha": [0.01, 1.0]}, {"alpha": [3.0], "fit_intercept": [False]}]
    ours = IslandSearchCV(Ridge(), space, cv=3, racing=False, **options).fit(X, y)
    theirs = RandomizedSearchCV(Ridge(), space, cv=3, **options).fit(X, y)
    fitted = [{name for name in vars(search) if name[-1] == "_" and name[0] != "_"} for search in (ours, theirs)]
    assert fitted[0] == fitted[1] | {"result_"}
    assert getattr(ours, "best_params_", None) == getattr(theirs, "best_params_", None)
    assert getattr(ours, "best_score_", None) == getattr(theirs, "best_score_", None)
    assert ours.cv_results_.keys() == theirs.cv_results_.keys() | {"state"}
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for name, column in theirs.cv_results_.items():
        if name != "params" and not name.endswith("_time"):
            assert ours.cv_results_[name].tolist() == pytest.approx(column.tolist()), name


def test_the_refit_metric_drives_the_search():
    def chosen(refit):
        return ridge_search(n_iter=25, scoring=two_metrics, refit=refit).fit(X, y).best_params_["alpha"]

    assert chosen("r2") < 0.1
    assert chosen("small") > 9


@pytest.mark.parametrize("data", [X, sparse.csr_matrix(X)])
def test_groups_and_weights_reach_the_folds(data):
    rng = np.random.default_rng(0)
    extras = {"groups": rng.integers(9, size=len(y)), "sample_weight": rng.random(len(y))}
    ours = ridge_search(cv=GroupKFold(3)).fit(data, y, **extras)
    space = {"alpha": [ours.best_params_["alpha"]]}
    theirs = RandomizedSearchCV(Ridge(), space, n_iter=1, cv=GroupKFold(3)).fit(data, y, **extras)
    assert ours.best_score_ == theirs.best_score_
    assert (ours.best_estimator_.coef_ == theirs.best_estimator_.coef_).all()


def test_metadata_routing_reaches_the_workers():
    weights = np.random.default_rng(0).random(len(y))
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight="trust")
        scorer = make_scorer(mean_absolute_error, greater_is_better=False).set_score_request(sample_weight="trust")
        search = IslandSearchCV(ridge, ALPHAS, n_iter=3, scoring=scorer).fit(X, y, trust=weights)
        scores = cross_val_score(search.best_estimator_, X, y, scoring=scorer, params={"trust": weights})
    assert search.best_score_ == scores.mean()


def test_a_choice_of_model_on_a_data_frame():
    frame, target = load_iris(return_X_y=True, as_frame=True)
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    space = [
        {"model": [SVC()], "model__C": [0.001, 10], "scale": [MinMaxScaler(), StandardScaler()]},
        {"model": [DecisionTreeClassifier()], "model__max_depth": [1]},
    ]
    search = IslandSearchCV(pipeline, space).fit(frame, target)
    assert (search.best_params_["model__C"], len(search.cv_results_["params"])) == (10, 5)
    assert list(search.feature_names_in_) == list(frame)
    assert not hasattr(space[0]["model"][0], "support_")


def test_no_target_and_a_precomputed_kernel():
    density = IslandSearchCV(KernelDensity(), {"bandwidth": [1e-3, 0.05, 10]}).fit(X)
    kernel = IslandSearchCV(SVC(kernel="precomputed"), {"C": [1e-6, 1]}).fit(IRIS[0] @ IRIS[0].T, IRIS[1])
    assert (density.best_params_, kernel.best_params_) == ({"bandwidth": 0.05}, {"C": 1})


@pytest.mark.parametrize(
    ("estimator", "name", "hint"),
    [(Ridge(), "alhpa", "'alpha'"), (Pipeline([("ridge", Ridge())]), "alpha", "'ridge__alpha'")],
)
def test_a_parameter_that_the_estimator_lacks_is_refused(estimator, name, hint):
    with pytest.raises(ValueError, match=f"Invalid parameter '{name}'.*Did you mean {hint}"):
        IslandSearchCV(estimator, {name: [1, 2]}).fit(X, y)


def test_no_limit_is_refused():
    with pytest.raises(ValueError, match="set n_iter, max_time"):
        ridge_search(n_iter=None).fit(X, y)


@pytest.mark.parametrize("refit", [True, lambda table: int(np.argmax(table["mean_test_score"]))])
@pytest.mark.parametrize("error_score", [np.nan, 0])
def test_a_failed_candidate_ranks_last_whatever_its_error_score(error_score, refit):
    search = IslandSearchCV(
        Ridge(), {"alpha": [-1, 1, 2]}, scoring="neg_max_error", error_score=error_score, refit=refit, racing=False
    )
    with pytest.warns(FitFailedWarning, match="1 of 3 candidates failed"):
        table = search.fit(X, y).cv_results_
    failed = table["params"].index({"alpha": -1})
    assert table["rank_test_score"][failed] == 3
    assert table["mean_test_score"][failed] == pytest.approx(error_score, nan_ok=True)
    assert search.best_index_ != failed


def test_only_the_driving_metric_can_fail_a_candidate():
    search = IslandSearchCV(SVC(), {"C": [1]}, scoring=["accuracy", "f1"], refit="accuracy").fit(*IRIS)
    assert search.best_score_ > 0.9
    assert np.isnan(search.cv_results_["mean_test_f1"]).all()
    with pytest.raises(ValueError, match=r"(?s)evaluations failed.*Target is multiclass"):
        search.set_params(refit="f1").fit(*IRIS)


@pytest.mark.filterwarnings("ignore:Scoring failed|One or more of the test scores")
@pytest.mark.parametrize("refit", [False, lambda table: int(np.argmax(table["mean_test_accuracy"]))])
def test_failing_first_metric_keeps_the_others_unless_refit_names_it(refit, tmp_path):
    # Only a linear kernel has `coef_`.
    scoring = {"norm": lambda model, X, y: np.abs(model.coef_).sum(), "accuracy": "accuracy"}
    grid, options = {"kernel": ["linear", "rbf"]}, {"scoring": scoring, "refit": refit, "cv": 2}
    # The second fit reads the journal.
    search = IslandSearchCV(SVC(), grid, n_jobs=0, run_dir=tmp_path, **options).fit(*IRIS).fit(*IRIS)
    expected = RandomizedSearchCV(SVC(), grid, n_iter=2, **options).fit(*IRIS)
    for name in expected.cv_results_:
        if "_test_" in name:
            assert search.cv_results_[name] == pytest.approx(expected.cv_results_[name], nan_ok=True), name
    assert getattr(search, "best_index_", None) == getattr(expected, "best_index_", None)


@pytest.mark.parametrize(
    ("scoring", "refit", "has_pruned_rows"),
    [(two_metrics, False, False), (two_metrics, "r2", True), (make_scorer(r2_score), False, True)],
)
def test_racing_is_off_without_a_chosen_metric(scoring, refit, has_pruned_rows):
    search = ridge_search(n_iter=15, cv=5, n_jobs=0, scoring=scoring, refit=refit).fit(X, y)
    assert ("pruned" in search.cv_results_["state"]) == has_pruned_rows


def test_error_score_raise_raises_the_estimators_own_error():
    with pytest.raises(ValueError, match="'alpha' parameter of Ridge"):
        IslandSearchCV(Ridge(), {"alpha": [-1, 1]}, error_score="raise").fit(X, y)


def test_an_unseeded_shuffle_gives_the_same_folds_after_a_resume(tmp_path):
    for n_iter in (3, 6):
        options = {"cv": KFold(3, shuffle=True), "scoring": lambda model, X, y: y.sum(), "random_state": None}
        search = ridge_search(n_iter=n_iter, run_dir=tmp_path, **options).fit(X, y)
    assert len(search.cv_results_["params"]) == 6
    assert len(set(search.cv_results_["split0_test_score"])) == 1


def test_clones_never_share_a_run(tmp_path):
    outer = cross_validate(ridge_search(run_dir=tmp_path), X, y, cv=2, n_jobs=2, return_estimator=True)
    stored = sorted(load_run(folder).best_score for folder in (tmp_path / "clones").iterdir())
    assert stored == sorted(search.best_score_ for search in outer["estimator"])
    assert len(set(stored)) == 2


@pytest.mark.parametrize(
    ("change", "data", "named"),
    [
        ({"estimator": Ridge(fit_intercept=False)}, (X, y), "the estimator"),
        ({"scoring": "neg_max_error"}, (X, y), "the scorer"),
        ({"cv": 4}, (X, y), "the folds"),
        ({"param_distributions": {"alpha": loguniform(1e-5, 10)}}, (X, y), "the space's parameter `alpha`"),
        ({}, (X * 2, y), "the data X"),
        ({}, (X, y[::-1]), "the target y"),
    ],
)
def test_a_resume_of_another_problem_is_refused(tmp_path, change, data, named):
    search = ridge_search(n_iter=2, run_dir=tmp_path).fit(X, y)
    with pytest.raises(ProblemMismatchError, match=f"Changed: {named}\\. .*warm start"):
        search.set_params(n_iter=4, **change).fit(*data)
    assert len(ridge_search(n_iter=3, run_dir=tmp_path).fit(np.asfortranarray(X), y).result_.trials) == 3


def test_resume_rejects_another_driving_metric(tmp_path):
    options = {"n_iter": 2, "run_dir": tmp_path, "refit": False}
    ridge_search(scoring=["r2", "neg_max_error"], **options).fit(X, y)
    with pytest.raises(ProblemMismatchError, match="the scorer"):
        ridge_search(scoring=["neg_max_error", "r2"], **options).fit(X, y)
