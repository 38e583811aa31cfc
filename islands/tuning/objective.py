"""Evaluates a user's objective on a genome, and reads what it returns."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from islands.evolution.records import Step
from islands.runtime.workers.evaluator import EpochEvaluator, Epochs
from islands.space import Genome, Params, Space

Objective = Callable[[Params], Any]


@dataclass(frozen=True)
class ObjectiveEvaluator(EpochEvaluator):
    objective: Objective
    space: Space
    objectives: int = 1

    def __call__(self, genome: Genome, step: int, variants: object) -> list[Step] | Epochs:
        with ExitStack() as stack:
            loan = stack.enter_context(closing(self.space.guard.lend(self.space.decode(genome))))
            returned = self.objective(loan.params)
            if isinstance(returned, Generator):
                return self._epochs(returned, stack.pop_all())
            return [as_step(returned, self.objectives)]

    def _epochs(self, training: Generator[Any, None, Any], cleanup: ExitStack) -> Epochs:
        with cleanup, closing(training):
            try:
                while True:
                    yield as_step(next(training), self.objectives)
            except StopIteration as end:
                if end.value is not None:
                    yield as_step(end.value, self.objectives)


def as_step(returned: Any, objectives: int) -> Step:
    """A score, a tuple of one per objective, or a dict with that as its "score", a "violation" and any metrics."""
    if not isinstance(returned, Mapping):
        return Step(as_scores(returned, objectives))
    if "score" not in returned:
        raise TypeError(f'A dict that the objective returns needs a "score", but has only {list(returned)}.')
    violation = as_score(returned.get("violation", 0.0), "A violation")
    if math.isnan(violation):
        raise ValueError("The violation is NaN.")
    metrics = {str(name): _as_metric(name, v) for name, v in returned.items() if name not in ("score", "violation")}
    # A journal's numbers are finite.
    violation = max(-sys.float_info.max, min(violation, sys.float_info.max))
    return Step(as_scores(returned["score"], objectives), metrics=metrics or None, violation=violation)


def as_scores(value: Any, objectives: int) -> tuple[float, ...]:
    if objectives == 1:
        return (as_score(value),)
    if isinstance(value, str) or not np.iterable(value) or len(list(value)) != objectives:
        raise TypeError(f"direction names {objectives} objectives, so it needs as many scores, not {value!r}.")
    return tuple(map(as_score, value))


def as_score(value: Any, name: str = "A score") -> float:
    if not _is_scalar(value):
        several = ' For several, give a direction each: direction=("maximize", "minimize").'
        raise TypeError(f"{name} must be one number, not {value!r}.{several * isinstance(value, tuple)}")
    return float(value)


def _as_metric(name: object, value: Any) -> Any:
    if value is None or isinstance(value, bool | np.bool_):
        return None if value is None else bool(value)
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, Integral) and abs(int(value)) < 2**63:
        return int(value)
    if not _is_scalar(value):
        raise TypeError(f"The metric {name!r} must be one number or a text, not a {type(value).__name__}.")
    return float(value)


def _is_scalar(value: Any) -> bool:
    return hasattr(value, "__float__") and getattr(value, "ndim", 0) == 0
