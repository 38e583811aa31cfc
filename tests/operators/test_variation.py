import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import expon

from islands import Integer, Ordinal, Real
from islands.operators import crossover, mutation
from islands.operators.registry import CATALOGUE
from islands.space import Space
from islands.tuning.search import Search


def labelled_parents(arity, genes, groups=20):
    """Every gene holds the number of its parent."""
    return np.tile(np.arange(arity, dtype=float)[:, None], (groups, 1, genes))


@given(st.integers(2, 8), st.integers(1, 10), st.integers(0, 99))
def test_crossover_loses_no_gene_at_any_arity(arity, genes, seed):
    parents = labelled_parents(arity, genes)
    children = crossover.diagonal_or_uniform(parents, np.random.default_rng(seed))
    assert (np.sort(children, axis=1) == parents).all()


@given(st.integers(2, 6), st.integers(0, 5), st.integers(0, 99))
def test_diagonal_children_take_a_segment_from_each_parent_in_turn(arity, spare, seed):
    for litter in crossover.diagonal(labelled_parents(arity, arity + spare), np.random.default_rng(seed)):
        for j, child in enumerate(litter):
            donors = child[np.r_[True, np.diff(child) != 0]]
            assert donors.tolist() == [(i + j) % arity for i in range(arity)]


def test_diagonal_needs_a_gene_per_parent():
    with pytest.raises(ValueError, match="4 parents, 3 genes"):
        crossover.diagonal(labelled_parents(4, 3), np.random.default_rng(0))


def test_mutation_spends_itself_on_active_genes():
    space = Space({"on": [0, 1], "idle": Real(0, 1, when={"on": [1]}), "n": Integer(0, 10), "x": Real(0, 1)})
    genomes = np.tile([0.0, 0.5, 5.0, 0.5], (4000, 1))
    changed = (mutation.gaussian(genomes, np.random.default_rng(0), space, genes=1.5) != genomes).mean(axis=0)
    assert changed[1:] == pytest.approx([0, 0.5, 0.5], abs=0.03)


def cross(operator, parents, space=None, groups=1, fitness=None, **options):
    """Every child of `groups` copies of these parents."""
    if space:
        options["space"] = Space(space)
    if fitness:
        options["fitness"] = np.tile(np.array(fitness, dtype=float)[:, None], (groups, 1, 1))
    children = operator(np.tile(np.array(parents, dtype=float), (groups, 1, 1)), np.random.default_rng(0), **options)
    return children.reshape(-1, children.shape[2])


def distinct(children):
    return {tuple(child) for child in children.round(9).tolist()}


def test_diagonal_worked_example():
    assert cross(crossover.diagonal, [[1, 2, 3], [4, 5, 6], [7, 8, 9]]).tolist() == [[1, 5, 9], [4, 8, 3], [7, 2, 6]]


def test_k_point_worked_examples():
    parents = [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert cross(crossover.k_point, parents, k=3).tolist() == [[1, 6, 3, 8], [5, 2, 7, 4]]
    assert distinct(cross(crossover.k_point, parents, groups=50)[::2]) == {(1, 6, 7, 8), (1, 2, 7, 8), (1, 2, 3, 8)}
    assert distinct(cross(crossover.k_point, parents, groups=50, k=2)[::2]) == {
        (1, 6, 3, 4),
        (1, 6, 7, 4),
        (1, 2, 7, 4),
    }


KINDS = {"x": Real(0, 10), "rate": Real(1e-4, 1, log=True), "n": Integer(0, 20), "kind": ["a", "b", "c"]}


def test_global_worked_examples():
    parents = [[2, 1e-4, 4, 0], [6, 1, 10, 2]]
    assert distinct(cross(crossover.global_, parents, KINDS, 50)) == {(4, 0.01, 7, 0), (4, 0.01, 7, 2)}
    assert set(cross(crossover.global_, parents, KINDS, 50, blend_ordered=False)[:, 2]) == {4, 10}
    assert distinct(cross(crossover.global_, parents, KINDS, 50, chi=0.25)[:, :1]) == {(3,), (5,)}


def test_global_draws_new_parents_for_every_gene():
    children = cross(crossover.global_, [[0, 0], [2, 2], [8, 8]], {"x": Real(0, 8), "y": Real(0, 8)}, 100)
    assert distinct(children) == {(x, y) for x in (1, 4, 5) for y in (1, 4, 5)}


@pytest.mark.parametrize(
    ("fitness", "share"), [([1, 3], 0.75), ([-3, -1], 0.75), ([-1, 2], 1), ([0, 0], 0.5), ([0, -4], 0.5)]
)
def test_weighted_global_leans_to_the_better_parent(fitness, share):
    children = cross(crossover.weighted_global, [[2, 1, 4, 0], [6, 1, 12, 2]], KINDS, 2000, fitness)
    assert distinct(children[:, :3]) == {(2 + 4 * share, 1, 4 + 8 * share)}
    assert (children[:, 3] == 2).mean() == pytest.approx(share, abs=0.03)


BITS = dict.fromkeys("abcd", (False, True))


def test_binary_simplex_worked_example():
    third, best, second = [0, 1, 1, 0], [1, 0, 1, 1], [1, 0, 0, 0]
    children = cross(crossover.simplex_binary, [third, best, second], BITS, 4000, [1, 9, 5])
    assert children.mean(axis=0) == pytest.approx([1, 0, 0.8, 0.2], abs=0.02)


def test_majority_worked_example():
    parents = [[1, 1, 0, 0], [1, 1, 1, 0], [1, 0, 1, 1], [0, 0, 1, 0]]
    assert cross(crossover.majority, parents, BITS).tolist() == [[1, 0, 1, 0]]
    assert cross(crossover.majority, parents[:3], BITS).tolist() == [[1, 1, 1, 0]]


def test_real_simplex_fills_the_enlarged_triangle_evenly():
    plane = {"x": Real(-10, 10), "y": Real(-10, 10)}
    x, y = cross(crossover.simplex_real, [[0, 0], [3, 0], [0, 3]], plane, 2000, epsilon=1).T
    assert len(x) == 6000
    # Doubled about (1, 1), its corners are (-1, -1), (5, -1) and (-1, 5).
    assert [x.min(), y.min(), (x + y).max()] == pytest.approx([-1, -1, 4], abs=0.02)
    assert ((x > 0) & (y > 0) & (x + y < 3)).mean() == pytest.approx(1 / 4, abs=0.02)


SIGMAS = {
    "usual": Real(-100, 100),
    "wide": Real(-100, 100, sigma=5),
    "log": Real(1e-9, 1e9, log=True, sigma=0.5),
    "index": Integer(-100, 100),
    "far": Ordinal(range(201), sigma=10),
    "kind": ["a", "b", "c", "d"],
}


def test_the_thesis_mutation_steps_in_each_genes_own_units():
    start = np.tile([0, 0, 1, 0, 100, 0.0], (20_000, 1))
    usual, wide, log, index, far, kind = mutation.per_gene(start, np.random.default_rng(0), Space(SIGMAS), chance=1).T
    assert [usual.std(), wide.std(), np.log10(log).std(), far.std()] == pytest.approx([0.1, 5, 0.5, 10.4], rel=0.02)
    assert [(abs(index) == step).mean() for step in (0, 1, 2)] == pytest.approx([0, 0.683, 0.272], abs=0.01)
    assert np.bincount(kind.astype(int)) / len(kind) == pytest.approx([0.25] * 4, abs=0.01)
    changed = mutation.per_gene(start, np.random.default_rng(0), Space(SIGMAS)) != start
    assert changed[:, :5].mean(axis=0) == pytest.approx([1 / 6] * 5, abs=0.01)


def test_the_default_mutation_takes_a_parameters_own_sigma_too():
    start = np.tile([0, 0, 1, 0, 100, 0.0], (20_000, 1))
    usual, wide = mutation.gaussian(start, np.random.default_rng(0), Space(SIGMAS)).T[:2]
    assert wide[wide != 0].std() == pytest.approx(5, rel=0.03)
    assert usual[usual != 0].std() > 20


ORDERED = {"narrow": Real(0.45, 0.49), "log": Real(1e-8, 1, log=True), "n": Integer(1, 999, log=True), "e": expon()}
SUITED = {"majority": BITS, "simplex_binary": BITS, "simplex_real": ORDERED}


@pytest.mark.parametrize("mate", CATALOGUE["mate"])
@settings(max_examples=8)
@given(st.sampled_from(list(CATALOGUE["mutate"])), st.integers(0, 999))
def test_children_stay_in_the_space(mate, mutate, seed):
    search = Search(SUITED.get(mate, ORDERED | {"kind": ["a", None, ()]}), "minimize", mate=mate, mutate=mutate)
    space, operators, rng = search.space, search.settings.operators, np.random.default_rng(seed)
    for arity in search.settings.arities:
        parents = space.sample(20 * arity, rng).reshape(20, arity, -1)
        parents[::2, 0], parents[::2, 1] = space.low, space.high
        children = operators.mate(parents, rng.normal(size=(20, arity, 1)), rng).reshape(-1, len(space))
        for batch in (children, operators.mutate(children, rng)):
            assert (space.repair(batch) == batch).all()
