"""What a run found."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from islands.evolution.records import Record, State
from islands.evolution.stopping import StopReason
from islands.operators.pareto import front
from islands.runs.gc_control import collector_paused
from islands.space import Params

if TYPE_CHECKING:
    import pandas as pd

EXIT_CODES = {StopReason.INTERRUPTED: 130, StopReason.TERMINATED: 75, StopReason.DEADLINE: 75}
_REASONS = {
    StopReason.MAX_EVALUATIONS: "the budget is spent",
    StopReason.MAX_TIME: "max_time has passed",
    StopReason.TARGET: "the target is reached",
    StopReason.PATIENCE: "no improvement within patience",
    StopReason.EXHAUSTED: "every setting in the space has been tried",
    StopReason.MAX_GENERATIONS: "the last generation is done",
    StopReason.CONVERGED: "the population has lost its diversity",
    StopReason.CALLBACK: "a callback asked to stop",
    StopReason.ALL_FAILED: "every evaluation failed",
    StopReason.ERROR: "stopped by an error",
    StopReason.INTERRUPTED: "NOT FINISHED, stopped by Ctrl-C",
    StopReason.TERMINATED: "NOT FINISHED, stopped by a signal",
    StopReason.DEADLINE: "NOT FINISHED, stopped before the job's time limit",
    StopReason.KILLED: "NOT FINISHED, the job was killed",
    StopReason.RUNNING: "still running",
}


class FinishedTrial(NamedTuple):
    """The finished trial that a callback receives.

    Attributes
    ----------
    id : int
        The trial's id.
    params : dict
        The active parameters.
    score : float
        The score on the first objective, or NaN unless the trial is complete.
    state : {"complete", "pruned", "failed", "timeout"}
        How the evaluation ended.
    island : int
        The index of the island that proposed the trial.
    error : str or None
        The traceback, or the cause of the worker's exit.
    scores : tuple of float
        One score per objective. Empty unless the trial is complete.
    violation : float
        The constraint violation. The trial is infeasible if it is above 0.
    metrics : mapping
        The additional values that the objective returned.
    """

    id: int
    params: Params
    score: float
    state: State
    island: int
    error: str | None
    scores: tuple[float, ...]
    violation: float
    metrics: Mapping[str, Any]

    @classmethod
    def of(cls, record: Record, params: Params) -> FinishedTrial:
        candidate, outcome = record.candidate, record.outcome
        measured = outcome.scores, outcome.violation, outcome.metrics or {}
        return cls(candidate.trial, params, _score(record), outcome.state, candidate.island, outcome.error, *measured)


@dataclass(frozen=True, eq=False)
class Result:
    """The trials of a search, with the best trial and the Pareto front.

    A result is returned by `optimize` and `load_run`, and is not usually constructed directly.

    Parameters
    ----------
    records : sequence of Record
        One record per finished trial, in order of trial id, or of the rows of ``cv_results_``.
    params : sequence of dict
        The active parameters of each trial, in the order of `records`.
    names : sequence of str
        The names of all parameters in the search space.
    weights : tuple of float
        One weight per objective: positive if it is maximized, negative if it is minimized.
    stop_reason : StopReason
        Why the search stopped, as a string enum such as ``"max_evaluations"``, ``"target"`` or ``"exhausted"``.
    """

    records: Sequence[Record] = field(repr=False)
    params: Sequence[Params] = field(repr=False)
    names: Sequence[str] = field(repr=False)
    weights: tuple[float, ...] = field(repr=False)
    stop_reason: StopReason

    @cached_property
    def best_index(self) -> int:
        """The row index in `trials` of the best complete, feasible trial.

        Several objectives are compared in order, and a tie goes to the first row.

        Raises
        ------
        NoResultError
            If `has_best` is False.
        """
        rows = [row for row, record in enumerate(self.records) if record.eligible]
        if not rows:
            raise self._no_result()
        return max(rows, key=lambda row: self.records[row].fitness(self.weights))

    @property
    def has_best(self) -> bool:
        """Whether any trial is complete and feasible."""
        return any(record.eligible for record in self.records)

    @property
    def best_params(self) -> Params:
        """A new dict of the best trial's active parameters.

        Raises
        ------
        NoResultError
            If `has_best` is False.
        """
        return dict(self.params[self.best_index])

    @property
    def best_score(self) -> float:
        """The best trial's score on the first objective.

        Raises
        ------
        NoResultError
            If `has_best` is False.
        """
        return _score(self.records[self.best_index])

    @cached_property
    @collector_paused()
    def trials(self) -> pd.DataFrame:
        """A DataFrame with one row per finished trial.

        It has the columns ``trial``, ``state`` and ``score``, one ``param_<name>`` per parameter, and each trial's
        origin, timing and error. :doc:`/getting-started` lists all columns.
        """
        import pandas as pd

        records = self.records
        candidates, outcomes = [r.candidate for r in records], [r.outcome for r in records]
        return pd.DataFrame(
            {
                "trial": np.array([candidate.trial for candidate in candidates], dtype=int),
                "state": [outcome.state.value for outcome in outcomes],
                "score": np.array([_score(record) for record in records], dtype=float),
                **self._measured(),
                **{"param_" + name: _column(self.params, name) for name in self.names},
                "island": [candidate.island for candidate in candidates],
                "arity": [candidate.arity for candidate in candidates],
                "origin": [candidate.origin.value for candidate in candidates],
                "parents": [candidate.parents for candidate in candidates],
                "migrant_parents": [candidate.migrant_parents for candidate in candidates],
                "rank": [record.rank for record in records],
                "worker": [record.worker for record in records],
                "started": [record.started for record in records],
                "finished": [record.finished for record in records],
                "cost": [outcome.cost for outcome in outcomes],
                "error": pd.Series([outcome.error for outcome in outcomes], dtype=object),
            }
        )

    @cached_property
    def pareto(self) -> pd.DataFrame:
        """The complete, feasible, non-dominated rows of `trials`, best first on the first objective."""
        return self.trials.iloc[self.pareto_indices]

    @cached_property
    def pareto_indices(self) -> list[int]:
        """The row indices in `trials` of the rows of `pareto`, in the same order."""
        rows = [row for row, record in enumerate(self.records) if record.eligible]
        fitness = np.array([self.records[row].fitness(self.weights) for row in rows]).reshape(-1, len(self.weights))
        return [rows[place] for place in front(fitness)]

    def summary(self) -> str:
        """Describe the result in one line.

        Returns
        -------
        str
            The trial count, the stop reason, and the best score and parameters if `has_best` is True.
        """
        text = self._format_headline()
        if not self.has_best:
            return f"{text}. No {'feasible ' * any(r.outcome.scores for r in self.records)}score yet."
        if len(self.weights) > 1:
            text += f". {len(self.pareto_indices)} on the Pareto front"
        return f"{text}. Best score {self.best_score:.6g}" + (f" with {self.best_params}" if self.names else "")

    def _format_headline(self) -> str:
        failed = sum(record.outcome.failed for record in self.records)
        return f"{len(self.records)} trials{f' ({failed} failed)' if failed else ''}: {_REASONS[self.stop_reason]}"

    def _repr_html_(self) -> str:
        from islands.runtime.result_html import ResultView

        pareto_indices = self.pareto_indices if len(self.weights) > 1 else []
        view = ResultView(self._format_headline(), self.records, self.params, self.names, self.weights, pareto_indices)
        return view.render_html()

    def __repr__(self) -> str:
        return f"<Result of {self.summary()}>"

    def _measured(self) -> dict[str, Any]:
        """The columns that only some runs have."""
        outcomes = [record.outcome for record in self.records]
        columns: dict[str, Any] = {}
        for objective in range(len(self.weights)) if len(self.weights) > 1 else ():
            columns[f"score_{objective}"] = np.array([_score(record, objective) for record in self.records])
        if any(outcome.violation for outcome in outcomes):
            columns["violation"] = [outcome.violation if outcome.scores else math.nan for outcome in outcomes]
        if any(outcome.steps for outcome in outcomes):
            columns["steps"] = [len(outcome.steps) for outcome in outcomes]
        if names := dict.fromkeys(name for outcome in outcomes for name in outcome.metrics or ()):
            metrics = [{k: v for k, v in (outcome.metrics or {}).items() if v is not None} for outcome in outcomes]
            columns |= {f"metric_{name}": _column(metrics, name, mixed=True) for name in names}
        return columns

    def _no_result(self) -> NoResultError:
        failures = [(r.outcome.error, p) for r, p in zip(self.records, self.params, strict=True)]
        if violations := [record.outcome.violation for record in self.records if record.outcome.scores]:
            least = f"The least violation in {len(violations)} evaluations was {min(violations):g}"
            error = NoResultError(f"No feasible point was found. {least}, and a feasible one has 0 or less.")
        elif failures := [(error, params) for error, params in failures if error]:
            text, params = failures[0]
            first = f"The first, with {params}" if params else "The first"
            error = NoResultError(f"All the evaluations failed, {len(failures)} of them. {first}:\n\n{text}")
        else:
            error = NoResultError(f"No evaluation has finished: {_REASONS[self.stop_reason]}.")
        error.result = self
        return error


class NoResultError(ValueError, TypeError):
    """Raised when a search has no complete, feasible trial.

    It subclasses both `ValueError` and `TypeError`, since the evaluations may have failed with either.

    Attributes
    ----------
    result : Result or None
        The trials of the search, with their errors.
    """

    result: Result | None = None


class Interrupted(SystemExit):
    """Raised when a signal or the job's time limit stops a search.

    It is a `SystemExit`. If it is not caught, the process exits with status 75 (130 for Ctrl-C), so that a script
    does not continue with an incomplete result.

    Parameters
    ----------
    result : Result
        The trials that finished before the stop. It is available as the attribute ``result``.
    """

    def __init__(self, result: Result) -> None:
        super().__init__(EXIT_CODES[result.stop_reason])
        self.result = result

    def __reduce__(self) -> tuple[type[Interrupted], tuple[Result]]:
        return type(self), (self.result,)


def _score(record: Record, objective: int = 0) -> float:
    return record.outcome.scores[objective] if record.outcome.scores else math.nan


def _column(params: Sequence[Params], name: str, mixed: bool = False) -> Any:
    """Numbers of one type make a numeric column. Other choices stay themselves, with NaN where inactive."""
    import pandas as pd

    kinds = {type(point[name]) for point in params if name in point}
    values = [point.get(name, math.nan) for point in params]
    is_uniform = kinds in ({int}, {float}, {bool}, {str}) or (mixed and kinds <= {int, float})
    # Beside a float or NaN, pandas would round such an integer.
    if is_uniform and not (int in kinds and any(type(value) is int and abs(value) > 2**53 for value in values)):
        return values
    return pd.Series(np.fromiter(values, dtype=object, count=len(values)), dtype=object)
