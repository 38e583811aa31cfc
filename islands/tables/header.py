"""Which row of a grid holds the column names."""

from __future__ import annotations

import warnings

import numpy as np
from numpy.typing import NDArray

from islands.exceptions import Argument, build_value_error, format_message
from islands.tables.cells import Cells, Kind, Rows

SAMPLE_ROWS = 200


def find_header(cells: Cells, sample: Rows) -> int:
    """The position in `sample` of the first row that is as wide as the table."""
    filled = cells.kinds[sample] > Kind.BLANK
    counts, ends = filled.sum(axis=1), filled.shape[1] - filled[:, ::-1].argmax(axis=1)
    # Lines with a single cell are titles or notes, however many they are, if the file ends in anything wider.
    body = counts > 1 if (counts[len(counts) // 2 :] > 1).mean() >= 0.5 else counts > 0
    usual_count, usual_end = (np.sort(values[body])[body.sum() // 2] for values in (counts, ends))
    wide = (ends >= usual_end) & (2 * counts >= usual_count)
    position = int(wide.argmax())
    if position and _header_is_above(cells, sample[position - 1], sample[position:]):
        position -= 1
    place = cells.place(sample[position])
    if _begins_with_numbers(cells, sample[position:]):
        raise build_value_error(
            "{} holds numbers where the column names should be. Give {} if they are names, "
            "or {header_row} if the file has no header. If cells are split wrongly, give {delimiter}.",
            place,
            _build_header_argument(place),
            header_row=0,
        )
    if position:
        message = format_message("Took {} as the header and left out what is above it ({header_row}).", place)
        warnings.warn(message, stacklevel=1)
    return position


def _build_header_argument(location: str) -> Argument:
    """`location` is a result of `Cells.place`, such as "line 3"."""
    return Argument("header_row", int(location.split()[-1]))


def numeric_columns(cells: Cells, rows: Rows) -> NDArray[np.bool_]:
    kinds = cells.kinds[rows]
    return (kinds >= Kind.NUMBER).sum(axis=0) > (kinds == Kind.WORD).sum(axis=0)


def _header_is_above(cells: Cells, above: int, rows: Rows) -> bool:
    """Whether the narrower row `above` is a header that lacks some names, and no title."""
    kinds, first = cells.kinds[above], cells.kinds[rows[0]]
    several_cells = (kinds > Kind.BLANK).sum() > 1
    if _begins_with_numbers(cells, rows):
        return bool(several_cells)
    if (numeric_columns(cells, rows[1:]) & (first == Kind.WORD)).any():
        return False
    recurs = _first_row_recurs(cells, rows)
    if recurs and several_cells:
        return True
    has_room = above == rows[0] - 1 and (kinds[first > Kind.BLANK] != Kind.ABSENT).all()
    if recurs or (several_cells and has_room):
        locations = cells.place(above), cells.place(rows[0])
        template = "either {} or {} could hold the column names. Give {} or {}."
        raise build_value_error(template, *locations, *map(_build_header_argument, locations))
    return False


def _begins_with_numbers(cells: Cells, rows: Rows) -> bool:
    first = cells.kinds[rows[0]]
    numbers = cells.numbers[rows[0], first >= Kind.NUMBER]
    # Years and column numbers are common names.
    consecutive = numbers.size > 2 and bool((np.diff(numbers) == 1).all())
    return numbers.size > 0 and not consecutive and not (numeric_columns(cells, rows[1:]) & (first == Kind.WORD)).any()


def _first_row_recurs(cells: Cells, rows: Rows) -> bool:
    """A category comes again in its column, and a name only if the whole header does."""
    first, below = np.split(cells.texts_between(rows[0], rows[-1]), [1])
    same = below == first
    return bool((same[~same.all(axis=1)] & (first != "")).any())
