import datetime
import warnings

import numpy as np
import pandas as pd
import pytest

from islands.tables import TableOptions, read_table
from islands.tables.sparse_workbook import SparseWorkbook
from tests.tables.workbooks import FORMATTED, write_ods, write_prefixed_xlsx, write_xlsb, write_xlsx

LAST_ROW, LAST_COLUMN = 2**20 - 1, 2**14 - 1
TABLE = pd.DataFrame({"x": np.arange(50) + 0.5, "n": np.arange(50) % 7, "label": ["yes", "no"] * 25})
WRITERS = [(write_xlsx, "xlsx"), (write_prefixed_xlsx, "xlsx"), (write_ods, "ods"), (write_xlsb, "xlsb")]


def make_cells(first_row=0, first_column=0):
    rows = [list(TABLE), *TABLE.to_numpy().tolist()]
    return {
        (row, column): value
        for row, values in enumerate(rows, first_row)
        for column, value in enumerate(values, first_column)
    }


def assert_equals_table(table):
    assert table.to_dict("list") == TABLE.to_dict("list")


@pytest.fixture(params=WRITERS, ids=lambda writer: writer[0].__name__)
def workbook_writer(request, tmp_path):
    def write_workbook(**sheets):
        write, suffix = request.param
        write(path := tmp_path / f"data.{suffix}", sheets)
        return path

    return write_workbook


@pytest.mark.parametrize(
    ("position", "reference"),
    [
        ((LAST_ROW, 19), "T1048576"),
        ((LAST_ROW, 0), "A1048576"),
        ((0, LAST_COLUMN), "XFD1"),
        ((LAST_ROW, LAST_COLUMN), "XFD1048576"),
    ],
)
def test_stray_cell_is_left_out_and_named(workbook_writer, position, reference):
    with pytest.warns(UserWarning, match=f"'{reference}', far from the table"):
        assert_equals_table(read_table(workbook_writer(Data=make_cells() | {position: 1})))


def test_distant_blank_cells_give_no_warning(workbook_writer):
    path = workbook_writer(Data=make_cells() | {(LAST_ROW, LAST_COLUMN): FORMATTED, (LAST_ROW - 1, 9000): " "})
    with warnings.catch_warnings(action="error"):
        assert_equals_table(read_table(path))


def test_stray_cell_does_not_make_another_sheet_a_table(workbook_writer):
    path = workbook_writer(Notes={(0, 0): "Read me", (LAST_ROW, LAST_COLUMN): "x"}, Data=make_cells())
    with pytest.warns(UserWarning, match="Read the sheet 'Data'"):
        assert_equals_table(read_table(path))
    assert_equals_table(read_table(path, TableOptions(sheet="Data")))


def test_distant_rows_and_columns_of_data_are_kept(workbook_writer):
    cells = {(row + 10**6 * (row == 50), column * 8000): value for (row, column), value in make_cells().items()}
    assert_equals_table(read_table(workbook_writer(Data=cells)))


def test_rows_keep_their_numbers_in_options_and_errors(workbook_writer):
    cells = make_cells(500_000, 9000) | {(0, 0): "Title", (0, 1): "2024"}
    assert_equals_table(read_table(workbook_writer(Data=cells), TableOptions(header_row=500_001)))
    with pytest.raises(ValueError, match="'unknown' in row 500011"):
        read_table(workbook_writer(Data=cells | {(500_010, 9000): "unknown"}), TableOptions(header_row=500_001))


@pytest.mark.parametrize("size", [30, LAST_COLUMN])
def test_random_cells_are_read_at_their_positions(workbook_writer, size):
    rng = np.random.default_rng(size)
    positions = map(
        tuple, (rng.integers(size, size=(30, 1, 2)) // 2 + [(0, step) for step in range(12)]).reshape(-1, 2).tolist()
    )
    cells = {
        position: [FORMATTED, "text", 2.5, 2.5, index][rng.integers(5)] for index, position in enumerate(positions)
    }
    rows, columns, values = SparseWorkbook(workbook_writer(Data=cells).read_bytes()).read_cells("Data")
    expected = {position: value for position, value in cells.items() if value is not FORMATTED}
    assert dict(zip(zip(rows, columns, strict=True), values, strict=True)) == expected


def test_packed_sheet_keeps_dates_booleans_and_formulas_without_values(tmp_path):
    values = [datetime.date(2024, 1, 31), True, "=1+1", "#DIV/0!", "a <c> & b"]
    write_xlsx(path := tmp_path / "data.xlsx", {"Data": {(row * 10**5, 30): value for row, value in enumerate(values)}})
    cells = SparseWorkbook(path.read_bytes()).read_cells("Data")
    assert dict(zip(cells.rows, cells.values, strict=True)) == {0: values[0], 10**5: True, 4 * 10**5: values[4]}


def test_scattered_cells_are_rejected(tmp_path):
    write_xlsx(path := tmp_path / "data.xlsx", {"Data": {(50 * index, 5 * index): 1 for index in range(1000)}})
    with pytest.raises(ValueError, match="1,000 filled cells are scattered"):
        read_table(path)


def test_truncated_workbook_is_rejected(workbook_writer):
    path = workbook_writer(Data=make_cells())
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="not a workbook"):
        read_table(path)
