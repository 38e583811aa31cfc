"""What a search takes from an earlier run: points to try first, and never a score."""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import islice

import numpy as np

from islands.operators.pareto import layers
from islands.runs.genome_serializer import ChoiceResolver
from islands.runtime.result import Result
from islands.runtime.run_loading import load_run
from islands.space import Genome, Space
from islands.space.projection import Projection, project

WarmStart = Result | str | os.PathLike[str]

CONSIDERED = 1000
STARTS = 5
# Where the space has been narrowed, the old best are tried at its edge, but they may be poor there.
MOVED_STARTS = 2


def starts_from(warm_start: WarmStart, space: Space, allows: Callable[[Genome], bool] = bool) -> list[Genome]:
    """The earlier run's best points, by its own direction, the best first."""
    if not isinstance(warm_start, Result | str | os.PathLike):
        raise TypeError(f"warm_start must be a run folder or a Result, not {warm_start!r}.")
    old = warm_start if isinstance(warm_start, Result) else load_run(warm_start)
    if not set(old.names) & set(space.names):
        raise ValueError(f"The run to warm start from has none of this space's parameters, but {list(old.names)}.")
    if not old.has_best:
        raise ValueError("The run to warm start from has no complete, feasible trial.")
    resolver = ChoiceResolver(space)
    projections = (project(space, resolver.resolve_params(old.params[row]), nearest=True) for row in _best_first(old))
    starts: dict[object, Projection] = {}
    for projection in islice((p for p in projections if allows(p.genome)), CONSIDERED):
        if not projection.moved or sum(bool(start.moved) for start in starts.values()) < MOVED_STARTS:
            starts.setdefault(space.key(projection.genome), projection)
        if len(starts) == STARTS:
            break
    if not starts:
        raise ValueError("The constraint refuses every point of the run to warm start from.")
    return [start.genome for start in starts.values()]


def _best_first(old: Result) -> list[int]:
    rows = [row for row, record in enumerate(old.records) if record.eligible]
    fitness = np.array([old.records[row].fitness(old.weights) for row in rows])
    # The order within a front is shuffled, so that the starts do not all come from one end of it.
    keys = (-fitness[:, 0],) if len(old.weights) == 1 else (np.random.default_rng(0).random(len(rows)), layers(fitness))
    return [rows[place] for place in np.lexsort(keys)]
