"""Seconds to the same cross-validated score, for real models on public tables.

Timings from different machines are not comparable, so use a separate --results directory on each.
"""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from xgboost import XGBRegressor

from islands import Categorical, Integer, Real
from islands.space import SpaceSpec

from ..adapters import GP_REQUIREMENTS
from ..harness.definitions import Benchmark, Metrics, Results, Run, Task, TunerSpec
from ..harness.speedup import build_curve
from ..harness.tables import format_curve_tables, format_mean_and_error, format_tuner_table
from ..problems.timed_search import SplitData, TimeBudgetExceeded, TimedSearch


class PeerSpec(TunerSpec):
    reuses_process: bool = True  # Each run of islands, in contrast, pays the full start-up.


class CVTask(Task):
    table: str
    estimator: Any
    space: SpaceSpec
    scoring: str
    budget: float  # The seconds that TPE needed for 100 candidates on the machine of docs/performance.md.
    fold_count: int = 5
    test_fraction: float = 0.2

    packages = ("scikit-learn",)

    @property
    def data_files(self) -> list[str]:
        return [f"data/{self.table}.csv"]

    def measure(self, run: Run) -> Metrics:
        run_search, data = run.tuner.load_function(), self.load_data(run.data_directory)
        warnings.simplefilter("ignore")
        search = TimedSearch(self.estimator, self.space, self.scoring, data, self.budget, run.seed)
        with suppress(TimeBudgetExceeded):
            run_search(search)
        trials = sorted((trial for trial in search.trials if trial.seconds <= self.budget), key=lambda t: t.seconds)
        if not trials:
            raise RuntimeError(f"{run.tuner.name} completed no trial of {self.name} within budget={self.budget} s.")
        best = max(trials, key=lambda trial: trial.score).model
        model = (search.build_model(best) if isinstance(best, Mapping) else clone(best)).fit(data.X, data.y)
        return {
            "budget": self.budget,
            "test_score": search.scorer(model, data.X_test, data.y_test),
            "curve": build_curve((round(trial.seconds, 3), trial.score) for trial in trials),
        }

    def load_data(self, data_directory: Path) -> SplitData:
        table = pd.read_csv(data_directory / self.data_files[0])
        X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
        X = X if isinstance(self.estimator, Pipeline) else pd.get_dummies(X).to_numpy(float)
        stratify, splitter_class = (y, StratifiedKFold) if is_classifier(self.estimator) else (None, KFold)
        X, X_test, y, y_test = train_test_split(X, y, test_size=self.test_fraction, random_state=0, stratify=stratify)
        splitter = splitter_class(self.fold_count, shuffle=True, random_state=0)
        return SplitData(X, X_test, y, y_test, list(splitter.split(X, y)))


def format_report(results: Results, baseline: str | None) -> str:
    test_scores = format_tuner_table(
        results,
        "Mean score on the test rows, with its standard error over seeds",
        lambda runs: format_mean_and_error([run["test_score"] for run in runs], ".4f"),
    )
    return f"{format_curve_tables(results, baseline)}\n\n{test_scores}"


def _build_pipeline(model: Any) -> Pipeline:
    preprocessor = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return Pipeline([("prepare", preprocessor), ("model", model)])


def _prefix_names(**parameters: Any) -> dict[str, Any]:
    return {f"model__{name}": parameter for name, parameter in parameters.items()}


def _build_model_choice_task() -> CVTask:
    linear, neighbours = LogisticRegression(max_iter=300), KNeighborsClassifier()
    boosting = LGBMClassifier(verbose=-1, n_jobs=1, random_state=0)
    space = {"model": Categorical([linear, neighbours, boosting])} | _prefix_names(
        C=Real(1e-3, 1e2, log=True, when={"model": [linear]}),
        n_neighbors=Integer(1, 100, log=True, when={"model": [neighbours]}),
        weights=Categorical(["uniform", "distance"], when={"model": [neighbours]}),
        n_estimators=Integer(20, 200, when={"model": [boosting]}),
        learning_rate=Real(0.01, 0.5, log=True, when={"model": [boosting]}),
        num_leaves=Integer(2, 64, log=True, when={"model": [boosting]}),
        min_child_samples=Integer(2, 60, log=True, when={"model": [boosting]}),
        colsample_bytree=Real(0.1, 1, when={"model": [boosting]}),
    )
    return CVTask("choice-credit", "german-credit", _build_pipeline(linear), space, "roc_auc", 15)


FOREST_SPACE = {
    "n_estimators": Integer(5, 35),
    "max_features": Real(0.05, 1),
    "min_samples_leaf": Integer(1, 30, log=True),
    "min_samples_split": Integer(2, 30, log=True),
    "bootstrap": Categorical([True, False]),
}
LIGHTGBM_SPACE = {
    "n_estimators": Integer(20, 150),
    "learning_rate": Real(0.005, 0.5, log=True),
    "num_leaves": Integer(2, 64, log=True),
    "min_child_samples": Integer(2, 60, log=True),
    "subsample": Real(0.3, 1),
    "colsample_bytree": Real(0.3, 1),
    "reg_lambda": Real(1e-3, 100, log=True),
}
BOOSTING_SPACE = {
    "n_estimators": Integer(5, 60),
    "learning_rate": Real(0.005, 1, log=True),
    "max_depth": Integer(1, 6),
    "min_samples_leaf": Integer(1, 40, log=True),
    "subsample": Real(0.3, 1),
    "max_features": Real(0.05, 1),
}
XGBOOST_SPACE = {
    "n_estimators": Integer(10, 100),
    "learning_rate": Real(0.005, 0.5, log=True),
    "max_depth": Integer(1, 8),
    "min_child_weight": Real(1, 100, log=True),
    "subsample": Real(0.3, 1),
    "colsample_bytree": Real(0.3, 1),
    "reg_lambda": Real(1e-3, 100, log=True),
}
SVC_SPACE = _prefix_names(
    C=Real(1e-2, 1e4, log=True),
    gamma=Real(1e-4, 10, log=True),
    kernel=Categorical(["rbf", "poly", "sigmoid"]),
    degree=Integer(2, 5, when={"model__kernel": ["poly"]}),
    coef0=Real(0, 3, when={"model__kernel": ["poly", "sigmoid"]}),
)
SVR_SPACE = _prefix_names(C=Real(1e-1, 1e3, log=True), gamma=Real(1e-3, 10, log=True), epsilon=Real(1e-2, 10, log=True))
MLP_SPACE = _prefix_names(
    hidden_layer_sizes=Categorical([(16,), (32,), (100,), (32, 32), (64, 64)]),
    activation=Categorical(["relu", "tanh"]),
    alpha=Real(1e-6, 10, log=True),
    learning_rate_init=Real(1e-4, 0.3, log=True),
    batch_size=Integer(64, 512, log=True),
)
LIGHTGBM_OPTIONS = {"verbose": -1, "n_jobs": 1, "subsample_freq": 1, "random_state": 0}
XGBOOST = XGBRegressor(n_estimators=100, learning_rate=0.3, max_depth=6, n_jobs=1, max_bin=64, random_state=0)
MLP = _build_pipeline(MLPClassifier(max_iter=12, random_state=0))
TASKS = {
    "tuning": [
        CVTask("lightgbm-concrete", "concrete", LGBMRegressor(**LIGHTGBM_OPTIONS), LIGHTGBM_SPACE, "r2", 20),
        CVTask(
            "boosting-heart", "heart", GradientBoostingClassifier(random_state=0), BOOSTING_SPACE, "neg_log_loss", 17
        ),
        CVTask("forest-vehicle", "vehicle", RandomForestClassifier(random_state=0), FOREST_SPACE, "accuracy", 28),
        CVTask("svm-vehicle", "vehicle", _build_pipeline(SVC(max_iter=100_000)), SVC_SPACE, "accuracy", 17),
        CVTask("mlp-vehicle", "vehicle", MLP, MLP_SPACE, "neg_log_loss", 17),
        _build_model_choice_task(),
    ],
    # Chosen before any tuning.
    "held-out": [
        CVTask("xgboost-abalone", "abalone", XGBOOST, XGBOOST_SPACE, "r2", 19),
        CVTask("extra-trees-concrete", "concrete", ExtraTreesRegressor(random_state=0), FOREST_SPACE, "r2", 18),
        CVTask("svm-concrete", "concrete", _build_pipeline(SVR(max_iter=5_000)), SVR_SPACE, "r2", 17),
    ],
    # Not used for tuning, and run only if --tasks selects it.
    "large": [CVTask("lightgbm-adult", "adult", LGBMClassifier(**LIGHTGBM_OPTIONS), LIGHTGBM_SPACE, "roc_auc", 144)],
}
BENCHMARK = Benchmark(
    tasks=[replace(task, group=group) for group, tasks in TASKS.items() for task in tasks],
    toy_tasks=[replace(_build_model_choice_task(), name="toy", table="heart", budget=3, fold_count=2)],
    default_tasks=["tuning", "held-out"],
    tuners=[
        TunerSpec("islands", "islands", "search_cv", preload=["islands:IslandSearchCV"]),
        PeerSpec("tpe", "optuna", "search_cv", {"sampler": "TPESampler"}),
        PeerSpec("tpe-wilcoxon", "optuna", "search_cv", {"sampler": "TPESampler", "pruner": "WilcoxonPruner"}),
        PeerSpec("gp", "optuna", "search_cv", {"sampler": "GPSampler"}, **GP_REQUIREMENTS),
        PeerSpec("randomized", "sklearn", "search_randomized", {"n_iter": 50}),
        # With the default of several hundred candidates, one halving would exceed the budget of most tasks.
        PeerSpec("halving", "sklearn", "search_halving", {"n_candidates": 27, "min_resources": "exhaust"}),
        # With the default population of 50, the first, random generation would use most of the budget.
        PeerSpec("genetic", "genetic", "search_cv", {"population_size": 10}),
        PeerSpec("propulate", "propulate", "search_cv", {"pool_size_per_rank": 2}, rank_count=2),
    ],
    seed_count=10,
    format_report=format_report,
    cost_unit="seconds",
)
