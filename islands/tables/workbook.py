"""A sheet of an Excel or OpenDocument workbook as a grid of cells."""

from __future__ import annotations

import struct
import warnings
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from python_calamine import CalamineError

from islands.exceptions import build_value_error, format_message
from islands.tables import limits
from islands.tables.cells import Cells, store_grid
from islands.tables.database import Database
from islands.tables.names import find_column, listed
from islands.tables.options import TableOptions
from islands.tables.sparse_workbook import FilledCells, SparseWorkbook

# So many empty rows or columns separate two blocks of cells.
MIN_BLOCK_GAP = 100
MAX_STRAY_CELLS = 10
_DAMAGED_FILE_ERRORS = (CalamineError, zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError)


def load_workbook(database: Database, path: Path, options: TableOptions) -> Cells:
    limits.check_bytes(path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
    try:
        sheet_name, filled = _choose_sheet(SparseWorkbook(path.read_bytes()), options.sheet)
    except _DAMAGED_FILE_ERRORS as error:
        raise ValueError(f"this is not a workbook that can be read: {error}.") from None
    filled = filled.select(filled.rows >= (options.header_row or 0) - 1)
    if not filled.values.size:
        raise build_value_error("the sheet {!r} has no rows to read. Check {sheet} and {header_row}.", sheet_name)
    if (is_stray := _find_stray_cells(filled)).any():
        references = listed(list(map(_format_reference, filled.rows[is_stray], filled.columns[is_stray])))
        warnings.warn(f"Left out the cell(s) {references}, far from the table in sheet {sheet_name!r}.", stacklevel=1)
        filled = filled.select(~is_stray)

    # Empty rows matter only as a separator, but the number of a column can become its name.
    rows, columns = _close_gaps(filled.rows, 1), _close_gaps(filled.columns, MIN_BLOCK_GAP)
    shape = int(rows.max()) + 1, int(columns.max()) + 1
    limits.check_shape(*shape)
    limits.check_density(*shape, len(filled.values))
    texts, is_number = np.full(shape, "", dtype=object), np.zeros(shape, dtype=bool)
    texts[rows, columns] = np.frompyfunc(_as_text, 1, 1)(filled.values)
    is_number[rows, columns] = [isinstance(value, float) for value in filled.values.tolist()]
    sheet_rows = np.zeros(len(texts), dtype=int)
    sheet_rows[rows] = filled.rows
    store_grid(database.connection.from_df(pd.DataFrame(texts, dtype=object).add_prefix("c")))
    cells = Cells(database, shape[1], options, lambda row: f"row {sheet_rows[row] + 1}")
    cells.trust_numbers(is_number)
    return cells


def _choose_sheet(workbook: SparseWorkbook, name: str | None) -> tuple[str, FilledCells]:
    if name is not None:
        name = find_column(workbook.sheet_names, name, noun="sheet")
        return name, workbook.read_cells(name)
    sheets = {name: cells for name in workbook.visible_sheet_names if (cells := workbook.read_cells(name)).values.size}
    if not sheets:
        raise ValueError("the workbook is empty.")
    # A sheet of one column is notes.
    tables = [name for name, cells in sheets.items() if np.ptp(cells.columns[~_find_stray_cells(cells)])] or [*sheets]
    if len(tables) > 1:
        raise build_value_error("the sheets {} all hold data. Choose with {sheet}.", listed(tables))
    if len(sheets) > 1:
        message = format_message("Read the sheet {!r}, the only one with several columns ({sheet}).", tables[0])
        warnings.warn(message, stacklevel=1)
    return tables[0], sheets[tables[0]]


def _find_stray_cells(cells: FilledCells) -> NDArray[np.bool_]:
    is_stray = np.zeros(len(cells.values), dtype=bool)
    # Leaving out a distant column can leave a single cell in a distant row.
    for indices in (cells.rows, cells.columns, cells.rows):
        is_stray[~is_stray] = _find_stray_indices(indices[~is_stray])
    return is_stray


def _find_stray_indices(indices: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Mark the cells of small, distant blocks with one cell per index. A distant row or column of data has more."""
    distinct, inverse, counts = np.unique(indices, return_inverse=True, return_counts=True)
    blocks = np.cumsum(np.diff(distinct, prepend=distinct[0]) > MIN_BLOCK_GAP)
    sizes = np.bincount(blocks, counts)
    is_stray = (sizes == np.bincount(blocks)) & (sizes <= MAX_STRAY_CELLS)
    is_stray[sizes.argmax()] = False
    return is_stray[blocks][inverse]


def _close_gaps(indices: NDArray[np.int64], max_gap: int) -> NDArray[np.int64]:
    """Renumber `indices` so that each run of over `max_gap` unused ones shrinks to one."""
    distinct, inverse = np.unique(indices, return_inverse=True)
    steps = np.diff(distinct, prepend=-1)
    return (np.where(steps > max_gap + 1, 2, steps).cumsum() - 1)[inverse]


def _format_reference(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _as_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
