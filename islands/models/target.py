"""What the target column asks for: classes or a quantity."""

from __future__ import annotations

import re
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from islands.models.columns import Kind, kind_of
from islands.rules.inputs import are_too_many

# Whole numbers are taken for classes if there are so few, each with so many rows on average.
MOST_NUMBERED_CLASSES = 20
ROWS_PER_NUMBERED_CLASS = 10


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class Choice(NamedTuple):
    task: Task
    reason: str


class Target(NamedTuple):
    """For classification, `y` holds places in `classes`, since XGBoost takes no other labels."""

    name: str
    task: Task
    reason: str
    classes: list[Any]
    y: NDArray[Any]


def read_target(column: pd.Series, chosen: Choice | None) -> Target:
    name, kind, distinct = str(column.name), kind_of(column), column.nunique()
    if distinct < 2:
        raise ValueError(f"The target {name!r} is {column.tolist()[0]!r} in every row, so there is nothing to learn.")
    if kind is Kind.NUMBER and not np.isfinite(column.astype(float)).all():
        raise ValueError(f"The target {name!r} holds infinite values. Empty those cells, and their rows are left out.")
    task, reason = chosen or _guess(column)
    if task is Task.REGRESSION:
        if kind is not Kind.NUMBER:
            raise ValueError(f"Regression ({reason}) needs numbers, but {name!r} holds text: {column.tolist()[0]!r}.")
        return Target(name, task, reason, [], column.to_numpy(dtype=float))
    if are_too_many(distinct, len(column)):
        raise ValueError(
            f"The target {name!r} has {distinct} distinct values in {len(column)} rows, which is too many for "
            f"classification ({reason}). It looks like a quantity or an identifier."
        )
    labels = column.astype("int64") if _is_whole(column) else column.astype(str)
    codes, classes = pd.factorize(labels, sort=True)
    return Target(name, task, reason, classes.tolist(), codes)


def task_of_scoring(name: str) -> Task:
    regression = re.search(r"^r2$|^explained_variance$|_error|_deviance$", name)
    return Task.REGRESSION if regression else Task.CLASSIFICATION


def _guess(column: pd.Series) -> Choice:
    if kind_of(column) is not Kind.NUMBER:
        return Choice(Task.CLASSIFICATION, "the target holds text")
    distinct = column.nunique()
    few = distinct <= min(MOST_NUMBERED_CLASSES, len(column) / ROWS_PER_NUMBERED_CLASS)
    task = Task.CLASSIFICATION if distinct == 2 or (few and _is_whole(column)) else Task.REGRESSION
    return Choice(task, f"the target holds {distinct:,} distinct numbers")


def _is_whole(column: pd.Series) -> bool:
    return kind_of(column) is Kind.NUMBER and bool(((column % 1 == 0) & (column.abs() < 2**63)).all())
