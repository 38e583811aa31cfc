import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from islands import Categorical, Integer, Ordinal, Real
from islands.space import Space


def draw(spec, count=2000):
    space = Space(spec)
    return [space.decode(tuple(row)) for row in space.sample(count, np.random.default_rng(0)).tolist()]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (Real(2, 1), "inverted"),
        (Real(1, 1), "empty"),
        (Integer(5, 2), "inverted"),
        (Real(0, 1, log=True), "above 0"),
        (Integer(-1, 9, log=True), "above 0"),
        (Real(0, float("inf")), "finite"),
        (Real(1, 2, log="no"), "log must be true or false"),
        (Integer(1, 2, log=1), "log must be true or false"),
        (Ordinal([1, 2], sigma="1"), "sigma"),
        (range(2**64), "at most"),
        (stats.gamma, "invalid"),
        (Real("0", 1), "finite numbers"),
        (Integer(0.5, 3), "whole"),
        (Integer(0, 2**63), "within"),
        ([], "empty"),
        (range(5, 5), "empty"),
        (Categorical("abc"), "must be a list"),
        (Ordinal({1, 2}), "must be a list"),
        ("rbf", "list of one"),
        (0.5, "list of one"),
        (stats.uniform(1, -1), "invalid"),
        (stats.randint(5, 5), "invalid"),
        (Real(0, 1, when={"absent": [1]}), "not in the space"),
        (Real(0, 1, when={"kind": ["c"]}), "not among"),
        (Real(0, 1, when={"kind": []}), "empty"),
        (Real(0, 1, when={"rate": [0.5]}), "continuous"),
        (Real(0, 1, when="kind"), "must look like"),
        (Integer(0, 1, when={"culprit": [1]}), "Circular"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(written, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        Space({"kind": ["a", "b"], "rate": Real(0, 1), "culprit": written})
    assert "'culprit'" in str(refusal.value)


def test_a_circle_of_conditions_is_spelt_out():
    with pytest.raises(ValueError, match=r"'a' -> 'b' -> 'a'"):
        Space({"a": Integer(0, 1, when={"b": [1]}), "b": Integer(0, 1, when={"a": [1]})})


def test_both_ends_of_an_integer_range_get_their_share():
    counts = np.bincount([point["n"] for point in draw({"n": Integer(0, 3)})])
    assert counts == pytest.approx([500] * 4, rel=0.15)


def test_a_log_scale_is_even_in_its_logarithm():
    points = draw({"x": Real(1e-4, 1, log=True), "n": Integer(10, 100_000, log=True)})
    assert np.mean([point["x"] < 1e-2 for point in points]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([point["n"] < 1000 for point in points]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "frozen",
    [
        stats.expon(scale=10),
        stats.norm(3, 2),
        stats.uniform(0.2, 0.5),
        stats.loguniform(1e-3, 10),
        stats.loguniform(1e-3, 10, loc=1),
        stats.randint(2, 9),
        stats.poisson(4),
    ],
)
def test_a_distribution_keeps_its_shape(frozen):
    values = [point["x"] for point in draw({"x": frozen})]
    for cut in frozen.ppf([0.2, 0.5, 0.8]):
        assert np.mean(np.array(values) <= cut) == pytest.approx(frozen.cdf(cut), abs=0.04)
    assert {type(value) for value in values} == {int if hasattr(frozen, "pmf") else float}


@pytest.mark.parametrize("frozen", [stats.uniform(0, 1), stats.expon(), stats.norm()])
def test_the_ends_of_a_distribution_are_usable_values(frozen):
    low, high = Space({"x": frozen}).from_unit(np.array([[-1.0], [2.0]])).ravel()
    assert frozen.support()[0] < low < high < frozen.support()[1]


def test_an_object_that_only_draws_is_accepted():
    class Layers:
        def rvs(self, random_state=None):
            return (8,) * random_state.randint(1, 4)

    assert {point["layers"] for point in draw({"layers": Layers()})} == {(8,), (8, 8), (8, 8, 8)}


def test_sequences_are_choices_and_sorted_numbers_are_ordinal():
    spec = {"pair": (1, 9), "array": np.array([0.3, 0.2]), "steps": range(0, 10**9, 5), "mixed": [3, 1, 2]}
    assert Space(spec | {"flags": [False, True]}).ordered.tolist() == [True, True, True, False, False]
    points = draw(spec, 100)
    assert {point["pair"] for point in points} == {1, 9}
    assert all(point["steps"] % 5 == 0 for point in points)


def test_equal_choices_of_different_types_stay_apart():
    space = Space({"x": [1, True, 1.0, 1]})
    assert [repr(space.decode(genome)["x"]) for genome in space.settings()] == ["1", "True", "1.0"]
    assert [space.encode({"x": value}) for value in (1.0, True, 1)] == [(2.0,), (1.0,), (0.0,)]


NESTED = {
    "depth": Integer(1, 2, when={"degree": [3]}),
    "degree": Integer(2, 3, when={"kernel": "poly"}),
    "kernel": ["rbf", "poly"],
}


def test_conditions_nest_in_any_written_order():
    space = Space(NESTED)
    assert [space.decode(genome) for genome in space.settings()] == [
        {"kernel": "rbf"},
        {"kernel": "poly", "degree": 2},
        {"kernel": "poly", "degree": 3, "depth": 1},
        {"kernel": "poly", "degree": 3, "depth": 2},
    ]
    genomes = space.sample(200, np.random.default_rng(0))
    assert len({space.key(tuple(row)) for row in genomes.tolist()}) == 4
    assert space.active(genomes).tolist() == [[v is not None for v in space.masked(row)] for row in genomes]


def test_a_list_of_dicts_keeps_its_branches_apart():
    spec = [{"kind": ["a"], "x": Real(0, 1)}, {"kind": ["b"], "x": Real(5, 6), "n": [1, 2]}]
    points = draw(spec, 200)
    assert {(p["kind"], p["x"] >= 5, "n" in p) for p in points} == {("a", False, False), ("b", True, True)}
    assert all(Space(spec).decode(Space(spec).encode(point)) == point for point in points)


@pytest.mark.parametrize(
    ("point", "cause"),
    [
        ({"kernel": "linear"}, "'kernel', 'linear' is not among"),
        ({"kernel": "poly"}, "'degree' is missing"),
        ({"kernel": "poly", "degree": 7}, "'degree', 7 is not a whole number from 2 to 3"),
        ({"kernel": "poly", "degree": 2.5}, "'degree', 2.5 is not a whole number"),
        ({"kernel": "rbf", "degree": 2}, "'degree' is given, but is not active"),
        ({"kernel": "rbf", "gamma": 1}, "'gamma' is not a parameter"),
    ],
)
def test_a_point_outside_the_space_is_named(point, cause):
    with pytest.raises(ValueError, match=cause):
        Space(NESTED).encode(point)


@given(st.integers(1, 10**9), st.integers(0, 10**6), st.booleans(), st.floats(-1, 2))
def test_whole_numbers_survive_the_unit_cube(low, width, log, position):
    space = Space({"n": Integer(low, low + width, log=log)})
    genome = space.from_unit(np.array([[position]]))
    assert low <= genome.item() <= low + width
    assert space.from_unit(space.to_unit(genome)) == genome
