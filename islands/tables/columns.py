"""Whether a column holds numbers or text, and its values."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from islands.exceptions import Argument, build_value_error, format_message, join_messages
from islands.tables.cells import SYMBOL, Cells, Kind, Rows
from islands.tables.layout import Layout
from islands.tables.names import find_column, listed, matching_columns, quoted
from islands.tables.options import TableOptions

_PROVES = {".": Kind.POINT, ",": Kind.COMMA}
_THOUSANDS_UNDER = {".": Kind.COMMA_OR_THOUSANDS, ",": Kind.POINT_OR_THOUSANDS}
# What can stand around a number: 12 kg/m2, R$ 5, USD 5, [5] or ="5", but not "room 5" or "#5".
_BEFORE = rf"""[A-Z]{{0,2}}{SYMBOL}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|Rs\.?|[\['"=<>~]{{1,2}}"""
_AFTER = r"""[^\W\d]{1,10}(?:/[^\W\d]{1,5})?\^?[23]?\.?|°[CF]?|[\]'"]"""
_WITH_UNIT = re.compile(rf"(?![+-]?[\d.,]+$)({_BEFORE})? ?[+-]?\d[\d.,]* ?({_AFTER})?")
# Up to this many values such as "36 months" or "2nd" make good categories.
_FEW_CATEGORIES = 12
_EXACT_FLOATS = 2**53
_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class ColumnKinds:
    """The columns whose kind is given, not inferred."""

    text: frozenset[str]
    numbers: frozenset[str]

    @classmethod
    def of(
        cls, names: Collection[str], options: TableOptions, text: Collection[str], numbers: Collection[str]
    ) -> ColumnKinds:
        """A name in `options` must be a column. `text` and `numbers` count where present, and take precedence."""
        typed_text, typed_numbers = (
            {find_column(names, name) for name in typed} for typed in (options.text_columns, options.number_columns)
        )
        if both := sorted(typed_text & typed_numbers):
            raise build_value_error("{} cannot be given for both {text_columns} and {number_columns}.", listed(both))
        known_text, known_numbers = (frozenset(matching_columns(names, known)) for known in (text, numbers))
        return cls(known_text | (typed_text - known_numbers), known_numbers | (typed_numbers - known_text))


def convert_columns(
    cells: Cells,
    layout: Layout,
    wanted: Collection[str],
    forced: ColumnKinds,
    decimal: str | None,
    usual_mark: str | None,
) -> dict[str, pd.Series]:
    """`decimal` is the user's word. `usual_mark` is assumed for its own ambiguous numbers if nothing else tells."""
    columns = [_Column(cells, layout.rows, position, name, forced) for position, name in layout.names.items()]
    proven = {mark for column in columns if column.numeric for mark in column.proven_marks}
    columns = [column for column in columns if column.name in wanted]
    texts = cells.column_texts([column.position for column in columns if not column.numeric])
    converted, problems = {}, []
    for column in columns:
        try:
            if column.numeric:
                converted[column.name] = pd.Series(column.numbers(decimal, proven, usual_mark))
            else:
                converted[column.name] = pd.Series(column.text(texts[column.position][layout.rows]), dtype=object)
        except ValueError as problem:
            problems.append(problem)
            if len(problems) == _PROBLEMS_SHOWN:
                break
    if problems:
        raise ValueError(join_messages("\n", problems))
    return converted


def whole_if_possible(numbers: NDArray[np.float64]) -> NDArray[np.float64] | NDArray[np.int64]:
    """Judged by value, since a spreadsheet saves 1.0 as 1."""
    whole = (np.abs(numbers) < _EXACT_FLOATS).all() and (numbers == np.rint(numbers)).all()
    return numbers.astype(np.int64) if whole else numbers


class _Column:
    def __init__(self, cells: Cells, rows: Rows, position: int, name: str, forced: ColumnKinds) -> None:
        self._cells, self._rows, self.position, self.name = cells, rows, position, name
        self._kinds = cells.kinds[rows, position]
        self._counts = counts = np.bincount(self._kinds, minlength=len(Kind))
        self._forced = name in forced.text or name in forced.numbers
        self.proven_marks = {mark for mark, kind in _PROVES.items() if counts[kind]}
        words, numbers = counts[Kind.WORD], counts[Kind.NUMBER :].sum()
        self._codes = bool(counts[Kind.ZERO_PADDED] and not counts[Kind.POINT :].any())
        only_placeholders = counts[Kind.PLACEHOLDER] and not numbers
        inferred = numbers >= words and not self._codes and not only_placeholders
        self.numeric = name in forced.numbers if self._forced else bool(inferred)

    def text(self, texts: NDArray[np.object_]) -> NDArray[np.object_]:
        if not self._forced:
            self._check_is_text(texts)
        present = self._kinds > Kind.MISSING
        texts[~present] = np.nan
        # A spreadsheet saves true as TRUE, and new rows must match those that a model was trained on.
        if all(text.lower() in ("true", "false") for text in texts[present]):
            texts[present] = [text.capitalize() for text in texts[present]]
        return texts

    def numbers(self, decimal: str | None, proven_in_file: set[str], usual_mark: str | None) -> NDArray[np.generic]:
        if self._counts[Kind.WORD]:
            raise self._stray_word()
        numbers = self._cells.numbers[self._rows, self.position]
        if mark := self._decimal_mark(decimal, proven_in_file, usual_mark):
            thousands = self._kinds == _THOUSANDS_UNDER[mark]
            numbers[thousands] = np.rint(numbers[thousands] * 1000)
        numbers[np.isin(numbers, self._cells.missing_numbers)] = np.nan
        if self._symbol(numbers) == "%":
            # Dividing would make 0.07 of 7% but 0.011000000000000001 of 1.1%.
            return whole_if_possible(np.array([float(f"{number / 100:.15g}") for number in numbers.tolist()]))
        if _EXACT_FLOATS <= np.abs(numbers).max() < 2**63 and self._counts[Kind.NUMBER] == len(numbers):
            digits = self._cells.column_texts([self.position])[self.position][self._rows]
            if all(text.removeprefix("-").isdigit() for text in digits):
                return digits.astype(np.int64)
        return whole_if_possible(numbers)

    def _check_is_text(self, texts: NDArray[np.object_]) -> None:
        words = pd.unique(texts[self._kinds == Kind.WORD])
        if self._codes:
            if self._counts[Kind.NUMBER :].sum() >= self._counts[Kind.WORD]:
                template = "Read column {!r} as text, for its leading zeros. {number_columns} undoes that."
                warnings.warn(format_message(template, self.name, number_columns=[self.name]), stacklevel=1)
        elif len(words) and len(pd.unique(texts[self._kinds >= Kind.NUMBER])) > len(words):
            raise self._stray_word()
        all_different = len(words) == self._counts[Kind.WORD] > 3
        if (len(words) > _FEW_CATEGORIES or all_different) and all(map(_WITH_UNIT.fullmatch, words)):
            units = {found.groups() for found in map(_WITH_UNIT.fullmatch, words) if found}
            if len(units) <= 3:
                example = self._example(self._kinds == Kind.WORD)
                raise self._build_error(
                    "holds numbers with a unit or other text, such as {}. Remove that, or give {text_columns}.", example
                )

    def _decimal_mark(self, decimal: str | None, proven_in_file: set[str], usual_mark: str | None) -> str | None:
        """None if it makes no difference."""
        if decimal:
            if wrong := self.proven_marks - {decimal}:
                example = self._example(self._kinds == _PROVES[wrong.pop()])
                template = "has {}, which is no number under {}. If the column is text, give {text_columns}."
                raise self._build_error(template, example, Argument("decimal", decimal))
            return decimal
        if len(self.proven_marks) == 2:
            point, comma = (self._example(self._kinds == kind) for kind in _PROVES.values())
            raise self._build_error("mixes decimal marks: {} and {}. Use one, or give {text_columns}.", point, comma)
        # The other columns and the kind of file are hints, which count only if they agree.
        hints = proven_in_file | {usual_mark} if usual_mark and proven_in_file else proven_in_file
        if len(marks := self.proven_marks or hints) == 1:
            return next(iter(marks))
        doubtful = self._kinds >= Kind.POINT_OR_THOUSANDS
        if usual_mark and not proven_in_file - {usual_mark}:
            doubtful = self._kinds == _THOUSANDS_UNDER[usual_mark]
        if doubtful.any():
            raise self._build_error(
                "has {}, whose mark could stand before decimals or between thousands. Name the decimal mark: {} or {}.",
                self._example(doubtful),
                Argument("decimal", "point"),
                Argument("decimal", "comma"),
            )
        return None

    def _symbol(self, numbers: NDArray[np.float64]) -> str:
        """The one currency or percent sign of the column."""
        symbols = self._cells.symbols[self._rows, self.position]
        if not (symbol := symbols.max()):
            return ""
        # An amount may go without its sign, but 12 beside 12% could be either.
        others = (symbols != symbol) & (np.abs(numbers) > 0 if symbol == ord("%") else symbols > 0)
        if others.any():
            examples = self._example(symbols == symbol), self._example(others)
            raise self._build_error("mixes units: {} and {}. Use one, or give {text_columns}.", *examples)
        return chr(symbol)

    def _stray_word(self) -> ValueError:
        words = self._kinds == Kind.WORD
        word = self._cells.row_texts(self._rows[words.argmax()])[self.position]
        remedies = [format_message("{missing} if that marks a missing value", missing=[word[:60]])]
        if not self._forced:
            remedies.append(format_message("{text_columns} if the column is text", text_columns=[self.name]))
        if words[0] and words.sum() == 1:
            template = "{unit_rows} if that row holds units, or {header_row} if the header is another row"
            remedies.append(format_message(template, unit_rows=1))
        if words[-1]:
            remedies.append(format_message("{footer_rows} if the last rows are totals or notes"))
        verb, advice = "must hold" if self._forced else "holds", join_messages(", or ", remedies)
        return self._build_error(
            "{} numbers, but has {}. Correct the cell, or give {}.", verb, self._example(words), advice
        )

    def _example(self, among: NDArray[np.bool_]) -> str:
        row = self._rows[among.argmax()]
        return f"{quoted(self._cells.row_texts(row)[self.position])} in {self._cells.place(row)}"

    def _build_error(self, template: str, *values: object) -> ValueError:
        return build_value_error("column {!r} " + template, self.name, *values, text_columns=[self.name])
