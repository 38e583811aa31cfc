"""Reads the filled cells of a workbook, in time and memory that follow their number.

Calamine allocates the whole rectangle around a sheet's filled cells: one cell at XFD1048576 makes it request 550 GB,
which aborts the process. So it is given a copy in which the cells of each sparse sheet are packed side by side.
"""

from __future__ import annotations

import io
import secrets
import zipfile
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from islands.tables import limits
from islands.tables.sheet_scanning import SheetFormat, get_sheet_format

# A sheet is packed if its rectangle exceeds both this area and this many positions per filled cell.
MIN_PACKED_AREA = 100_000
MIN_PACKED_SPARSITY = 4
PACKED_WIDTH = 256


class FilledCells(NamedTuple):
    """The zero-based position and the value of each cell that is not blank."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    values: NDArray[np.object_]

    def select(self, mask: NDArray[np.bool_]) -> FilledCells:
        return FilledCells(self.rows[mask], self.columns[mask], self.values[mask])


class SparseWorkbook:
    def __init__(self, content: bytes) -> None:
        # The first cell of a packed sheet is its key here. The value has the original position of each further cell.
        self._positions: dict[str, NDArray[np.int64]] = {}
        # An .xls file is no ZIP archive, and its sheets have at most 65,536 rows of 256 columns.
        if content.startswith(b"PK"):
            content = self._pack_archive(content)
        self._workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        self.sheet_names = self._workbook.sheet_names
        self.visible_sheet_names = [
            sheet.name
            for sheet in self._workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]

    def read_cells(self, sheet_name: str) -> FilledCells:
        sheet = self._workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
        limits.check_shape(sheet.height, sheet.width)
        values = np.fromiter(chain.from_iterable(sheet.to_python()), dtype=object)
        if values.size and values[0] in self._positions:
            rows, columns = self._positions[values[0]].T
            # Calamine omits the cells at the end whose values turn out to be empty.
            values = values[1 : len(rows) + 1]
            indices = _find_filled(values)
            return FilledCells(rows[indices], columns[indices], values[indices])
        indices, (first_row, first_column) = _find_filled(values), sheet.start or (0, 0)
        rows, columns = np.divmod(indices, sheet.width or 1)
        return FilledCells(first_row + rows, first_column + columns, values[indices])

    def _pack_archive(self, content: bytes) -> bytes:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            packed = {}
            for name in archive.namelist():
                if sheet_format := get_sheet_format(name):
                    member = archive.read(name)
                    if (replacement := self._pack_member(member, sheet_format)) is not member:
                        packed[name] = replacement
            if not packed:
                return content
            with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
                for name in archive.namelist():
                    copy.writestr(name, packed.get(name) or archive.read(name))
        return buffer.getvalue()

    def _pack_member(self, member: bytes, sheet_format: SheetFormat) -> bytes:
        for start, end in reversed(list(sheet_format.find_sheets(member))):
            if _is_sparse(sheet := member[start:end], sheet_format):
                member = member[:start] + self._pack_sheet(sheet, sheet_format) + member[end:]
        return member

    def _pack_sheet(self, sheet: bytes, sheet_format: SheetFormat) -> bytes:
        key = f"packed-{secrets.token_hex(16)}"
        contents = [sheet_format.encode_text_cell(key.encode())]
        positions: list[tuple[int, int]] = []
        for row, column, content, row_count, column_count in sheet_format.scan_cells(sheet):
            positions += product(range(row, row + row_count), range(column, column + column_count))
            contents += [content] * (row_count * column_count)
        self._positions[key] = np.array(positions)
        return b"".join(
            sheet_format.encode_row(row, contents[start : start + PACKED_WIDTH])
            for row, start in enumerate(range(0, len(contents), PACKED_WIDTH))
        )


def _is_sparse(sheet: bytes, sheet_format: SheetFormat) -> bool:
    if (estimate := sheet_format.estimate_area(sheet)) and not _exceeds_area(*estimate):
        return False
    height = width = cell_count = 0
    for row, column, _, row_count, column_count in sheet_format.scan_cells(sheet):
        cell_count += row_count * column_count
        if row + row_count > height:
            height = row + row_count
        if column + column_count > width:
            width = column + column_count
    limits.check_shape(cell_count, 1)
    return _exceeds_area(height * width, cell_count)


def _exceeds_area(area: int, cell_count: int) -> bool:
    return area > max(MIN_PACKED_AREA, MIN_PACKED_SPARSITY * cell_count)


def _find_filled(values: NDArray[np.object_]) -> NDArray[np.int64]:
    indices = np.flatnonzero(values != "")
    is_space = [type(value) is str and value.isspace() for value in values[indices].tolist()]
    return indices[~np.array(is_space, dtype=bool)]
