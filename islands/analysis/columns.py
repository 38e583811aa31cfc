"""A result's parameters as columns of numbers, each on the scale on which it was searched."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from numbers import Integral, Real
from operator import contains
from typing import Any

import numpy as np
from numpy.typing import NDArray

from islands.evolution.records import Origin, Record
from islands.runtime.result import Result
from islands.space.parameters import label

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Numbers that keep repeating this few values are a list of choices, which a search draws equally often.
MOST_LEVELS = 12
# Rarer choices than these are not told apart.
MOST_FLAGS = 32


@dataclass(frozen=True)
class Column:
    """A parameter's value in each trial, NaN where inactive. With `levels`, values are indices into those labels."""

    values: Array
    levels: Sequence[str] = ()
    ordered: bool = True
    log: bool = False

    @classmethod
    def from_values(cls, seen: Sequence[Any], active: Mask, is_random: Mask) -> Column:
        """`seen` has the values in the `active` trials. A result has no space, so they give the kind and the scale."""
        values = np.full(len(active), np.nan)
        numeric = all(kind is not bool and issubclass(kind, Real) for kind in set(map(type, seen)))
        if not (numeric and np.isfinite(numbers := np.array(seen, dtype=float)).all()):
            levels, values[active] = _choices(seen)
            return cls(values, levels, ordered=False)
        distinct, indices = np.unique(numbers, return_inverse=True)
        if len(distinct) <= max(1, min(MOST_LEVELS, len(seen) // 2)):
            values[active] = indices
            return cls(values, [f"{number:.10g}" for number in distinct])
        values[active] = numbers
        return cls(values, log=_is_log_scale(numbers, is_random[active]))

    def positions(self) -> Array:
        """From 0 to 1, on the scale on which the parameter was searched."""
        if self.levels:
            return (self.values + 0.5) / len(self.levels)
        scaled = np.log(self.values) if self.log else self.values
        return (scaled - np.nanmin(scaled)) / (np.nanmax(scaled) - np.nanmin(scaled))

    def features(self, positions: Array) -> Array:
        if not self.levels:
            return positions[:, None]
        indices = np.floor(positions * len(self.levels))[:, None]
        if self.ordered:
            return indices / (len(self.levels) - 1)
        counts = np.bincount(self.values[~np.isnan(self.values)].astype(int))
        # Any two choices are as far apart as the ends of a range.
        return (indices == np.argsort(-counts, kind="stable")[:MOST_FLAGS]) / np.sqrt(2)


def build_columns(result: Result, names: Sequence[str]) -> dict[str, Column]:
    # One pass over each trial's dict: a pass per name misses the CPU cache on nearly every lookup.
    points, shape = result.params, (len(result.params), len(names))
    values = np.fromiter(chain.from_iterable(map(point.get, names) for point in points), object).reshape(shape)
    active = np.fromiter(chain.from_iterable(map(contains, repeat(point), names) for point in points), bool)
    is_random = drawn_at_random(result.records)
    return {
        name: Column.from_values(column[is_active].tolist(), is_active, is_random)
        for name, column, is_active in zip(names, values.T, active.reshape(shape).T, strict=True)
    }


def check_objective(result: Result, objective: int) -> None:
    if not isinstance(result, Result):
        raise TypeError(f"A Result is needed, such as load_run(run_dir) or search.result_, not {type(result)}.")
    count = len(result.weights)
    if not isinstance(objective, Integral) or not 0 <= objective < count:
        allowed = "0, as the run has one score" if count == 1 else f"a score's index, from 0 to {count - 1}"
        raise ValueError(f"objective must be {allowed}, not {objective!r}.")


def drawn_at_random(records: Sequence[Record]) -> Mask:
    return np.array([record.candidate.origin is Origin.RANDOM for record in records], dtype=bool)


def _choices(seen: Sequence[Any]) -> tuple[list[str], list[int]]:
    # Printing an estimator is slow, and the trials share a few objects.
    objects = {id(value): value for value in seen}
    labels = {key: label(value) for key, value in objects.items()}
    levels = {text: index for index, text in enumerate(sorted(set(labels.values()), key=_natural_order))}
    return list(levels), [levels[labels[id(value)]] for value in seen]


def _natural_order(text: str) -> tuple[float, str]:
    try:
        return float(text), text
    except ValueError:
        return math.inf, text


def _is_log_scale(numbers: Array, random: Mask) -> bool:
    """Whether the random draws are likelier on a log scale than on a linear one. Bred values crowd, on any scale."""
    low, high = numbers.min(), numbers.max()
    if low <= 0 or high < 10 * low:
        return False
    draws = numbers[random] if random.sum() >= 3 else np.unique(numbers)
    return bool(np.log(draws).mean() + np.log(np.log(high) - np.log(low)) < np.log(high - low))
