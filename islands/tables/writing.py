"""Writing a table as CSV or Parquet."""

from __future__ import annotations

import json
import os
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from islands.files import write_files
from islands.tables.csv_writing import format_csv
from islands.tables.reading import PARQUET_SUFFIXES

if TYPE_CHECKING:
    import pandas as pd


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """Write a table atomically as CSV or Parquet, without its index.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table. In CSV, text that a spreadsheet would evaluate as a formula is escaped.
    path : str, path-like or None
        A file that ends in .csv or .parquet, which is replaced if it exists. None writes CSV to standard output.

    Raises
    ------
    ValueError
        If `path` has another suffix, or a column name is repeated in a Parquet file.
    OSError
        If the file cannot be written.
    """
    if path is None:
        sys.stdout.write(_as_csv(frame))
        return
    destination = Path(path).expanduser()
    is_parquet = destination.suffix.lower() in PARQUET_SUFFIXES
    if not is_parquet and destination.suffix.lower() != ".csv":
        raise ValueError(f"Cannot write {path}: the name must end in .csv or .parquet.")
    content = partial(_write_parquet, frame) if is_parquet else _encode_csv(frame)
    try:
        write_files({destination.resolve(): content}, explain_errors=nullcontext)
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror or error}.") from None


def _encode_csv(frame: pd.DataFrame) -> bytes:
    text = _as_csv(frame)
    # Without a byte-order mark, Excel garbles accents.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _as_csv(frame: pd.DataFrame) -> str:
    return format_csv([_as_text(str(name)) for name in frame.columns], _with_plain_columns(frame))


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    from islands.tables.parquet_writing import write_parquet

    write_parquet([_as_text(str(name)) for name in frame.columns], _with_plain_columns(frame), path)


def _with_plain_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns by position, each of one type: numbers, booleans, times or text."""
    import pandas as pd

    columns = {}
    for position, (_, column) in enumerate(frame.reset_index(drop=True).items()):
        if column.dtype.kind == "O":
            column = column.astype(object)
            if pd.api.types.infer_dtype(column) in ("integer", "floating", "mixed-integer-float", "boolean"):
                column = column.convert_dtypes()
        if column.dtype.kind == "O":
            texts = [None if absent else _as_text(value) for value, absent in zip(column, column.isna(), strict=True)]
            column = pd.Series(texts, dtype=object)
        columns[position] = column
    return pd.DataFrame(columns)


def _as_text(value: object) -> str:
    text = json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, tuple | list) else str(value)
    # A traceback can quote a file name that is no valid Unicode.
    return text.encode(errors="backslashreplace").decode()
