"""Turns each column into a few values, learned from the training rows, and a rule's bits back into conditions."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from islands.rules.conditions import Among, Condition, Within
from islands.rules.genome import Field, as_flags
from islands.rules.inputs import Name, Value, categories, is_numeric, numbers
from islands.rules.packed_rows import Floats
from islands.rules.settings import Settings

MOST_CATEGORIES = 100
FEWEST_IDENTIFIERS = 20
FEWEST_ROW_NUMBERS = 100
FEWEST_WRITTEN_NUMBERS = 10


@dataclass(frozen=True)
class Numeric:
    """Its values are the intervals between `thresholds`, closed above, and then "missing" if training had any."""

    name: Name
    thresholds: tuple[float, ...]
    has_missing: bool

    @property
    def field(self) -> Field:
        return Field(len(self.thresholds) + 1 + self.has_missing, ordered=len(self.thresholds) + 1)

    def condition(self, mask: int) -> Condition:
        edges = [None, *self.thresholds, None]
        ends = np.flatnonzero(
            np.diff(as_flags(mask, self.field.width)[: self.field.ordered], prepend=False, append=False)
        )
        ranges = tuple((edges[start], edges[stop]) for start, stop in ends.reshape(-1, 2))
        return Within(self.name, ranges, missing=bool(mask >> self.field.ordered))


@dataclass(frozen=True)
class Nominal:
    """Its values are `values`, and then one for all the rarer categories if there were too many."""

    name: Name
    values: tuple[Value, ...]
    has_rest: bool

    @property
    def field(self) -> Field:
        return Field(len(self.values) + self.has_rest)

    def condition(self, mask: int) -> Condition:
        flags = as_flags(mask, self.field.width)
        negated = bool(flags[-1] if self.has_rest else 2 * flags.sum() > len(flags))
        return Among(self.name, tuple(compress(self.values, flags != negated)), negated)


Attribute = Numeric | Nominal
Encoded = tuple[Attribute, NDArray[np.intp]]
"""An attribute, and the number of each training row's value."""


def encode(name: Name, column: pd.Series, labels: NDArray[np.intp], weights: Floats, settings: Settings) -> Encoded:
    if is_numeric(column):
        return _encode_numbers(name, numbers(column), labels, weights, settings)
    return _encode_categories(name, column, weights)


def _encode_categories(name: Name, column: pd.Series, weights: Floats) -> Encoded:
    places, values = categories(column)
    totals = np.bincount(places, weights)
    missing = column.isna().to_numpy()
    if len(values) > max(FEWEST_IDENTIFIERS, (~missing).sum() / 2):
        _warn(
            f"Column {name!r} has {len(values)} distinct values in {len(column)} rows, like an identifier or free "
            "text, and is ignored but for being missing. If it holds numbers as text, use pandas.to_numeric."
        )
        return Nominal(name, (None,), has_rest=True), (~missing).astype(np.intp)
    written = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").count()
    if column.dtype != "category" and written > max(FEWEST_WRITTEN_NUMBERS, 0.8 * len(values)):
        _warn(
            f"Column {name!r} holds numbers as text, or among text, so rules treat them as categories in no order. "
            'Convert it with pandas.to_numeric(errors="coerce"), or confirm that with astype("category").'
        )
    kept = sorted(range(len(values)), key=lambda place: _sort_key(values[place]))
    if len(values) > MOST_CATEGORIES:
        _warn(
            f"Column {name!r} has {len(values)} distinct values, like an identifier. Rules can name the "
            f"{MOST_CATEGORIES} commonest, and treat the others as one."
        )
        commonest = set(sorted(kept, key=lambda place: -totals[place])[:MOST_CATEGORIES])
        kept = [place for place in kept if place in commonest]
    codes = np.full(len(values), len(kept))
    codes[kept] = np.arange(len(kept))
    return Nominal(name, tuple(values[place] for place in kept), len(kept) < len(values)), codes[places]


def _encode_numbers(
    name: Name, values: Floats, labels: NDArray[np.intp], weights: Floats, settings: Settings
) -> Encoded:
    known = ~np.isnan(values)
    distinct, ranks = np.unique(values[known], return_inverse=True)
    whole = bool((distinct == distinct.round()).all())
    if whole and len(values) == len(distinct) >= FEWEST_ROW_NUMBERS and distinct[-1] - distinct[0] < 2 * len(values):
        _warn(f"Column {name!r} numbers the rows, like an identifier. Drop it, unless rules should use that order.")
    if len(distinct) <= settings.bins:
        gaps = np.arange(len(distinct) - 1)
    elif settings.informed:
        telling = min(settings.bins, max(settings.bins // 2, int(labels.max()) + 1))
        gaps = _telling_gaps(ranks, labels[known], weights[known], telling)
        gaps = np.union1d(gaps, _even_gaps(ranks, weights[known], settings.bins - len(gaps)))
    else:
        gaps = _even_gaps(ranks, weights[known], settings.bins)
    thresholds = tuple(_threshold(float(distinct[gap]), float(distinct[gap + 1]), whole) for gap in gaps)
    codes = np.where(known, np.searchsorted(thresholds, values), len(thresholds) + 1)
    return Numeric(name, thresholds, has_missing=not known.all()), codes


def _even_gaps(ranks: NDArray[np.intp], weights: Floats, bins: int) -> NDArray[np.intp]:
    """The ranks after which to cut, for bins of equal frequency."""
    running = np.bincount(ranks, weights).cumsum()
    return np.unique(running.searchsorted(running[-1] * np.arange(1, bins) / bins).clip(max=len(running) - 2))


def _telling_gaps(ranks: NDArray[np.intp], labels: NDArray[np.intp], weights: Floats, bins: int) -> NDArray[np.intp]:
    """The ranks after which to cut, for bins that tell the classes apart."""
    if bins < 2:
        return np.array([], dtype=np.intp)
    classes = labels.max() + 1
    pairs, places = np.unique(ranks * classes + labels, return_inverse=True)
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=bins, random_state=0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about many classes in few rows
        tree.fit((pairs // classes)[:, None], pairs % classes, np.bincount(places, weights))
    return tree.tree_.threshold[tree.tree_.feature == 0].astype(np.intp)


def _threshold(below: float, above: float, whole: bool) -> float:
    """The roundest number near the middle of the gap."""
    if math.isinf(below):
        return math.nextafter(above, -math.inf)
    if math.isinf(above) or (whole and above - below == 1):
        return below
    middle, leeway = below / 2 + above / 2, above / 4 - below / 4
    roundest_first = chain([0.0], (float(f"{middle:.{digits}g}") for digits in range(1, 18)))
    return next((near for near in roundest_first if abs(near - middle) <= leeway and below <= near < above), below)


def _sort_key(value: Value) -> tuple[bool, bool, str | float]:
    return value is None, isinstance(value, str), 0 if value is None else value


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=2)
