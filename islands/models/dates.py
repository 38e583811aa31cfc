"""Recognizes dates in a column of text, without guessing whether the day or the month comes first."""

from __future__ import annotations

import re
import warnings
from typing import NamedTuple

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from islands.exceptions import Argument, build_value_error

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_SAMPLE = 5
_YEAR_FIRST = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?([ T]|$)")
_SHORT_YEAR = re.compile(r"\d\d?/\d\d?/\d\d|\d\d([-.])\d\d\1\d\d")
# With more of its values dates than this, the others are mistakes.
_MOSTLY = 0.9


class Dates(NamedTuple):
    """`order` is None for dates that cannot be mistaken, such as 2024-12-31."""

    values: pd.Series
    order: str | None


def read_dates(column: pd.Series, order: str | None) -> Dates | None:
    """None if the column holds no dates. `order` settles only what the column leaves open."""
    texts = column.dropna().unique() if column.dtype == object else []
    layouts = dict(layout for text in texts[:_SAMPLE] for layout in _layouts(text))
    readings = [Dates(_parse(column, layout), own_order) for layout, own_order in layouts.items()]
    most = max((reading.values.count() for reading in readings), default=0)
    if most <= _MOSTLY * column.count():
        return None
    first, *others = (reading for reading in readings if reading.values.count() == most)
    if most < column.count():
        raise build_value_error(
            "The column {!r} holds dates, but also {!r}. "
            "Correct the cell, or give {missing} if it marks a missing value, or {text_columns}.",
            column.name,
            column[first.values.isna()].dropna().iloc[0],
        )
    for other in others:
        if order is None and not other.values.equals(first.values):
            example = column[column.notna() & (other.values != first.values)].iloc[0]
            template = "The column {!r} holds dates like {}, which can be read in two ways. Give {} or {}."
            arguments = Argument("date_order", DAY_FIRST), Argument("date_order", MONTH_FIRST)
            raise build_value_error(template, column.name, example, *arguments)
    return next((other for other in others if other.order == order), first)


def _layouts(text: str) -> list[tuple[str, str | None]]:
    if _YEAR_FIRST.match(text):
        return [("ISO8601", None)]
    if short := _SHORT_YEAR.fullmatch(text):
        layout = (short[1] or "/").join(["%d", "%m", "%y"])
    else:
        with warnings.catch_warnings(action="ignore"):
            layout = guess_datetime_format(text) or ""
    if not ("%d" in layout and "%y" in layout.lower()):
        return []
    if "%m" not in layout or layout.startswith("%Y"):
        return [(layout, None)]
    swapped = re.sub("%[dm]", lambda found: "%m" if found[0] == "%d" else "%d", layout)
    return [(each, DAY_FIRST if each.index("%d") < each.index("%m") else MONTH_FIRST) for each in (layout, swapped)]


def _parse(column: pd.Series, layout: str) -> pd.Series:
    return pd.to_datetime(column, format=layout, errors="coerce", utc=True).dt.tz_localize(None)
