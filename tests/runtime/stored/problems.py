"""The calls that wrote `release-0.1.0/`, which the tests repeat. All paths are relative to the working directory.

The stored digests cover the objectives, data and estimators below, so these must not change.
"""

import random

import numpy as np
import pandas as pd
from deap import base, creator, tools
from scipy.stats import loguniform
from sklearn import clone
from sklearn.linear_model import RANSACRegressor, Ridge

from islands import (
    CrossValidation,
    Integer,
    IslandFeatureSelector,
    IslandSearchCV,
    Real,
    RuleSetClassifier,
    compare,
    evolve,
    optimize,
)

ROWS = np.arange(40)
X = pd.DataFrame({"a": ROWS / 4, "b": ROWS * 7 % 11, "store": pd.Categorical(ROWS % 3)})
Y = 2 * X["a"] + ROWS % 5
LABELS = np.where(X["a"] > 5, "high", "low")
SETTINGS = {"scale": 2.0, "offset": 1, "n_trials": 10}
SPACE = {
    "x": Real(0, 1),
    "shape": [(1, 2), None, float("inf"), "text", Ridge(alpha=2)],
    "depth": Integer(1, 5, when={"shape": [None]}),
}

TUNE = ["tune", "table.csv", "--target", "label", "--model", "tree", "--folds", "2", "--quiet"]
# One class has a single row, so XGBoost is wrapped in `Relabelled`.
TUNE_XGBOOST = [
    *("tune", "table.csv", "--target", "rare", "--model", "xgboost", "--space", "xgboost.toml"),
    *("--folds", "2", "--quiet", "--run-dir", "xgboost"),
]
RULES = ["rules", "table.csv", "--target", "label", "--drop", "rare", "--quiet"]
RUN = ["run", "--space", "program.toml", "--direction", "minimize", "--quiet"]
PROGRAM = ["--", "./program.sh", "{x}"]


def compute_loss(params):
    return (params["x"] - SETTINGS["offset"]) ** 2 * SETTINGS["scale"]


def count_bits(individual):
    return (sum(individual),)


def run_optimize(budget, objective=compute_loss):
    options = {"direction": "minimize", "seed": 0, "workers": 0, "progress": False}
    return optimize(objective, SPACE, max_evaluations=budget, run_dir="optimize", **options)


def run_evolve(budget, evaluate=count_bits):
    if not hasattr(creator, "StoredBits"):
        creator.create("StoredFitness", base.Fitness, weights=(1.0,))
        creator.create("StoredBits", list, fitness=creator.StoredFitness)
    toolbox = base.Toolbox()
    toolbox.register("bit", random.randint, 0, 1)
    toolbox.register("individual", tools.initRepeat, creator.StoredBits, toolbox.bit, 8)
    toolbox.register("evaluate", evaluate)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.2)
    toolbox.register("select", tools.selTournament, tournsize=2)
    options = {"population_size": 4, "seed": 0, "workers": 0, "progress": False}
    return evolve(toolbox, max_evaluations=budget, run_dir="evolve", **options)


def make_search(budget, run_dir):
    estimator = RANSACRegressor(Ridge(), min_samples=10, max_trials=3, random_state=0)
    space = {"estimator__alpha": loguniform(0.1, 10), "loss": ["absolute_error", "squared_error"]}
    return IslandSearchCV(estimator, space, n_iter=budget, cv=2, n_jobs=0, random_state=0, run_dir=run_dir)


def fit_search(budget, target=Y):
    return make_search(budget, "search").fit(X, target)


def fit_search_clone(budget, target=Y):
    return clone(make_search(budget, "cloned-search")).fit(X, target)


def fit_selector(budget, target=Y):
    selector = IslandFeatureSelector(Ridge(), n_iter=budget, cv=2, n_jobs=0, random_state=0, run_dir="selector")
    return selector.fit(X, target)


def fit_rules():
    return RuleSetClassifier(random_state=0).fit(X, LABELS)


def run_study(budget, target=Y):
    problem = CrossValidation(Ridge(), X, target, cv=2)
    space = {"alpha": Real(0.1, 10), "fit_intercept": [True, False]}
    options = {"repeats": 2, "workers": 0, "progress": False, "run_dir": "study"}
    return compare(problem, space, ["random", "thesis"], max_evaluations=budget, **options)
