"""Evaluates a DEAP individual, and reports what `evaluate` changed in it."""

from __future__ import annotations

import io
import math
import pickle
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np
from deap import base

from islands.evolution.records import Step
from islands.runtime.ranks.pickling import dumps
from islands.tuning.objective import as_score


@dataclass(frozen=True)
class IndividualEvaluator:
    """`is_remote` means that it runs in a worker process, on a copy of the individual that the island holds."""

    evaluate: Callable[[Any], Any]
    weights: tuple[float, ...]
    is_remote: bool
    steps: int = 1

    def __call__(self, genome: Any, step: int, variants: object) -> list[Step]:
        if not self.is_remote:
            return [self._compute_step(genome)]
        original = _take_snapshot(genome)
        scored = self._compute_step(genome)
        is_unchanged = original is not None and _take_snapshot(genome) == original
        return [scored if is_unchanged else scored._replace(pickled_genome=_pickle_individual(genome))]

    def _compute_step(self, individual: Any) -> Step:
        returned = self.evaluate(individual)
        values = list(returned) if np.iterable(returned) else [] if returned is None else [returned]
        # DEAP's ConstrainedFitness is infeasible if it has a violation and no values.
        violations = getattr(individual.fitness, "constraint_violation", None)
        if not values and violations is not None and (violation := float(sum(violations))) > 0:
            return Step(tuple(-math.copysign(math.inf, weight) for weight in self.weights), violation=violation)
        if len(values) != len(self.weights):
            raise ValueError(f"evaluate returned {len(values)} values for {len(self.weights)} fitness weights.")
        # DEAP accepts an array of one element as a value, such as a model's prediction for one row.
        return Step(tuple(as_score(v.item() if isinstance(v, np.ndarray) and v.size == 1 else v) for v in values))


@contextmanager
def replace_unpicklable_map(toolbox: base.Toolbox) -> Iterator[None]:
    """Use a serial `map` in place of a pool's: an `evaluate` that calls `toolbox.compile` pickles the whole toolbox."""
    original = getattr(toolbox, "map", None)
    try:
        dumps(original)
    except Exception:
        toolbox.register("map", lambda function, *iterables, **options: list(map(function, *iterables)))
    try:
        yield
    finally:
        if original is not None:
            toolbox.map = original


class _SnapshotPickler(pickle.Pickler):
    """Writes classes and functions by id. The output cannot be loaded, but is far cheaper than that of `dumps`."""

    def reducer_override(self, obj: Any) -> Any:
        return (hex, (id(obj),)) if isinstance(obj, type | FunctionType) else NotImplemented


def _take_snapshot(individual: Any) -> bytes | None:
    """None if `individual` cannot be pickled."""
    stream = io.BytesIO()
    try:
        _SnapshotPickler(stream).dump(individual)
    except Exception:
        return None
    return stream.getvalue()


def _pickle_individual(individual: Any) -> bytes:
    try:
        return dumps(individual)
    except Exception:
        for name, value in list(vars(individual).items()):
            try:
                dumps(value)
            except Exception as error:
                warnings.warn(f"The attribute {name!r} that evaluate set stays in the worker: {error}", stacklevel=1)
                delattr(individual, name)
        return dumps(individual)
