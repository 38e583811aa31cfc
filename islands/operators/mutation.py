"""Mutations take genomes of shape (children, genes) and return changed copies."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from islands.space import Genes, Space
from islands.validation import check_range

__all__ = ["gaussian", "per_gene"]

# Even in a space of two genes, a child should often keep one of them.
HIGHEST_CHANCE = 0.75
REAL_SIGMA = 0.1
INDEX_SIGMA = 1.0


def gaussian(
    genomes: Genes,
    rng: np.random.Generator,
    space: Space,
    genes: float = 2.5,
    sigmas: Sequence[float] = (0.03, 0.15, 0.4),
) -> Genes:
    """Mutate a random subset of each child's active genes.

    An ordered gene takes a Gaussian step, of at least one level if it is discrete, and is clipped to its bounds.
    An unordered gene is sampled again.

    Parameters
    ----------
    genomes : ndarray of shape (children, genes)
        The genomes to mutate. They are not modified.
    rng : numpy.random.Generator
        The source of random numbers.
    space : Space
        The search space. The search passes it.
    genes : float, default=2.5
        The mean number of mutated genes per child. The probability for each gene is capped at 0.75.
    sigmas : sequence of float, default=(0.03, 0.15, 0.4)
        Standard deviations, as fractions of a parameter's range. One is drawn per child. A parameter's own
        ``sigma`` takes precedence.

    Returns
    -------
    ndarray of shape (children, genes)
        The mutated genomes.
    """
    check_range("genes", genes, 0)
    shares = np.atleast_1d(sigmas)
    for share in shares.tolist() or [sigmas]:
        check_range("Each of sigmas", share, 0)
    active = space.active(genomes) & (space.low < space.high)
    chance = np.minimum(genes / active.sum(axis=1, keepdims=True).clip(1), HIGHEST_CHANCE)
    chosen = active & (rng.random(genomes.shape) < chance)
    sigma = shares[rng.integers(len(shares), size=(len(genomes), 1))]
    normal = rng.standard_normal(genomes.shape)
    step = sigma * normal
    moved = space.from_unit(np.where(space.ordered, space.to_unit(genomes) + step, rng.random(genomes.shape)))
    stuck = space.discrete & space.ordered & (moved == genomes)
    moved = (moved + stuck * np.sign(step)).clip(space.low, space.high)
    if (own := ~np.isnan(space.sigmas)).any():
        moved = np.where(own, space.shifted(genomes, space.sigmas * normal), moved)
    return np.where(chosen, moved, genomes)


def per_gene(genomes: Genes, rng: np.random.Generator, space: Space, chance: float | None = None) -> Genes:
    """Mutate each gene independently, as the ``"thesis"`` strategy does.

    An ordered gene takes a Gaussian step whose standard deviation is its parameter's ``sigma``: by default 1 for a
    discrete parameter on a linear scale, and 0.1 otherwise. An unordered gene is sampled again.

    Parameters
    ----------
    genomes : ndarray of shape (children, genes)
        The genomes to mutate. They are not modified.
    rng : numpy.random.Generator
        The source of random numbers.
    space : Space
        The search space. The search passes it.
    chance : float, optional
        The mutation probability of each gene. The default is ``1 / genes``.

    Returns
    -------
    ndarray of shape (children, genes)
        The mutated genomes.
    """
    check_range("chance", chance, 0, 1)
    usual = np.where(space.discrete & ~space.log, INDEX_SIGMA, REAL_SIGMA)
    steps = np.where(np.isnan(space.sigmas), usual, space.sigmas) * rng.standard_normal(genomes.shape)
    moved = np.where(space.ordered, space.shifted(genomes, steps), space.sample(len(genomes), rng))
    return np.where(rng.random(genomes.shape) < (1 / len(space) if chance is None else chance), moved, genomes)
