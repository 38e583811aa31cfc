from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from islands import Integer
from islands.evolution.stopping import Limits
from tests.evolution.simulation import PLANE, simulate


@given(st.integers(1, 120), st.integers(1, 20), st.integers(1, 3), st.sampled_from([0, 0.3, 30]), st.integers(0, 99))
def test_the_budget_is_exact_whatever_the_timing(budget, ranks, workers, delay, seed):
    records, reason = simulate(PLANE, Limits(max_evaluations=budget), ranks, workers, seed, delay=delay)
    assert sorted(record.candidate.trial for record in records) == list(range(budget))
    assert reason == "max_evaluations"


@given(st.integers(1, 20), st.integers(1, 3), st.sampled_from([0, 0.3, 30]), st.sampled_from([50, None]))
def test_a_small_space_is_covered_once(ranks, workers, delay, budget):
    space = {"a": Integer(1, 4), "b": ["x", "y", "z"]}
    initial = [{"a": 2, "b": "y"}] * 2
    records, reason = simulate(space, Limits(max_evaluations=budget), ranks, workers, delay=delay, initial=initial)
    assert len(records) == len({record.candidate.genome for record in records}) == 12
    assert reason == "exhausted"


def test_fast_ranks_take_more_of_the_budget():
    records, _ = simulate(
        PLANE, Limits(max_evaluations=620), 4, pace=lambda rank: 10.0 if rank == 2 else 1.0, delay=0.01
    )
    shares = Counter(record.rank for record in records)
    assert 12 <= shares.pop(2) <= 30
    assert min(shares.values()) > 170


def test_no_rank_sits_on_the_last_tickets():
    records, _ = simulate(PLANE, Limits(max_evaluations=320), 32, delay=0.002)
    last_start = max(record.started for record in records)
    busy = sum(min(record.finished, last_start) - record.started for record in records)
    assert busy / (32 * last_start) > 0.995


def test_islands_share_their_random_starts():
    records, _ = simulate(PLANE, Limits(max_evaluations=400), 16, delay=0.01)
    assert sum(record.candidate.origin == "random" for record in records) < 16 + 10


def test_given_points_come_first_on_any_rank():
    initial = [{"x": n / 10, "y": 0.1} for n in range(7)]
    records, _ = simulate(PLANE, Limits(max_evaluations=7), 5, initial=initial)
    assert sorted(record.candidate.genome for record in records) == [(n / 10, 0.1) for n in range(7)]


def test_quick_failures_do_not_end_a_run_whose_successes_are_slow():
    records, reason = simulate(
        PLANE, Limits(max_evaluations=300), 8, workers=8, delay=0.001, fails=lambda genome: genome[0] < 0.7
    )
    assert (len(records), reason) == (300, "max_evaluations")
    failed = {record.candidate.trial for record in records if not record.eligible}
    assert not failed & {parent for record in records for parent in record.candidate.parents}
