"""Optuna. Samplers and pruners are given by class name, and have their default settings unless options are passed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

from islands import Integer, Real
from islands.space import Params, Space, SpaceSpec

if TYPE_CHECKING:
    from ..problems.synthetic import StoredSearch
    from ..problems.timed_search import TimedSearch
    from ..problems.yahpo import EpochTrainer

STUDY_NAME = "benchmark"

optuna.logging.set_verbosity(optuna.logging.ERROR)


class AskTellTuner:
    """All workers share one study, so the sampler sees every result and every running trial immediately."""

    def __init__(self, space: SpaceSpec, worker_count: int, seed: int, **options: Any) -> None:
        self._space, self._study = Space(space), _create_study(seed, **options)

    def ask(self) -> tuple[optuna.Trial, Params]:
        trial = self._study.ask()
        return trial, _suggest_params(trial, self._space)

    def tell(self, trial: optuna.Trial, score: float) -> None:
        self._study.tell(trial, score)


def search_front(
    objective: Callable, space_spec: SpaceSpec, directions: Sequence[str], budget: int, seed: int, **options: Any
) -> list:
    space, study = Space(space_spec), _create_study(seed, directions=directions, **options)
    study.optimize(lambda trial: objective(_suggest_params(trial, space)), budget)
    return [trial.values for trial in study.trials]


def search_epochs(trainer: EpochTrainer, seed: int, **options: Any) -> None:
    space, study = Space(trainer.space), _create_study(seed, **options)

    def objective(trial: optuna.Trial) -> float:
        for epoch, score in enumerate(trainer.train(_suggest_params(trial, space)), start=1):
            trial.report(score, epoch)
            if epoch < trainer.max_epoch and trial.should_prune():
                raise optuna.TrialPruned
        return score

    while not trainer.is_exhausted():
        study.optimize(objective, 1)


def search_cv(search: TimedSearch, **options: Any) -> None:
    """With a pruner, follow the WilcoxonPruner tutorial: shuffle the folds, and return a pruned trial's mean so far."""
    rng, fold_count = np.random.default_rng(search.seed), len(search.data.folds)

    def objective(trial: optuna.Trial) -> float:
        params, scores = _suggest_params(trial, search.space), []
        for fold_index in rng.permutation(fold_count).tolist():
            search.check_budget()
            scores.append(search.score_fold(params, fold_index))
            if "pruner" in options:
                trial.report(scores[-1], fold_index)
                if len(scores) < fold_count and trial.should_prune():
                    return float(np.mean(scores))
        search.record_trial(float(np.mean(scores)), params)
        return float(np.mean(scores))

    study = _create_study(search.seed, **options)
    pairs = zip(search.space.genes, search.space.masked(search.initial_genome), strict=True)
    study.enqueue_trial({g.name: v if isinstance(g.parameter, Real) else int(v) for g, v in pairs if v is not None})
    study.optimize(objective, catch=(ValueError,))


def search_with_storage(search: StoredSearch) -> None:
    """Run one process per rank on a shared journal file. MPI only synchronizes their start."""
    from mpi4py import MPI  # Importing it initializes MPI.

    world, space = MPI.COMM_WORLD, Space(search.space)
    if world.rank == 0:
        optuna.create_study(
            study_name=STUDY_NAME, storage=_open_journal(search.storage_directory), direction="minimize"
        )
    world.Barrier()
    sampler_class = optuna.samplers.TPESampler if search.is_guided else optuna.samplers.RandomSampler
    sampler = sampler_class(seed=search.seed * world.size + world.rank)
    study = optuna.load_study(study_name=STUDY_NAME, storage=_open_journal(search.storage_directory), sampler=sampler)

    def objective(trial: optuna.Trial) -> float:
        # All ranks share one budget. MaxTrialsCallback does the same, but lists all trials on every call.
        if trial.number >= search.max_evaluations - 1:
            study.stop()
        if trial.number >= search.max_evaluations:
            raise optuna.TrialPruned
        return search.objective(_suggest_params(trial, space))

    study.optimize(objective, timeout=search.timeout)


def count_stored_trials(storage_directory: Path) -> int:
    return len(optuna.load_study(study_name=STUDY_NAME, storage=_open_journal(storage_directory)).trials_dataframe())


def _open_journal(storage_directory: Path) -> JournalStorage:
    return JournalStorage(JournalFileBackend(str(storage_directory / "journal.log")))


def _create_study(
    seed: int,
    sampler: str,
    sampler_options: Mapping[str, Any] | None = None,
    pruner: str = "NopPruner",
    pruner_options: Mapping[str, Any] | None = None,
    directions: Sequence[str] = ("maximize",),
) -> optuna.Study:
    return optuna.create_study(
        study_name=str(seed),  # HyperbandPruner assigns brackets by the study's name.
        directions=directions,
        sampler=getattr(optuna.samplers, sampler)(seed=seed, **sampler_options or {}),
        pruner=getattr(optuna.pruners, pruner)(**pruner_options or {}),
    )


def _suggest_params(trial: optuna.Trial, space: Space) -> Params:
    genome: list[float | None] = []
    for gene in space.genes:
        parameter = gene.parameter
        if not all(genome[condition.parent] in condition.allowed for condition in gene.conditions):
            genome.append(None)
        elif isinstance(parameter, Real | Integer):
            suggest = trial.suggest_int if isinstance(parameter, Integer) else trial.suggest_float
            genome.append(suggest(gene.name, parameter.low, parameter.high, log=parameter.log))
        else:
            genome.append(trial.suggest_categorical(gene.name, list(parameter.levels())))
    return space.decode(tuple(value or 0 for value in genome))
