"""Evaluates a candidate fold by fold, in any order and on any worker."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from islands.evolution.records import Candidate, Outcome, State, Step
from islands.guidance.evaluation import EvaluationTask, TaskResult, Variant
from islands.guidance.racing import Array, Race

# Each costs a prediction and a metric on every later step.
VARIANTS_IN_RACE = 3


class FoldEvaluation:
    """An `Evaluation` whose scores are the means of `step_count` folds.

    One fold can score several variants of a candidate, such as every size of an ensemble. They are raced together, and
    the best one gives the outcome. `steps` holds the folds that an interrupted call has finished.
    """

    def __init__(
        self, candidate: Candidate, step_count: int, race: Race | None, steps: Mapping[int, Sequence[Step]]
    ) -> None:
        self.candidate = candidate
        order = race.order_steps(candidate.trial, step_count) if race else range(step_count)
        self._pending = deque(index for index in order if index not in steps)
        self._variants: list[Variant] | None = None
        """Those still in the race. None, before the first step, means all."""
        self.cost = 0.0
        self._step_count = step_count
        self._race = race
        self._steps: dict[int, Sequence[Step]] = {}
        for index, scored in steps.items():
            self.add_result(TaskResult(index, scored, scored[0].cost))

    def has_shared_tasks(self) -> bool:
        return bool(self._pending)

    def take_task(self) -> EvaluationTask | None:
        if not self._pending:
            return None
        return EvaluationTask(self.candidate.trial, self.candidate.genome, self._pending.popleft(), self._variants)

    def add_result(self, result: TaskResult) -> None:
        index, scored = result.step, result.scored
        self.cost += result.cost
        if (pickled_genome := scored[0].pickled_genome) is not None:
            self.candidate = self.candidate._replace(genome=pickle.loads(pickled_genome))
        if common := [step.refined for step in scored if self._variants is None or step.refined in self._variants]:
            self._steps[index], self._variants = scored, common
        else:
            # It began before another step narrowed the race, and has scored none of the variants that are left.
            self._pending.appendleft(index)

    def get_outcome(self) -> Outcome | None:
        if self._variants is None:
            return None
        if self._step_count == len(self._variants) == 1:
            return Outcome.of(self._steps[0][0])
        if len(self._steps) == self._step_count:
            return self._complete(self._best_variant())
        if not self._race or not self._race.is_checkpoint(self.candidate.trial, list(self._steps)):
            return None
        outlook = self._race.outlook(sorted(self._steps), self._scores()[:, :, 0])
        if outlook and not outlook.hopeful.any():
            self._pending.clear()
            best = self._best_variant()
            estimate = float(outlook.estimates[best])
            return self._outcome(State.PRUNED, best)._replace(estimate=estimate)
        if outlook:
            leaders = [row for row in np.argsort(-outlook.estimates, kind="stable") if outlook.hopeful[row]]
            self._variants = [self._variants[row] for row in sorted(leaders[:VARIANTS_IN_RACE])]
        return None

    def record_failure(self, state: State, error: str, cost: float) -> Outcome:
        self._pending.clear()
        if not self._variants:
            return Outcome(state, cost=self.cost + cost, error=error)
        return self._outcome(state, self._best_variant())._replace(cost=self.cost + cost, error=error)

    def _complete(self, variant: int) -> Outcome:
        means = tuple(float(np.mean(scores)) for scores in self._scores()[variant].T)
        if np.isnan(means).any():
            return self.record_failure(State.FAILED, "The mean score is NaN.", 0.0)
        return self._outcome(State.COMPLETE, variant)._replace(scores=means)

    def _outcome(self, state: State, variant: int) -> Outcome:
        pairs = zip(sorted(self._steps), self._table()[variant], strict=True)
        steps = tuple(step._replace(fold=index) for index, step in pairs)
        return Outcome(state, (), self.cost, steps, refined=steps[0].refined)

    def _best_variant(self) -> int:
        """Only scores that are maximized have variants. Of equal ones, the first is the simplest."""
        return int(self._scores()[:, :, 0].mean(axis=1).argmax())

    def _scores(self) -> Array:
        return np.array([[step.scores for step in row] for row in self._table()])

    def _table(self) -> list[list[Step]]:
        """A row per variant in the race, and a column per finished step."""
        columns = [self._steps[index] for index in sorted(self._steps)]
        return [[next(s for s in column if s.refined == v) for column in columns] for v in self._variants or ()]
