import csv
import io
import re

import duckdb
import numpy as np
import pandas as pd
import pytest

from islands.tables import read_table, write_table


def test_text_that_a_spreadsheet_would_compute_is_marked_as_text(tmp_path):
    formulas, harmless = (
        ["=1+1", "+A1", "-2+3", "@SUM(1)", "\tx", " =1"],
        ["-1.5e-3", "-", "a=b", "a\nb", "1;-2;3", "é"],
    )
    write_table(pd.DataFrame({"=name": formulas + harmless, "n": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "n"]
    assert rows == [[text, "-1.5"] for text in [f"'{formula}" for formula in formulas] + harmless]


def test_a_carriage_return_begins_no_row(capsys):
    write_table(pd.DataFrame({"a": ["50%\r=1"]}), None)
    assert capsys.readouterr().out == 'a\n"50%\n\'=1"\n'


def test_a_byte_order_mark_only_where_excel_needs_it(tmp_path):
    path = tmp_path / "out.csv"
    write_table(pd.DataFrame({"a": ["e"]}), path)
    assert path.read_bytes() == b"a\ne\n"
    write_table(pd.DataFrame({"a": ["é"]}), path)
    assert path.read_bytes() == "a\né\n".encode("utf-8-sig")


def test_parquet_keeps_types_names_and_text(tmp_path):
    objects = {"mixed": [1, "a"], "a.b": [(1, 2), ()], "n": [3, np.nan], "ok": [True, None], "error": [None, None]}
    frame = pd.DataFrame(objects, dtype=object).assign(text=["=1", ""], score=[np.nan, -0.5])
    write_table(frame, tmp_path / "out.parquet")
    stored = duckdb.connect().read_parquet(str(tmp_path / "out.parquet"))
    assert stored.columns == list(frame)
    assert list(map(str, stored.types)) == ["VARCHAR", "VARCHAR", "BIGINT", "BOOLEAN", "VARCHAR", "VARCHAR", "DOUBLE"]
    assert stored.fetchall() == [("1", "[1, 2]", 3, True, None, "=1", None), ("a", "[]", None, None, None, "", -0.5)]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failed_write_leaves_the_old_file(tmp_path, name):
    class Unprintable:
        def __str__(self):
            raise RuntimeError

    (tmp_path / name).write_text("old")
    with pytest.raises(RuntimeError):
        write_table(pd.DataFrame({"a": [Unprintable()]}), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def parse_csv(text, delimiter):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def test_formula_after_a_semicolon_is_escaped_and_quoted(capsys):
    write_table(pd.DataFrame({"n": [1, 2], "x;=A1": ["a;=1+1;", "a;b"]}), None)
    assert capsys.readouterr().out.splitlines() == ['n,"x;\'=A1"', '1,"a;\'=1+1;"', '2,"a;b"']


@pytest.mark.parametrize("column_count", [1, 3])
def test_no_delimiter_finds_a_formula_in_random_text(capsys, column_count):
    rng = np.random.default_rng(column_count)
    pieces = [";", ",", "\t", "\n", "\r", '"', " ", "a", "=F", "+F", "-F", "@F"]
    rows = [["".join(rng.choice(pieces, rng.integers(1, 6))) for _ in range(column_count)] for _ in range(2000)]
    write_table(pd.DataFrame(rows[1:], columns=rows[0]), None)
    text = capsys.readouterr().out
    for delimiter in ",;\t":
        assert not [cell for row in parse_csv(text, delimiter) for cell in row if re.match(r"\s*[=+@-]F", cell)]
    expected = [[re.sub("\r\n?", "\n", cell) for cell in row] for row in rows]
    assert [[cell.replace("'", "") for cell in row] for row in parse_csv(text, ",")] == expected


def test_text_cannot_continue_a_negative_number_as_a_formula(capsys):
    write_table(pd.DataFrame({"n": [-1], "text": ["5+A1"]}), None)
    assert capsys.readouterr().out == 'n,text\n-1,"5+A1"\n'


def test_csv_formats_every_dtype_as_pandas_does(capsys):
    columns = {
        "float": [0.1, np.nan, 1e-20, np.inf],
        "single": np.array([0.1, np.nan, 2, 3], dtype="float32"),
        "nullable": pd.array([1, None, 2**60, 0], dtype="Int64"),
        "flag": [True, False, True, True],
        "time": pd.to_datetime(["2024-01-31 10:30", None, "2024-02-01 00:00", None]),
        "text": pd.Categorical(['say "a"', None, "a,b", ""]),
    }
    for frame in (pd.DataFrame(columns), pd.DataFrame(columns)[["float"]], pd.DataFrame(columns)[:0]):
        write_table(frame, None)
        assert capsys.readouterr().out == frame.to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_names_that_differ_only_in_case_are_read_back(tmp_path, name):
    columns = {"T": [1, 2], "t": ["a;b", "c"], "t_1": [0.5, 1.5], "é" * 100: [3, 4], "É" * 100: [5, 6]}
    write_table(pd.DataFrame(columns), tmp_path / name)
    assert read_table(tmp_path / name).to_dict("list") == columns
    assert read_table(tmp_path / name, only=["t"]).to_dict("list") == {"t": columns["t"]}


def test_parquet_rejects_repeated_names(tmp_path):
    with pytest.raises(ValueError, match="repeats 'a'"):
        write_table(pd.DataFrame([[1, 2]], columns=["a", "a"]), tmp_path / "out.parquet")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_column_name_with_a_lone_surrogate_is_escaped(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    write_table(pd.DataFrame([[1, 2], [3, 4]], columns=pd.Index(["a\udc80", "b"], dtype=object)), path)
    assert list(read_table(path).columns) == ["a\\udc80", "b"]
