"""Several objectives, and what an objective may return beside its score."""

import moocore
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier

from islands import Integer, IslandSearchCV, NoResultError, Optimizer, ProblemMismatchError, Real, load_run, optimize
from islands.guidance.expected_improvement import MARGIN, expected_gain
from islands.operators.pareto import front

SPACE = {name: Real(0, 1) for name in "xabc"}
BOTH = ("maximize", "minimize")


def gain_and_cost(params):
    """The front is where a, b and c are 0.5."""
    waste = sum((params[name] - 0.5) ** 2 for name in "abc")
    return params["x"], params["x"] ** 2 + 4 * waste


def run(objective, direction="maximize", **options):
    usual = {"max_evaluations": 40, "workers": 0, "seed": 0, "progress": False}
    return optimize(objective, SPACE, direction=direction, **usual | options)


def volume(result):
    return moocore.hypervolume(result.pareto[["score_0", "score_1"]].to_numpy() * [-1, 1], ref=[0, 1])


@given(st.lists(st.tuples(*[st.sampled_from([-np.inf, 0, 1, 2, np.inf])] * 3), min_size=1, max_size=12))
def test_the_front_is_what_nothing_dominates(rows):
    undominated = {a for a in rows if not any(b != a and all(np.greater_equal(b, a)) for b in rows)}
    assert [rows[row] for row in front(np.array(rows))] == sorted(undominated, reverse=True)


@pytest.mark.parametrize("objectives", [2, 3])
def test_the_expected_gain_is_the_mean_gain_in_hypervolume(objectives):
    rng = np.random.default_rng(0)
    scored, mean, deviation = rng.normal(size=(8, objectives)), np.full(objectives, 1.2), np.full(objectives, 0.7)
    floor = scored[front(scored)].min(axis=0) - MARGIN
    measure = moocore.Hypervolume(floor, maximise=True)
    gains = [
        measure(np.vstack([scored, draw])) - measure(scored) for draw in rng.normal(mean, deviation, (3000, objectives))
    ]
    assert expected_gain(mean[None], deviation[None], scored) == pytest.approx([np.mean(gains)], rel=0.1)


def test_screening_and_survival_both_spread_over_the_front():
    screened = run(gain_and_cost, BOTH, max_evaluations=60)
    assert volume(screened) > 0.6  # of the 2/3 that there is
    assert volume(screened) > volume(run(gain_and_cost, BOTH, max_evaluations=60, screening=False)) + 0.05
    plain = run(gain_and_cost, BOTH, max_evaluations=500, screening=False, islands=2)
    assert volume(plain) > 0.6
    assert plain.trials.migrant_parents.sum() > 0
    late_parents = [parent for parents in plain.trials.parents[400:] for parent in parents]
    assert np.histogram(plain.trials.score_0[late_parents], bins=4, range=(0, 1))[0].min() > len(late_parents) / 10


def test_rank_selections_go_by_fronts_not_by_the_first_score():
    late = run(gain_and_cost, BOTH, max_evaluations=400, strategy="thesis").trials[250:]
    assert late.score_0.min() < 0.2 < 0.8 < late.score_0.max()


def test_a_front_is_journalled_and_resumed(tmp_path):
    run(gain_and_cost, BOTH, max_evaluations=15, run_dir=tmp_path)
    result = run(gain_and_cost, BOTH, max_evaluations=30, run_dir=tmp_path)
    pd.testing.assert_frame_equal(load_run(tmp_path).pareto, result.pareto)
    assert result.pareto.score_0.is_monotonic_decreasing
    assert result.pareto.score_1.is_monotonic_decreasing
    assert result.best_score == result.pareto.score_0.iloc[0] == result.trials.score.max()
    with pytest.raises(ProblemMismatchError, match="the direction"):
        run(gain_and_cost, ("maximize", "maximize"), run_dir=tmp_path)


def test_patience_counts_any_new_member_of_the_front():
    optimizer = iter([(5, 5), (4, 4), (3, 3), (2, 2), (1, 1), *[(1, 9)] * 30])
    assert len(run(lambda params: next(optimizer), BOTH, patience=3).trials) == 8


def test_three_objectives_in_ask_and_tell():
    def volume_after(**options):
        optimizer = Optimizer(SPACE, direction=["minimize"] * 3, seed=0, **options)
        for number in range(50):
            trial = optimizer.ask()
            x, a, b, _ = trial.params.values()
            odd = {3: (np.inf, 9, 9), 20: (0, np.nan, 0)}
            optimizer.tell(trial, odd.get(number, (x, a, 2 - x - a + 2 * b)))
        assert (optimizer.result.trials.state == "failed").sum() == 1
        return moocore.hypervolume(optimizer.result.pareto[["score_0", "score_1", "score_2"]], ref=[1, 1, 2])

    assert volume_after() > 1.2 * volume_after(strategy="random")


@pytest.mark.parametrize(
    ("returned", "direction", "message"),
    [
        (1.0, BOTH, "names 2 objectives"),
        ((1, 2, 3), BOTH, "names 2 objectives"),
        ((1, 2), "maximize", "give a direction each"),
        ({"loss": 1}, "maximize", r'needs a "score", but has only \[.loss.\]'),
        ({"score": 1, "curve": [1, 2]}, "maximize", "metric 'curve' must be one number or a text"),
        ({"score": 1, "violation": np.nan}, "maximize", "violation is NaN"),
    ],
)
def test_a_wrong_return_value_is_named(returned, direction, message):
    with pytest.raises(NoResultError, match=message):
        run(lambda params: returned, direction, max_evaluations=2)


def test_metrics_become_columns_and_are_journalled(tmp_path):
    def objective(params):
        extras = {"half": np.float32(0.5), "size": np.int64(3), "kind": "é", "good": np.True_, "none": None}
        return {"score": params["x"], "double": 2 * params["x"], **(extras if params["x"] > 0.5 else {})}

    seen = []
    trials = run(objective, max_evaluations=8, run_dir=tmp_path, callbacks=[seen.append]).trials
    pd.testing.assert_frame_equal(load_run(tmp_path).trials, trials)
    assert trials.metric_double.tolist() == (2 * trials.score).tolist() == [t.metrics["double"] for t in seen]
    extras = trials[["metric_half", "metric_size", "metric_kind", "metric_good"]]
    assert extras[trials.score > 0.5].drop_duplicates().to_numpy().tolist() == [[0.5, 3, "é", True]]
    assert extras[trials.score <= 0.5].isna().all(axis=None)
    assert 0 < (trials.score > 0.5).sum() < 8


def test_a_search_trades_its_score_against_prediction_time(tmp_path):
    X, y = load_digits(return_X_y=True)
    options = {"n_iter": 3, "cv": 2, "n_jobs": 0, "run_dir": tmp_path}
    model, space = ExtraTreesClassifier(40, random_state=0), {"n_estimators": Integer(1, 300), "max_depth": [6, None]}
    initial = [{"n_estimators": 1, "max_depth": None}, {"n_estimators": 6, "max_depth": 6}]
    search = IslandSearchCV(model, space, tradeoff="predict_time", initial=initial, **options).fit(X[:400], y[:400])
    table, pareto = search.cv_results_, search.result_.pareto
    assert table["param_n_estimators"].tolist() == [1, 6, 40]
    assert search.result_.trials.score_1.tolist() == pytest.approx(table["mean_predict_time"])
    assert pareto.index[0] == search.best_index_ == 2
    assert pareto.index[-1] == table["mean_predict_time"].argmin()
    with pytest.raises(ProblemMismatchError, match="tradeoff"):
        IslandSearchCV(model, space, staging=False, **options).fit(X[:400], y[:400])
