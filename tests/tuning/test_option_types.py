from dataclasses import fields

import numpy as np
import pytest

from islands import Categorical, Optimizer, Real, Strategy, compare, optimize

SPACE = {"x": Real(0, 1)}
SEARCH_OPTIONS = {
    "direction": [None, 1, ["minimize", 1]],
    "seed": [True, 1.0, "1"],
    "initial": [None, 5, "x", [0.5]],
    "warm_start": [True, 5],
    "constraint": [False, "x < 1"],
    "strategy": [False, 5, ["grid"]],
    "islands": [True, 1.0, "1", None],
    "population_size": [True, 10.0, "10"],
    "arities": ["2", 2.0, [2, "3"], True],
    "migration": [False, 5, ["ring"]],
    "toolbox": [False, {}, "default"],
    "screening": ["no", 0, None],
    "racing": ["off", 1, None],
}
RUN_OPTIONS = {
    "max_evaluations": [True, 2.0, "2"],
    "max_time": [True, "60"],
    "target": [True, "0.5", [0.5]],
    "patience": [True, 2.5],
    "min_improvement": [None, False, "0"],
    "problem_id": [1, True, b"a"],
    "run_dir": [True, 5],
    "callbacks": [print, "", None, [1]],
    "progress": ["no", 0, None],
}


def list_cases(options):
    return [(name, value) for name, values in options.items() for value in values]


def run_search(space=SPACE, **options):
    defaults = {"direction": "minimize", "max_evaluations": 2, "workers": 0, "progress": False}
    return optimize(lambda params: params["x"], space, **defaults | options)


@pytest.mark.parametrize(("name", "value"), list_cases(SEARCH_OPTIONS | RUN_OPTIONS))
def test_optimize_rejects_an_option_of_the_wrong_type(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        run_search(**{name: value})


@pytest.mark.parametrize(("name", "value"), list_cases(SEARCH_OPTIONS))
def test_optimizer_rejects_an_option_of_the_wrong_type(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        Optimizer(SPACE, **{"direction": "minimize", name: value})


@pytest.mark.parametrize("name", [field.name for field in fields(Strategy)])
@pytest.mark.parametrize("value", [2.5, b"no", [None]])
def test_strategy_rejects_an_option_of_the_wrong_type(name, value):
    with pytest.raises(ValueError, match=name):
        Strategy(**{"schedule": "grid" if name == "grid" else "generational", name: value})


def test_numpy_booleans_and_integers_equal_the_builtin_ones(tmp_path):
    def run_with_types(as_bool, as_int):
        strategy = Strategy("generational", overlap=as_bool(False), children=as_int(6), arities=[as_int(2)])
        counts = {"seed": as_int(1), "islands": as_int(2), "population_size": as_int(4), "max_evaluations": as_int(25)}
        flags = {"screening": as_bool(False), "racing": as_bool(True), "progress": as_bool(False)}
        space = {"x": Real(1, 2, log=as_bool(True))}
        return run_search(space, strategy=strategy, run_dir=tmp_path / as_int.__name__, **counts, **flags).params

    assert run_with_types(np.bool_, np.int64) == run_with_types(bool, int)


@pytest.mark.parametrize("pair", [(0.1, 0.9), (0, 1.0), (1e-3, 10), (np.float32(0.5), np.float64(2)), (1.0, 0.0)])
@pytest.mark.parametrize("start", [run_search, lambda space: Optimizer(space, direction="minimize")])
def test_tuple_of_two_floats_is_rejected(start, pair):
    for space in ({"x": pair}, [SPACE, {"x": pair}]):
        with pytest.raises(ValueError, match=r"'x'.*Real\(.*Categorical\(\["):
            start(space)


def test_compare_rejects_a_tuple_of_two_floats():
    options = {"direction": "minimize", "max_evaluations": 2, "repeats": 1, "workers": 0, "progress": False}
    with pytest.raises(ValueError, match=r"Real\(0.1, 0.9\).*Categorical"):
        compare(lambda params: params["x"], {"x": (0.1, 0.9)}, strategies=["random"], **options)


@pytest.mark.parametrize("values", [(1, 9), [0.1, 0.9], (0.1, 0.5, 0.9), (False, 0.5), Categorical((0.1, 0.9))])
def test_other_sequences_of_numbers_are_choices(values):
    result = run_search({"x": values}, max_evaluations=9)
    assert sorted(result.trials.param_x) == list(getattr(values, "choices", values))
