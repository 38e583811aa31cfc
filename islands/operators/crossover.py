"""Crossovers take parents of shape (groups, arity, genes) and return (groups, children, genes).

One that names `space` or `fitness` is given them. `fitness` has the shape (groups, arity, objectives).
"""

from __future__ import annotations

import numpy as np

from islands.operators.selection import Fitness, Indices, positive, shares
from islands.space import Genes, Space
from islands.validation import check_count, check_range

__all__ = [
    "diagonal",
    "diagonal_or_uniform",
    "global_",
    "k_point",
    "majority",
    "simplex_binary",
    "simplex_real",
    "uniform",
    "weighted_global",
]


def diagonal(parents: Genes, rng: np.random.Generator) -> Genes:
    """Apply diagonal crossover, with ``arity - 1`` random cut points.

    Child ``j`` takes segment ``i`` from parent ``(i + j) % arity``.

    Parameters
    ----------
    parents : ndarray of shape (groups, arity, genes)
        The genomes of each group of parents.
    rng : numpy.random.Generator
        The source of random numbers.

    Returns
    -------
    ndarray of shape (groups, arity, genes)
        The genomes of each group's children.

    Raises
    ------
    ValueError
        If there are more parents than genes.
    """
    _, arity, genes = parents.shape
    if arity > genes:
        raise ValueError(f"Diagonal crossover needs a gene per parent: {arity} parents, {genes} genes.")
    return _rotate(parents, _segments(parents, arity - 1, rng))


def k_point(parents: Genes, rng: np.random.Generator, k: int = 1) -> Genes:
    """Apply k-point crossover: two children alternate the segments of two parents.

    Parameters
    ----------
    parents : ndarray of shape (groups, 2, genes)
        The genomes of each group of parents.
    rng : numpy.random.Generator
        The source of random numbers.
    k : int, default=1
        The number of distinct cut points.

    Returns
    -------
    ndarray of shape (groups, 2, genes)
        The genomes of each group's children.

    Raises
    ------
    ValueError
        If the arity is not 2, or `k` is not from 1 to ``genes - 1``.
    """
    check_count("k", k)
    _require_parents("k-point", parents, 2)
    if k >= parents.shape[2]:
        raise ValueError(f"{k}-point crossover needs {k + 1} genes, but the space has {parents.shape[2]}.")
    return _rotate(parents, _segments(parents, k, rng))


def uniform(parents: Genes, rng: np.random.Generator) -> Genes:
    """Apply uniform crossover: assign the parents' values of each gene to the children by a random rotation.

    It accepts any arity and any number of genes.

    Parameters
    ----------
    parents : ndarray of shape (groups, arity, genes)
        The genomes of each group of parents.
    rng : numpy.random.Generator
        The source of random numbers.

    Returns
    -------
    ndarray of shape (groups, arity, genes)
        The genomes of each group's children.
    """
    groups, arity, genes = parents.shape
    return _rotate(parents, rng.integers(arity, size=(groups, genes)))


def diagonal_or_uniform(parents: Genes, rng: np.random.Generator) -> Genes:
    """Apply `diagonal` crossover, or `uniform` crossover if there are more parents than genes.

    Parameters
    ----------
    parents : ndarray of shape (groups, arity, genes)
        The genomes of each group of parents.
    rng : numpy.random.Generator
        The source of random numbers.

    Returns
    -------
    ndarray of shape (groups, arity, genes)
        The genomes of each group's children.
    """
    _, arity, genes = parents.shape
    return diagonal(parents, rng) if arity <= genes else uniform(parents, rng)


def global_(
    parents: Genes, rng: np.random.Generator, space: Space, p: float = 0.5, chi: float = 0.5, blend_ordered: bool = True
) -> Genes:
    """Apply global recombination: draw two different parents, S and T, for each gene of each child.

    Its name in a `~islands.Strategy` is ``"global"``.

    Parameters
    ----------
    parents : ndarray of shape (groups, arity, genes)
        The genomes of each group of parents.
    rng : numpy.random.Generator
        The source of random numbers.
    space : Space
        The search space. The search passes it.
    p : float, default=0.5
        The probability that a choice is copied from T rather than from S.
    chi : float, default=0.5
        The blend factor, from 0 to 1. A number becomes ``S + chi * (T - S)``, on its parameter's scale.
    blend_ordered : bool, default=True
        Whether integers and ordered choices are blended as numbers, and rounded. If False, they are copied from
        one parent, as unordered choices are.

    Returns
    -------
    ndarray of shape (groups, arity, genes)
        The genomes of each group's children.
    """
    check_range("p", p, 0, 1)
    check_range("chi", chi, 0, 1)
    return _recombine(parents, _couples(parents, rng), p, chi, space, blend_ordered, rng)


def weighted_global(
    parents: Genes, rng: np.random.Generator, space: Space, fitness: Fitness, blend_ordered: bool = True
) -> Genes:
    """Apply `global_` recombination, weighted by the parents' fitness.

    Both ``p`` and ``chi`` are ``fT / (fS + fT)``, from the `~islands.operators.selection.positive` scores of S and T.

    Parameters
    ----------
    parents : ndarray of shape (groups, arity, genes)
        The genomes of each group of parents.
    rng : numpy.random.Generator
        The source of random numbers.
    space : Space
        The search space. The search passes it.
    fitness : ndarray of shape (groups, arity, objectives)
        The parents' fitness, of which only the first objective is used. Higher is better. The search passes it.
    blend_ordered : bool, default=True
        Whether integers and ordered choices are blended as numbers, and rounded. If False, they are copied from
        one parent, as unordered choices are.

    Returns
    -------
    ndarray of shape (groups, arity, genes)
        The genomes of each group's children.
    """
    couples = _couples(parents, rng)
    share = shares(positive(fitness[np.arange(len(parents))[:, None, None], couples, 0]))[1]
    return _recombine(parents, couples, share, share, space, blend_ordered, rng)


def simplex_binary(parents: Genes, rng: np.random.Generator, space: Space, fitness: Fitness, p: float = 0.8) -> Genes:
    """Apply binary simplex crossover, which creates one child from three parents.

    The child keeps the bits on which the two best parents agree.

    Parameters
    ----------
    parents : ndarray of shape (groups, 3, genes)
        The genomes of each group of parents.
    rng : numpy.random.Generator
        The source of random numbers.
    space : Space
        The search space. The search passes it.
    fitness : ndarray of shape (groups, 3, objectives)
        The parents' fitness, of which only the first objective is used. Higher is better. The search passes it.
    p : float, default=0.8
        Where the two best parents differ, the probability of the third parent's bit rather than its complement.

    Returns
    -------
    ndarray of shape (groups, 1, genes)
        The genome of each group's child.

    Raises
    ------
    ValueError
        If the arity is not 3, or a parameter has more than two values.
    """
    check_range("p", p, 0, 1)
    _require_bits("Binary simplex", space)
    _require_parents("Binary simplex", parents, 3)
    best_first = np.argsort(-fitness[:, :, 0], axis=1, kind="stable")
    first, second, third = np.take_along_axis(parents, best_first[:, :, None], axis=1).swapaxes(0, 1)
    decided = np.where(rng.random(third.shape) < p, third, space.low + space.high - third)
    return np.where(first == second, first, decided)[:, None]


def simplex_real(parents: Genes, rng: np.random.Generator, space: Space, epsilon: float | None = None) -> Genes:
    """Apply simplex crossover: draw one child per parent uniformly from the parents' enlarged simplex.

    Parameters
    ----------
    parents : ndarray of shape (groups, arity, genes)
        The genomes of each group of parents.
    rng : numpy.random.Generator
        The source of random numbers.
    space : Space
        The search space. The search passes it.
    epsilon : float, optional
        The simplex is scaled about its centroid by ``1 + epsilon``. The default, ``sqrt(arity + 1) - 1``, gives
        the children the variance of their parents.

    Returns
    -------
    ndarray of shape (groups, arity, genes)
        The genomes of each group's children.

    Raises
    ------
    ValueError
        If a parameter is unordered, or the arity exceeds ``genes + 1``.
    """
    groups, arity, genes = parents.shape
    check_range("epsilon", epsilon, 0)
    _require_all(space.ordered, space, "Real simplex crossover needs numbers or ordered choices")
    if arity > genes + 1:
        raise ValueError(f"Real simplex crossover takes at most {genes + 1} parents in {genes} genes, not {arity}.")
    corners = space.to_unit(parents)
    centroid = corners.mean(axis=1, keepdims=True)
    growth = np.sqrt(arity + 1) if epsilon is None else 1 + epsilon
    children = space.from_unit(
        centroid + growth * rng.dirichlet(np.ones(arity), (groups, arity)) @ (corners - centroid)
    )
    # The trip to the unit cube and back rounds, which would hide duplicates.
    return np.where((parents == parents[:, :1]).all(axis=1, keepdims=True), parents, children)


def majority(parents: Genes, rng: np.random.Generator, space: Space) -> Genes:
    """Create one child with the bits that most parents have.

    A tie gives the first of a parameter's two values.

    Parameters
    ----------
    parents : ndarray of shape (groups, arity, genes)
        The genomes of each group of parents.
    rng : numpy.random.Generator
        Not used.
    space : Space
        The search space. The search passes it.

    Returns
    -------
    ndarray of shape (groups, 1, genes)
        The genome of each group's child.

    Raises
    ------
    ValueError
        If a parameter has more than two values.
    """
    _require_bits("Majority", space)
    return space.low + ((parents - space.low).mean(axis=1, keepdims=True) > 0.5)


def _segments(parents: Genes, cuts: int, rng: np.random.Generator) -> Indices:
    """For each group and gene, how many of the distinct cuts lie before it."""
    groups, _, genes = parents.shape
    is_cut = np.zeros((groups, genes), dtype=np.intp)
    is_cut[np.arange(groups)[:, None], 1 + rng.random((groups, genes - 1)).argsort(axis=1)[:, :cuts]] = 1
    return is_cut.cumsum(axis=1)


def _couples(parents: Genes, rng: np.random.Generator) -> Indices:
    """Two different parents for each gene of each child, along a new first axis."""
    arity = parents.shape[1]
    first = rng.integers(arity, size=parents.shape)
    return np.stack([first, (first + rng.integers(1, arity, size=parents.shape)) % arity])


def _recombine(
    parents: Genes,
    couples: Indices,
    p: float | Genes,
    chi: float | Genes,
    space: Space,
    blend_ordered: bool,
    rng: np.random.Generator,
) -> Genes:
    s, t = (np.take_along_axis(parents, donors, axis=1) for donors in couples)
    start, end = space.to_unit(s), space.to_unit(t)
    blends = space.ordered & (blend_ordered | ~space.discrete) & (s != t)
    return np.where(blends, space.from_unit(start + chi * (end - start)), np.where(rng.random(s.shape) < p, t, s))


def _require_parents(name: str, parents: Genes, arity: int) -> None:
    if parents.shape[1] != arity:
        raise ValueError(f"{name} crossover takes {arity} parents, not {parents.shape[1]}: set arities to {arity}.")


def _require_bits(name: str, space: Space) -> None:
    is_bit = space.discrete & (space.high - space.low <= 1)
    _require_all(is_bit, space, f"{name} crossover needs parameters of two values each")


def _require_all(suits: np.typing.NDArray[np.bool_], space: Space, need: str) -> None:
    if not suits.all():
        name = space.genes[suits.argmin()].name
        raise ValueError(f"{need}, and {repr(name) if name else 'the choice among a list of dicts'} is not one.")


def _rotate(parents: Genes, first_donors: Indices) -> Genes:
    groups, arity, genes = parents.shape
    donors = (first_donors[:, None, :] + np.arange(arity)[:, None]) % arity
    return parents[np.arange(groups)[:, None, None], donors, np.arange(genes)]
