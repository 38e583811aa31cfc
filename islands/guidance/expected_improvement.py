"""The expected improvement of a front's hypervolume. With one objective, that is the usual expected improvement."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import ndtr

from islands.guidance.gaussian_process import Array
from islands.operators.pareto import front

MOST_BOXES = 60
# How far beyond its worst members a front's volume is counted, in deviations of the targets.
MARGIN = 0.5
# Stands for infinity: targets are standardized.
FAR = 1e3


def expected_gain(mean: Array, deviation: Array, scored: Array) -> Array:
    """Each array has a column per objective, and a row per candidate or, in `scored`, per known result.

    What the front does not dominate is cut into boxes. Within a box, independent objectives multiply.
    """
    best = scored[front(scored)]
    objectives = scored.shape[1]
    if objectives == 1:
        return _expected_excess(mean - best, deviation)[:, 0]
    floor = best.min(axis=0) - MARGIN
    most = max(2, int((MOST_BOXES * math.factorial(objectives - 1)) ** (1 / (objectives - 1))) - objectives + 1)
    best = best[np.unique(np.linspace(0, len(best) - 1, most).round().astype(int))]
    boxes = np.array(_boxes(best, floor))
    volumes = np.ones((len(mean), len(boxes)))
    for objective in range(objectives):
        edges, places = np.unique(boxes[:, objective], return_inverse=True)
        excess = _expected_excess(mean[:, objective, None] - edges, deviation[:, objective, None])
        lower, upper = places.reshape(-1, 2).T
        volumes *= excess[:, lower] - excess[:, upper]
    return volumes.sum(axis=1)


def _boxes(points: Array, floor: Array) -> list[list[tuple[float, float]]]:
    """Each is a lower and an upper end per objective."""
    if len(floor) == 1:
        return [[(points.max(initial=floor[0]), FAR)]]
    points = points[points[:, 0].argsort()]
    edges = [floor[0], *points[:, 0], FAR]
    return [
        [(edges[i], edges[i + 1]), *rest] for i in range(len(points) + 1) for rest in _boxes(points[i:, 1:], floor[1:])
    ]


def _expected_excess(gain: Array, deviation: Array) -> Array:
    z = gain / deviation
    return deviation * (z * ndtr(z) + np.exp(-np.minimum(z * z / 2, 700)) / np.sqrt(2 * np.pi))
