import gzip
import re

import pytest

from islands.tables import limits, read_table

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "size,city\n1.5,Zürich\n2,Oslo\n"
EXPECTED = {"size": [1.5, 2], "city": ["Zürich", "Oslo"]}


@pytest.mark.parametrize(
    "content",
    [
        "size;city\n1,5;Zürich\n2;Oslo",
        "size\tcity\r\n1.5\tZürich\r2\tOslo\n",
        '\ufeff"size"|"city"\n"1.5"|"Zürich"\n"2"|"Oslo"\n',
        '\n size , city\n\n 1.5 , "Zu\u0308rich"\n,\n  \n2,Oslo\u00a0\n\n',
        "size,city,,\n1.5,Zürich,,\n2,Oslo\n",
    ],
)
def test_other_dialects_give_the_clean_result(read, content):
    assert read(content).to_dict("list") == EXPECTED


def test_commas_in_every_line_do_not_outvote_semicolons(read):
    assert read("size, cm;mass, g\n1,5;2,5\n3,5;4,5\n").to_dict("list") == {
        "size, cm": [1.5, 3.5],
        "mass, g": [2.5, 4.5],
    }


def test_semicolons_in_every_row_do_not_outvote_commas(read):
    assert read("n,tags\n1,a;b\n2,c;d\n").to_dict("list") == {"n": [1, 2], "tags": ["a;b", "c;d"]}


def test_spaces_separate_cells_only_on_request(read):
    with pytest.raises(ValueError, match="delimiter='space'"):
        read("a b\n1 2\n3 4\n")
    assert read("a b\n1 2\n3 4\n", delimiter="space").to_dict("list") == {"a": [1, 3], "b": [2, 4]}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "windows-1252"])
def test_another_encoding_needs_its_option(read, encoding):
    with pytest.raises(ValueError, match="encoding='windows-1252'"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).to_dict("list") == EXPECTED


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert read(packed, "data.csv.gz").to_dict("list") == EXPECTED
    with pytest.raises(ValueError, match="damaged"):
        read(packed[:-9], "data.csv.gz")


def test_quotes_hashes_and_line_breaks_stay_in_their_cells(read):
    table = read('note,n\n#one,1\n5" disk,2\n"a ""b""\nc",3\n\'tis,4\n')
    assert table["note"].tolist() == ["#one", '5" disk', 'a "b"\nc', "'tis"]


@pytest.mark.parametrize("row", ['"x,3', '3,"x'])
def test_an_unclosed_quote_swallows_no_rows(read, row):
    with pytest.raises(ValueError, match="line 3 opens a quote that never closes"):
        read(f"a,b\n1,2\n{row}\n4,5\n", pad_short_rows=True)


def test_a_long_row_far_down_is_refused_with_its_line(read):
    with pytest.raises(ValueError, match="line 302 has more cells"):
        read("a,b\n" + "1,2\n" * 300 + "1,2,3\n")


def test_a_path_is_no_pattern(read):
    read("other\n1\n", "data1.csv")
    assert read(CLEAN, "data[1].csv").to_dict("list") == EXPECTED


@pytest.mark.parametrize("name", ["absent.csv", "absent.xlsx", "absent.parquet"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=re.escape(f"{name}: No such file")):
        read_table(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_TEXT_BYTES", "MAX_CELLS", "MAX_COLUMNS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(ValueError, match="over the limit"):
        read(CLEAN)
