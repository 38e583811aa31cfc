"""A rule's tests on one column, in the user's own terms. Each prints exactly what it checks."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from islands.rules.inputs import Name, Value, categories, numbers

_RESERVED = {"if", "then", "else", "and", "or", "not", "in", "is", "missing", "true", "false"}


@dataclass(frozen=True)
class Among:
    """The value is one of `values`, or with `negated` is anything else. None stands for a missing value."""

    column: Name
    values: tuple[Value, ...]
    negated: bool = False

    def holds(self, column: pd.Series) -> NDArray[np.bool_]:
        places, distinct = categories(column)
        self._refuse_changed_type(distinct)
        return np.array([(value in self.values) != self.negated for value in distinct])[places]

    def _refuse_changed_type(self, distinct: list[Value]) -> None:
        """`read_csv` gives '2' in a file that also holds 'X', and 2 in one that does not."""
        kinds = {isinstance(value, str) for value in distinct if value is not None}
        absent = {_reading(v): v for v in self.values if v is not None and isinstance(v, str) not in kinds}
        for value in distinct if absent else ():
            if value is not None and _reading(value) in absent:
                raise ValueError(
                    f"Column {self.column!r} holds {value!r} where the rules have {absent[_reading(value)]!r}. "
                    "Give it the type that it had in training."
                )

    def __str__(self) -> str:
        name, listed = show_name(self.column), ", ".join(map(show_value, self.values))
        if self.values == (None,):
            return f"{name} is not missing" if self.negated else f"{name} is missing"
        if len(self.values) == 1:
            return f"{name} {'!=' if self.negated else '='} {listed}"
        return f"{name} {'not in' if self.negated else 'in'} {{{listed}}}"


@dataclass(frozen=True)
class Within:
    """The number lies in one of `ranges`, each `low < x <= high` with None for no bound, or may be `missing`."""

    column: Name
    ranges: tuple[tuple[float | None, float | None], ...]
    missing: bool = False

    def holds(self, column: pd.Series) -> NDArray[np.bool_]:
        values = numbers(column)
        met = np.zeros(len(values), dtype=bool)
        for low, high in self.ranges:
            met |= (low is None or values > low) & (high is None or values <= high)
        return np.where(np.isnan(values), self.missing, met)

    def __str__(self) -> str:
        name = show_name(self.column)
        parts = [_show_range(name, *bounds) for bounds in self.ranges] + [f"{name} is missing"] * self.missing
        return f"({' or '.join(parts)})" if len(parts) > 1 else "".join(parts) or f"{name} in {{}}"


Condition = Among | Within


def _reading(value: Value) -> float | str:
    try:
        return float(str(value))
    except ValueError:
        return str(value).lower()


def show_name(name: Name) -> str:
    if isinstance(name, int):
        return f"x[{name}]"
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _RESERVED
    return name if plain else f"x[{name!r}]"


def show_value(value: Value) -> str:
    return "missing" if value is None else repr(value)


def show_number(number: float) -> str:
    return repr(number).removesuffix(".0")


def _show_range(name: str, low: float | None, high: float | None) -> str:
    if low is None:
        return f"{name} is not missing" if high is None else f"{name} <= {show_number(high)}"
    return f"{name} > {show_number(low)}" if high is None else f"{show_number(low)} < {name} <= {show_number(high)}"
