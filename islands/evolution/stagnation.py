"""Tells when a search has settled on one hill, so that its evaluations are better spent on another."""

from __future__ import annotations

import math

from islands.evolution.records import Origin, Record, State

LEAST_PATIENCE = 60
PATIENCE_PER_GENE = 5
# Many workers need many results for one round of learning from each other.
PATIENCE_PER_RUNNING = 6


class Stall:
    """Only this call's children count against a hill, so given points and earlier calls always get to breed."""

    def __init__(self, weight: float, genes: int) -> None:
        self._weight = weight
        self._patience = max(LEAST_PATIENCE, PATIENCE_PER_GENE * genes)
        self._raced = False
        self._best, self._best_at, self._children = -math.inf, 0, 0

    def ends_with(self, record: Record, running: int) -> bool:
        """Whether the search should start again after this result. Counting then starts again too.

        `running` includes this result, and is 0 for one of an earlier call.
        """
        # In a race against the best so far, the first candidates of a new start would all be stopped.
        self._raced |= record.outcome.state is State.PRUNED
        self._patience = max(self._patience, PATIENCE_PER_RUNNING * running)
        self._children += running > 0 and record.candidate.origin is Origin.BRED
        if record.eligible and (fitness := record.outcome.scores[0] * self._weight) > self._best:
            self._best, self._best_at = fitness, self._children
        # A climb that took long is given as long again.
        if self._raced or self._children - self._best_at < max(self._patience, self._best_at):
            return False
        self._best, self._best_at, self._children = -math.inf, 0, 0
        return True
