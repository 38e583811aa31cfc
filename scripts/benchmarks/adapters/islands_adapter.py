"""islands, through its public interface.

Its names are resolved on first use, so that a benchmark of start-up time does not import unrelated front ends.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import islands

if TYPE_CHECKING:
    from deap.base import Toolbox

    from islands.space import Params, SpaceSpec

    from ..harness.definitions import Metrics
    from ..problems.rule_fold import RuleFold
    from ..problems.synthetic import StoredSearch
    from ..problems.timed_search import TimedSearch
    from ..problems.yahpo import EpochTrainer

IN_PROCESS = {"workers": 0, "progress": False}


class AskTellTuner:
    """One island per worker. They share one archive, as ranks do when messages are much faster than evaluations."""

    def __init__(self, space: SpaceSpec, worker_count: int, seed: int, **options: Any) -> None:
        self._optimizer = islands.Optimizer(space, direction="maximize", seed=seed, islands=worker_count, **options)

    def ask(self) -> tuple[Any, Params]:
        trial = self._optimizer.ask()
        return trial, trial.params

    def tell(self, trial: Any, score: float) -> None:
        self._optimizer.tell(trial, score)


def search_front(objective: Callable, space: SpaceSpec, directions: Sequence[str], budget: int, seed: int) -> list:
    result = islands.optimize(objective, space, direction=directions, max_evaluations=budget, seed=seed, **IN_PROCESS)
    return [record.outcome.scores for record in result.records]


def search_epochs(trainer: EpochTrainer, seed: int) -> None:
    limits = {"max_evaluations": trainer.budget, "callbacks": [lambda _: trainer.is_exhausted()]}
    islands.optimize(trainer.train, trainer.space, direction="maximize", seed=seed, **limits, **IN_PROCESS)


def search_cv(search: TimedSearch) -> None:
    data = search.data
    options = {"cv": data.folds, "scoring": search.scoring, "refit": False, "random_state": search.seed}
    tuner = islands.IslandSearchCV(search.estimator, search.space_spec, n_iter=None, max_time=search.budget, **options)
    result = tuner.fit(data.X, data.y).result_
    for record, params in zip(result.records, result.params, strict=True):
        if record.eligible:
            search.record_trial(record.outcome.scores[0], params, end_time=record.finished)


def search_with_storage(search: StoredSearch) -> None:
    islands.optimize(
        search.objective,
        search.space,
        direction="minimize",
        max_evaluations=search.max_evaluations,
        max_time=search.timeout,
        run_dir=search.storage_directory,
        screening=search.is_guided,
        seed=search.seed,
    )


def count_stored_trials(storage_directory: Path) -> int:
    return len(islands.load_run(storage_directory).trials)


def create_selector(estimator: Any, seed: int, **options: Any) -> Any:
    return islands.IslandFeatureSelector(estimator, random_state=seed, **options)


def fit_rules(fold: RuleFold, preset: str | None = None) -> Metrics:
    options = {"preset": preset, "strata": fold.stratum_count} if preset else {}
    model = islands.RuleSetClassifier(random_state=fold.index, **options)
    return fold.evaluate_model(model, lambda: len(model.rules_))


def evolve_population(toolbox: Toolbox, max_evaluations: int, seed: int) -> list:
    return islands.evolve(toolbox, max_evaluations=max_evaluations, seed=seed, progress=False).population
