import numpy as np
import pandas as pd
import pytest

from islands.tables import find_column, split_target


def test_exact_names_come_first_then_names_that_differ_in_form():
    assert find_column(["Age", "age"], "age") == "age"
    assert find_column(["Größe cm", "x"], " GRO\u0308SSE  cm") == "Größe cm"


@pytest.mark.parametrize(
    ("name", "message"), [("AGE", "'Age', 'age'"), ("incme", "Did you mean 'Income'"), ("zzz", "are 'Age', 'age'")]
)
def test_a_name_that_finds_no_single_column(name, message):
    with pytest.raises(ValueError, match=message):
        find_column(["Age", "age", "Income"], name)


def test_rows_without_a_target_are_counted():
    X, y, without = split_target(pd.DataFrame({"x": [1, 2, 3], "Class": [0, np.nan, 1]}), "class")
    assert (X.to_dict(), y.tolist(), y.dtype, y.name, without) == ({"x": {0: 1, 1: 3}}, [0, 1], np.int64, "Class", 1)


@pytest.mark.parametrize(("table", "cause"), [({"y": [1]}, "no column"), ({"x": [1], "y": [np.nan]}, "every row")])
def test_nothing_to_learn_from(table, cause):
    with pytest.raises(ValueError, match=cause):
        split_target(pd.DataFrame(table), "y")
