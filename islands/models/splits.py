"""Divides rows into training and test rows, in the same way for the held-out rows and for folds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from islands.exceptions import build_value_error
from islands.models.columns import Kind, kind_of

Rows = NDArray[np.intp]

DEFAULT_TEST_SIZE = 0.2
# R² needs two rows.
FEWEST_TEST_ROWS = 2


class Split(NamedTuple):
    train: Rows
    test: Rows


@dataclass(frozen=True)
class Splitter:
    """Rows of one unit stay together. Units are spread evenly over `strata` or, if `in_order`, tested in turn.

    scikit-learn's stratified splitters refuse a class with a single row, and hold out no share of groups.
    """

    units: Rows
    strata: NDArray[Any] | None
    in_order: bool
    description: str

    @classmethod
    def at_random(cls, rows: int, strata: NDArray[Any] | None) -> Self:
        return cls(np.arange(rows), strata, False, "at random")

    @classmethod
    def by_group(cls, column: pd.Series, strata: NDArray[Any] | None) -> Self:
        # Rows of no known group may all be of one.
        return cls(pd.factorize(column, use_na_sentinel=False)[0], strata, False, f"by group of {column.name!r}")

    @classmethod
    def by_time(cls, column: pd.Series) -> Self:
        if missing := column.isna().sum():
            raise build_value_error(
                "The {time_column} {!r} is empty in {} rows, which have no order.", column.name, missing
            )
        if kind_of(column) is Kind.TEXT:
            template = "The {time_column} {!r} holds text, such as {!r}. It needs numbers, or dates like 2024-12-31."
            raise build_value_error(template, column.name, column.tolist()[0])
        return cls(pd.factorize(column, sort=True)[0], None, True, f"in order of {column.name!r}")

    def take(self, rows: Rows) -> Splitter:
        units = np.unique(self.units[rows], return_inverse=True)[1]
        return Splitter(units, None if self.strata is None else self.strata[rows], self.in_order, self.description)

    def tests(self, folds: int | None, test_size: float | None, seed: int) -> list[Split]:
        return self.folds(folds, seed) if folds else [self._hold_out(test_size or DEFAULT_TEST_SIZE, seed)]

    def folds(self, count: int, seed: int) -> list[Split]:
        """Fewer than `count`, if there are too few units or rows."""
        units = self._unit_count
        count = min(count, units - self.in_order, len(self.units) // FEWEST_TEST_ROWS - self.in_order)
        if count < 2:
            raise self._too_few("make two folds")
        if self.in_order:
            period = self.units * (count + 1) // units
            return [self._split(period < fold, period == fold) for fold in range(1, count + 1)]
        dealt = self._places(seed) % count
        return [self._split(dealt != fold, dealt == fold) for fold in range(count)]

    @property
    def _unit_count(self) -> int:
        return int(self.units.max()) + 1

    def _hold_out(self, share: float, seed: int) -> Split:
        units = self._unit_count
        held = max(1, round(share * units))
        # Evenly spaced places, so that each stratum gives its share.
        spaced = ((np.arange(held) + 0.5) * units / held).astype(int)
        test = self.units >= units - held if self.in_order else np.isin(self._places(seed), spaced)
        if test.all() or test.sum() < FEWEST_TEST_ROWS:
            raise self._too_few(f"hold out a share of {share:g}")
        return self._split(~test, test)

    def _places(self, seed: int) -> Rows:
        """For each row, its unit's place in a random order that is then sorted by stratum."""
        order = np.random.RandomState(seed).permutation(self._unit_count)
        if self.strata is not None:
            typical = np.bincount(self.units, self.strata) / np.bincount(self.units)
            order = order[typical[order].argsort(kind="stable")]
        return order.argsort()[self.units]

    def _split(self, train: NDArray[np.bool_], test: NDArray[np.bool_]) -> Split:
        return Split(np.flatnonzero(train), np.flatnonzero(test))

    def _too_few(self, purpose: str) -> ValueError:
        parts = "" if self._unit_count == len(self.units) else f" with {self._unit_count} distinct values"
        return ValueError(f"{len(self.units)} rows{parts}, split {self.description}, are too few to {purpose}.")
