"""A cross-validated search under a time budget: its data, its clock, and the trials that completed every fold."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import clone
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from islands.space import Params, Space, SpaceSpec
from islands.tuning.cv.parameters import own_settings


class TimeBudgetExceeded(BaseException):
    """Not an `Exception`, which a tuner would treat as a failed trial."""


class SplitData(NamedTuple):
    X: Any
    X_test: Any
    y: Any
    y_test: Any
    folds: list[tuple[np.ndarray, np.ndarray]]


class CompletedTrial(NamedTuple):
    seconds: float
    score: float
    model: Any  # An estimator, or a dict of its parameters.


class TimedSearch:
    """The clock starts at construction. `budget` is in seconds."""

    def __init__(
        self, estimator: Any, space_spec: SpaceSpec, scoring: str, data: SplitData, budget: float, seed: int
    ) -> None:
        self.estimator, self.space_spec, self.scoring = estimator, space_spec, scoring
        self.data, self.budget, self.seed = data, budget, seed
        self.space, self.scorer = Space(space_spec), get_scorer(scoring)
        self.initial_genome = own_settings(estimator, self.space)[0]
        self.trials: list[CompletedTrial] = []
        self.start_time = time.time()

    @property
    def elapsed_seconds(self) -> float:
        return time.time() - self.start_time

    def is_exhausted(self) -> bool:
        return self.elapsed_seconds > self.budget

    def check_budget(self) -> None:
        if self.is_exhausted():
            raise TimeBudgetExceeded

    def build_model(self, params: Params) -> Any:
        return clone(self.estimator).set_params(**clone(dict(params), safe=False))

    def score_fold(self, params: Params, fold_index: int) -> float:
        (train, test), X, y = self.data.folds[fold_index], self.data.X, self.data.y
        model = self.build_model(params).fit(_safe_indexing(X, train), y[train])
        return self.scorer(model, _safe_indexing(X, test), y[test])

    def cross_validate(self, params: Params) -> float:
        return float(np.mean([self.score_fold(params, index) for index in range(len(self.data.folds))]))

    def evaluate_params(self, params: Params) -> float:
        score = self.cross_validate(params)
        self.record_trial(score, params)
        return score

    def record_trial(self, score: float, model: Any, end_time: float | None = None) -> None:
        self.trials.append(CompletedTrial((end_time or time.time()) - self.start_time, score, model))

    def decode_unit_point(self, point: Sequence[float]) -> Params:
        """Tuners without conditions or log-scale integers search each range as the interval from 0 to 1."""
        genomes = np.array([point], dtype=float)
        [genome] = np.where(self.space.ordered, self.space.from_unit(genomes), genomes).tolist()
        return self.space.decode(tuple(genome))

    def get_initial_unit_point(self) -> list[float]:
        genomes = np.array([self.initial_genome])
        return np.where(self.space.ordered, self.space.to_unit(genomes), genomes)[0].tolist()


class RecordingScorer:
    """Records each new best trial when its last fold is scored, for searches that have no callback per trial."""

    def __init__(self, search: TimedSearch) -> None:
        self._search = search
        self._fold_targets = [tuple(search.data.y[test]) for _, test in search.data.folds]
        self._scores: list[float] = []
        self._best_score = -np.inf

    def __call__(self, model: Any, X: Any, y: Any) -> float:
        self._search.check_budget()
        model, fold_index = getattr(model, "decoded_", model), self._fold_targets.index(tuple(y))
        score = self._search.scorer(model, X, y)
        # A fold whose fit failed is never scored, so an out-of-sequence index discards the earlier scores.
        self._scores = [*self._scores, score] if fold_index == len(self._scores) else [score] * (fold_index == 0)
        if len(self._scores) == len(self._fold_targets) and (mean := float(np.mean(self._scores))) > self._best_score:
            self._best_score = mean
            self._search.record_trial(mean, model)
        return score
