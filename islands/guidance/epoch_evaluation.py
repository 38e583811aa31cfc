"""Evaluates a candidate epoch by epoch, in order and on one worker."""

from __future__ import annotations

from array import array

import numpy as np

from islands.evolution.records import Candidate, Outcome, State, Step
from islands.guidance.evaluation import EvaluationTask, TaskResult
from islands.guidance.racing import Race


class EpochEvaluation:
    """An `Evaluation` of any number of epochs and a final score. An objective that is no generator has zero epochs."""

    def __init__(self, candidate: Candidate, race: Race | None) -> None:
        self.candidate = candidate
        self.cost = 0.0
        self._race = race
        self._epochs: list[Step] = []
        self._scores = array("d")
        self._is_pending = True
        self._outcome: Outcome | None = None

    def has_shared_tasks(self) -> bool:
        return False

    def take_task(self) -> EvaluationTask | None:
        if not self._is_pending:
            return None
        self._is_pending = False
        return EvaluationTask(self.candidate.trial, self.candidate.genome, 0, None, len(self._epochs))

    def add_result(self, result: TaskResult) -> None:
        if result.step < len(self._epochs):
            # The worker was replaced, and has restarted the generator.
            self.cost, self._epochs, self._scores = 0.0, [], array("d")
        if result.is_suspended:
            self._is_pending = not self.add_epoch(result.scored[0])
        else:
            self.record_final_score((result.scored or self._epochs)[-1], result.cost)

    def add_epoch(self, step: Step) -> bool:
        """Return whether the candidate is pruned. If more epochs are added anyway, each checkpoint decides again."""
        self._epochs.append(step)
        self.cost += step.cost
        self._scores.append(step.scores[0])
        # Checkpoints are spaced geometrically, so the cost per epoch does not grow with the curve.
        if self._race and self._race.is_checkpoint(self.candidate.trial, range(len(self._epochs))):
            outlook = self._race.outlook(np.arange(len(self._epochs)), np.array(self._scores)[None])
            self._outcome = None
            if outlook and not outlook.hopeful[0]:
                self._outcome = self._build_partial_outcome(State.PRUNED)._replace(estimate=float(outlook.estimates[0]))
        return self._outcome is not None

    def get_outcome(self) -> Outcome | None:
        return self._outcome

    def record_final_score(self, step: Step, cost: float) -> Outcome:
        """End the evaluation with the scores of `step`, add `cost` seconds, and return the outcome."""
        cost, epochs = self.cost + cost, tuple(self._epochs)
        return self._finish(Outcome(State.COMPLETE, step.scores, cost, epochs, step.metrics, step.violation))

    def record_failure(self, state: State, error: str, cost: float) -> Outcome:
        return self._finish(self._build_partial_outcome(state)._replace(cost=self.cost + cost, error=error))

    def _finish(self, outcome: Outcome) -> Outcome:
        self._is_pending = False
        # A pruned candidate stays pruned, whichever final score it is given.
        self._outcome = self._outcome._replace(cost=outcome.cost) if self._outcome else outcome
        return self._outcome

    def _build_partial_outcome(self, state: State) -> Outcome:
        last = self._epochs[-1] if self._epochs else Step(())
        return Outcome(state, (), self.cost, tuple(self._epochs), last.metrics, last.violation)
