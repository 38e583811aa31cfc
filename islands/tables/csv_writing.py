"""CSV in which no spreadsheet finds a formula, whether it splits lines at commas, semicolons or tabs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Spreadsheets in East Asian locales also accept the full-width forms.
_FORMULA_PREFIX = r"[=+@\-\uff1d\uff0b\uff20\uff0d]"
_NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
# A number is harmless, and so is a sign alone, which is a common class label.
_LEADING_FORMULA = re.compile(rf"(?!(?:{_NUMBER}|[+-])\Z)(?:[\s\0]*{_FORMULA_PREFIX}|\t)")
# A quote protects a cell only at the start of a field. A spreadsheet that splits at semicolons or tabs sees our quotes
# in the middle of a field, so each of these separators starts a new cell, even inside a quoted one.
_EMBEDDED_FORMULA = re.compile(rf'([;\t\n])(?!{_NUMBER}\1)(?=(?:[^\S\t\n]|["\0])*{_FORMULA_PREFIX})')
_NEEDS_QUOTES = re.compile(r'[,;\t\n"]')


def format_csv(names: Sequence[str], table: pd.DataFrame) -> str:
    """Return `table` as CSV with the header `names`. Its columns of dtype object hold text or None."""
    # Such a spreadsheet joins the cells of a line, so -1 before the text 5+A1 would give the formula -1,5+A1.
    has_leading_sign = any(
        text.startswith(("+", "-")) for _, column in table.iloc[:, :1].items() for text in _format_column(column, False)
    )
    header = [_format_text(name, names[0].startswith(("+", "-"))) for name in names]
    columns = [
        _format_column(column, has_leading_sign and index > 0) for index, (_, column) in enumerate(table.items())
    ]
    # Readers skip an empty line, so the missing value of a single column is quoted.
    return "".join((",".join(cells) or '""') + "\n" for cells in [header, *zip(*columns, strict=True)])


def _format_column(column: pd.Series, always_quote: bool) -> list[str]:
    if column.dtype == object:
        return ["" if text is None else _format_text(text, always_quote) for text in column.tolist()]
    if column.dtype in ("int64", "float64"):
        # Several times faster than astype(str). Only NaN differs from itself.
        return [repr(number) if number == number else "" for number in column.tolist()]
    return column.astype(str).where(column.notna(), "").tolist()


def _format_text(text: str, always_quote: bool) -> str:
    text = _escape_formulas(text.replace("\r\n", "\n").replace("\r", "\n"))
    return '"' + text.replace('"', '""') + '"' if always_quote or _NEEDS_QUOTES.search(text) else text


def _escape_formulas(text: str) -> str:
    return "'" * bool(_LEADING_FORMULA.match(text)) + _EMBEDDED_FORMULA.sub(r"\1'", text)
