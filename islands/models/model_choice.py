"""The models of one search, as a pipeline and a space for `IslandSearchCV`."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from islands.analysis.aliases import Aliases
from islands.exceptions import build_value_error, format_message
from islands.models import model_registry
from islands.models.dataset import Dataset
from islands.models.encoding import encoder
from islands.models.model_resolution import make
from islands.models.relabelled import Relabelled
from islands.models.splits import Rows
from islands.models.target import Task
from islands.runs.fingerprint import Fingerprint, digest
from islands.space import Params, Space
from islands.space.parameters import Parameter, label
from islands.tuning.cv.parameters import add_overriding_aliases, apply_params, check_names
from islands.tuning.search import space_fingerprint

STEP = "model"


@dataclass(frozen=True)
class Model:
    """`space` has the estimator's own names. In the pipeline, each has `prefix` before it."""

    name: str
    estimator: Any
    space: Mapping[str, Any]
    is_trees: bool
    prefix: str = f"{STEP}__"

    def inside(self, wrapper: Any, argument: str) -> Model:
        return replace(self, estimator=wrapper, prefix=f"{self.prefix}{argument}__")

    def prefixed_space(self) -> dict[str, Any]:
        return {self.prefix + name: self._with_prefixed_conditions(values) for name, values in self.space.items()}

    def _with_prefixed_conditions(self, values: Any) -> Any:
        if not (isinstance(values, Parameter) and values.when):
            return values
        return replace(values, when={self.prefix + name: allowed for name, allowed in values.when.items()})


class Models:
    """`trainings` are all the sets of rows that a model will be fitted to."""

    def __init__(
        self,
        names: Sequence[str],
        space: Mapping[str, Any] | None,
        dataset: Dataset,
        trainings: Sequence[Rows],
        seed: int,
    ) -> None:
        automatic = model_registry.automatic_choice(len(dataset.X))
        names = list(dict.fromkeys(n for name in names for n in (automatic if name == model_registry.AUTO else [name])))
        if space is not None and len(names) > 1:
            raise build_value_error("{space_file} describes one model, so it cannot be used with a choice of models.")
        self._models = [_build(name, space, dataset, trainings, seed) for name in names]
        steps = encoder(dataset.X, dataset.target.task, all(model.is_trees for model in self._models), seed)
        self.pipeline = Pipeline([("encode", steps), (STEP, self._models[0].estimator)])
        self.name = names[0] if len(names) == 1 else "choice"

    def space(self) -> dict[str, Any] | list[dict[str, Any]]:
        if len(self._models) == 1:
            return self._models[0].prefixed_space()
        return [{STEP: [model.estimator]} | model.prefixed_space() for model in self._models]

    def other_defaults(self) -> list[Params]:
        """Of all models but the first, whose defaults `IslandSearchCV` finds in the pipeline."""
        points = []
        for model in self._models[1:]:
            settings = self.configured({STEP: model.estimator}).get_params()
            points.append({STEP: model.estimator} | {name: settings[name] for name in model.prefixed_space()})
        return points

    def configured(self, params: Params) -> Pipeline:
        return apply_params(self.pipeline, add_overriding_aliases(self.pipeline, params, params))

    def untuned(self, params: Params) -> Pipeline:
        """The model that `params` choose, at its defaults."""
        return self.configured({STEP: self.chosen(params).estimator})

    def chosen(self, params: Params) -> Model:
        return next(model for model in self._models if params.get(STEP, model.estimator) is model.estimator)

    def aliases(self) -> Aliases:
        names = {model.prefix + name: name for model in self._models for name in model.space}
        return Aliases(names, {STEP: {label(model.estimator): model.name for model in self._models}})

    def in_own_names(self, params: Params) -> Params:
        names = self.aliases().names
        return {names.get(name, name): self.chosen(params).name if name == STEP else v for name, v in params.items()}

    def fingerprint(self) -> Fingerprint:
        return {
            "the model": digest([[model.name, model.estimator] for model in self._models]),
            "the space": digest(space_fingerprint(Space(self.space()))),
        }


def _build(name: str, space: Mapping[str, Any] | None, dataset: Dataset, trainings: Sequence[Rows], seed: int) -> Model:
    target = dataset.target
    entry = model_registry.entries(target.task, min(map(len, trainings))).get(name)
    if entry is None and space is None:
        raise build_value_error("There is no built-in space for {}. Give one with {space_file}.", name)
    estimator = make(model_registry.class_path(entry, target.task), **entry.settings) if entry else clone(make(name))
    unseeded = [key for key, v in estimator.get_params().items() if key.endswith("random_state") and v is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    if space is not None:
        check_names(estimator, Space(space))  # here, so that the error speaks of no pipeline
    if name == "svm" and len(target.y) > model_registry.MOST_SVM_ROWS:
        template = "An SVM is slow on {:,} rows. Consider {max_time}, or another value of {models}."
        warnings.warn(format_message(template, len(target.y)), stacklevel=2)
    model = Model(name, estimator, space or (entry.space if entry else {}), bool(entry and entry.is_trees))
    if target.task is Task.REGRESSION:
        scaled = TransformedTargetRegressor(estimator, transformer=StandardScaler(), check_inverse=False)
        return model.inside(scaled, "regressor") if entry and entry.scales_target else model
    counts = np.array([np.bincount(target.y[rows], minlength=len(target.classes)) for rows in trainings])
    # Early stopping sets rows of every class aside, and refuses a class that has only one.
    if (counts == 1).any() and entry and "early_stopping" in estimator.get_params():
        estimator.set_params(early_stopping=False)
        model = replace(model, space=space or {k: v for k, v in entry.space.items() if k != "early_stopping"})
    needs_every_class = type(estimator).__module__.startswith("xgboost")
    return model.inside(Relabelled(estimator), "estimator") if needs_every_class and not counts.all() else model
