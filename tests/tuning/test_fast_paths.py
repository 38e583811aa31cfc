"""Staged scoring, cached transformers and the start from defaults must never change a score."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import randint
from sklearn import clone, config_context, ensemble
from sklearn.datasets import make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

from islands import Categorical, Integer, IslandSearchCV, ProblemMismatchError, Real, load_run
from islands.space import Space
from islands.tuning.cv.ensembles import family_of
from islands.tuning.cv.staging import Staging

lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

REGRESSION = make_regression(120, 5, noise=30, random_state=0)
THREE_CLASSES = make_classification(150, 6, n_informative=4, n_classes=3, flip_y=0.2, random_state=0)
TWO_CLASSES = THREE_CLASSES[0], THREE_CLASSES[1] > 0
SAMPLED = {"subsample": 0.7, "colsample_bytree": 0.7}
ENSEMBLES = [
    (ensemble.RandomForestRegressor, {"max_features": 2}),
    (ensemble.RandomForestClassifier, {"class_weight": "balanced_subsample", "max_samples": 0.7}),
    (ensemble.ExtraTreesRegressor, {}),
    (ensemble.ExtraTreesClassifier, {}),
    (ensemble.GradientBoostingRegressor, {"subsample": 0.5, "loss": "huber"}),
    (ensemble.GradientBoostingClassifier, {"n_iter_no_change": 2, "learning_rate": 0.6}),
    (ensemble.HistGradientBoostingRegressor, {"max_features": 0.5}),
    (ensemble.HistGradientBoostingClassifier, {"early_stopping": True, "n_iter_no_change": 2, "learning_rate": 0.6}),
    (lightgbm.LGBMRegressor, {"verbose": -1, "subsample_freq": 1, **SAMPLED}),
    (lightgbm.LGBMClassifier, {"verbose": -1, "min_split_gain": 2}),
    # Some of their rounds find no split.
    (lightgbm.LGBMRegressor, {"verbose": -1, "subsample_freq": 1, "subsample": 0.5, "min_child_samples": 30}),
    (lightgbm.LGBMClassifier, {"verbose": -1, "colsample_bytree": 0.2, "min_split_gain": 6}),
    (ensemble.RandomForestRegressor, {"warm_start": True}),
    (ensemble.HistGradientBoostingRegressor, {"warm_start": True, "early_stopping": True, "scoring": "r2"}),
    (xgboost.XGBClassifier, {"multi_strategy": "multi_output_tree", "gamma": 3, **SAMPLED}),
    (xgboost.XGBRegressor, SAMPLED),
    (xgboost.XGBClassifier, {"num_parallel_tree": 2, **SAMPLED}),
]


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(("kind", "settings"), ENSEMBLES)
def test_a_shrunken_ensemble_predicts_exactly_as_a_smaller_fit(kind, settings):
    model = kind(random_state=0, **settings)
    model.set_params(**{"n_jobs": 1} if "n_jobs" in model.get_params() else {})
    family, classifies = family_of(model), hasattr(model, "predict_proba")
    for X, y in (TWO_CLASSES, THREE_CLASSES) if classifies else (REGRESSION,):
        large = clone(model).set_params(**{family.size: 12})
        with family.record_fit(large):
            large.fit(X, y)
        with family.while_scoring(large, [1, 4, 11, 12]):
            for size in (12, 11, 4, 1):
                family.shrink(large, size)
                small = clone(model).set_params(**{family.size: size}).fit(X, y)
                for method in ("predict", "predict_proba", "decision_function"):
                    for rows in (X, X[::-1]) if hasattr(small, method) else ():
                        assert (getattr(large, method)(rows) == getattr(small, method)(rows)).all()
        assert not {"fit", "predict", "predict_proba"} & set(vars(large))


@pytest.mark.parametrize("form", ["two targets", "sparse", "gaps"])
def test_a_staged_forest_equals_a_real_fit_on_other_forms_of_data(form):
    X, y = REGRESSION
    X = {"sparse": csr_array(X), "gaps": np.where(X > 1, np.nan, X)}.get(form, X)
    y = np.column_stack([y, -y]) if form == "two targets" else y
    space = {"n_estimators": Integer(2, 6), "max_features": Real(0.3, 1)}
    search = searcher(ensemble.RandomForestRegressor(random_state=0), space).set_params(n_iter=3)
    assert_rows_equal_real_fits(search.fit(X, y), X, y)


def assert_rows_equal_real_fits(search, X, y, **fit_params):
    table, trials = search.cv_results_, search.result_.trials
    for row, params in enumerate(table["params"]):
        model = clone(search.estimator).set_params(**clone(params, safe=False))
        real = cross_validate(model, X, y, cv=3, scoring=search.scoring, return_train_score=True, params=fit_params)
        folds = [step.fold for step in search.result_.records[row].outcome.steps]
        assert folds == [0, 1, 2] or trials.state[row] == "pruned"
        for name in (name for name in real if name.startswith(("test_", "train_"))):
            assert [table[f"split{n}_{name}"][row] for n in folds] == real[name][folds].tolist()


def searcher(estimator, space, **options):
    return IslandSearchCV(estimator, space, n_iter=8, cv=3, random_state=0, return_train_score=True, **options)


def test_every_row_of_a_staged_pipeline_equals_a_real_fit_even_after_a_resume(tmp_path):
    model = make_pipeline(StandardScaler(), PCA(), ensemble.GradientBoostingClassifier(random_state=0, subsample=0.8))
    size = "gradientboostingclassifier__n_estimators"
    space = {
        size: range(4, 60, 4),
        "gradientboostingclassifier__learning_rate": Real(0.05, 1),
        "pca__n_components": [3, 5],
    }
    search = searcher(model, space, scoring=["neg_log_loss", "accuracy"], refit="neg_log_loss", run_dir=tmp_path)
    search.set_params(n_iter=4).fit(*TWO_CLASSES).set_params(n_iter=8).fit(*TWO_CLASSES)
    sizes = {params[size] for params in search.cv_results_["params"]}
    assert len(sizes) > 1
    assert sizes <= set(space[size])
    assert len(search.best_estimator_[-1].estimators_) == search.best_params_[size]
    assert load_run(tmp_path).best_params == search.best_params_
    assert_rows_equal_real_fits(search, *TWO_CLASSES)


@pytest.mark.parametrize(("rate", "racing", "scored"), [(0.01, True, 6), (0.01, False, 12), (1.9, True, 12)])
def test_a_race_scores_only_some_of_the_sizes_that_seem_too_small(rate, racing, scored):
    calls = []

    def closeness(true, guessed):
        calls.append(len(true))
        return -abs(true - guessed).mean() if rate < 1 else len(calls)

    model = ensemble.GradientBoostingRegressor(learning_rate=rate, random_state=0)
    space = {"n_estimators": Integer(1, 12), "subsample": Real(0.5, 1)}
    folds = [(np.arange(80), np.arange(80, 120)), (np.arange(40, 120), np.arange(39))]
    options = {"n_iter": 1, "n_jobs": 0, "cv": folds, "scoring": make_scorer(closeness), "racing": racing}
    IslandSearchCV(model, space, **options).fit(*REGRESSION)
    assert calls.count(40) == scored


def test_boosting_still_refuses_an_invalid_parameter():
    search = IslandSearchCV(ensemble.GradientBoostingRegressor(), {"subsample": [1.5]}, error_score="raise")
    with pytest.raises(ValueError, match="'subsample' parameter of GradientBoostingRegressor"):
        search.fit(*REGRESSION)


def staged_sizes(estimator, spec):
    staging = Staging(estimator, Space(spec), enabled=True)
    genomes = staging.space.sample(50, np.random.default_rng(0)).tolist()
    return sorted({size for genome in genomes for variant in staging.variants(genome) for size in variant.values()})


FOREST, BOOSTER = ensemble.RandomForestRegressor(), lightgbm.LGBMRegressor()
CHOSEN = Pipeline([("model", Ridge())])
SIZES, RATE = [30, 10, 20], {"rate": Real(0, 1)}


class OwnForest(ensemble.RandomForestRegressor):
    pass


@pytest.mark.parametrize(
    ("estimator", "spec", "staged"),
    [
        (BOOSTER, {"n_estimators": SIZES, **RATE}, True),
        (BOOSTER, {"n_estimators": SIZES}, False),
        (BOOSTER, {"n_estimators": SIZES, "boosting_type": ["gbdt", "dart"], **RATE}, False),
        (lightgbm.LGBMRegressor(boosting="dart"), {"n_estimators": SIZES, **RATE}, False),
        (xgboost.XGBRegressor(booster="dart"), {"n_estimators": SIZES, **RATE}, False),
        (xgboost.XGBRFRegressor(), {"n_estimators": SIZES, **RATE}, False),
        (OwnForest(), {"n_estimators": SIZES, **RATE}, False),
        (Ridge(), {"max_iter": SIZES, **RATE}, False),
        (FOREST, {"n_estimators": SIZES, "rate": Real(0, 1, when={"n_estimators": [10]})}, False),
        (ensemble.BaggingRegressor(FOREST), {"estimator__n_estimators": SIZES, **RATE}, False),
        (CHOSEN, [{"model": [FOREST, BOOSTER], "model__n_estimators": SIZES, **RATE}, {"model": [Ridge()]}], True),
        (CHOSEN, {"model": [FOREST, OwnForest()], "model__n_estimators": SIZES, **RATE}, False),
        (
            CHOSEN,
            {"model": [FOREST, Ridge()], "model__n_estimators": Categorical(SIZES, when={"model": [FOREST]}), **RATE},
            True,
        ),
    ],
)
def test_only_configurations_known_to_match_are_staged(estimator, spec, staged):
    assert staged_sizes(estimator, spec) == ([10, 20, 30] if staged else [])


@pytest.mark.parametrize("sizes", [Integer(50, 500, log=True), randint(50, 501), range(500, 49, -1)])
def test_the_ladder_of_sizes_spans_the_range(sizes):
    ladder = staged_sizes(FOREST, {"n_estimators": sizes})
    assert (ladder[0], ladder[-1], len(ladder)) == (50, 500, 12)


def test_a_scorer_that_inspects_the_model_sees_a_real_fit():
    def few_trees(model, X, y):
        return -len(model[-1].train_score_) - model[0].mean_[0]

    model = Pipeline([("scale", StandardScaler()), ("trees", ensemble.GradientBoostingRegressor(random_state=0))])
    search = searcher(
        model, {"trees__n_estimators": Integer(2, 9), "trees__subsample": Real(0.5, 1)}, scoring=few_trees
    )
    assert_rows_equal_real_fits(search.fit(*REGRESSION), *REGRESSION)


def test_unchanged_steps_are_fitted_once_per_fold(tmp_path):
    def note_call(X):
        with (tmp_path / "calls").open("a") as calls:
            calls.write("." * (len(X) == 80))
        return X

    model = make_pipeline(FunctionTransformer(note_call), Ridge(copy_X=False))
    search = IslandSearchCV(model, {"ridge__alpha": Real(0.1, 9)}, n_iter=8, cv=3, racing=False, refit=False)
    search.fit(*REGRESSION)
    assert (tmp_path / "calls").read_text() == "..."
    real = cross_validate(clone(model).set_params(**search.cv_results_["params"][-1]), *REGRESSION, cv=3)
    assert search.cv_results_["mean_test_score"][-1] == real["test_score"].mean()


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_encoder_that_cross_fits_scores_as_in_a_real_fit():
    X, y = REGRESSION[0].round(), REGRESSION[1]
    model = make_pipeline(TargetEncoder(target_type="continuous", shuffle=False), Ridge())
    assert_rows_equal_real_fits(searcher(model, {"ridge__alpha": Real(0.1, 9)}).fit(X, y), X, y)


def test_weights_for_a_step_reach_it():
    model = Pipeline([("scale", StandardScaler()), ("trees", ensemble.ExtraTreesRegressor(random_state=0))])
    weights = dict.fromkeys(["scale__sample_weight", "trees__sample_weight"], np.linspace(0.1, 3, 120))
    search = searcher(model, {"trees__n_estimators": Integer(2, 9), "trees__max_features": Real(0.3, 1)})
    assert_rows_equal_real_fits(search.fit(*REGRESSION, **weights), *REGRESSION, **weights)


@pytest.mark.parametrize(
    ("space", "first"),
    [
        ({"alpha": Real(0.1, 9), "tol": Real(1e-5, 1)}, {"alpha": 3, "tol": 1e-4}),
        ({"alpha": Real(0.1, 9), "tol": Real(1, 3)}, {"alpha": 3, "tol": 2}),
        ([{"alpha": Real(5, 9)}, {"alpha": Real(1, 4), "solver": ["svd"]}], {"alpha": 3, "solver": "svd"}),
    ],
)
def test_the_search_starts_from_the_estimators_own_settings(space, first):
    assert IslandSearchCV(Ridge(alpha=3), space, n_iter=1).fit(*REGRESSION).best_params_ == first


class Stateless:
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X**3


def test_a_transformer_without_fitted_state_can_lead_the_pipeline():
    search = searcher(make_pipeline(Stateless(), Ridge()), {"ridge__alpha": Real(0.1, 9)})
    assert_rows_equal_real_fits(search.fit(*REGRESSION), *REGRESSION)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"param_distributions": {"n_estimators": [3, 4], "max_features": Real(0.2, 1)}}, "parameter `n_estimators`"),
        ({"staging": False}, "which sizes are staged"),
    ],
)
def test_a_resume_with_other_staged_sizes_is_refused(tmp_path, change, named):
    search = searcher(FOREST, {"n_estimators": [2, 4], "max_features": Real(0.2, 1)}, run_dir=tmp_path).fit(*REGRESSION)
    with pytest.raises(ProblemMismatchError, match=named):
        search.set_params(**change).fit(*REGRESSION)


def test_lightgbm_takes_its_native_names_but_not_a_near_miss():
    model = lightgbm.LGBMRegressor(verbose=-1)
    assert IslandSearchCV(model, {"max_bin": [7]}).fit(*REGRESSION).best_params_ == {"max_bin": 7}
    with pytest.raises(ValueError, match="Did you mean 'learning_rate'"):
        IslandSearchCV(model, {"learning_rat": [0.1]}).fit(*REGRESSION)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("routing", [False, True])
def test_staged_lightgbm_score_equals_cross_val_score_when_rounds_find_no_split(routing):
    settings = {"subsample": 0.6, "subsample_freq": 1, "min_child_samples": 23, "random_state": 0, "verbose": -1}
    model = make_pipeline(StandardScaler(), make_pipeline(lightgbm.LGBMRegressor(n_jobs=1, **settings)))
    prefix = "pipeline__lgbmregressor__"
    space = {f"{prefix}n_estimators": [2, 5, 10, 20, 60], f"{prefix}learning_rate": Real(0.8, 1.8)}
    with config_context(enable_metadata_routing=routing):
        search = searcher(model, space, n_jobs=0).set_params(n_iter=4).fit(*REGRESSION)
    assert min(search.cv_results_[f"param_{prefix}n_estimators"]) < 60
    assert_rows_equal_real_fits(search, *REGRESSION)


def test_cached_transformer_that_overwrites_its_input_scores_as_in_a_real_fit():
    X, y = REGRESSION[0] * 5 + 3, REGRESSION[1]
    model = make_pipeline(StandardScaler(copy=False), Ridge())
    search = searcher(model, {"ridge__alpha": [1, 9]}, n_jobs=0, refit=False)
    assert_rows_equal_real_fits(search.fit(X, y), X, y)
