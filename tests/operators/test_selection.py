import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from islands.operators import selection
from islands.operators.registry import CATALOGUE

DRAWS = 100_000


def frequencies(operator, scores, **options):
    rows = operator(np.array(scores, dtype=float)[:, None], DRAWS, np.random.default_rng(0), **options)
    return np.bincount(rows, minlength=len(scores)) / DRAWS


@pytest.mark.parametrize(
    ("operator", "options", "best_first"),
    [
        (selection.linear_rank, {"s": 2}, [0.5, 0.3333, 0.1667, 0]),
        (selection.linear_rank, {"s": 1.5}, [0.375, 0.2917, 0.2083, 0.125]),
        (selection.exponential_rank, {}, [0.3883, 0.3534, 0.2583, 0]),
    ],
)
def test_rank_probabilities_are_the_thesis(operator, options, best_first):
    assert frequencies(operator, [7, -3, 100, 8], **options)[[2, 3, 0, 1]] == pytest.approx(best_first, abs=0.005)


def test_ranks_are_worked_out_again_after_each_draw():
    fitness, rng = np.array([[4.0], [3], [2], [1]]), np.random.default_rng(0)
    pairs = np.array([selection.linear_rank(fitness, 2, rng, s=2) for _ in range(3000)])
    assert np.bincount(pairs[:, 0], minlength=4) / 3000 == pytest.approx([0.5, 0.3333, 0.1667, 0], abs=0.03)
    after_second = pairs[pairs[:, 0] == 1, 1]
    # Merely striking it off would leave 3/4 and 1/4.
    assert np.bincount(after_second, minlength=4) / len(after_second) == pytest.approx([2 / 3, 0, 1 / 3, 0], abs=0.04)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([1, 3, 4], [0.125, 0.375, 0.5]),
        ([-5, 1, 3], [0, 0.25, 0.75]),
        ([-1, -2, -2], [0.5, 0.25, 0.25]),
        ([0, -1, 0], [0.5, 0, 0.5]),
        ([0, 0], [0.5, 0.5]),
        ([np.inf, 5, -np.inf], [1, 0, 0]),
        ([1e308, 1e308], [0.5, 0.5]),
    ],
)
def test_proportional_selection_copes_with_any_sign(scores, expected):
    assert frequencies(selection.proportional, scores) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("offset", [0, -1000])
def test_sigma_scaling_ignores_an_offset(offset):
    # The mean is 5 and the deviation 2, so each score loses 1.
    scores = np.array([2, 4, 4, 4, 5, 5, 7, 9])
    assert frequencies(selection.sigma_scaled, scores + offset) == pytest.approx((scores - 1) / 32, abs=0.005)


def test_tournament_probabilities():
    assert frequencies(selection.tournament, [3, 1, 4, 2]) == pytest.approx(np.array([5, 1, 7, 3]) / 16, abs=0.005)


def test_best_breaks_ties_by_later_columns_then_by_age():
    fitness = np.array([[1.0, 0], [2, 0], [2, 5], [2, 0]])
    assert selection.best(fitness, 3, np.random.default_rng(0)).tolist() == [2, 1, 3]


@given(st.lists(st.floats(allow_nan=False, width=32), min_size=1, max_size=8), st.integers(0, 99))
def test_every_selection_returns_members_and_some_never_repeat_one(scores, seed):
    for name, operator in CATALOGUE["select"].items():
        rows = operator(np.array(scores)[:, None], len(scores), np.random.default_rng(seed)).tolist()
        assert len(rows) == len(scores)
        assert set(rows) <= set(range(len(scores)))
        if name in ("best", "random", "linear_rank", "exponential_rank"):
            assert len(set(rows)) == len(rows)
