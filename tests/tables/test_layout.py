import pytest

pytestmark = pytest.mark.filterwarnings("error")

BODY = "name,x,y\nann,1,10\nbob,2,20\ncy,4,40\n"
EXPECTED = {"name": ["ann", "bob", "cy"], "x": [1, 2, 4], "y": [10, 20, 40]}


@pytest.mark.parametrize("title", ["Survey\n\n", "Survey,,\n,,\n", "Survey, 2024\nBy us\n", "# a\n" * 6, "sep=,\n"])
def test_a_title_is_left_out_with_a_warning(read, title):
    with pytest.warns(UserWarning, match=f"line {title.count(chr(10)) + 1} as the header"):
        assert read(title + BODY).to_dict("list") == EXPECTED


def test_a_title_as_wide_as_the_table_needs_the_header_row(read):
    content = "Survey,north,spring\n\n" + BODY
    with pytest.raises(ValueError, match=r"'x' in line 3.*header_row"):
        read(content)
    assert read(content, header_row=3).to_dict("list") == EXPECTED


def test_a_file_with_no_header_loses_no_row(read):
    with pytest.raises(ValueError, match="header_row=0"):
        read("5.1,a\n4.9,b\n")
    assert read("5.1,a\n4.9,b\n", header_row=0).to_dict("list") == {"column_1": [5.1, 4.9], "column_2": ["a", "b"]}


def test_consecutive_numbers_are_names(read):
    assert list(read("2019,2020,2021\n5,3,8\n")) == ["2019", "2020", "2021"]


@pytest.mark.parametrize("footer", ["Total,7,70\n", "\nSource: us\n", "TOTAL:,7,\n* estimated,,\n"])
def test_a_footer_is_left_out_with_a_warning(read, footer):
    with pytest.warns(UserWarning, match="footer_rows=0"):
        assert read(BODY + footer).to_dict("list") == EXPECTED


def test_totals_without_a_label(read):
    with pytest.warns(UserWarning, match="totals"):
        assert len(read("a,b\n" + "1,2\n" * 12 + "12,24\n")) == 12


def test_footer_rows_overrule_the_guess(read):
    assert len(read(BODY + "Total,7,70\n", footer_rows=0)) == 4
    assert read(BODY + "Made by us, in May\n", footer_rows=1).to_dict("list") == EXPECTED


@pytest.mark.parametrize("rows", ["mean,1,2\nmean,3,4\n", "dan,,\n"])
def test_rows_that_resemble_a_footer_are_kept(read, rows):
    assert len(read(BODY + rows)) == 3 + rows.count("\n")


def test_short_rows_are_padded_only_on_request(read):
    content = 'a,b,c\n"x\ny",2,3\n\nz,5\nw,7,8\n'
    with pytest.raises(ValueError, match=r"line 5 has 2 of .*pad_short_rows=True"):
        read(content)
    assert read(content, pad_short_rows=True)["c"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize("content", ["a,b\n1,2\n3,4,5\n6,7\n", "a,b\n1,5,x\n2,5,y\n", "a\n1,5\n2,5\n"])
def test_rows_longer_than_the_header_are_refused(read, content):
    with pytest.raises(ValueError, match=r"(with|give) delimiter"):
        read(content)


def test_empty_and_repeated_names(read):
    with pytest.warns(UserWarning, match="'x_2_', 'column_4'"):
        assert list(read("x,x,x_2,,y\n1,2,3,4,5\n")) == ["x", "x_2_", "x_2", "column_4", "y"]


def test_a_saved_index_is_no_feature(read):
    with pytest.warns(UserWarning, match="numbers the rows"):
        assert list(read(",x\n0,5\n1,7\n")) == ["x"]


@pytest.mark.parametrize(("content", "cause"), [("", "empty"), (",,\n", "empty"), ("a,b\n", "no rows")])
def test_no_rows(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


def test_a_header_that_lacks_its_last_name_above_words_costs_no_row(read):
    body = "cat,small,yes\ndog,large,no\ncat,large,no\n"
    with pytest.warns(UserWarning, match="empty or repeated name"):
        assert read("kind,size,\n" + body)["column_3"].tolist() == ["yes", "no", "no"]
    with pytest.raises(ValueError, match="header_row=1 or header_row=2"):
        read("kind,,\n" + body)


def test_a_title_above_words(read):
    body = "name,town,job\nann,Rome,cook\nbob,Oslo,cook\n"
    for title in ("Survey,,\n", "Survey, 2024\n", "Survey,2024,\n,,\n"):
        with pytest.warns(UserWarning, match="as the header"):
            assert list(read(title + body)) == ["name", "town", "job"]
    with pytest.raises(ValueError, match="either line 1 or line 2"):
        read("Survey,2024,\n" + body)


@pytest.mark.parametrize("dashes", ["-,-,-", ",[-],\N{EN DASH}", ":---,---,==="])
def test_dashes_below_the_header_are_no_row(read, dashes):
    with pytest.warns(UserWarning, match="line 2, which has only dashes"):
        assert read(BODY.replace("\n", f"\n{dashes}\n", 1)).to_dict("list") == EXPECTED


def test_unit_rows_overrule_the_guess_and_a_dash_can_be_a_label(read):
    with_units = BODY.replace("\n", "\n-,kg,m\n", 1)
    with pytest.raises(ValueError, match="unit_rows=1"):
        read(with_units)
    assert read(with_units, unit_rows=1).to_dict("list") == EXPECTED
    assert len(read("a,b\n-,-\n1,2\n", unit_rows=0)) == len(read("a,b\n-,-\n+,-\n")) == 2


@pytest.mark.parametrize("content", [BODY, "a,b\nx,y\na,z\n"])
def test_files_that_were_joined_have_one_header(read, content):
    with pytest.warns(UserWarning, match="repeat the header"):
        assert read(content * 2).to_numpy().tolist() == read(content).to_numpy().tolist() * 2
