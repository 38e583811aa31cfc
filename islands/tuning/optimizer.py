"""`Optimizer`: the same search, for a caller that owns the loop."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from islands.evolution.host import Place, Start
from islands.evolution.records import Candidate, Record, State
from islands.evolution.stopping import Limits, StopReason
from islands.guidance.epoch_evaluation import EpochEvaluation
from islands.guidance.racing import EpochRace
from islands.runtime.result import Result
from islands.runtime.workers.evaluator import has_nan_score
from islands.space import Params, SpaceSpec
from islands.space.guard import Borrower, Loan
from islands.tuning.objective import as_step
from islands.tuning.search import Direction, Search
from islands.validation import check_count


class SpaceExhaustedError(LookupError):
    """Raised by `Optimizer.ask` when no untried point is left, or the strategy has reached its stop criterion."""


@dataclass(frozen=True)
class Trial:
    """A point to evaluate, as returned by `Optimizer.ask`.

    Attributes
    ----------
    id : int
        The trial's index, counted from 0 in the order of `ask` calls.
    params : dict
        The value of each active parameter, by name.
    """

    id: int
    params: Params


class _LazyTrial(Trial):
    """Borrows its mutable choices when `params` is first read: by then another trial may have modified them."""

    def __init__(self, trial_id: int, get_params: Callable[[], Params]) -> None:
        vars(self).update(id=trial_id, _get_params=get_params)

    @cached_property
    def params(self) -> Params:
        return vars(self)["_get_params"]()

    def __reduce__(self) -> tuple[Any, ...]:
        return Trial, (self.id, self.params)


@dataclass
class _PendingTrial:
    evaluation: EpochEvaluation
    start_time: float
    loan: Loan | None = None


class Optimizer:
    """Search `space` through an ask-and-tell interface, in a loop that the caller runs.

    It is the search of `optimize` without workers, MPI or a run directory. Any number of trials can be pending, and
    their scores can be told in any order.

    Parameters
    ----------
    space : dict or list of dict
        The search space, as for `optimize`.
    direction : {"maximize", "minimize"} or sequence of them
        The direction of the objective, or of each of several objectives.
    seed : int or None, default=None
        A non-negative seed for the search. If None, a random seed is used.
    screening : bool, default=True
        Whether a surrogate model selects the offspring to evaluate.
    islands : int, default=1
        The number of islands. They propose trials in turn.
    **options
        `initial`, `warm_start`, `constraint`, `strategy`, `racing`, `population_size`, `arities`, `migration` and
        `toolbox`, with the types and defaults that they have in `optimize`.

    Raises
    ------
    TypeError, ValueError
        If an argument is invalid or an option is unknown.
    ValueError
        If a point in `initial` is outside `space`, or `constraint` rejects an initial point or every sampled point.

    Examples
    --------
    >>> from islands import Optimizer, Real
    >>> optimizer = Optimizer({"x": Real(-5, 5)}, direction="minimize", seed=0)
    >>> for _ in range(50):
    ...     trial = optimizer.ask()
    ...     optimizer.tell(trial, (trial.params["x"] - 1) ** 2)
    >>> round(optimizer.best_params["x"], 1)
    1.0
    """

    def __init__(
        self,
        space: SpaceSpec,
        *,
        direction: Direction,
        seed: int | None = None,
        screening: bool = True,
        islands: int = 1,
        **options: Any,
    ) -> None:
        check_count("seed", seed, least=0)
        self._search = search = Search(space, direction, screening=screening, islands=islands, **options)
        start = Start(secrets.randbits(32) if seed is None else seed, given=search.given)
        self._race = EpochRace(search.weights[0]) if search.races else None
        self._host = search.host(Limits(failures=None), start, Place(), self._race)
        self._pending: dict[int, _PendingTrial] = {}
        self._records: list[Record] = []

    def ask(self) -> Trial:
        """Start the next trial.

        Returns
        -------
        Trial
            Its `id` and `params`. It is pending until it is passed to `tell`.

        Raises
        ------
        SpaceExhaustedError
            If no untried point is left, or the strategy has reached its stop criterion.
        RuntimeError
            If the schedule is generational, and the next generation needs the scores of pending trials.
        """
        if (candidate := self._host.ask()) is None:
            if self._host.exhausted:
                raise SpaceExhaustedError("Every setting in the space has been handed out.")
            if self._host.stop_reason:
                raise SpaceExhaustedError(f"The search has ended: {self._host.stop_reason}.")
            raise RuntimeError("The whole generation has been handed out. Tell its scores before asking again.")
        self._pending[candidate.trial] = _PendingTrial(EpochEvaluation(candidate, self._race), time.time())
        if self._search.space.guard.names:
            return _LazyTrial(candidate.trial, partial(self._lend_params, candidate))
        return Trial(candidate.trial, self._search.space.decode(candidate.genome))

    def report(self, trial: Trial, score: Any) -> bool:
        """Record the score of a pending trial's next epoch, and return whether to stop the trial.

        Parameters
        ----------
        trial : Trial
            A pending trial from `ask`.
        score : float, sequence of float or dict
            The epoch's score, in any form that `tell` accepts except None.

        Returns
        -------
        bool
            True if racing has pruned the trial, or `score` is NaN. The trial is still pending, so call `tell`.

        Raises
        ------
        TypeError
            If `score` does not hold one number per objective, or a metric has an unsupported type.
        ValueError
            If `trial` is not pending, or the violation is NaN.
        """
        entry = self._get_pending_trial(trial)
        step = as_step(score, len(self._search.weights))
        return entry.evaluation.add_epoch(step) or has_nan_score(step)

    def tell(self, trial: Trial, score: Any) -> None:
        """Finish a pending trial with its final score.

        A trial that `report` has pruned is recorded as pruned, whatever `score` is.

        Parameters
        ----------
        trial : Trial
            A pending trial from `ask`.
        score : float, sequence of float, dict or None
            One number per objective, or a dict with that as its "score", an optional "violation" and any metrics.
            None or NaN marks the trial as failed.

        Raises
        ------
        TypeError
            If `score` does not hold one number per objective, or a metric has an unsupported type. The trial stays
            pending.
        ValueError
            If `trial` is not pending, or the violation is NaN.
        """
        entry = self._get_pending_trial(trial)
        step = None if score is None else as_step(score, len(self._search.weights))
        del self._pending[trial.id]
        if entry.loan:
            entry.loan.close()
        evaluation, end_time = entry.evaluation, time.time()
        if step is None or has_nan_score(step):
            outcome = evaluation.record_failure(State.FAILED, f"The score is {score}.", end_time - entry.start_time)
        else:
            outcome = evaluation.record_final_score(step, end_time - entry.start_time)
        self._records.append(Record(evaluation.candidate, outcome, entry.start_time, end_time))
        self._host.tell(self._records[-1])

    def _lend_params(self, candidate: Candidate) -> Params:
        space = self._search.space
        loan = space.guard.lend(space.decode(candidate.genome), Borrower.ASK)
        if entry := self._pending.get(candidate.trial):
            entry.loan = loan
        else:
            loan.close()
        return loan.params

    def _get_pending_trial(self, trial: Trial) -> _PendingTrial:
        if trial.id not in self._pending:
            raise ValueError(f"Trial {trial.id} is not outstanding: it was told already, or never asked for.")
        return self._pending[trial.id]

    @property
    def result(self) -> Result:
        """A `Result` with the finished trials, ordered by id."""
        return self._result_of(sorted(self._records, key=lambda record: record.candidate.trial))

    @property
    def best_params(self) -> Params:
        """A new dict of the best trial's active parameters.

        Raises
        ------
        NoResultError
            If no trial is complete and feasible.
        """
        return self._best().best_params

    @property
    def best_score(self) -> float:
        """The best trial's score on the first objective.

        Raises
        ------
        NoResultError
            If no trial is complete and feasible.
        """
        return self._best().best_score

    def _best(self) -> Result:
        # Callers read it after every trial, so it must not scan them all.
        best = self._host.scoreboard.best
        return self._result_of([best]) if best else self.result

    def _result_of(self, records: list[Record]) -> Result:
        space, weights = self._search.space, self._search.weights
        params = [space.decode(record.candidate.genome) for record in records]
        space.guard.replace_modified(params)
        return Result(records, params, space.names, weights, self._host.stop_reason or StopReason.RUNNING)
