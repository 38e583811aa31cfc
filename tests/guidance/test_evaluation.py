"""Both implementations of the evaluation protocol, with a `Job` in place of a worker."""

from dataclasses import dataclass

import numpy as np
import pytest

from islands.evolution.records import Candidate, Origin, Record, State, Step
from islands.guidance.evaluation import TaskResult
from islands.guidance.racing import EpochRace, FoldRace
from islands.runtime.workers.evaluator import Cancel, EpochEvaluator, Job, create_evaluation

STEP_COUNT = 20


class FoldEvaluator:
    steps = STEP_COUNT

    def __call__(self, genome, step, variants):
        return [Step((genome[step],))]


@dataclass
class GeneratorEvaluator(EpochEvaluator):
    closed_count: int = 0

    def __call__(self, genome, step, variants):
        try:
            yield from (Step((score,)) for score in genome)
        finally:
            self.closed_count += 1


def make_candidate(scores, trial=0):
    return Candidate(trial, tuple(scores), 0, 2, Origin.RANDOM)


def run_tasks(job, evaluation):
    """Return the result of every task."""
    results = []
    while task := evaluation.take_task():
        results.append(job.run(task))
        evaluation.add_result(results[-1])
        evaluation.get_outcome()
    return results


@pytest.mark.parametrize(("evaluator", "reduce"), [(FoldEvaluator(), np.mean), (GeneratorEvaluator(), lambda s: s[-1])])
def test_complete_outcome_has_every_step_and_the_total_cost(evaluator, reduce):
    scores = np.random.default_rng(0).random(STEP_COUNT).tolist()
    evaluation = create_evaluation(evaluator, make_candidate(scores), None, {})
    results = run_tasks(Job(evaluator, 0, ""), evaluation)
    outcome = evaluation.get_outcome()
    assert (outcome.state, outcome.scores) == (State.COMPLETE, (pytest.approx(reduce(scores)),))
    assert [step.scores[0] for step in outcome.steps] == scores
    assert outcome.cost == pytest.approx(sum(result.cost for result in results))


@pytest.mark.parametrize(("evaluator", "is_shared"), [(FoldEvaluator(), True), (GeneratorEvaluator(), False)])
def test_failure_keeps_finished_steps_and_leaves_no_task(evaluator, is_shared):
    evaluation = create_evaluation(evaluator, make_candidate([]), None, {})
    evaluation.add_result(TaskResult(evaluation.take_task().step, [Step((0.5,), 1.0)], 1.0, not is_shared))
    assert evaluation.has_shared_tasks() == is_shared
    outcome = evaluation.record_failure(State.TIMEOUT, "timeout", 2.0)
    assert (outcome.state, outcome.error, outcome.cost, len(outcome.steps)) == (State.TIMEOUT, "timeout", 3.0, 1)
    assert evaluation.take_task() is None


@pytest.mark.parametrize(
    ("evaluator", "race"), [(FoldEvaluator(), FoldRace(STEP_COUNT, 1.0)), (GeneratorEvaluator(), EpochRace(1.0))]
)
def test_pruned_evaluation_issues_no_more_tasks(evaluator, race):
    for trial, offset in enumerate([0, -100]):
        candidate = make_candidate(offset + 1 - 0.5 ** np.arange(STEP_COUNT), trial)
        evaluation = create_evaluation(evaluator, candidate, race, {})
        results = run_tasks(Job(evaluator, 0, ""), evaluation)
        race.observe(Record(candidate, outcome := evaluation.get_outcome()))
    assert outcome.state is State.PRUNED
    assert len(results) == len(outcome.steps) < STEP_COUNT


def test_cancel_closes_the_suspended_generator():
    job = Job(evaluator := GeneratorEvaluator(), 0, "")
    assert job.run(create_evaluation(evaluator, make_candidate([1, 2], 7), None, {}).take_task()).is_suspended
    assert evaluator.closed_count == 0
    assert not job.run(Cancel(7)).is_suspended
    assert evaluator.closed_count == 1


def test_restarted_generator_replaces_the_earlier_epochs():
    evaluation = create_evaluation(GeneratorEvaluator(), make_candidate([]), None, {})
    for epoch, score in [(0, 1.0), (1, 2.0), (0, 3.0)]:
        evaluation.add_result(TaskResult(epoch, [Step((score,), 1.0)], 1.0, is_suspended=True))
    assert evaluation.take_task().epoch == 1
    evaluation.add_result(TaskResult(1, (), 0.5))
    outcome = evaluation.get_outcome()
    assert (outcome.scores, outcome.cost, len(outcome.steps)) == ((3.0,), 1.5, 1)
