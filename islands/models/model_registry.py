"""The built-in models. Each space holds its model's defaults, so that the search starts from them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from islands.models.target import Task
from islands.space import Categorical, Integer, Ordinal, Real


@dataclass(frozen=True)
class Entry:
    """`path` has {} for Classifier or Regressor. `settings` spell out defaults, or keep a library quiet."""

    path: str
    space: Mapping[str, Any]
    settings: Mapping[str, Any] = field(default_factory=dict)
    is_trees: bool = False
    scales_target: bool = False


DEFAULT_MODEL = "boosting"
AUTO = "auto"
# A kernel machine's time grows with the square of the rows.
MOST_SVM_ROWS = 10_000
MOST_NEIGHBOURS = 50

ALIASES = {
    "rf": "random-forest",
    "forest": "random-forest",
    "decision-tree": "tree",
    "hgb": "boosting",
    "hist-gradient-boosting": "boosting",
    "logistic": "linear",
    "lgbm": "lightgbm",
    "xgb": "xgboost",
}

# Twelve sizes at most, so that staged scoring scores every one, the default of 100 included.
_ROUNDS = Ordinal([10, 20, 30, 50, 70, 100, 140, 200, 300])
_PENALTY = Ordinal([0.0, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0])
_LEARNING_RATE = Real(0.02, 0.4, log=True)
_FOREST = {
    "n_estimators": Ordinal([50, 100, 150, 200]),
    "max_features": Ordinal([0.1, "sqrt", 0.35, 0.5, 0.7, 1.0]),
    "min_samples_leaf": Integer(1, 20, log=True),
    "bootstrap": Categorical([True, False]),
}
_SVM = {
    "C": Real(1e-2, 1e3, log=True),
    "gamma": Ordinal([1e-4, 3e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, "scale", 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0]),
}
_BY_TASK = {
    Task.CLASSIFICATION: {
        "linear": Entry(
            "sklearn.linear_model.LogisticRegression",
            {"C": Real(1e-4, 1e4, log=True), "class_weight": Categorical([None, "balanced"])},
            {"max_iter": 1000},
        ),
        "svm": Entry("sklearn.svm.SVC", _SVM),
    },
    Task.REGRESSION: {
        "linear": Entry("sklearn.linear_model.Ridge", {"alpha": Real(1e-4, 1e4, log=True)}),
        "elastic-net": Entry(
            "sklearn.linear_model.ElasticNet",
            {"alpha": Real(1e-5, 1, log=True), "l1_ratio": Real(0.01, 1)},
            scales_target=True,
        ),
        "svm": Entry(
            "sklearn.svm.SVR",
            _SVM | {"C": Real(1e-2, 1e2, log=True), "epsilon": Real(0.01, 0.5, log=True)},
            scales_target=True,
        ),
    },
}
_EITHER_TASK = {
    "tree": Entry(
        "sklearn.tree.DecisionTree{}",
        {
            "max_depth": Ordinal([2, 3, 4, 5, 6, 8, 10, 13, 16, 20, None]),
            "min_samples_leaf": Integer(1, 100, log=True),
            "min_samples_split": Integer(2, 100, log=True),
        },
        is_trees=True,
    ),
    "random-forest": Entry("sklearn.ensemble.RandomForest{}", _FOREST, is_trees=True),
    "extra-trees": Entry("sklearn.ensemble.ExtraTrees{}", _FOREST, is_trees=True),
    "boosting": Entry(
        "sklearn.ensemble.HistGradientBoosting{}",
        {
            "max_iter": _ROUNDS,
            "learning_rate": _LEARNING_RATE,
            "max_leaf_nodes": Integer(3, 64, log=True),
            "min_samples_leaf": Integer(2, 100, log=True),
            "max_features": Real(0.2, 1),
            "l2_regularization": _PENALTY,
        },
        is_trees=True,
    ),
    "gradient-boosting": Entry(
        "sklearn.ensemble.GradientBoosting{}",
        {
            "n_estimators": _ROUNDS,
            "learning_rate": _LEARNING_RATE,
            "max_depth": Integer(1, 8),
            "min_samples_leaf": Integer(1, 50, log=True),
            "subsample": Real(0.5, 1),
            "max_features": Ordinal([0.2, 0.35, 0.5, 0.7, None]),
        },
        is_trees=True,
    ),
    "mlp": Entry(
        "sklearn.neural_network.MLP{}",
        {
            "hidden_layer_sizes": Ordinal([(30,), (100,), (64, 64), (128, 64), (128, 128, 64)]),
            "alpha": Real(1e-6, 3, log=True),
            "learning_rate_init": Real(2e-4, 3e-2, log=True),
            "early_stopping": Categorical([False, True]),
        },
        scales_target=True,
    ),
    "lightgbm": Entry(
        "lightgbm.LGBM{}",
        {
            "n_estimators": Ordinal([*_ROUNDS.options, 500]),
            "learning_rate": _LEARNING_RATE,
            "num_leaves": Integer(3, 128, log=True),
            "min_child_samples": Integer(2, 100, log=True),
            "subsample": Real(0.5, 1),
            "colsample_bytree": Real(0.2, 1),
            "reg_lambda": _PENALTY,
        },
        # Without a frequency, `subsample` does nothing. With no jobs, it takes OpenMP's count of threads.
        {"subsample_freq": 1, "n_jobs": 0, "verbose": -1},
        is_trees=True,
    ),
    "xgboost": Entry(
        "xgboost.XGB{}",
        {
            "n_estimators": Ordinal([*_ROUNDS.options, 500]),
            "learning_rate": _LEARNING_RATE,
            "max_depth": Integer(2, 10),
            "min_child_weight": Real(0.1, 30, log=True),
            "subsample": Real(0.5, 1),
            "colsample_bytree": Real(0.2, 1),
            "reg_lambda": _PENALTY,
        },
        {"n_estimators": 100, "learning_rate": 0.3, "max_depth": 6}
        | dict.fromkeys(("min_child_weight", "subsample", "colsample_bytree", "reg_lambda"), 1.0),
        is_trees=True,
    ),
}


def entries(task: Task, rows: int = MOST_NEIGHBOURS) -> dict[str, Entry]:
    """`rows` is the fewest that a model will be fitted to."""
    neighbours = {
        "n_neighbors": Integer(1, min(MOST_NEIGHBOURS, rows), log=True),
        "weights": Categorical(["uniform", "distance"]),
        "p": Ordinal([1, 2]),
    }
    return _BY_TASK[task] | {"knn": Entry("sklearn.neighbors.KNeighbors{}", neighbours)} | _EITHER_TASK


def class_path(entry: Entry, task: Task) -> str:
    return entry.path.format("Classifier" if task is Task.CLASSIFICATION else "Regressor")


def automatic_choice(rows: int) -> list[str]:
    """Only scikit-learn's, so that the choice does not depend on what is installed."""
    return [DEFAULT_MODEL, "linear", "random-forest", "extra-trees", *(["svm", "knn"] if rows <= MOST_SVM_ROWS else [])]
