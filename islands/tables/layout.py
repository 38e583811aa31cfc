"""Where the table is in a grid: below any title, above any totals and notes."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from islands.exceptions import build_value_error, format_message
from islands.tables.cells import Cells, Kind, Rows
from islands.tables.header import SAMPLE_ROWS, find_header, numeric_columns
from islands.tables.names import listed, quoted
from islands.tables.options import TableOptions

_MAX_FOOTER_ROWS = 20
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average|mean)( \(.*\))?:?", re.IGNORECASE)
_DASHES = re.compile(r"[:\[(]?[-_=\N{EN DASH}\N{EM DASH}]+[:\])]?")
_NOTE = re.compile(r"[*#©(]|.*: |(\S+ ){3}")


@dataclass(frozen=True)
class Layout:
    """`names` maps the grid's columns that belong to the table to their names."""

    names: dict[int, str]
    rows: Rows


def find_layout(cells: Cells, options: TableOptions) -> Layout:
    rows = np.flatnonzero((cells.kinds > Kind.BLANK).any(axis=1))
    if not rows.size:
        raise ValueError("the table is empty.")
    if options.header_row == 0:
        header, titles = rows[0], [f"column_{column + 1}" for column in range(cells.kinds.shape[1])]
    else:
        position = 0 if options.header_row else find_header(cells, rows[:SAMPLE_ROWS])
        header, rows = rows[position], rows[position + 1 :]
        titles = cells.row_texts(header)
        rows = _without_units(cells, _without_repeats(cells, header, rows), options.unit_rows)
    rows = _without_footer(cells, rows, options.footer_rows)
    if not rows.size:
        raise ValueError("the table has a header but no rows.")
    used = cells.kinds[rows].max(axis=0) > Kind.BLANK
    if options.header_row == 0:
        titles = [title if use else "" for title, use in zip(titles, used, strict=True)]
    _check_lengths(cells, header, rows, titles, options.pad_short_rows)

    columns = [column for column, title in enumerate(titles) if title or used[column]]
    if not titles[columns[0]] and _counts_rows(cells.numbers[rows, columns[0]]):
        warnings.warn("Left out the first column, which has no name and only numbers the rows.", stacklevel=1)
        del columns[0]
    return Layout(dict(zip(columns, unique_names([titles[column] for column in columns]), strict=True)), rows)


def unique_names(titles: Sequence[str]) -> list[str]:
    titles = [" ".join(unicodedata.normalize("NFC", title).split()) for title in titles]
    taken, copies, names, invented = set(titles), dict.fromkeys(titles, 0), [], []
    for position, title in enumerate(titles):
        copies[title] += 1
        name = title
        if not title or copies[title] > 1:
            name = f"{title}_{copies[title]}" if title else f"column_{position + 1}"
            while name in taken:
                name += "_"
            taken.add(name)
            invented.append(name)
        names.append(name)
    if invented:
        warnings.warn(f"Columns with an empty or repeated name are called {listed(invented)}.", stacklevel=1)
    return names


def _without_units(cells: Cells, rows: Rows, unit_rows: int | None) -> Rows:
    """Only dashes are left out unasked: a word above numbers could as well be a mistake in a row of data."""
    if unit_rows is not None or len(rows) < 2:
        return rows[unit_rows:]
    texts = [text for text in cells.row_texts(rows[0]) if text]
    # Where every column is text, a single dash can be a label.
    labels = max(map(len, texts), default=0) == 1 and not numeric_columns(cells, rows[1:SAMPLE_ROWS]).any()
    if labels or not all(map(_DASHES.fullmatch, texts)):
        return rows
    template = "Left out {}, which has only dashes. {unit_rows} keeps it."
    warnings.warn(format_message(template, cells.place(rows[0]), unit_rows=0), stacklevel=1)
    return rows[1:]


def _without_repeats(cells: Cells, header: int, rows: Rows) -> Rows:
    """Files that were joined end to end each bring their header."""
    kinds = cells.kinds[header]
    if (kinds == Kind.WORD).sum() < 2 or not (cells.kinds == kinds).all(axis=1)[rows].any():
        return rows
    repeats = np.isin(rows, cells.rows_equal_to(header))
    if repeats.any():
        first = cells.place(rows[repeats.argmax()])
        warnings.warn(f"Left out {repeats.sum()} row(s) that repeat the header, the first in {first}.", stacklevel=1)
    return rows[~repeats]


def _without_footer(cells: Cells, rows: Rows, footer_rows: int | None) -> Rows:
    if footer_rows is not None:
        return rows[: max(len(rows) - footer_rows, 0)]
    end = len(rows)
    while end > max(len(rows) - _MAX_FOOTER_ROWS, 1) and _is_footer(cells, rows[end - 1], rows[: end - 1]):
        end -= 1
    if end < len(rows):
        start = " ".join(cells.row_texts(rows[end])).strip()
        template = "Left out the last {} row(s) as totals or notes, from {} on. {footer_rows} keeps them."
        warnings.warn(format_message(template, len(rows) - end, quoted(start), footer_rows=0), stacklevel=1)
    return rows[:end]


def _is_footer(cells: Cells, row: int, above: Rows) -> bool:
    kinds, sample = cells.kinds[row], cells.kinds[above[:SAMPLE_ROWS]]
    filled = np.flatnonzero(kinds > Kind.BLANK)
    first = filled[0]
    if kinds[first] == Kind.WORD:
        label = cells.row_texts(row)[first]
        alone = len(filled) == 1 and np.median((sample > Kind.BLANK).sum(axis=1)) > 1
        if alone and not sample[:, :first].max(initial=0) > Kind.BLANK:
            has_no_delimiter = (kinds[1:] == Kind.ABSENT).all()
            if has_no_delimiter or (sample[:, first] != Kind.WORD).all() or _NOTE.match(label):
                return True
        if _TOTAL.fullmatch(label) and not (kinds[first + 1 :] == Kind.WORD).any():
            # A label that other rows have too is a category.
            return label not in cells.column_texts([first])[first][above]
    return _sums_up(cells, row, above)


def _sums_up(cells: Cells, row: int, above: Rows) -> bool:
    columns = np.flatnonzero(cells.kinds[row] >= Kind.NUMBER)
    # A few small whole numbers can add up by chance.
    if len(above) < 10 or len(columns) < 2:
        return False
    for column in columns:
        numbers = cells.numbers[above, column]
        if not np.isclose(np.nansum(numbers), cells.numbers[row, column], rtol=1e-6, atol=0):
            return False
    return bool((np.abs(cells.numbers[above[:, None], columns]) > 0).sum(axis=0).max() >= 10)


def _check_lengths(cells: Cells, header: int, rows: Rows, titles: list[str], pad_short_rows: bool) -> None:
    width = max((column + 1 for column, title in enumerate(titles) if title), default=1)
    beyond = cells.kinds[header] == Kind.ABSENT
    if (long := rows[(cells.kinds[:, beyond][rows] > Kind.BLANK).any(axis=1)]).size:
        raise build_value_error(
            "{} has more cells than the header's {}. Quote cells that hold the delimiter, "
            "such as numbers with a comma, or correct the guess with {delimiter} or {header_row}.",
            cells.place(long[0]),
            width,
        )
    if not pad_short_rows and (short := rows[cells.kinds[rows, width - 1] == Kind.ABSENT]).size:
        length = (cells.kinds[short[0]] != Kind.ABSENT).sum()
        raise build_value_error(
            "{} has {} of the header's {} cells. Give {pad_short_rows} if the "
            "last cells of such rows are missing values, or {footer_rows} to leave out the last rows.",
            cells.place(short[0]),
            length,
            width,
            pad_short_rows=True,
        )


def _counts_rows(numbers: NDArray[np.float64]) -> bool:
    return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
