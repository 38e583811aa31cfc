import numpy as np
import pandas as pd
import pytest

from islands.tables import read_table, write_table

pytestmark = pytest.mark.filterwarnings("error")


def column(*cells):
    return "x;other\n" + "".join(f"{cell};a\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000", "1,125"], [1234.5, 2000, 1.125]),
        (["1 234,5", "1\u202f000", "1'000"], [1234.5, 1000, 1000]),
        (["+1", "\u22122", "(3.5)", ".5", "1e-3", "-inf"], [1, -2, -3.5, 0.5, 0.001, -np.inf]),
        (["$5", "-$1,200.50", "($3)", "7"], [5, -1200.5, -3, 7]),
        (["1,1 %", "50%", "0"], [0.011, 0.5, 0]),
        (["1", "", "NA", "?", "-", "Nan", "#DIV/0!"], [1, *[np.nan] * 6]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_numbers_as_people_write_them(read, cells, expected):
    np.testing.assert_equal(read(column(*cells))["x"].tolist(), expected)


def test_an_ambiguous_mark_is_settled_by_the_option_or_another_column(read):
    with pytest.raises(ValueError, match=r"'1\.234' in line 2.*decimal='point'"):
        read(column("1.234"))
    assert read(column("1.234"), decimal="comma")["x"][0] == 1234
    assert read("x;y\n1.234;0,5\n")["x"][0] == 1234
    assert read("x;y\n1.234;0.5\n")["x"][0] == 1.234
    assert read("x,y\n1.234,a\n")["x"][0] == 1.234
    with pytest.raises(ValueError, match="decimal='point'"):
        read('x,choices\n1.234,"1,2"\n')


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (
            ["1", "2", "oops", "4"],
            {},
            r"'x' holds numbers, but has 'oops' in line 4.*missing=\['oops'].*text_columns=\['x']",
        ),
        (["1", "2", "gone", "gone", "gone"], {}, r"missing=\['gone']"),
        (["1", "None", "2"], {}, r"missing=\['None']"),
        (["1.5", "2,5"], {}, "mixes decimal marks"),
        (["1.5"], {"decimal": ","}, "no number under decimal=','"),
        (["$1", "€2"], {}, "mixes units"),
        (["12%", "13"], {}, "mixes units"),
        ([f"{n} kg" for n in range(20)], {}, r"with a unit.*text_columns=\['x']"),
        (["a"], {"number_columns": ["X"]}, "must hold numbers"),
        (["1"], {"text_columns": ["others"]}, "Did you mean 'other'"),
    ],
)
def test_numbers_are_never_silently_text(read, cells, options, message):
    with pytest.raises(ValueError, match=message):
        read(column(*cells), **options)


def test_the_options_that_settle_a_stray_word(read):
    content = column("1", "gone", "-999")
    assert read(content, missing=["gone", -999])["x"].isna().tolist() == [False, True, True]
    assert read(content, text_columns="x")["x"].tolist() == ["1", "gone", "-999"]


def test_a_number_that_marks_missing_values_counts_in_any_spelling(read):
    assert read(column("1,5", "-999,00"), missing=["-999"])["x"].isna().tolist() == [False, True]


def test_labels_survive(read):
    labels = ["None", "no", "-", "+", "Na", "%", "true", "36 months"]
    values = read(column(*labels, "NA", "?"))["x"]
    assert values.dtype == object
    assert values.fillna("missing").tolist() == [*labels, "missing", "missing"]
    assert read(column("EU", "NA"), not_missing=["NA"])["x"].tolist() == ["EU", "NA"]


def test_booleans_have_one_spelling(read):
    assert read(column("TRUE", "false"))["x"].tolist() == ["True", "False"]


def test_leading_zeros_make_codes(read):
    with pytest.warns(UserWarning, match=r"number_columns=\['x']"):
        assert read(column("01234", "98765"))["x"].tolist() == ["01234", "98765"]
    assert read(column("01", "12"), number_columns=["x"])["x"].tolist() == [1, 12]


def test_new_rows_are_read_as_the_training_rows_were(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("ZIP,note,age\n98765,,-\n")
    table = read_table(path, text_columns=["zip", "note", "absent"], number_columns=["age"])
    assert table.dtypes.tolist() == [object, object, float]
    assert table["ZIP"][0] == "98765"


@pytest.mark.parametrize("form", ["{} kg/m2", "USD {}", "R$ {}", "${}k", "[{}]", "'{}'", '="{}"'])
def test_numbers_in_a_wrapping_are_not_silently_text(read, form):
    with pytest.raises(ValueError, match="with a unit or other text"):
        read(column(*(form.format(number) for number in range(10, 30))))


def test_dates_and_codes_that_hold_a_number_are_text(read):
    forms = ["{}.03.2024", "{}/03/2024", "{}Mar2024", "room {}", "#{}", "10.0.0.{}", "A{}"]
    rows = [list("abcdefg"), *([form.format(number) for form in forms] for number in range(10, 30))]
    assert read("\n".join(map(";".join, rows))).to_numpy().tolist() == rows[1:]


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_columns_that_are_not_needed_may_hold_anything(tmp_path, name):
    write_table(pd.DataFrame({"Age": [30, 40, 50], "remark": [1, 2, "see above"]}), tmp_path / name)
    assert read_table(tmp_path / name, only=["age"]).to_dict("list") == {"Age": [30, 40, 50]}
    with pytest.raises(ValueError, match=r"lacks 'size'\. It has 'Age', 'remark'"):
        read_table(tmp_path / name, only=["age", "size"])
