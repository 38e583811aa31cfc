import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier

from islands import Integer, IslandSearchCV, NoResultError, ProblemMismatchError, Real, load_run, optimize
from islands.evolution.stopping import Limits
from tests.evolution.simulation import simulate

SPACE = {"x": Real(0, 1), "y": Real(0, 1)}


def total(params):
    return sum(params.values())


def run(objective=total, space=SPACE, **options):
    usual = {"direction": "maximize", "max_evaluations": 40, "workers": 0, "seed": 0, "progress": False}
    return optimize(objective, space, **usual | options)


def in_circle(params):
    return params["x"] ** 2 + params["y"] ** 2 <= 0.5


@pytest.mark.parametrize("strategy", ["default", {"screening": False}, "generational", "thesis", "random", "grid"])
def test_no_evaluation_is_spent_outside_the_constraint(strategy):
    result = run(constraint=in_circle, strategy=strategy)
    assert all(map(in_circle, result.params))
    assert len(result.params) == (9 if strategy == "grid" else 40)
    assert result.best_score > (0.99 if strategy == "default" else 0.85)


@pytest.mark.parametrize("strategy", ["default", "thesis"])
def test_a_tiny_feasible_region_is_searched(strategy):
    space = {name: Real(0, 1) for name in "abcd"}
    result = run(
        space=space, constraint=lambda params: max(params.values()) < 0.1, strategy=strategy, max_evaluations=25
    )
    assert len(result.trials) == 25
    assert 0.25 < result.best_score < 0.4


def test_a_region_that_chance_never_finds_is_searched_from_a_given_point():
    space = dict.fromkeys(map(str, range(40)), (0, 1))
    result = run(space=space, constraint=lambda p: total(p) <= 3, initial=[dict.fromkeys(space, 0)], screening=False)
    assert (len(result.trials), result.best_score) == (40, 3)


def test_screened_generations_end_with_the_feasible_settings():
    space = {"a": Integer(1, 4), "b": Integer(1, 3)}
    result = run(space=space, constraint=lambda params: total(params) < 6, strategy="generational")
    assert (len(result.trials), result.stop_reason) == (9, "exhausted")


def test_a_warm_start_takes_the_best_points_that_the_constraint_allows():
    old = run(strategy="random")
    warm = run(warm_start=old, constraint=in_circle, max_evaluations=5)
    assert warm.params == sorted(filter(in_circle, old.params), key=total, reverse=True)[:5]


@pytest.mark.parametrize("ranks", [1, 5])
def test_a_small_space_ends_with_its_feasible_settings(ranks):
    space = {"a": Integer(1, 6), "b": Integer(1, 6)}
    records, reason = simulate(
        space, Limits(max_evaluations=100), ranks, constraint=lambda params: params["a"] < params["b"]
    )
    assert sorted(r.candidate.genome for r in records) == [(a, b) for a in range(1, 7) for b in range(a + 1, 7)]
    assert reason == "exhausted"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraint": lambda params: False}, "no feasible point.*200,000 random points"),
        ({"constraint": lambda params: False, "space": {"a": [1, 2, 3]}}, "no feasible point.*all 3 settings"),
        ({"constraint": lambda params: 0.3 < params["x"] < 0.4, "strategy": "grid"}, "grid has no feasible point"),
        ({"constraint": in_circle, "initial": [{"x": 1, "y": 1}]}, "refuses the initial point"),
        ({"constraint": lambda params: params["x"] - 0.5}, "must return True"),
        ({"constraint": "x < 1"}, "must be a function"),
    ],
)
def test_a_hopeless_constraint_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(run_dir=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_constraint_is_part_of_the_problem(tmp_path):
    run(max_evaluations=3, run_dir=tmp_path)
    with pytest.raises(ProblemMismatchError, match="the constraint"):
        run(constraint=in_circle, run_dir=tmp_path)


@pytest.mark.parametrize("report", [lambda excess: excess, lambda excess: max(excess, 0), lambda excess: excess > 0])
def test_a_measured_violation_never_wins_and_steers_the_search(tmp_path, report):
    def objective(params):
        return {"score": total(params), "violation": report(params["x"] ** 2 + params["y"] ** 2 - 0.5)}

    run(objective, max_evaluations=20, run_dir=tmp_path)
    result = run(objective, max_evaluations=50, run_dir=tmp_path, target=1.001)
    assert in_circle(result.best_params)
    assert 0.95 < result.best_score == load_run(tmp_path).best_score < result.trials.score.max()
    assert result.stop_reason == "max_evaluations"
    assert (result.trials.violation > 0).tolist() == [not in_circle(params) for params in result.params]


def test_violations_lead_to_a_region_that_chance_would_miss():
    def objective(params):
        return {"score": params["a"], "violation": sum((value - 0.7) ** 2 for value in params.values()) - 0.01}

    assert run(objective, {name: Real(0, 1) for name in "abcd"}).best_score > 0.7


@pytest.mark.parametrize("violation", [2.0, np.inf])
def test_a_run_without_a_feasible_point_says_so(tmp_path, violation):
    with pytest.raises(NoResultError, match=r"No feasible point was found\. The least violation in 12") as error:
        run(lambda params: {"score": 1, "violation": violation}, max_evaluations=12, run_dir=tmp_path)
    assert error.value.result.pareto.empty
    assert not load_run(tmp_path).has_best


def test_a_constraint_sees_the_real_size_of_an_ensemble_and_may_refuse_the_defaults():
    space = {"n_estimators": Integer(1, 100), "max_depth": Integer(1, 9)}
    options = {"n_iter": 5, "cv": 2, "n_jobs": 0, "constraint": lambda p: p["n_estimators"] * p["max_depth"] <= 12}
    search = IslandSearchCV(ExtraTreesClassifier(max_depth=3), space, **options).fit(*load_iris(return_X_y=True))
    assert [options["constraint"](params) for params in search.cv_results_["params"]] == [True] * 5
