"""Parquet files, whose columns have names and types already."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from islands.tables import limits
from islands.tables.cells import Cells, store_grid
from islands.tables.columns import ColumnKinds, convert_columns, whole_if_possible
from islands.tables.database import Database, escape_path, reason
from islands.tables.layout import Layout, unique_names
from islands.tables.names import needed_columns
from islands.tables.options import TableOptions

_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger", "ubigint")
_NUMBERS = (*_INTEGERS, "float", "double", "decimal", "hugeint")
_PANDAS_INDEX = "__index_level_0__"


def read_parquet(
    database: Database,
    path: Path,
    options: TableOptions,
    text_columns: Collection[str],
    number_columns: Collection[str],
    only: Collection[str] | None,
) -> pd.DataFrame:
    path.stat()  # DuckDB would speak of a pattern that matches no file.
    link = database.create_link(path)
    pattern = escape_path(link)
    try:
        file = database.connection.read_parquet(pattern, hive_partitioning=False)
        (row_count,) = file.count("*").fetchall()[0]
        limits.check_shape(row_count, len(file.columns))
        if not row_count:
            raise ValueError("the table has no rows.")
        stored_names, stored_types = _read_column_names(database, pattern), file.types
        positions = [position for position, name in enumerate(stored_names) if name != _PANDAS_INDEX]
        names = unique_names([stored_names[position] for position in positions])
        forced = ColumnKinds.of(names, options, text_columns, number_columns)
        numeric, other, stored_as_numbers = {}, {}, set()
        places, names = dict(zip(names, positions, strict=True)), needed_columns(names, only)
        for name in names:
            column, type_name = f"#{places[name] + 1}", stored_types[places[name]].id
            if type_name in _NUMBERS:
                stored_as_numbers.add(name)
            if type_name in _NUMBERS and name not in forced.text and not options.missing:
                numeric[name] = column if type_name in _INTEGERS else f"{column}::DOUBLE"
            else:
                other[name] = _as_text(column, type_name)

        columns = {}
        if numeric:
            for name, values in zip(numeric, file.project(_aliased(numeric)).fetchnumpy().values(), strict=True):
                exact = values.dtype == np.int64 and not np.ma.is_masked(values)
                columns[name] = np.asarray(values) if exact else whole_if_possible(_with_nan(values))
        if other:
            store_grid(file.project(_aliased(other)))
            cells = Cells(database, len(other), options, lambda row: f"row {row + 1}")
            cells.trust_numbers(np.array([name in stored_as_numbers for name in other]))
            layout = Layout(dict(enumerate(other)), np.arange(row_count))
            columns |= convert_columns(cells, layout, other, forced, None, usual_mark=options.decimal or ".")
    except duckdb.Error as error:
        cause = reason(error).replace(str(link), str(path))
        raise ValueError(f"this is not a Parquet file that can be read: {cause}") from None
    return pd.DataFrame({name: columns[name] for name in names})


def _read_column_names(database: Database, pattern: str) -> list[str]:
    """Return the names in the file's schema. DuckDB's relation renames those that differ only in letter case."""
    query = "SELECT name, coalesce(num_children, 0) FROM parquet_schema(?)"
    (_, column_count), *elements = database.connection.execute(query, [pattern]).fetchall()
    # The schema is a tree in depth-first order.
    names, pending_descendants = [], 0
    for name, child_count in elements:
        if pending_descendants:
            pending_descendants -= 1
        else:
            names.append(name)
        pending_descendants += child_count
    # A directory of Parquet files lists the schema of each.
    return names[:column_count]


def _with_nan(values: np.ndarray) -> np.ndarray:
    return np.ma.filled(values.astype(float), np.nan)


def _aliased(expressions: dict[str, str]) -> str:
    return ", ".join(f"{expression} AS c{position}" for position, expression in enumerate(expressions.values()))


def _as_text(column: str, type_name: str) -> str:
    """A whole number is spelled as in a workbook, with no decimals."""
    if type_name in _NUMBERS:
        return rf"regexp_replace({column}::VARCHAR, '\.0+$', '')"
    return f"{column}::VARCHAR"
