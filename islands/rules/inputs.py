"""Reads what a user passes to `fit` and `predict`, and says what is wrong with it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight

from islands.rules.packed_rows import Floats
from islands.validation import is_number

Value = str | int | float | bool | None
"""A category. None is the missing one."""
Name = str | int

# Past so many classes, each needs so many rows on average.
ROWS_PER_CLASS = {20: 2, 100: 10}
# Whole-number weights that average more than this are survey weights or money, not counts.
HIGHEST_MEAN_COUNT = 5
_TIMES = ("date", "datetime", "datetime64", "period", "time", "timedelta", "timedelta64")
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def read_table(X: Any) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2:
        X = pd.DataFrame(X)
    if not isinstance(X, pd.DataFrame):
        # NumPy would turn the numbers in a list of mixed rows into text.
        mixed = isinstance(X, list | tuple)
        return pd.DataFrame(check_array(np.array(X, dtype=object) if mixed else X, dtype=None, ensure_all_finite=False))
    if X.empty:
        raise ValueError(f"X has {X.shape[0]} rows and {X.shape[1]} columns, but needs at least one of each.")
    if X.columns.has_duplicates:
        raise ValueError(f"X has more than one column named {X.columns[X.columns.duplicated()][0]!r}.")
    return X


def columns(table: pd.DataFrame) -> dict[Name, pd.Series]:
    """Labels other than text and whole numbers, such as those of a MultiIndex, are named by their text."""
    named: dict[Name, pd.Series] = {
        int(label) if pd.api.types.is_integer(label) else str(label): column for label, column in table.items()
    }
    if len(named) < table.shape[1]:
        raise ValueError("X has two columns whose names read the same. Rename one.")
    return named


def is_numeric(column: pd.Series) -> bool:
    _refuse_times(column)
    return column.dtype.kind in "iuf" or (
        column.dtype == object and pd.api.types.infer_dtype(column.dropna()) in _NUMBERS
    )


def numbers(column: pd.Series) -> Floats:
    _refuse_times(column)
    try:
        return pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column.name!r} must hold numbers, as it did in training: {error}") from error


def categories(column: pd.Series) -> tuple[NDArray[np.intp], list[Value]]:
    """Each row's place among the column's distinct values, and those values."""
    try:
        places, distinct = pd.factorize(column, use_na_sentinel=False)
    except TypeError:  # lists or dicts in cells
        places, distinct = pd.factorize(column.map(_plain), use_na_sentinel=False)
    values = [_plain(value) for value in distinct]
    merged = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return np.array([merged[value] for value in values])[places], list(merged)


def read_labels(y: Any, rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes, and each row's place among them."""
    if y is None:
        raise ValueError("RuleSetClassifier requires y to be passed, but the target y is None.")
    # Before any conversion, which could turn NaN into "nan", or 1 into "1".
    given = np.asarray(y, dtype=object)
    if missing := int(pd.isna(given).sum()):
        raise ValueError(
            f"y has missing labels (NaN or None) in {missing} of its rows. Drop those rows, or label them."
        )
    y = column_or_1d(y.to_numpy() if hasattr(y, "to_numpy") else y, warn=True)
    if len(y) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(y)} labels.")
    if y.dtype.kind not in "biuf" and pd.api.types.infer_dtype(given.ravel()) != "string":
        y = _uniform_labels(given.ravel() if y.dtype.kind == "U" else y)
    if y.dtype.kind == "f" and not (np.isfinite(y) & (y == y.round())).all():
        raise ValueError(
            "Unknown label type: y is continuous, but rules predict classes. Bin it with "
            "pandas.qcut(y, 3, labels=False) or, if these numbers name classes, pass y.astype(str)."
        )
    labels, classes = pd.factorize(y, sort=True)
    if are_too_many(len(classes), rows):
        raise ValueError(f"y has {len(classes)} classes in {rows} rows. It looks like a quantity or an identifier.")
    return np.asarray([str(c) if isinstance(c, str) else c for c in classes], dtype=y.dtype), labels


def are_too_many(classes: int, rows: int) -> bool:
    return any(classes > max(many, rows // each) for many, each in ROWS_PER_CLASS.items())


def read_weights(sample_weight: Any, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must contain numbers: {error}.") from None
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero, which leaves nothing to learn from.")
    return weights


def as_repeats(weights: Floats) -> Floats:
    """How many rows' worth of evidence each row is: counts stand as they are, and other weights average one."""
    counts = (weights == weights.round()).all() and weights.mean() <= HIGHEST_MEAN_COUNT
    return weights if counts else weights / weights.mean()


def class_weights(class_weight: Any, classes: NDArray[Any], labels: NDArray[np.intp], repeats: Floats) -> Floats:
    """Scaled so that the rows weigh as much in all as they did before."""
    totals = np.bincount(labels, repeats, len(classes))
    if isinstance(class_weight, dict) and not all(map(is_number, class_weight.values())):
        raise ValueError(f"The values of class_weight must be numbers, got class_weight={class_weight!r}.")
    if class_weight is None or isinstance(class_weight, dict):
        weights = compute_class_weight(class_weight, classes=classes, y=classes)
    elif isinstance(class_weight, str) and class_weight == "balanced":
        weights = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
    else:
        raise ValueError(f'class_weight must be None, "balanced" or a dict of classes, not {class_weight!r}.')
    if not ((np.isfinite(weights) & (weights >= 0)).all() and totals @ weights > 0):
        raise ValueError(f"class_weight must be finite, not negative and not all zero, not {class_weight!r}.")
    return weights * (totals.sum() / (totals @ weights))


def _refuse_times(column: pd.Series) -> None:
    if (kind := pd.api.types.infer_dtype(column)) in (*_TIMES, "complex"):
        raise ValueError(f"Column {column.name!r} holds {kind} values. Turn them into real numbers or text.")


def _uniform_labels(y: NDArray[Any]) -> NDArray[Any]:
    kind = pd.api.types.infer_dtype(y)
    if kind not in ("integer", "floating", "mixed-integer-float", "boolean"):
        raise ValueError(f"Unknown label type: y holds {kind} values. Use text alone, or numbers: y.astype(str).")
    return np.array(y.tolist())


def _plain(value: Any) -> Value:
    """As JSON can hold it. Anything else, such as an interval, stands for its text."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return value if type(value) in (int, bool) or (type(value) is float and math.isfinite(value)) else str(value)
