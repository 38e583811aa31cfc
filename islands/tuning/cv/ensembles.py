"""The ensembles whose first `n` members do not depend on how many follow, and how each is cut to size.

Only configurations for which the tests show that, bit for bit, are listed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

from sklearn import config_context, get_config
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

Shortcut = AbstractContextManager[object]


def _cut_members(model: Any, size: int) -> None:
    model.estimators_ = model.estimators_[:size]
    model.n_estimators = size


def _cut_predictors(model: Any, size: int) -> None:
    model._predictors = model._predictors[:size]


@contextmanager
def _record_lightgbm_iterations(model: Any) -> Iterator[None]:
    """LightGBM stores no tree for a round without a split, so `size` rounds can give fewer than `size` iterations."""
    counts: list[int] = []
    # Unlike a fit parameter, this passes through any pipeline, with or without metadata routing.
    model.fit = partial(model.fit, callbacks=[lambda env: counts.append(env.model.current_iteration())])
    try:
        yield
    finally:
        del model.fit
    model._iteration_counts = counts


def _stop_lightgbm_at(model: Any, size: int) -> None:
    model.booster_.best_iteration = model._iteration_counts[size - 1]


def _stop_xgboost_at(model: Any, size: int) -> None:
    booster = model.get_booster()
    booster.best_iteration = min(size, booster.num_boosted_rounds()) - 1


def _checked_once(model: Any) -> Shortcut:
    """scikit-learn's gradient boosting checks the same parameters again for every tree that it grows."""
    if model.init is not None or get_config()["skip_parameter_validation"]:
        return nullcontext()
    model._validate_params()
    return config_context(skip_parameter_validation=True)


@contextmanager
def _each_tree_asked_once(forest: Any, sizes: Sequence[int]) -> Iterator[None]:
    """All of a forest's answers derive from the mean of its trees', so one running total serves every size."""
    if forest.n_outputs_ > 1 or len(sizes) == 1:
        yield
        return
    method, trees = "predict_proba" if is_classifier(forest) else "predict", forest.estimators_
    asked: list[tuple[Any, dict[int, Any]]] = []

    @wraps(getattr(forest, method))
    def mean_of_trees(X: Any) -> Any:
        means = next((means for rows, means in asked if rows is X), {})
        if not means:
            asked.append((X, means))
            checked, total = forest._validate_X_predict(X), 0.0
            for size, tree in enumerate(trees, start=1):
                total += getattr(tree, method)(checked, check_input=False)
                if size in sizes:
                    means[size] = total / size
        return means[len(forest.estimators_)].copy()

    setattr(forest, method, mean_of_trees)
    try:
        yield
    finally:
        # The cycle would keep the trees alive through the next fit.
        delattr(forest, method)


@dataclass(frozen=True)
class Family:
    """`required` lists the values that other parameters must have. None stands for their being unset.

    `shrink` needs a model that was fitted inside `record_fit`.
    """

    size: str
    shrink: Callable[[Any, int], None]
    required: Mapping[str, tuple[Any, ...]]
    while_fitting: Callable[[Any], Shortcut] = nullcontext
    while_scoring: Callable[[Any, Sequence[int]], Shortcut] = lambda model, sizes: nullcontext()
    record_fit: Callable[[Any], Shortcut] = nullcontext


_LIGHTGBM_ALIASES = (
    "boosting boost num_iterations num_iteration n_iter num_tree num_trees num_round num_rounds nrounds "
    "num_boost_round max_iter early_stopping_round early_stopping_rounds early_stopping n_iter_no_change "
    "linear_tree linear_trees data_sample_strategy"
)
_FAMILIES = {
    ("sklearn", "RandomForest", "ExtraTrees"): Family(
        "n_estimators", _cut_members, {}, while_scoring=_each_tree_asked_once
    ),
    ("sklearn", "GradientBoosting"): Family("n_estimators", _cut_members, {}, while_fitting=_checked_once),
    ("sklearn", "HistGradientBoosting"): Family("max_iter", _cut_predictors, {}),
    ("lightgbm", "LGBM"): Family(
        "n_estimators",
        _stop_lightgbm_at,
        {"boosting_type": ("gbdt",), **dict.fromkeys(_LIGHTGBM_ALIASES.split(), (None,))},
        record_fit=_record_lightgbm_iterations,
    ),
    ("xgboost", "XGB"): Family(
        "n_estimators",
        _stop_xgboost_at,
        {
            "booster": (None, "gbtree"),
            **dict.fromkeys(("early_stopping_rounds", "callbacks", "rate_drop", "one_drop", "skip_drop"), (None,)),
        },
    ),
}


def family_of(model: Any) -> Family | None:
    """By exact class: a subclass may fit in another way."""
    library, name = type(model).__module__.partition(".")[0], type(model).__name__
    stem = name.removesuffix("Classifier").removesuffix("Regressor")
    return next((f for (home, *stems), f in _FAMILIES.items() if home == library and stem in stems), None)


def record_staged_fit(model: Any) -> Shortcut:
    """`model` is a staged ensemble, or a pipeline that ends in one."""
    while type(model) is Pipeline:
        model = model.steps[-1][1]
    family = family_of(model)
    assert family
    return family.record_fit(model)


def while_fitting(model: Any) -> Shortcut:
    if type(model) is Pipeline and len(model.steps) == 1:
        model = model.steps[0][1]
    return family.while_fitting(model) if (family := family_of(model)) else nullcontext()
