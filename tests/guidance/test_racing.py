import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor

from islands import IslandSearchCV, Real
from islands.evolution.records import Candidate, Origin, Record, Step
from islands.guidance.evaluation import TaskResult
from islands.guidance.fold_evaluation import FoldEvaluation
from islands.guidance.racing import FoldRace

CANDIDATE = Candidate(0, (), 0, 2, Origin.RANDOM)


def run(race, curves):
    """`curves` has the fold scores of each variant. Returns the outcome, and how many variants each fold scored."""
    evaluation, scored = FoldEvaluation(CANDIDATE, len(curves[0]), race, {}), []
    while not (outcome := evaluation.get_outcome()):
        task = evaluation.take_task()
        variants = task.variants or [{"size": size} for size in range(len(curves))]
        steps = [Step((curves[v["size"]][task.step],), 1.0, None, v) for v in variants]
        evaluation.add_result(TaskResult(task.step, steps, 1.0))
        scored.append(len(variants))
    return outcome, scored


def settled_race(rng, difficulty, weight=1.0):
    race = FoldRace(len(difficulty), weight)
    for _ in range(12):
        race.observe(Record(CANDIDATE, run(None, [weight * (difficulty + rng.normal(0, 0.02, len(difficulty)))])[0]))
    return race


@pytest.mark.parametrize("weight", [1.0, -1.0])
def test_hopeless_candidates_stop_early_and_winners_rarely_do(weight):
    rng = np.random.default_rng(0)
    lost_winners, folds_of_the_hopeless = [], []
    for _ in range(200):
        difficulty = rng.normal(0.8, 0.05, 10)
        race = settled_race(rng, difficulty, weight)
        winner, hopeless = (weight * (difficulty + lead + rng.normal(0, 0.02, 10)) for lead in (0.03, -0.06))
        lost_winners.append(run(race, [winner])[0].state == "pruned")
        outcome, scored = run(race, [hopeless])
        folds_of_the_hopeless.append(len(scored))
        assert (outcome.scores, outcome.estimate) == ((), pytest.approx(hopeless.mean(), abs=0.1))
    assert np.mean(lost_winners) < 0.05
    assert np.mean(folds_of_the_hopeless) < 1.3


def test_nothing_stops_before_there_is_a_complete_result():
    assert run(FoldRace(3, 1.0), [[-9, -9, -9]])[0].scores == (-9,)


def test_hopeless_sizes_drop_out_and_the_best_stands_for_the_candidate():
    difficulty = np.array([0.8, 0.7, 0.9, 0.75])
    race = settled_race(np.random.default_rng(0), difficulty)
    outcome, scored = run(race, [difficulty + lead for lead in (-0.5, 0.05, 0.1, 0.1, -0.5)])
    assert scored == [5, 3, 3, 3]
    assert (outcome.refined, outcome.scores) == ({"size": 2}, (np.mean(difficulty + 0.1),))


def test_only_the_three_best_sizes_race_on():
    difficulty = np.array([0.8, 0.7, 0.9, 0.75])
    race = settled_race(np.random.default_rng(0), difficulty)
    outcome, scored = run(race, [difficulty + lead for lead in (0.1, 0.3, 0.1, 0.2, 0.4)])
    assert (scored, outcome.refined) == ([5, 3, 3, 3], {"size": 4})


def test_a_fold_that_scored_none_of_the_remaining_sizes_runs_again():
    difficulty = np.array([0.8, 0.7, 0.9])
    evaluation = FoldEvaluation(CANDIDATE, 3, settled_race(np.random.default_rng(0), difficulty), {})
    assert len(list(iter(evaluation.take_task, None))) == 3
    steps = [Step((0.9,), 1.0, None, {"size": 1}), Step((0.1,), 1.0, None, {"size": 9})]
    evaluation.add_result(TaskResult(1, steps, 1.0))
    assert evaluation.get_outcome() is None
    evaluation.add_result(TaskResult(0, [Step((0.9,), 1.0, None, {"size": 9})], 1.0))
    assert evaluation.get_outcome() is None
    assert [(task.step, task.variants) for task in iter(evaluation.take_task, None)] == [(0, [{"size": 1}])]


@pytest.mark.parametrize(("results", "state"), [(1, "pruned"), (30, "complete")])
def test_a_near_tie_is_finished_only_after_the_opening(results, state):
    race, best = FoldRace(3, 1.0, opening=30), np.array([0.8, 0.7, 0.9])
    for _ in range(results):
        race.observe(Record(CANDIDATE, run(None, [best])[0]))
    assert run(race, [best - 0.02])[0].state == state


class Scripted(BaseEstimator):
    """Its first fold is the easiest by far, so a candidate that stops there has the highest partial score."""

    def __init__(self, quality=0.5):
        self.quality = quality

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return (1 if y[0] == 0 else 0.3) + self.quality


def test_a_pruned_candidate_with_the_highest_partial_score_never_wins():
    search = IslandSearchCV(Scripted(), {"quality": Real(0, 0.6)}, n_iter=20, random_state=0)
    table = search.fit(np.zeros((5, 1)), np.arange(5)).cv_results_
    pruned = (search.result_.trials.state == "pruned").to_numpy()
    best = search.best_index_
    assert np.nanmax(table["split0_test_score"][pruned]) > table["mean_test_score"][best]
    assert (table["mean_test_score"][pruned] < table["mean_test_score"][best]).all()
    assert search.result_.trials.score[pruned].isna().all()
    assert table["rank_test_score"][pruned].min() > table["rank_test_score"][~pruned].max()
    assert (table["rank_test_score"][best], pruned[best], table["params"][best]) == (1, False, search.best_params_)
    assert search.result_.best_score == table["mean_test_score"][best]
    assert "pruned" not in set(search.set_params(racing=False).fit(np.zeros((5, 1)), np.arange(5)).result_.trials.state)


def test_races_begin_on_each_fold_in_turn_and_a_row_shows_the_folds_that_ran(tmp_path):
    def score_fold(model, X, y):
        return model.quality + y[0] / 200

    options = {"scoring": score_fold, "random_state": 0, "n_jobs": 0, "run_dir": tmp_path}
    search = IslandSearchCV(Scripted(), {"quality": Real(0, 0.5)}, **options)
    for budget in (10, 20):
        table = search.set_params(n_iter=budget).fit(np.zeros((100, 1)), np.arange(100.0)).cv_results_
    scores = np.column_stack([table[f"split{fold}_test_score"] for fold in range(5)])
    ran = ~np.isnan(scores)
    assert (scores == table["param_quality"][:, None] + [0, 0.1, 0.2, 0.3, 0.4])[ran].all()
    for trial, folds in enumerate(ran):
        assert set(np.flatnonzero(folds)) == {(trial + turn) % 5 for turn in range(folds.sum())}
    assert not ran[:10, 0].all()


def test_folds_that_grow_always_begin_with_the_smallest():
    X, space = np.random.default_rng(0).random((50, 2)), {"n_neighbors": range(1, 20)}
    search = IslandSearchCV(KNeighborsRegressor(), space, cv=TimeSeriesSplit(4), n_jobs=0)
    with pytest.warns(FitFailedWarning):
        trials = search.fit(X, X[:, 0]).result_.trials
    assert ((trials.state == "failed") == (trials.param_n_neighbors > 10)).all()


def test_a_refit_function_can_choose_what_would_have_lost_the_race():
    search = IslandSearchCV(Scripted(), {"quality": [0.5, 0.0]}, refit=lambda table: table["mean_test_score"].argmin())
    assert search.fit(np.zeros((5, 1)), np.arange(5)).best_params_ == {"quality": 0.0}


def test_idle_workers_share_a_candidates_folds(tmp_path):
    def meet_the_other_fold(model, X, y):
        import time

        (tmp_path / str(y[0])).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        return y[0]

    search = IslandSearchCV(Scripted(), {"quality": [1]}, cv=2, n_jobs=2, scoring=meet_the_other_fold, timeout=60)
    assert search.fit(np.zeros((2, 1)), np.arange(2)).best_score_ == 0.5
