"""What is known of a candidate. These are named tuples, which are the cheapest to make and to send."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

NO_TRIAL = -1


class State(StrEnum):
    COMPLETE = "complete"
    PRUNED = "pruned"
    FAILED = "failed"
    TIMEOUT = "timeout"


class Origin(StrEnum):
    GIVEN = "given"
    RANDOM = "random"
    BRED = "bred"


class Candidate(NamedTuple):
    trial: int
    genome: Any
    island: int
    arity: int
    origin: Origin
    parents: tuple[int, ...] = ()
    migrant_parents: int = 0


class Step(NamedTuple):
    """One fold or epoch. A plain objective has a single step. `cost` is in seconds.

    `refined` holds the settings in which the variant that was scored differs from its candidate. `fold` is the
    fold's index. If it is None, the step's position in `Outcome.steps` is. `pickled_genome` is the
    genome as a worker process left it, if the evaluation changed it.
    """

    scores: tuple[float, ...]
    cost: float = 0.0
    metrics: Mapping[str, Any] | None = None
    refined: Mapping[str, Any] | None = None
    violation: float = 0.0
    fold: int | None = None
    pickled_genome: bytes | None = None


class Outcome(NamedTuple):
    """`scores` has a value per objective if the state is complete, and is empty otherwise.

    `estimate` is what a pruned candidate was expected to score. It steers the search, and is never reported.
    A `violation` above 0 makes the candidate infeasible.
    """

    state: State
    scores: tuple[float, ...] = ()
    cost: float = 0.0
    steps: tuple[Step, ...] = ()
    metrics: Mapping[str, Any] | None = None
    violation: float = 0.0
    error: str | None = None
    refined: Mapping[str, Any] | None = None
    estimate: float | None = None

    @classmethod
    def of(cls, last: Step) -> Outcome:
        """Complete, with what this step has found."""
        return cls(State.COMPLETE, last.scores, last.cost, (), last.metrics, last.violation, None, last.refined)

    @property
    def failed(self) -> bool:
        """A timeout counts. Being pruned does not."""
        return self.state in (State.FAILED, State.TIMEOUT)


class Record(NamedTuple):
    candidate: Candidate
    outcome: Outcome
    started: float = 0.0
    finished: float = 0.0
    rank: int = 0
    worker: int = 0

    @property
    def eligible(self) -> bool:
        """Whether it may win, breed and migrate."""
        return self.outcome.state is State.COMPLETE and self.outcome.violation <= 0

    def fitness(self, weights: tuple[float, ...]) -> tuple[float, ...]:
        """The scores, turned so that higher is better."""
        return tuple([score * weight for score, weight in zip(self.outcome.scores, weights, strict=True)])

    def brief(self) -> Record:
        """What other islands need: no metrics and no traceback."""
        outcome = self.outcome
        steps = tuple([Step(step.scores, step.cost) for step in outcome.steps])
        return self._replace(outcome=outcome._replace(steps=steps, metrics=None, error=None))
