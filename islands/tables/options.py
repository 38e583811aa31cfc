"""What a user can say about a file, where the file itself is ambiguous."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass

from islands.exceptions import Argument, build_value_error

_DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_DECIMAL_NAMES = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class TableOptions:
    """Settings for `read_table`, for what a file leaves ambiguous. None means that the file decides.

    Parameters
    ----------
    delimiter : str, optional
        The character that separates cells, or "comma", "semicolon", "tab" or "space".
    decimal : {"point", "comma", ".", ","}, optional
        The decimal mark.
    encoding : str, default "utf-8"
        The encoding of a text file.
    sheet : str, optional
        The name of the sheet to read from a workbook.
    header_row : int, optional
        The line with the column names, counted from 1. With 0, the columns are `column_1`, `column_2`, ...
    unit_rows : int, optional
        The number of rows to skip below the header.
    footer_rows : int, optional
        The number of rows to skip at the end.
    pad_short_rows : bool, default False
        Whether the cells that a short row lacks are missing values. Otherwise such a row is an error.
    missing : tuple of str, default ()
        Additional markers of a missing value.
    not_missing : tuple of str, default ()
        Default markers, such as "NA", to keep as text.
    text_columns : tuple of str, default ()
        Columns to read as text. Each must exist.
    number_columns : tuple of str, default ()
        Columns to read as numbers. Each must exist.

    Raises
    ------
    ValueError
        If a value is invalid.
    """

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    header_row: int | None = None
    unit_rows: int | None = None
    footer_rows: int | None = None
    pad_short_rows: bool = False
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()
    number_columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # TOML gives lists, and numbers where text is meant.
        for name in ("missing", "not_missing", "text_columns", "number_columns"):
            given = getattr(self, name)
            self._set(name, tuple(map(str, given if isinstance(given, list | tuple) else [given])))
        for name, spellings in (("delimiter", _DELIMITER_NAMES), ("decimal", _DECIMAL_NAMES), ("sheet", {})):
            if (given := getattr(self, name)) is not None:
                self._set(name, spellings.get(str(given), str(given)))
        self._check()

    @property
    def missing_numbers(self) -> list[float]:
        """A marker such as -999 also stands for -999.0."""
        return [float(marker) for marker in self.missing if re.fullmatch(r"[+-]?(\d+(\.\d+)?|inf)", marker)]

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise build_value_error("{delimiter} must be one character, 'tab' or 'space', not {!r}.", self.delimiter)
        if self.decimal not in (None, ".", ","):
            raise build_value_error("{decimal} must be 'point' or 'comma', not {!r}.", self.decimal)
        for name in ("header_row", "unit_rows", "footer_rows"):
            if (count := getattr(self, name)) is not None and (type(count) is not int or count < 0):
                raise build_value_error("{} must be an integer >= 0, not {!r}.", Argument(name), count)
        if not isinstance(self.pad_short_rows, bool):
            raise ValueError(f"pad_short_rows must be true or false, not {self.pad_short_rows!r}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except (LookupError, TypeError):
            template = "{encoding} {!r} is unknown. Try utf-8, utf-16 or windows-1252."
            raise build_value_error(template, self.encoding) from None
