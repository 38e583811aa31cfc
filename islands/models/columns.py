"""Which columns a model learns from, and the form in which it gets them. Nothing here is fitted to the rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from enum import StrEnum

import numpy as np
import pandas as pd

from islands.exceptions import build_value_error

MOST_PLAIN_CATEGORIES = 50
FEWEST_IDENTIFIERS = 20
DISTINCT_SHARE_OF_IDENTIFIERS = 0.9
# "id", "Row No.", "customer_id" or "customerId", but not "paid". A saved index has no name, and so is column_1.
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|index|idx|row(name)?s?|obs|#|unnamed.*|column_1|level_0"
    r"|((s[lr]?|serial|row|case|record|line)[\W_]*)?(no|nr|num|number)\.?)|.*[a-z]I[dD]"
)
# Trees work in single precision.
_LARGEST = float(np.finfo(np.float32).max)


class Kind(StrEnum):
    NUMBER = "number"
    TEXT = "text"
    DATE = "date"


def kind_of(column: pd.Series) -> Kind:
    return Kind.NUMBER if column.dtype.kind in "iuf" else Kind.DATE if column.dtype.kind == "M" else Kind.TEXT


def reason_to_ignore(column: pd.Series, is_quantity: bool = False) -> str | None:
    distinct, known = column.nunique(), column.count()
    if column.nunique(dropna=False) == 1:
        return "constant" if known else "empty"
    if is_quantity or distinct < max(FEWEST_IDENTIFIERS, DISTINCT_SHARE_OF_IDENTIFIERS * len(column)):
        return None
    if kind_of(column) is Kind.TEXT:
        return "an identifier or free text"
    # In a file that is sorted by class, the row number would give the answer away.
    numbered = kind_of(column) is Kind.NUMBER and (column.dropna() % 1 == 0).all()
    return "an identifier" if numbered and _IDENTIFIER_NAME.fullmatch(str(column.name)) else None


def as_features(table: pd.DataFrame, kinds: Mapping[str, Kind]) -> pd.DataFrame:
    """Floats and text, with NaN for what is missing."""
    parts = [part for name, kind in kinds.items() for part in _features(table[name], kind)]
    features = pd.concat(parts, axis=1).reset_index(drop=True)
    if features.columns.has_duplicates:
        name = features.columns[features.columns.duplicated()][0]
        raise build_value_error(
            "The column {!r} has the name of a part of a date column. Rename it or {drop} it.", name
        )
    return features


def plain_categories(X: pd.DataFrame) -> dict[str, list[str]]:
    """The values of each text column that has only a few."""
    values = {name: X[name].dropna().unique() for name in X if X[name].dtype == object}
    return {name: sorted(each) for name, each in values.items() if len(each) <= MOST_PLAIN_CATEGORIES}


def _features(column: pd.Series, kind: Kind) -> Iterator[pd.Series]:
    if kind is Kind.NUMBER:
        numbers = column.astype(float)
        yield numbers.where(numbers.abs() <= _LARGEST)
    elif kind is Kind.TEXT:
        yield column.astype(object)
    else:
        yield from _date_parts(column)


def _date_parts(column: pd.Series) -> Iterator[pd.Series]:
    date = column.dt
    parts = {
        "year": date.year + (date.dayofyear - 1) / 366,
        "month": date.month,
        "day": date.day,
        "weekday": date.weekday,
        "hour": date.hour + date.minute / 60,
    }
    return (values.astype(float).rename(f"{column.name}.{part}") for part, values in parts.items())
