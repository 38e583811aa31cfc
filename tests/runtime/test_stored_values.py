"""A run directory returns the values that it was given."""

import math
from enum import Enum, IntEnum, StrEnum

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from islands import Real, load_run, optimize
from islands.evolution.records import Step
from islands.runs import journal_format
from islands.runs.literals import format_literal, parse_literal

INF = math.inf
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.binary() | st.text(st.characters())
VALUES = st.recursive(
    SCALARS | st.complex_numbers(),
    lambda items: st.lists(items) | st.tuples(items, items) | st.dictionaries(st.text() | st.integers(), items),
    max_leaves=8,
)


def run_search(run_dir, space, objective=lambda params: 0, max_evaluations=20, **options):
    options |= {"direction": "maximize", "seed": 0, "workers": 0, "screening": False, "progress": False}
    return optimize(objective, space, max_evaluations=max_evaluations, run_dir=run_dir, **options)


@given(VALUES)
def test_literal_round_trip(value):
    assert repr(parse_literal(format_literal(value))) == repr(value)


@given(st.dictionaries(st.text(st.characters()) | st.just("$literal"), VALUES))
def test_journal_line_round_trip_of_metrics_and_refined(values):
    step = Step((1.0,), metrics=values, refined=values)
    assert repr(
        journal_format.read_step(journal_format.parse(journal_format.seal(journal_format.step_fields(step))))
    ) == repr(step)


@pytest.mark.parametrize("text", ["open('x')", "set(range(10000000000))", "range(1.5)", "{**{}}", "SVC()", "<object>"])
def test_parse_literal_rejects_other_expressions(text):
    with pytest.raises(ValueError, match=r"literal|range|malformed"):
        parse_literal(text)


@pytest.mark.parametrize(
    "choices",
    [
        [1.0, INF, -INF, math.nan, "inf", "nan"],
        ["read at 0x10", "read at 0x20"],
        [(1, INF), [math.nan, -INF], {"a": (INF,)}, {1: "at 0x1"}, (), {"label": "1"}, {"$literal": "1"}],
        ["x" * 100_000, "\udcff", b"\xff at 0x1", "1", 1, "None", None],
        [2**64, -(2**200), 2**53 + 1],
        [1j, range(3), slice(None, 2), frozenset([1]), {2}, set()],
    ],
)
def test_load_run_returns_choices_unchanged(tmp_path, choices):
    result, loaded = run_search(tmp_path, {"choice": choices}), load_run(tmp_path)
    assert repr(loaded.params) == repr(result.params)
    assert sorted(map(repr, loaded.trials["param_choice"])) == sorted(map(repr, choices))


def test_load_run_returns_numpy_scalars_as_equal_python_scalars(tmp_path):
    choices = [
        np.float32(0.1),
        (np.int64(1), np.float64(INF)),
        [np.str_("a"), np.True_],
        {np.int8(1): np.uint64(2**63)},
    ]
    assert run_search(tmp_path, {"choice": choices}).params == load_run(tmp_path).params


def test_trials_keep_large_integers_of_conditional_parameter(tmp_path):
    run_search(tmp_path, [{"seed": [2**53 + 1]}, {"other": [0]}])
    assert load_run(tmp_path).trials["param_seed"].dropna().tolist() == [2**53 + 1]


def test_loaded_trials_share_no_mutable_choice(tmp_path):
    run_search(tmp_path, {"sizes": [[1]], "x": Real(0, 1)}, max_evaluations=2)
    loaded = load_run(tmp_path)
    loaded.params[0]["sizes"].append(2)
    assert loaded.params[1]["sizes"] == load_run(tmp_path).params[0]["sizes"] == [1]


@pytest.mark.parametrize(
    "choices",
    [
        [SVC(), "SVC()"],
        [np.datetime64(1, "ns"), np.datetime64(2, "ns")],
        [lambda: 1, lambda: 2],
        ["read at 0x10", "read at 0x20"],
        [INF, "inf", (math.nan,), (np.int64(1),)],
        list(IntEnum("Level", ["low", "high"])),
        list(StrEnum("Mode", ["fast", "slow"])),
    ],
)
def test_warm_start_from_directory_begins_with_the_best_choice(tmp_path, choices):
    for index, best in enumerate(choices):
        directory, space = tmp_path / str(index), {"choice": choices}
        run_search(directory, space, lambda params, best=best: params["choice"] is best, problem_id="choices")
        assert len({repr(params) for params in load_run(directory).params}) == len(choices)
        assert run_search(None, space, max_evaluations=1, warm_start=directory).best_params["choice"] is best


def test_load_run_returns_non_finite_metrics_unchanged(tmp_path):
    def train_model(params):
        for _ in range(2):
            yield {"score": 0, "high": INF, "low": -INF, "undefined": math.nan, "absent": None, "text": "inf"}

    results = [run_search(tmp_path, {"x": [0]}, train_model) for _ in range(2)] + [load_run(tmp_path)]
    assert len({repr(result.records[0].outcome) for result in results}) == 1
    assert results[-1].trials["metric_low"].tolist() == [-INF]


@pytest.mark.parametrize(
    "name", [np.str_("x"), StrEnum("Name", ["x"]).x, Enum("Name", {"first": "x"}, type=str).first, "\udcff"], ids=ascii
)
def test_run_dir_accepts_parameter_name_of_str_subclass_or_with_surrogate(tmp_path, name):
    for max_evaluations in (1, 2):
        result = run_search(tmp_path, {name: Real(0, 1), "y": [INF]}, lambda params: params[name], max_evaluations)
    assert load_run(tmp_path).params == result.params
    assert load_run(tmp_path).trials.equals(result.trials)
