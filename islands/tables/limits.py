"""How large a table may be. It is held in memory whole, by every rank."""

from __future__ import annotations

MAX_TEXT_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 50_000_000
MAX_ROW_BYTES = 2_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000
MAX_SPARSE_CELLS = 1_000_000
MAX_CELLS_PER_FILLED_CELL = 200


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"the file is over the limit of {limit / 1e6:,.0f} MB. Use a sample of its rows, or Parquet.")


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise ValueError(f"the table is over the limit of {MAX_CELLS:,} cells. Use a sample of its rows.")


def check_density(rows: int, columns: int, filled_count: int) -> None:
    if rows * columns > max(MAX_SPARSE_CELLS, MAX_CELLS_PER_FILLED_CELL * filled_count):
        raise ValueError(
            f"the sheet's {filled_count:,} filled cells are scattered over {rows:,} rows and {columns:,} columns. "
            "Delete the cells outside the table, or copy the table to a new sheet."
        )
