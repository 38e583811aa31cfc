"""Fits and scores one candidate on one fold, in a worker."""

from __future__ import annotations

import copy
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import pairwise
from timeit import timeit
from typing import Any

from sklearn import clone, config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import _safe_split

from islands.evolution.records import Step
from islands.guidance.evaluation import Variant
from islands.guidance.racing import Race
from islands.runs.current_trial import current_trial
from islands.space import Genome, Params
from islands.tuning.cv.ensembles import family_of, record_staged_fit, while_fitting
from islands.tuning.cv.parameters import add_overriding_aliases
from islands.tuning.cv.pipelines import Fold, FoldCache, fixed_steps, through_transformers
from islands.tuning.cv.staging import Staging
from islands.tuning.cv.validation import Split, Validation

TIMINGS = 3
TIMING_SECONDS = 0.05
# On a small table, scoring a dozen sizes costs half as much as the fit.
FALLS_BEFORE_SKIPPING = 2
SKIPPED_SIZES = 2


@dataclass(frozen=True)
class FoldEvaluator:
    validation: Validation
    staging: Staging
    splits: Sequence[Split]
    race: Race | None = None
    overridden_names: Sequence[str] = ()
    _cache: FoldCache = field(default_factory=FoldCache)

    @property
    def steps(self) -> int:
        return len(self.splits)

    def __call__(self, genome: Genome, step: int, variants: Sequence[Variant] | None) -> list[Step]:
        # Only one fold may skip sizes: a size that any fold lacks is out of the race.
        may_skip = self.race is not None and step == self.race.first_step(current_trial().id) and not variants
        variants = variants or self.staging.variants(genome) or [None]
        params = self.staging.space.decode(genome) | dict(variants[-1] or {})
        with config_context(**self.validation.config):
            began = time.perf_counter()
            params = add_overriding_aliases(self.validation.estimator, params, self.overridden_names)
            model, fold = self._prepare(clone(params, safe=False), step)
            with while_fitting(model), record_staged_fit(model) if variants[-1] else nullcontext():
                self.validation.fit(model, fold.X_train, fold.y_train, self.splits[step][0])
            fit_time = time.perf_counter() - began
            if not variants[-1]:
                return [self._score(model, fold, step, None, fit_time)]
            return self._score_sizes(*self._last_step(model, fold), step, variants, fit_time, may_skip)

    def _score_sizes(
        self, model: Any, fold: Fold, step: int, variants: Sequence[Variant], fit_time: float, may_skip: bool
    ) -> list[Step]:
        family, sizes = family_of(model), [size for variant in variants for size in (variant or {}).values()]
        assert family
        scored: list[Step] = []
        with family.while_scoring(model, sizes):
            # Largest first, because shrinking cannot be undone.
            left = len(variants)
            while left > 0:
                family.shrink(model, sizes[left - 1])
                scored.insert(0, self._score(model, fold, step, variants[left - 1], fit_time))
                left -= 1 + SKIPPED_SIZES * (may_skip and _keeps_falling(scored))
        return scored

    def _prepare(self, params: Params, step: int) -> tuple[Any, Fold]:
        """The part of the model that is left to fit, and the fold as that part sees it."""
        validation, whole = self.validation, self.validation.estimator
        fixed = fixed_steps(whole, self.staging.space.names)
        if not fixed or not validation.allows_shortcuts or validation.fit_params:
            model = clone(whole).set_params(**params)
            return model, self._slice(model, step)

        def transform() -> Fold:
            model = clone(whole).set_params(**params)
            # As in the whole pipeline, something follows the last transformer.
            fold, head = self._slice(model, step), Pipeline([*model.steps[:fixed], (model.steps[-1][0], "passthrough")])
            X_train = head.fit_transform(fold.X_train, fold.y_train)
            # With copy=False it is the array `X_seen`, which is transformed again for the training scores.
            X_train = copy.deepcopy(X_train) if validation.train_scores else X_train
            return self._last_step(head, fold)[1]._replace(X_train=X_train)

        return clone(whole[fixed:]).set_params(**params), self._cache.get(step, transform)

    def _slice(self, model: Any, step: int) -> Fold:
        (train, test), X, y = self.splits[step], self.validation.X, self.validation.y
        X_train, y_train = _safe_split(model, X, y, train)
        X_test, y_test = _safe_split(model, X, y, test, train)
        return Fold(X_train, y_train, X_test, y_test, X_train)

    def _last_step(self, model: Any, fold: Fold) -> tuple[Any, Fold]:
        X_seen = through_transformers(model, fold.X_seen)[1] if self.validation.train_scores else None
        last, X_test = through_transformers(model, fold.X_test)
        return last, fold._replace(X_test=X_test, X_seen=X_seen)

    def _score(self, model: Any, fold: Fold, step: int, variant: Variant, fit_time: float) -> Step:
        validation, (train, test) = self.validation, self.splits[step]
        began = time.perf_counter()
        metrics = {"fit_time": fit_time, "test_scores": validation.score(model, fold.X_test, fold.y_test, test)}
        metrics["score_time"] = time.perf_counter() - began
        if validation.train_scores:
            metrics["train_scores"] = validation.score(model, fold.X_seen, fold.y_train, train, required=False)
        scores = [validation.driving_score(metrics["test_scores"])]
        if validation.times_predictions:
            metrics["predict_time"] = _predict_seconds(model, fold.X_test) / len(test)
            scores.append(metrics["predict_time"])
        return Step(tuple(scores), metrics=metrics, refined=variant)


def _keeps_falling(scored: Sequence[Step]) -> bool:
    """Whether each of the smallest sizes scores less than the next. Then yet smaller ones are probably too small."""
    rises = [small.scores < large.scores for small, large in pairwise(scored[: FALLS_BEFORE_SKIPPING + 1])]
    return sum(rises) == FALLS_BEFORE_SKIPPING


def _predict_seconds(model: Any, X: Any) -> float:
    """The least of a few tries, where they are cheap: other work on the machine only ever adds to a time."""
    times: list[float] = []
    while len(times) < TIMINGS and sum(times) < TIMING_SECONDS:
        times.append(timeit(lambda: model.predict(X), number=1))
    return min(times)
