"""sklearn-genetic-opt."""

import random
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn_genetic import GAFeatureSelectionCV, GASearchCV
from sklearn_genetic.space import Categorical, Continuous

from ..problems.timed_search import RecordingScorer, TimedSearch


class _DecodingEstimator(RegressorMixin, BaseEstimator):
    """Accepts a unit point as its parameters, and fits the model that the point encodes."""

    def __init__(self, search: TimedSearch, unit_point: tuple[float, ...] = ()) -> None:
        self.search, self.unit_point = search, unit_point

    def __sklearn_clone__(self) -> "_DecodingEstimator":
        return _DecodingEstimator(self.search, self.unit_point)

    def set_params(self, **genes: float) -> Self:
        self.unit_point = tuple(genes.values())
        return self

    def fit(self, X: Any, y: Any) -> Self:
        self.decoded_ = self.search.build_model(self.search.decode_unit_point(self.unit_point)).fit(X, y)
        return self


def search_cv(search: TimedSearch, population_size: int) -> None:
    grid = {
        gene.name: Continuous(0, 1) if gene.parameter.ordered else Categorical(list(gene.parameter.levels()))
        for gene in search.space.genes
    }
    _seed_global_generators(search.seed)  # After `Categorical`, which also seeds `random`.
    GASearchCV(
        _DecodingEstimator(search),
        search.data.folds,
        grid,
        RecordingScorer(search),
        population_size=population_size,
        generations=10**4,
        verbose=False,
        refit=False,
        warm_start_configs=[dict(zip(grid, search.get_initial_unit_point(), strict=True))],
    ).fit(search.data.X, search.data.y)


def create_selector(estimator: Any, seed: int, **options: Any) -> GAFeatureSelectionCV:
    _seed_global_generators(seed)
    return GAFeatureSelectionCV(estimator, verbose=False, **options)


def _seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
