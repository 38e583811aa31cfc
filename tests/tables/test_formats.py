import datetime
import os
import tempfile

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from islands.tables import TableOptions, read_table, write_table


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_gives_what_its_csv_gives(tmp_path, read):
    rows = [["Survey"], [], [None, "x", "n", "ok", "day"], [None, 1.234, 5, True, datetime.date(2024, 1, 31)]]
    path = workbook(tmp_path / "data.xlsx", data=[*rows, [None, "2,5", "NA", False, None]])
    with pytest.warns(UserWarning, match="row 3 as the header"):
        table = read_table(path)
    pd.testing.assert_frame_equal(table, read("x,n,ok,day\n1.234,5,true,2024-01-31\n2.5,,false,\n"))
    pd.testing.assert_frame_equal(table, read_table(path, TableOptions(header_row=3)))


def test_sheets(tmp_path):
    first, second = [["a", "b"], [1, 2]], [["c", "d"], [3, 4]]
    path = workbook(tmp_path / "two.xlsx", First=first, Second=second)
    with pytest.raises(ValueError, match=r"'First', 'Second'.*with sheet"):
        read_table(path)
    assert list(read_table(path, TableOptions(sheet="second"))) == ["c", "d"]
    with pytest.warns(UserWarning, match="'Data'"):
        assert list(read_table(workbook(tmp_path / "notes.xlsx", Notes=[["Read me"]], Data=first))) == ["a", "b"]


def test_parquet_columns_follow_the_same_rules(tmp_path):
    path = tmp_path / "it's [1].parquet"
    write_table(pd.DataFrame({" zip": [1234.0, np.nan], "x": ["1.234", "?"], "id": [2**53 + 1, 0], "ok": True}), path)
    table = read_table(path, text_columns=["zip"]).fillna(-1)
    assert table.to_dict("list") == {"zip": ["1234", -1], "x": [1.234, -1], "id": [2**53 + 1, 0], "ok": ["True"] * 2}


def test_a_missing_marker_among_stored_numbers(tmp_path):
    path = tmp_path / "data.parquet"
    write_table(pd.DataFrame({"x": [1.125, -999.0], "y": ["0,5", "1,5"]}), path)
    table = read_table(path, TableOptions(missing=["-999"])).fillna(-1)
    assert table.to_dict("list") == {"x": [1.125, -1], "y": [0.5, 1.5]}


@pytest.mark.parametrize(("name", "cause"), [("data.xlsx", "not a workbook"), ("data.parquet", "not a Parquet")])
def test_a_wrong_suffix(read, name, cause):
    with pytest.raises(ValueError, match=cause):
        read("a,b\n1,2\n", name)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("name", ["job=17", "c0=1", "a[1]", "a*", "a?"])
def test_paths_are_neither_partitions_nor_patterns(tmp_path, monkeypatch, name, suffix):
    (directory := tmp_path / name).mkdir()
    (tmp_path / "a1").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    write_table(pd.DataFrame({"job": [9]}), tmp_path / "a1" / f"a1{suffix}")
    write_table(pd.DataFrame({"job": [1, 2], "x": ["a", "b"]}), directory / f"{name}{suffix}")
    assert read_table(directory / f"{name}{suffix}").to_dict("list") == {"job": [1, 2], "x": ["a", "b"]}


@pytest.mark.parametrize("name", ["a\\[1]", os.fsdecode(b"caf\xe9")], ids=["backslash", "Latin-1"])
def test_parquet_path_may_hold_any_character(tmp_path, name):
    (directory := tmp_path / name).mkdir()
    write_table(pd.DataFrame({"x": [1]}), directory / "data.parquet")
    assert read_table(directory / "data.parquet").to_dict("list") == {"x": [1]}


def test_parquet_names_skip_the_fields_of_nested_columns(tmp_path):
    relation = duckdb.sql("SELECT {'a': 1, 'b': ['x']} AS nested, ['y'] AS items, 2 AS last")
    relation.write_parquet(str(tmp_path / "data.parquet"))
    assert list(read_table(tmp_path / "data.parquet")) == ["nested", "items", "last"]
