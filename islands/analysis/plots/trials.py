"""A result's trials as arrays, in the order of its records."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from islands.analysis.columns import Array, Mask, check_objective, drawn_at_random
from islands.evolution.records import State
from islands.operators.selection import Indices
from islands.runtime.result import Result


class Trials:
    """`scores` are those of one objective, and NaN unless the trial is complete."""

    def __init__(self, result: Result, objective: int = 0) -> None:
        check_objective(result, objective)
        self.records = result.records
        self.weight = result.weights[objective]
        self.scores = np.array([r.outcome.scores[objective] if r.outcome.scores else np.nan for r in self.records])
        self.eligible = np.array([record.eligible for record in self.records], dtype=bool)
        name = "Score" if len(result.weights) == 1 else f"Score {objective}"
        self.score_label = f"{name} ({'higher' if self.weight > 0 else 'lower'} is better)"

    @cached_property
    def fitness(self) -> Array:
        """Higher is better. A trial that may not win has the lowest there is."""
        return np.where(self.eligible, self.scores * self.weight, -np.inf)

    @cached_property
    def infeasible(self) -> Mask:
        return ~np.isnan(self.scores) & ~self.eligible

    @cached_property
    def pruned(self) -> Mask:
        return np.array([record.outcome.state is State.PRUNED for record in self.records], dtype=bool)

    @cached_property
    def failed(self) -> Mask:
        return np.isnan(self.scores) & ~self.pruned

    @cached_property
    def random(self) -> Mask:
        return drawn_at_random(self.records)

    @cached_property
    def finishing_order(self) -> Indices:
        """Ranks take trial numbers in blocks, so those are not in order of time."""
        return np.argsort([record.finished for record in self.records], kind="stable")

    @cached_property
    def improvements(self) -> Indices:
        """The rows that beat every trial that had finished before them, the earliest first."""
        rows = self.finishing_order[self.eligible[self.finishing_order]]
        best = np.maximum.accumulate(self.fitness[rows])
        return np.concatenate([rows[:1], rows[1:][best[1:] > best[:-1]]])

    @cached_property
    def best(self) -> Indices:
        """The best row, or none. Of equal scores the lowest trial number wins, as in `Result`."""
        return np.flatnonzero(self.eligible & (self.fitness == self.fitness.max(initial=-np.inf)))[:1]
