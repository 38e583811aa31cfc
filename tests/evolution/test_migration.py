import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from islands import Migration


def neighbours(topology, island, count):
    return Migration(topology).neighbours(island, count, np.random.default_rng(island))


def test_worked_examples():
    assert neighbours("ring", 5, 6) == [0]
    assert neighbours("torus", 0, 12) == [1, 3, 4, 8]
    assert neighbours("hypercube", 5, 8) == [1, 4, 7]
    assert neighbours("complete", 1, 4) == [0, 2, 3]
    assert neighbours(lambda island, count: [0], 3, 4) == [0]


@given(st.sampled_from(["ring", "torus", "hypercube", "complete"]), st.integers(1, 70))
def test_an_elite_can_reach_every_island(topology, count):
    reached, frontier = {count - 1}, [count - 1]
    while frontier:
        fresh = set(neighbours(topology, frontier.pop(), count)) - reached
        reached |= fresh
        frontier += fresh
    assert reached == set(range(count))


def test_the_random_topology_picks_any_other_island():
    rng = np.random.default_rng(0)
    assert {n for _ in range(100) for n in Migration("random").neighbours(2, 5, rng)} == {0, 1, 3, 4}


def test_bad_policies_are_refused():
    with pytest.raises(ValueError, match="ring, torus, hypercube, complete, random"):
        Migration("star")
    with pytest.raises(ValueError, match="every"):
        Migration(every=0)
    with pytest.raises(ValueError, match="compete, worst, random"):
        Migration(replace="best")
    with pytest.raises(ValueError, match="island 9"):
        neighbours(lambda island, count: [9], 0, 4)
