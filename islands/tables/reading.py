"""The one way in for a table, whatever its format."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from islands.exceptions import build_value_error
from islands.tables.names import needed_columns
from islands.tables.options import TableOptions

if TYPE_CHECKING:
    import pandas as pd

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NO_OPTIONS = TableOptions()


def read_table(
    path: str | os.PathLike[str],
    options: TableOptions = _NO_OPTIONS,
    *,
    text_columns: Collection[str] = (),
    number_columns: Collection[str] = (),
    only: Collection[str] | None = None,
) -> pd.DataFrame:
    """Read a CSV, Excel or Parquet file.

    Parameters
    ----------
    path : str or path-like
        The file. Its suffix selects the format, and an unknown suffix means delimited text.
    options : TableOptions, optional
        Settings for what the file leaves ambiguous.
    text_columns : collection of str, default ()
        Columns to read as text if the file has them, so that new rows are read like the training rows.
    number_columns : collection of str, default ()
        Columns to read as numbers if the file has them.
    only : collection of str, optional
        The columns to return, which must exist. The other columns may contain anything.

    Returns
    -------
    pandas.DataFrame
        Columns of dtype int64, float64 or object (text). NaN is a missing value.

    Raises
    ------
    ValueError
        If the file is ambiguous, damaged or too large.
    OSError
        If the file cannot be read.

    Warns
    -----
    UserWarning
        If rows or columns that are not blank are skipped, or columns are renamed.
    """
    try:
        return _read(Path(path).expanduser(), options, text_columns, number_columns, only)
    except ValueError as error:
        raise build_value_error("{}: {}", path, error) from None
    except OSError as error:
        raise type(error)(f"Cannot read {path}: {error.strerror or error}.") from None


def _read(
    path: Path,
    options: TableOptions,
    text_columns: Collection[str],
    number_columns: Collection[str],
    only: Collection[str] | None,
) -> pd.DataFrame:
    import pandas as pd

    from islands.tables.columns import ColumnKinds, convert_columns
    from islands.tables.database import open_database
    from islands.tables.delimited import load_delimited
    from islands.tables.layout import find_layout
    from islands.tables.parquet import read_parquet
    from islands.tables.workbook import load_workbook

    with open_database() as database:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            return read_parquet(database, path, options, text_columns, number_columns, only)
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            cells, usual_mark = load_workbook(database, path, options), None
        else:
            cells, delimiter = load_delimited(database, path, options)
            # Where the decimal mark is a comma, the delimiter is not.
            usual_mark = "." if delimiter == "," else None
        layout = find_layout(cells, options)
        forced = ColumnKinds.of(layout.names.values(), options, text_columns, number_columns)
        wanted = needed_columns(list(layout.names.values()), only)
        return pd.DataFrame(
            convert_columns(cells, layout, set(wanted), forced, options.decimal, usual_mark), copy=False
        )
