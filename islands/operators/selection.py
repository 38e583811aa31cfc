"""Selections take a fitness matrix (a row per member, higher is better) and return `k` row numbers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from islands.validation import check_count, check_range

__all__ = [
    "best",
    "best_distinct",
    "best_first",
    "exponential_rank",
    "linear_rank",
    "positive",
    "proportional",
    "random",
    "shares",
    "sigma_scaled",
    "tournament",
]

Fitness = NDArray[np.float64]
Indices = NDArray[np.intp]
Weights = NDArray[np.float64]


def best(fitness: Fitness, k: int, rng: np.random.Generator) -> Indices:
    """Select the `k` best members.

    Later columns break ties, as in DEAP. Of equal rows, the earlier comes first.

    Parameters
    ----------
    fitness : ndarray of shape (members, objectives)
        The members' fitness. Higher is better.
    k : int
        The number of members to select.
    rng : numpy.random.Generator
        Not used.

    Returns
    -------
    ndarray of shape (min(k, members),)
        Row indices, best first.
    """
    return best_first(fitness)[:k]


def best_distinct(fitness: Fitness, k: int, rng: np.random.Generator) -> Indices:
    """Select the `k` best members, preferring distinct fitness values.

    Of equal rows, only the last is ranked by its fitness. The others follow all distinct rows, so that duplicates
    cannot fill the population.

    Parameters
    ----------
    fitness : ndarray of shape (members, objectives)
        The members' fitness. Higher is better.
    k : int
        The number of members to select.
    rng : numpy.random.Generator
        Not used.

    Returns
    -------
    ndarray of shape (min(k, members),)
        Row indices.
    """
    order = len(fitness) - 1 - best_first(fitness[::-1])
    repeated = np.zeros(len(order), dtype=bool)
    repeated[1:] = (fitness[order[1:]] == fitness[order[:-1]]).all(axis=1)
    return order[np.argsort(repeated, kind="stable")[:k]]


def random(fitness: Fitness, k: int, rng: np.random.Generator) -> Indices:
    """Select `k` members uniformly at random.

    Parameters
    ----------
    fitness : ndarray of shape (members, objectives)
        The members' fitness. Only its length is used.
    k : int
        The number of members to select.
    rng : numpy.random.Generator
        The source of random numbers.

    Returns
    -------
    ndarray of shape (min(k, members),)
        Row indices, drawn without replacement.
    """
    return rng.permutation(len(fitness))[:k]


def tournament(fitness: Fitness, k: int, rng: np.random.Generator, size: int = 2) -> Indices:
    """Select the winners of `k` tournaments.

    Parameters
    ----------
    fitness : ndarray of shape (members, objectives)
        The members' fitness. Higher is better.
    k : int
        The number of members to select.
    rng : numpy.random.Generator
        The source of random numbers.
    size : int, default=2
        The number of members in each tournament, drawn with replacement.

    Returns
    -------
    ndarray of shape (k,)
        Row indices, which may repeat.
    """
    check_count("A tournament's size", size)
    places = rng.integers(len(fitness), size=(size, k)).min(axis=0)
    return best_first(fitness)[places]


def proportional(fitness: Fitness, k: int, rng: np.random.Generator) -> Indices:
    """Select members with probability proportional to their `positive` score (roulette wheel selection).

    If the highest score is 0, as for a minimized loss at its optimum, only members with that score are selected.

    Parameters
    ----------
    fitness : ndarray of shape (members, objectives)
        The members' fitness. Higher is better. Only the first column is used.
    k : int
        The number of members to select.
    rng : numpy.random.Generator
        The source of random numbers.

    Returns
    -------
    ndarray of shape (k,)
        Row indices, drawn with replacement.
    """
    scores = fitness[:, 0]
    # A minimized loss is negative here, so a zero among negatives is a perfect score.
    return _spin((scores == 0) * 1.0 if scores.max() == 0 else positive(scores), k, rng)


def sigma_scaled(fitness: Fitness, k: int, rng: np.random.Generator, c: float = 2.0) -> Indices:
    """Select members with probability proportional to ``max(f - (mean - c * std), 0)``, where ``f`` is the score.

    Unlike `proportional`, it does not depend on the sign or offset of the scores.

    Parameters
    ----------
    fitness : ndarray of shape (members, objectives)
        The members' fitness. Higher is better. Only the first column is used.
    k : int
        The number of members to select.
    rng : numpy.random.Generator
        The source of random numbers.
    c : float, default=2.0
        The number of standard deviations below the mean at which the probability is 0. At least 0.

    Returns
    -------
    ndarray of shape (k,)
        Row indices, drawn with replacement.
    """
    check_range("c", c, 0)
    finite = fitness[np.isfinite(fitness[:, 0]), 0]
    floor = finite.mean() - c * finite.std() if len(finite) else 0.0
    return _spin((fitness[:, 0] - floor).clip(0), k, rng)


def linear_rank(fitness: Fitness, k: int, rng: np.random.Generator, s: float = 1.5) -> Indices:
    """Select members with a probability that is linear in their rank.

    Of ``n`` members, the one ranked above ``i`` others has probability ``(2 - s)/n + 2i(s - 1)/(n(n - 1))``.

    Parameters
    ----------
    fitness : ndarray of shape (members, objectives)
        The members' fitness. Higher is better.
    k : int
        The number of members to select.
    rng : numpy.random.Generator
        The source of random numbers.
    s : float, default=1.5
        The selection pressure, from 1 (uniform) to 2.

    Returns
    -------
    ndarray of shape (k,)
        Row indices. They are drawn without replacement, ranking the remaining members again after each draw,
        unless `k` exceeds the number of members.
    """
    check_range("The selection pressure s", s, 1, 2)
    return _by_rank(fitness, k, rng, lambda n: np.linspace(2 - s, s, n))


def exponential_rank(fitness: Fitness, k: int, rng: np.random.Generator) -> Indices:
    """Select the member ranked above ``i`` others with probability proportional to ``1 - exp(-i)``.

    Parameters
    ----------
    fitness : ndarray of shape (members, objectives)
        The members' fitness. Higher is better.
    k : int
        The number of members to select.
    rng : numpy.random.Generator
        The source of random numbers.

    Returns
    -------
    ndarray of shape (k,)
        Row indices. They are drawn without replacement, ranking the remaining members again after each draw,
        unless `k` exceeds the number of members.
    """
    return _by_rank(fitness, k, rng, lambda n: 1 - np.exp(-np.arange(n)))


def positive(scores: Weights) -> Weights:
    """Convert scores to non-negative selection weights.

    Parameters
    ----------
    scores : ndarray
        Scores, compared along the first axis. Higher is better.

    Returns
    -------
    ndarray
        ``-1 / scores`` where all scores along the first axis are negative. Elsewhere, `scores` clipped at 0.
    """
    with np.errstate(divide="ignore", over="ignore"):
        return np.where((scores < 0).all(axis=0), -1 / scores, scores.clip(0))


def shares(weights: Weights) -> Weights:
    """Normalize weights to probabilities along the first axis.

    Parameters
    ----------
    weights : ndarray
        Non-negative weights.

    Returns
    -------
    ndarray
        Probabilities that sum to 1 along the first axis. Infinite weights divide the whole probability equally, as
        do weights that are all 0.
    """
    top = weights.max(axis=0)
    with np.errstate(invalid="ignore"):
        relative = np.where(weights == top, 1.0, weights / top)
    return relative / relative.sum(axis=0)


def _spin(weights: Weights, k: int, rng: np.random.Generator) -> Indices:
    return shares(weights).cumsum()[:-1].searchsorted(rng.random(k), side="right")


def _by_rank(fitness: Fitness, k: int, rng: np.random.Generator, weights: Callable[[int], Weights]) -> Indices:
    """Without replacement, ranking the rest again after each draw. With it, if `k` exceeds the members."""
    worst_first = best_first(fitness)[::-1]
    if k > len(worst_first):
        return worst_first[_spin(weights(len(worst_first)), k, rng)]
    left = worst_first.tolist()
    return np.array([left.pop(_spin(weights(len(left)), 1, rng)[0]) for _ in range(k)], dtype=np.intp)


def best_first(fitness: Fitness) -> Indices:
    """Sort the members by decreasing fitness.

    Later columns break ties. Of equal rows, the earlier comes first.

    Parameters
    ----------
    fitness : ndarray of shape (members, objectives)
        The members' fitness. Higher is better.

    Returns
    -------
    ndarray of shape (members,)
        Row indices, best first.
    """
    return np.lexsort(-fitness.T[::-1])
