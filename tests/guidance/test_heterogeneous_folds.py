from itertools import permutations

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneGroupOut, LeaveOneOut, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline

from islands import IslandSearchCV
from islands.evolution.records import Candidate, Origin, Record, State, Step
from islands.guidance.evaluation import TaskResult
from islands.guidance.fold_evaluation import FoldEvaluation
from islands.tuning.cv.fold_race import build_fold_race

GROUPS = np.repeat(np.arange(8), [3, 200, 5, 100, 40, 4, 150, 98])
SPLITS = {
    "time_series": list(TimeSeriesSplit(10).split(GROUPS)),
    "rolling_window": list(TimeSeriesSplit(5, max_train_size=100).split(GROUPS)),
    "uneven_groups": list(LeaveOneGroupOut().split(GROUPS, groups=GROUPS)),
    "tiny_test_folds": list(KFold(20).split(GROUPS[:100])),
    "leave_one_out": list(LeaveOneOut().split(GROUPS[:60])),
}
K_FOLD = list(KFold(5).split(GROUPS))


def race_candidates(splits, fold_scores):
    """`fold_scores` has a row per candidate. Return their outcomes."""
    race, outcomes = build_fold_race(splits, opening=30), []
    for trial, scores in enumerate(fold_scores):
        candidate = Candidate(trial, (), 0, 2, Origin.RANDOM)
        folds = [task.step for task in iter(FoldEvaluation(candidate, len(splits), race, {}).take_task, None)]
        assert folds[0] == race.first_step(trial)
        assert sorted(folds) == list(range(len(splits)))
        evaluation = FoldEvaluation(candidate, len(splits), race, {})
        while not (outcome := evaluation.get_outcome()):
            fold = evaluation.take_task().step
            evaluation.add_result(TaskResult(fold, [Step((scores[fold],))], 0.0))
        race.observe(Record(candidate, outcome))
        outcomes.append(outcome)
    return outcomes


def test_search_keeps_the_model_that_trails_only_on_the_first_time_series_fold():
    X, y = make_friedman1(600, 5, noise=0.5, random_state=0)
    arguments = Pipeline([("model", Ridge())]), {"model": [Ridge(), KNeighborsRegressor()]}
    expected_score = GridSearchCV(*arguments, cv=TimeSeriesSplit(10)).fit(X, y).best_score_
    search = IslandSearchCV(*arguments, cv=TimeSeriesSplit(10), random_state=0, n_jobs=0)
    assert search.fit(X, y).best_score_ == pytest.approx(expected_score)


@pytest.mark.parametrize("name", SPLITS)
def test_overall_winner_finishes_and_a_hopeless_candidate_does_not(name):
    splits, rng = SPLITS[name], np.random.default_rng(0)
    deviations = 0.3 / np.sqrt([len(test) for _, test in splits])
    for _ in range(15):
        scores = rng.normal(0, deviations) + rng.normal(0, deviations, (4, len(splits)))
        # Flexible models trail on the first folds, and lead on the last.
        scores += rng.normal(0, 0.05, (4, 1)) * np.linspace(-1, 2, len(splits))
        *outcomes, hopeless = race_candidates(splits, [*scores, scores[0] - 2])
        assert outcomes[scores.mean(axis=1).argmax()].state == State.COMPLETE
        assert hopeless.state == State.PRUNED
        assert len(hopeless.steps) <= max(3, (len(splits) + 2) // 2 + 2)
        assert hopeless.estimate == pytest.approx(scores[0].mean() - 2, abs=0.5)


@pytest.mark.parametrize("outlier_fold", range(5))
def test_one_outlier_fold_does_not_prune_the_overall_winner(outlier_fold):
    difficulty, is_outlier = np.array([0.8, 0.82, 0.79, 0.81, 0.78]), np.arange(5) == outlier_fold
    fragile, robust, mostly_better = difficulty - 5 * is_outlier, difficulty - 0.3, difficulty + 0.4 - 6 * is_outlier
    for scores in [*permutations([fragile, robust]), *permutations([fragile, mostly_better])]:
        assert race_candidates(K_FOLD, scores)[np.mean(scores, axis=1).argmax()].state == State.COMPLETE


@pytest.mark.parametrize("difficulty", np.array([[0.8, 0.85, 0.75, 0.83, 0.78], [1, 1, 1, 1, 0.967]]))
def test_homogeneous_folds_are_pruned_after_one_and_begin_on_each_in_turn(difficulty):
    outcomes = race_candidates(K_FOLD, [difficulty] + [difficulty - 0.1] * 5)
    assert [[step.fold for step in outcome.steps] for outcome in outcomes[1:]] == [[1], [2], [3], [4], [0]]
