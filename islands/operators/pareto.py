"""Several objectives. A fitness matrix has a row per member, and higher is better in every column."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from islands.operators.selection import Fitness, Indices, best_first

# A DEAP fitness with a value per test case can have more.
MAX_MOOCORE_OBJECTIVES = 255
MAX_SCORE = np.finfo(float).max / 4


def front(fitness: Fitness) -> Indices:
    """The rows that no other row dominates, the best in the first column first. Of equal rows, the earliest."""
    rows = best_first(fitness)
    if fitness.shape[1] == 1 or len(rows) == 0:
        return rows[:1]
    if fitness.shape[1] > MAX_MOOCORE_OBJECTIVES:
        kept: list[int] = []
        for row in rows.tolist():
            if not (fitness[kept] >= fitness[row]).all(axis=1).any():
                kept.append(row)
        return np.array(kept, dtype=np.intp)
    import moocore

    return rows[moocore.is_nondominated(_as_costs(fitness[rows]))]


def layers(fitness: Fitness) -> Indices:
    """For each row, a number that is lowest on the front, next lowest on the front of the rest, and so on."""
    if fitness.shape[1] > MAX_MOOCORE_OBJECTIVES:
        depths = np.zeros(len(fitness), dtype=np.intp)
        for row in best_first(fitness).tolist():
            dominators = (fitness >= fitness[row]).all(axis=1) & (fitness > fitness[row]).any(axis=1)
            depths[row] = depths[dominators].max(initial=-1) + 1
        return depths
    import moocore

    return moocore.pareto_rank(_as_costs(fitness))


def by_dominance(fitness: Fitness, k: int, rng: np.random.Generator, selector: Callable[..., Indices]) -> Indices:
    """A selection for one score, on the members' fronts. Within a front, its ends come first, then chance decides."""
    depth = layers(fitness)
    at_an_end = np.isin(np.arange(len(fitness)), fitness.argmax(axis=0))
    standing = depth.max() - depth + 1 + (at_an_end + rng.random(len(fitness))) / 2
    return selector(standing[:, None], k, rng=rng)


def nsga2(fitness: Fitness, k: int, rng: np.random.Generator) -> Indices:
    """The `k` survivors of NSGA-II: by front, then by crowding distance, then the later row."""
    depths = layers(fitness)
    return np.lexsort((compute_crowding_distances(fitness, depths), -depths))[::-1][:k]


def compute_crowding_distances(fitness: Fitness, depths: Indices) -> NDArray[np.float64]:
    """For each row, the mean normalized gap between its neighbours in its front. The ends of a front get infinity."""
    front_sizes = np.bincount(depths)
    front_sizes = front_sizes[front_sizes > 0]
    last = front_sizes.cumsum() - 1
    first = last - front_sizes + 1
    distances = np.zeros(len(fitness))
    # Infinite scores are clipped so that their differences are finite.
    for scores in fitness.clip(-MAX_SCORE, MAX_SCORE).T:
        order = np.lexsort((scores, depths))
        sorted_scores = scores[order]
        spans = (sorted_scores[last] - sorted_scores[first]).repeat(front_sizes)
        gaps = np.zeros(len(scores))
        gaps[1:-1] = sorted_scores[2:] - sorted_scores[:-2]
        gaps[first] = gaps[last] = np.inf
        distances[order] += gaps / np.where(spans > 0, spans, 1.0)
    return distances / fitness.shape[1]


def _as_costs(fitness: Fitness) -> Fitness:
    if np.isfinite(fitness).all():
        return -fitness
    # Ranks keep the order of scores, infinite ones included.
    return -np.column_stack([np.unique(column, return_inverse=True)[1] for column in fitness.T]).astype(float)
