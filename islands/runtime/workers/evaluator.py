"""What is evaluated, and what happens around one step of it, in a worker or in the rank's own process."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeGuard

from islands.evolution.randomness import seed_globals
from islands.evolution.records import Candidate, State, Step
from islands.guidance.epoch_evaluation import EpochEvaluation
from islands.guidance.evaluation import Evaluation, EvaluationTask, TaskResult, Variant
from islands.guidance.fold_evaluation import FoldEvaluation
from islands.guidance.racing import Race
from islands.runs.current_trial import CurrentTrial, running
from islands.runtime.ranks.exception_info import Mishap

_NAN = "The score is NaN."
Epochs = Generator[Step, None, None]


class Evaluator(Protocol):
    """A candidate's scores are the means over its `steps`, which can run in any order and on any worker."""

    @property
    def steps(self) -> int: ...

    def __call__(self, genome: Any, step: int, variants: Sequence[Variant] | None) -> Sequence[Step] | Epochs:
        """A `Step` per variant, or per variant that it has if None. The runtime fills in the cost.

        An `EpochEvaluator` can return a generator of epochs instead.
        """


class EpochEvaluator:
    """Base class of an `Evaluator` that returns one `Step` without variants, or a generator of epochs."""

    steps = 1


def create_evaluation(
    evaluator: Evaluator, candidate: Candidate, race: Race | None, finished_steps: Mapping[int, Sequence[Step]]
) -> Evaluation:
    """Return the evaluation that suits `evaluator`. `finished_steps` are the folds in the journal, by index."""
    if isinstance(evaluator, EpochEvaluator):
        return EpochEvaluation(candidate, race)
    return FoldEvaluation(candidate, evaluator.steps, race, finished_steps)


class Cancel(NamedTuple):
    """Tells a worker to close the suspended generator of `trial`."""

    trial: int


class Failure(NamedTuple):
    text: str
    cost: float
    mishap: Mishap | None = None
    timed_out: bool = False

    @property
    def state(self) -> State:
        return State.TIMEOUT if self.timed_out else State.FAILED


Reply = TaskResult | Failure


@dataclass(frozen=True)
class Job:
    """All that a worker is sent, once."""

    evaluator: Evaluator
    seed: int
    trial_folders: str
    _generators: dict[int, Epochs] = field(default_factory=dict)

    def trial_seed(self, trial: int) -> int:
        # An odd multiplier maps distinct trials to distinct seeds.
        return (self.seed + trial * 0x9E3779B1) % 2**32

    def step_seed(self, task: EvaluationTask) -> int:
        """For the global generators: without it, workers forked from one process would all draw alike."""
        return (self.trial_seed(task.trial) + task.step * 0x85EBCA6B) % 2**32

    def seed_generators(self, task: EvaluationTask) -> None:
        seed_globals(self.step_seed(task))
        if torch := sys.modules.get("torch"):
            torch.manual_seed(self.step_seed(task))

    def get_trial(self, message: EvaluationTask | Cancel) -> CurrentTrial:
        return CurrentTrial(message.trial, self.trial_seed(message.trial), self.trial_folders)

    def run(self, message: EvaluationTask | Cancel) -> Reply:
        start_time = time.perf_counter()
        try:
            with running(self.get_trial(message)):
                if isinstance(message, Cancel):
                    self._generators.pop(message.trial).close()
                    return TaskResult(0, (), time.perf_counter() - start_time)
                steps = self._generators.pop(message.trial) if message.epoch else self.evaluator(*message[1:4])
                if isinstance(steps, Generator):
                    return self._run_epoch(message, steps, start_time)
        except (Exception, SystemExit) as error:
            mishap = Mishap.of(error)
            return Failure(mishap.text, time.perf_counter() - start_time, mishap)
        cost = time.perf_counter() - start_time
        scored = [Step(step.scores, cost, *step[2:]) for step in steps if not has_nan_score(step)]
        return TaskResult(message.step, scored, cost) if scored else Failure(_NAN, cost)

    def close(self) -> None:
        """Close every suspended generator, so that its cleanup code runs."""
        for trial in list(self._generators):
            self.run(Cancel(trial))

    def _run_epoch(self, task: EvaluationTask, epochs: Epochs, start_time: float) -> Reply:
        step = next(epochs, None)
        if step and has_nan_score(step):
            epochs.close()
            return Failure(_NAN, time.perf_counter() - start_time)
        cost = time.perf_counter() - start_time
        if step is None:
            return TaskResult(task.epoch, (), cost) if task.epoch else Failure("The objective yielded no score.", cost)
        self._generators[task.trial] = epochs
        return TaskResult(task.epoch, [step._replace(cost=cost)], cost, is_suspended=True)


def is_new_call(message: EvaluationTask | Cancel) -> TypeGuard[EvaluationTask]:
    """Return whether `message` calls the evaluator, rather than addressing a suspended generator."""
    return isinstance(message, EvaluationTask) and message.epoch == 0


def has_nan_score(step: Step) -> bool:
    return any(map(math.isnan, step.scores))
