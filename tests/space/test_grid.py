import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import ParameterGrid

from islands import Integer, IslandSearchCV, Real, Strategy, optimize
from islands.space import Space
from islands.space.grid import grid_points

value_lists = st.lists(st.sampled_from([3, 1, 2, 0.5, None, "b", "a", (1, 2)]), min_size=1, max_size=4)
grid_dicts = st.dictionaries(st.sampled_from(["b", "a", "C", "a__x"]), value_lists, max_size=3)


def run_grid(space, strategy="grid", **options):
    return optimize(lambda _: 0, space, direction="minimize", strategy=strategy, workers=0, progress=False, **options)


@given(grid_dicts.filter(bool) | st.lists(grid_dicts, min_size=1, max_size=3))
def test_grid_points_equal_parameter_grid(spec):
    space = Space(spec)
    assert [space.decode(genome) for genome in grid_points(space, {})] == list(ParameterGrid(spec))


def test_search_cv_has_a_row_for_repeated_values_and_shared_points(tmp_path):
    grid = [{"strategy": ["constant"], "constant": [2, 1, 2]}, {"constant": [1], "strategy": ["mean", "constant"]}]
    search = IslandSearchCV(DummyRegressor(), grid, cv=2, strategy="grid", n_jobs=0, run_dir=tmp_path, problem_id="p")
    for _ in range(2):  # the second fit resumes the finished run
        assert search.fit(np.eye(6), np.arange(6)).cv_results_["params"] == list(ParameterGrid(grid))


def test_optimize_evaluates_a_repeated_value_once():
    assert run_grid({"x": [2, 1, 2]}).params == [{"x": 2}, {"x": 1}]


def test_grid_option_keeps_the_order_of_its_values():
    result = run_grid({"x": Real(0, 1), "n": Integer(1, 9)}, Strategy("grid", grid={"x": 2, "n": [7, 5]}))
    assert result.params == list(ParameterGrid({"n": [7, 5], "x": [0, 1]}))


@pytest.mark.parametrize("initial", [[], [{"a": 9, "b": 9}]])
def test_smaller_budget_evaluates_a_uniform_sample_and_resumes(tmp_path, initial):
    space, options = {"a": range(10), "b": range(10)}, {"run_dir": tmp_path, "initial": initial}
    points = [(params["a"], params["b"]) for params in run_grid(space, max_evaluations=20, **options).params]
    sample = points[len(initial) :]
    assert len(points) == 20
    assert points[: len(initial)] == [(9, 9)] * len(initial)
    assert len({a for a, _ in sample}) >= 7
    resumed = [(params["a"], params["b"]) for params in run_grid(space, **options).params]
    assert sorted(resumed) == [(a, b) for a in range(10) for b in range(10)]
