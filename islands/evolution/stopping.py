"""The limits of a run, and the scoreboard on which the root watches them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from operator import ge

from islands.evolution.records import Record
from islands.validation import check_count, check_not_none, check_range, check_seconds, is_number


class StopReason(StrEnum):
    MAX_EVALUATIONS = "max_evaluations"
    MAX_TIME = "max_time"
    TARGET = "target"
    PATIENCE = "patience"
    EXHAUSTED = "exhausted"
    MAX_GENERATIONS = "max_generations"
    CONVERGED = "converged"
    CALLBACK = "callback"
    ALL_FAILED = "all_failed"
    ERROR = "error"
    INTERRUPTED = "interrupted"
    TERMINATED = "terminated"
    DEADLINE = "deadline"
    # Only a run that is read from its folder can be in these two states.
    KILLED = "killed"
    RUNNING = "running"


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_evaluations: int | None = None
    max_time: float | None = None
    target: float | None = None
    patience: int | None = None
    min_improvement: float = 0.0
    """For `patience`, a new best counts only if it is more than this better than those that counted."""
    failures: int | None = 30
    """Give up if this many first trials all fail."""

    def __post_init__(self) -> None:
        check_count("max_evaluations", self.max_evaluations)
        check_seconds("max_time", self.max_time)
        check_count("patience", self.patience)
        check_not_none("min_improvement", self.min_improvement)
        check_range("min_improvement", self.min_improvement, 0)
        if self.min_improvement and self.patience is None:
            raise ValueError("min_improvement says what counts for patience, so it needs patience too.")
        if self.target is not None and (not is_number(self.target) or math.isnan(self.target)):
            raise ValueError(f"target must be a score, not {self.target!r}.")

    def require_bound(self) -> None:
        if self.max_evaluations is None and self.max_time is None:
            raise ValueError("No limit given: set max_evaluations, max_time or both.")


class Scoreboard:
    """`first_trials` are this call's first tickets: if they all fail, and nothing else works, it gives up.

    Counting the first failures to arrive would not do, because failures come back sooner than successes.
    """

    def __init__(self, limits: Limits, weights: tuple[float, ...], first_trials: Iterable[int]) -> None:
        self.count = 0
        self.failures = 0
        self.best: Record | None = None
        self._limits = limits
        self._weights = weights
        self._best_fitness: tuple[float, ...] = ()
        self._best_at = 0
        self._bars: list[tuple[float, ...]] = []
        self._first_unfinished = set(first_trials)

    def add(self, record: Record) -> None:
        self.count += 1
        self.failures += record.outcome.failed
        self._first_unfinished.discard(record.candidate.trial)
        if not record.eligible:
            return
        if (fitness := record.fitness(self._weights)) > self._best_fitness:
            self.best, self._best_fitness = record, fitness
        if self._limits.patience and not any(_covers(bar, fitness) for bar in self._bars):
            bar = tuple(value + self._limits.min_improvement for value in fitness)
            self._bars = [*(old for old in self._bars if not _covers(bar, old)), bar]
            self._best_at = self.count

    def verdict(self) -> StopReason | None:
        limits = self._limits
        if limits.target is not None and self._best_fitness >= (limits.target * self._weights[0],):
            return StopReason.TARGET
        if limits.max_evaluations is not None and self.count >= limits.max_evaluations:
            return StopReason.MAX_EVALUATIONS
        if self.best and limits.patience is not None and self.count - self._best_at >= limits.patience:
            return StopReason.PATIENCE
        if limits.failures and self.failures == self.count and not self._first_unfinished:
            return StopReason.ALL_FAILED
        return None


def _covers(bar: tuple[float, ...], fitness: tuple[float, ...]) -> bool:
    return all(map(ge, bar, fitness))
