import math

import numpy as np
import pytest

from islands import Categorical, Real, optimize
from islands.analysis.columns import build_columns
from islands.analysis.importance import TooLittleDataError, importance
from islands.analysis.preselection import select_parameters
from tests.analysis.factories import complete, failed, pruned, result_of, search


def uniform(count, names="abc"):
    return [dict(zip(names, row, strict=True)) for row in np.random.default_rng(0).random((count, len(names))).tolist()]


def shares(function, points, **options):
    outcomes = [function(point) for point in points]
    outcomes = [complete(outcome) if isinstance(outcome, float) else outcome for outcome in outcomes]
    return importance(result_of(outcomes, points, **options))


def test_the_ishigami_functions_total_effects():
    def ishigami(point):
        a, b, c = (math.pi * (2 * point[name] - 1) for name in "abc")
        return math.sin(a) + 7 * math.sin(b) ** 2 + 0.1 * c**4 * math.sin(a)

    found = shares(ishigami, uniform(300, "abcd"))
    known = np.array([0.558, 0.442, 0.244, 0])
    assert list(found.index) == list("abcd")
    assert found.tolist() == pytest.approx(known / known.sum(), abs=0.04)
    assert found.sum() == pytest.approx(1)
    assert found.attrs["explained"] > 0.9


def test_a_real_search_that_crowds_near_its_optimum():
    def objective(p):
        return 4 * ((math.log10(p["rate"]) + 5) / 4 - 0.3) ** 2 + 2 * (p["b"] - 0.3) ** 2 + (p["c"] - 0.3) ** 2

    space = {"rate": Real(1e-5, 1e-1, log=True), "b": Real(0, 1), "c": Real(0, 1), "inert": Categorical(["x", "y"])}
    result = optimize(objective, space, direction="minimize", max_evaluations=120, workers=0, seed=0, progress=False)
    assert result.trials.score.median() < 0.1
    known = {"rate": 16 / 21, "b": 4 / 21, "c": 1 / 21, "inert": 0}
    assert importance(result).to_dict() == pytest.approx(known, abs=0.08)


def test_thousands_of_trials_at_the_optimum_do_not_drown_the_rest():
    crowd = [{"a": 0.3 + point["a"] / 1000, "b": point["b"]} for point in uniform(20_000)]
    found = shares(lambda p: 3 * (p["a"] - 0.3) ** 2 + (p["b"] - 0.3) ** 2, uniform(60, "ab") + crowd)
    assert found["a"] == pytest.approx(0.9, abs=0.05)


def test_a_conditional_parameter_leaves_its_condition_the_credit():
    points = [{"kernel": "poly", "degree": p["b"]} if p["a"] < 0.5 else {"kernel": "rbf"} for p in uniform(200)]
    found = shares(lambda p: 1 + 2 * (p["degree"] - 0.5) if "degree" in p else 0.0, points)
    # The total effects are 1/4 + 1/12 and 1/6.
    assert found["kernel"] == pytest.approx(2 / 3, abs=0.05)


def test_choices_have_no_order_and_need_not_be_hashable():
    choices = [None, [1, 2], "x", {"k": 1}]
    points = [{"choice": choices[int(4 * p["a"])], "b": p["b"], "fixed": 3} for p in uniform(120)]
    found = shares(lambda p: choices.index(p["choice"]) % 2 + math.sqrt(3) * p["b"], points)
    assert found.to_dict() == pytest.approx({"choice": 0.5, "b": 0.5, "fixed": 0}, abs=0.05)


def test_pruned_trials_tell_where_the_score_is_poor_and_failed_ones_tell_nothing():
    def outcome(p):
        loss = 3 * p["a"] + p["b"]
        return failed() if p["c"] > 0.8 else pruned(loss) if p["a"] > 0.15 else loss

    assert shares(outcome, uniform(150)).to_dict() == pytest.approx({"a": 0.9, "b": 0.1, "c": 0}, abs=0.03)


@pytest.mark.parametrize("diverged", [1e300, math.inf])
def test_one_diverged_trial_does_not_decide(diverged):
    points = uniform(150)
    found = shares(lambda p: diverged if p is points[7] else p["b"], points)
    assert found["b"] > 0.8


def test_noise_is_not_explained():
    rng = np.random.default_rng(1)
    assert shares(lambda _: rng.random(), uniform(80)).attrs["explained"] < 0.1


def test_each_objective_has_its_own_shares():
    points = uniform(40)
    result = result_of([complete(p["a"], p["c"]) for p in points], points, weights=(1.0, -1.0))
    assert importance(result)["a"] > 0.95
    assert importance(result, objective=1)["c"] > 0.95
    with pytest.raises(ValueError, match="from 0 to 1, not 2"):
        importance(result, objective=2)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (result_of([complete(1.0)] * 20), "no named parameters"),
        (result_of([complete(1.0)] * 3 + [failed()] * 17, uniform(20)), "needs 10 trials .* has 3"),
        (result_of([complete(1.0)] * 20, uniform(20)), "same score"),
        (result_of([complete(float(n)) for n in range(20)], [{"a": 1}] * 20), "No parameter differs"),
    ],
)
def test_what_cannot_be_told_names_the_cause(result, cause):
    with pytest.raises(TooLittleDataError, match=cause):
        importance(result)


def test_a_folders_name_is_no_result():
    with pytest.raises(TypeError, match="load_run"):
        importance("runs/train")


def test_kinds_and_scales_are_read_from_the_values():
    result = search(200)
    columns = build_columns(result, result.names)
    assert [name for name, column in columns.items() if column.log] == ["rate"]
    assert [name for name, column in columns.items() if not column.ordered] == ["shuffle", "kernel"]
    assert columns["degree"].levels == ["2", "3", "4", "5"]


MANY_NAMES = [f"p{index}" for index in range(600)]


def test_relevant_parameters_are_found_among_hundreds():
    points = [point | {"choice": "abc"[int(3 * point["p0"])], "p0": 0} for point in uniform(200, MANY_NAMES)]
    found = shares(lambda p: p["p7"] + 4 * (p["p300"] - 0.5) ** 2 + 0.5 * (p["choice"] == "b"), points)
    variances = np.array([1 / 12, 4 / 45, 1 / 18])
    assert found[["p7", "p300", "choice"]].tolist() == pytest.approx(variances / variances.sum(), abs=0.05)
    assert found.attrs["explained"] > 0.9
    assert found.sum() == pytest.approx(1)
    assert len(found) == 601


def test_noise_is_not_explained_by_the_best_of_hundreds_of_parameters():
    rng = np.random.default_rng(1)
    assert shares(lambda _: rng.random(), uniform(40, MANY_NAMES)).attrs["explained"] < 0.1


def test_select_parameters_counts_the_features_of_unordered_parameters():
    choices = np.random.default_rng(0).integers(20, size=(30, 200))
    blocks = [np.eye(20)[column] for column in choices]
    assert select_parameters(blocks, (choices[7] == 3).astype(float)) == [7]
