"""scikit-learn. Its searches have no time limit, so each is repeated until the budget is exhausted."""

from dataclasses import dataclass, replace
from itertools import count, product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingRandomSearchCV, RandomizedSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from islands import Integer, Real
from islands.space import Space

from ..harness.definitions import Metrics
from ..problems.rule_fold import RuleFold
from ..problems.timed_search import RecordingScorer, TimedSearch


def search_randomized(search: TimedSearch, n_iter: int) -> None:
    search.evaluate_params(search.space.decode(search.initial_genome))
    options = {"cv": search.data.folds, "scoring": RecordingScorer(search), "refit": False, "n_iter": n_iter}
    rng = np.random.RandomState(search.seed)
    while True:
        tuner = RandomizedSearchCV(search.estimator, _build_distributions(search.space), random_state=rng, **options)
        tuner.fit(search.data.X, search.data.y)


def search_halving(search: TimedSearch, **options: Any) -> None:
    """Even the last round subsamples the rows, so the winner is cross-validated on all rows with the clock stopped."""

    def score_model(model: Any, X: Any, y: Any) -> float:
        search.check_budget()
        return search.scorer(model, X, y)

    search.evaluate_params(search.space.decode(search.initial_genome))
    options |= {"cv": search.data.folds, "scoring": score_model, "refit": False, "return_train_score": False}
    for seed in count(search.seed * 1000):
        tuner = HalvingRandomSearchCV(
            search.estimator, _build_distributions(search.space), random_state=seed, **options
        )
        best_params, elapsed = tuner.fit(search.data.X, search.data.y).best_params_, search.elapsed_seconds
        score = search.cross_validate(best_params)
        search.start_time += search.elapsed_seconds - elapsed
        search.record_trial(score, best_params)


def fit_pruned_tree(fold: RuleFold) -> Metrics:
    """Fit CART on one-hot columns, and choose `ccp_alpha` by cross-validation on the training rows."""
    # In descending order, so that the smaller tree wins a tie.
    grid = {"ccp_alpha": [*np.geomspace(3e-2, 3e-5, 10), 0.0]}
    splitter = StratifiedKFold(5, shuffle=True, random_state=0)
    tuner = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=splitter)
    table = pd.get_dummies(fold.table.iloc[:, :-1], dummy_na=True).join(fold.table.iloc[:, -1])
    return replace(fold, table=table).evaluate_model(tuner, lambda: tuner.best_estimator_.get_n_leaves())


@dataclass
class _GeneDistribution:
    space: Space
    index: int

    def rvs(self, random_state: np.random.RandomState) -> Any:
        genomes = self.space.from_unit(np.full((1, len(self.space)), random_state.random()))
        return self.space.genes[self.index].parameter.value(genomes[0, self.index])


def _build_distributions(space: Space) -> list[dict[str, Any]]:
    """Express conditions in scikit-learn's format: one dict per combination of the parent parameters' values."""
    parents = sorted({condition.parent for gene in space.genes for condition in gene.conditions})
    branches = []
    for levels in product(*(space.genes[parent].parameter.levels() for parent in parents)):
        fixed, branch = dict(zip(parents, levels, strict=True)), {}
        for index, gene in enumerate(space.genes):
            if index in fixed:
                branch[gene.name] = [gene.parameter.value(fixed[index])]
            elif all(fixed[condition.parent] in condition.allowed for condition in gene.conditions):
                is_range = isinstance(gene.parameter, Real | Integer)
                branch[gene.name] = _GeneDistribution(space, index) if is_range else gene.parameter.options
        branches.append(branch)
    return branches
