"""The evaluation protocol: an evaluation issues the tasks of one candidate, and computes its outcome."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from islands.evolution.records import Candidate, Outcome, State, Step

Variant = Mapping[str, Any] | None


class EvaluationTask(NamedTuple):
    """Calls the evaluator with `genome`, `step` and `variants`. If `epoch` > 0, resumes its generator instead."""

    trial: int
    genome: Any
    step: int = 0
    variants: Sequence[Variant] | None = None
    epoch: int = 0


class TaskResult(NamedTuple):
    """The scores of the fold or epoch `step`, one `Step` per variant. `scored` is empty if a generator has ended.

    If `is_suspended`, the worker holds the trial's generator until it receives the next task or a cancellation.
    """

    step: int
    scored: Sequence[Step]
    cost: float
    is_suspended: bool = False


class Evaluation(Protocol):
    """The state of one candidate's evaluation. `cost` is the sum of its tasks' seconds."""

    candidate: Candidate
    cost: float

    def has_shared_tasks(self) -> bool:
        """Return whether there are pending tasks that any worker can run."""

    def take_task(self) -> EvaluationTask | None:
        """Remove and return the next pending task. There is none once the evaluation has an outcome."""

    def add_result(self, result: TaskResult) -> None: ...

    def get_outcome(self) -> Outcome | None:
        """Return the outcome if the candidate is complete or pruned, or None if it needs more results."""

    def record_failure(self, state: State, error: str, cost: float) -> Outcome:
        """End the evaluation after a task that failed in `cost` seconds, and return the outcome."""
