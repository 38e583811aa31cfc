"""A grid of cells, and what each of them looks like when taken alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum

import numpy as np
from duckdb import DuckDBPyRelation
from numpy.typing import NDArray

from islands.tables.database import Database
from islands.tables.options import TableOptions

Rows = NDArray[np.intp]

MISSING = ("?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N")
# Missing among numbers, in any letter case, but among words "Na" is sodium and "-" is a class.
PLACEHOLDERS = ("na", "n/a", "n.a.", "nan", "null", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}")
FORMULA_ERRORS = ("#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")
SYMBOL = r"[$€£¥₹%]"

_SPACE = r"[\s\p{Z}\x{FEFF}\x{200B}]"
_GROUP_SEPARATOR = r"[\p{Z}'\x{2019}]"


class Kind(IntEnum):
    """The order matters: cells from MISSING on are filled, and those from NUMBER on are numbers."""

    ABSENT = 0  # Its row ended before it.
    BLANK = 1
    MISSING = 2
    PLACEHOLDER = 3
    WORD = 4
    NUMBER = 5  # The same under either decimal mark.
    ZERO_PADDED = 6
    POINT = 7  # 1.5 and 1,234,567 are numbers only if the decimal mark is a point.
    COMMA = 8
    POINT_OR_THOUSANDS = 9  # 1.234
    COMMA_OR_THOUSANDS = 10


def _number_pattern(mark: str, other_mark: str) -> str:
    separator = f"(?:[{other_mark}]|{_GROUP_SEPARATOR})"
    # Groups of two are Indian: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:{separator}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return rf"[+-]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


# bare() leaves a number without its spaces and symbol, and with - for brackets or the minus sign, chr(8722).
# Of the markers and numbers, only the likes of NA and inf begin with a letter. Bit 32 makes a letter lower case.
_MACROS = rf"""
CREATE MACRO trimmed(cell) AS
    if(regexp_full_match(cell, '[ -~]*'), trim(cell), regexp_replace(cell, '^{_SPACE}+|{_SPACE}+$', '', 'g'));
CREATE MACRO tidy(cell) AS nfc_normalize(trimmed(cell));
CREATE MACRO without_symbol(cell) AS regexp_replace(cell, '^([(+-]?){SYMBOL}{_SPACE}?|{_SPACE}?{SYMBOL}(\)?)$', '\1\2');
CREATE MACRO unbracketed(cell) AS regexp_replace(cell, '^\((\d[\d.,]*)\)$', '-\1');
CREATE MACRO initial(cell) AS ascii(cell) | 32;
CREATE MACRO surely_word(cell) AS initial(cell) BETWEEN 97 AND 122 AND initial(cell) NOT IN (ascii('n'), ascii('i'));
CREATE MACRO bare(cell) AS unbracketed(without_symbol(replace(trimmed(cell), chr(8722), '-')));
CREATE MACRO ungrouped(cell, separator) AS
    regexp_replace(replace(cell, separator, ''), $${_GROUP_SEPARATOR}$$, '', 'g');
"""

# Most cells are plain numbers, and cost one regular expression. The others are left as ABSENT for the second query.
_IS_PLAIN = """(regexp_full_match(cell, '-?(?:0|[1-9][0-9]*)(?:[.,][0-9]+)?')
    AND (len($markers) = 0 OR NOT list_contains($markers, cell)))"""
_PLAIN_CELLS = f"""
WITH judged AS (
    SELECT cell, CASE
        WHEN {_IS_PLAIN} IS NOT TRUE THEN {Kind.ABSENT}
        WHEN contains(cell, '.') THEN {Kind.POINT}
        WHEN contains(cell, ',') THEN {Kind.COMMA}
        ELSE {Kind.NUMBER} END::UTINYINT AS kind
    FROM (SELECT unnest(cells) AS cell FROM grid))
SELECT kind,
    CASE kind WHEN {Kind.ABSENT} THEN 'nan'::DOUBLE WHEN {Kind.COMMA} THEN replace(cell, ',', '.')::DOUBLE
        ELSE cell::DOUBLE END AS number,
    CASE kind WHEN {Kind.POINT} THEN strlen(cell) - instr(cell, '.') = 3
        WHEN {Kind.COMMA} THEN strlen(cell) - instr(cell, ',') = 3 ELSE false END AS three_decimals
FROM judged
"""
_OTHER_CELLS = rf"""
WITH stripped AS (
    SELECT cell, CASE WHEN NOT surely_word(cell) THEN bare(cell) END AS core
    FROM (SELECT unnest(list_select(cells, $columns)) AS cell FROM grid)
    WHERE {_IS_PLAIN} IS NOT TRUE),
judged AS (
    SELECT cell, core, CASE
        WHEN cell IS NULL THEN {Kind.ABSENT}
        WHEN len($markers) > 0 AND list_contains($markers, tidy(cell)) THEN {Kind.MISSING}
        WHEN core IS NULL THEN {Kind.WORD}
        WHEN core = '' THEN if(trimmed(cell) = '', {Kind.BLANK}, {Kind.WORD})
        WHEN list_contains($missing, core) THEN {Kind.MISSING}
        WHEN list_contains($placeholders, lower(core)) THEN {Kind.PLACEHOLDER}
        WHEN regexp_full_match(core, '[+-]?[1-9][0-9]{{0,2}}[.,][0-9]{{3}}')
            THEN if(contains(core, '.'), {Kind.POINT_OR_THOUSANDS}, {Kind.COMMA_OR_THOUSANDS})
        WHEN regexp_full_match(core, '0[0-9]+') THEN {Kind.ZERO_PADDED}
        WHEN regexp_full_match(core, $point) THEN if(regexp_matches(core, '[.,]'), {Kind.POINT}, {Kind.NUMBER})
        WHEN regexp_full_match(core, $comma) THEN {Kind.COMMA}
        WHEN regexp_full_match(core, '(?i)[+-]?inf(?:inity)?') THEN {Kind.NUMBER}
        ELSE {Kind.WORD} END::UTINYINT AS kind
    FROM stripped)
SELECT kind,
    CASE WHEN kind < {Kind.NUMBER} THEN 'nan'::DOUBLE ELSE coalesce(try_cast(
        CASE WHEN kind IN ({Kind.COMMA}, {Kind.COMMA_OR_THOUSANDS}) THEN replace(ungrouped(core, '.'), ',', '.')
            ELSE ungrouped(core, ',') END
        AS DOUBLE), 'nan'::DOUBLE) END AS number,
    if(kind < {Kind.NUMBER}, 0, greatest(0, unicode(regexp_extract(cell, '{SYMBOL}'))))::USMALLINT AS symbol
FROM judged
"""


def store_grid(texts: DuckDBPyRelation) -> None:
    """With a list per row, a query plans each expression once, not once per column."""
    texts.project("[*COLUMNS(*)] AS cells").create("grid")


class Cells:
    """Judges what `store_grid` has put in the database.

    `numbers` takes the mark in 1.234 or 1,234 as decimal. `symbols` has the code point of a number's currency or
    percent sign, or 0. `place` words a row's position as the user would look for it, such as "line 7".
    """

    def __init__(self, database: Database, width: int, options: TableOptions, place: Callable[[int], str]) -> None:
        self._connection, self.place = database.connection, place
        self.missing_numbers = options.missing_numbers
        self._connection.execute(_MACROS)
        markers = [marker.strip() for marker in options.missing if marker.strip()]
        plain = self._connection.execute(_PLAIN_CELLS, {"markers": markers}).fetchnumpy()
        kinds, numbers, three_decimals = (np.asarray(values).reshape(-1, width) for values in plain.values())
        sizes = np.abs(numbers[three_decimals])
        three_decimals[three_decimals] = (sizes >= 1) & (sizes < 1000)
        kinds[three_decimals] += Kind.POINT_OR_THOUSANDS - Kind.POINT
        self.kinds: NDArray[np.uint8] = kinds
        self.numbers: NDArray[np.float64] = numbers
        self.symbols: NDArray[np.uint16] = np.zeros(kinds.shape, np.uint16)
        if (others := kinds == Kind.ABSENT).any():
            self._judge(others, markers, options.not_missing)

    def _judge(self, others: NDArray[np.bool_], markers: list[str], not_missing: Sequence[str]) -> None:
        kept = {marker.lower() for marker in not_missing}
        parameters = {
            "columns": (np.flatnonzero(others.any(axis=0)) + 1).tolist(),
            "markers": markers,
            "missing": [marker for marker in MISSING if marker not in not_missing],
            "placeholders": [marker for marker in PLACEHOLDERS + FORMULA_ERRORS if marker not in kept],
            "point": _number_pattern(".", ","),
            "comma": _number_pattern(",", "."),
        }
        judged = self._connection.execute(_OTHER_CELLS, parameters).fetchnumpy()
        self.kinds[others], self.numbers[others], self.symbols[others] = judged.values()

    def trust_numbers(self, stored_as_numbers: NDArray[np.bool_]) -> None:
        """A number that the file stores as one has no decimal mark to doubt."""
        self.kinds[stored_as_numbers & (self.kinds >= Kind.NUMBER)] = Kind.NUMBER

    def row_texts(self, row: int) -> list[str]:
        return list(self.texts_between(row, row)[0])

    def texts_between(self, first_row: int, last_row: int) -> NDArray[np.object_]:
        rows = f"FROM grid LIMIT {last_row - first_row + 1} OFFSET {first_row}"
        texts = self._tidied(f"SELECT unnest(cells) AS cell FROM ({rows})")
        return texts.reshape(-1, self.kinds.shape[1])

    def rows_equal_to(self, row: int) -> Rows:
        query = f"SELECT rowid FROM grid WHERE cells = (SELECT cells FROM grid WHERE rowid = {row})"
        return np.asarray(self._connection.execute(query).fetchnumpy()["rowid"])

    def column_texts(self, columns: Sequence[int]) -> dict[int, NDArray[np.object_]]:
        if not columns:
            return {}
        texts = self._tidied(
            f"SELECT unnest(list_select(cells, {[c + 1 for c in map(int, columns)]})) AS cell FROM grid"
        )
        return dict(zip(columns, texts.reshape(-1, len(columns)).T, strict=True))

    def _tidied(self, cells_query: str) -> NDArray[np.object_]:
        query = f"SELECT coalesce(tidy(cell), '') AS text FROM ({cells_query})"
        return np.asarray(self._connection.execute(query).fetchnumpy()["text"], dtype=object)
