"""Tables as they really come."""

import io

import numpy as np
import pandas as pd
import pytest

from islands import RuleSetClassifier


def fit(X, y, sample_weight=None, **options):
    return RuleSetClassifier(**{"generations": 3, "random_state": 0} | options).fit(X, y, sample_weight)


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        (["1", "2", "X"], pd.read_csv(io.StringIO("c\n1\n2\n"))),
        ([False, True, False], pd.DataFrame({"c": ["True", "False"]})),
    ],
)
def test_a_category_that_changes_type_is_refused(trained, later):
    X = pd.DataFrame({"c": trained * 30})
    with pytest.raises(ValueError, match=r"'c' holds .* where the rules have"):
        fit(X, X.c == trained[1]).predict(later)


def test_one_light_row_does_not_turn_money_into_counts():
    rng = np.random.default_rng(0)
    X, weights = rng.random((300, 5)), np.r_[1, rng.integers(1, 2000, 299)]
    assert len(fit(X, (X[:, 0] > 0.5) ^ (rng.random(300) < 0.15), weights).rules_) <= 3


def test_thirty_classes_along_one_column():
    X = np.random.default_rng(0).random((2000, 1))
    y = (X[:, 0] * 30).astype(int)
    assert fit(X[:1000], y[:1000], population_size=8, generations=30).score(X[1000:], y[1000:]) > 0.93


def test_a_rare_class_is_ranked_well_when_balanced():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    model = fit(X, rng.random(3000) < np.where(X[:, 0] > 0.7, 0.4, 0.02), class_weight="balanced")
    assert (model.predict(X) == (X[:, 0] > 0.7)).mean() > 0.97


def test_numbers_written_as_text_are_pointed_out():
    ages = np.arange(300) % 60
    with pytest.warns(UserWarning, match="'age' holds numbers as text"):
        fit(pd.DataFrame({"age": ages.astype(str)}), ages > 30)


def test_weights_do_not_disguise_an_identifier():
    X = pd.DataFrame({"id": [f"u{n}" for n in range(90)]})
    with pytest.warns(UserWarning, match="like an identifier"):
        assert len(fit(X, np.random.default_rng(0).random(90) < 0.5, np.full(90, 3)).rules_) == 1


def test_free_text_still_counts_as_missing_or_not():
    X = pd.DataFrame({"note": [f"note {n}" for n in range(120)] + [None] * 180})
    with pytest.warns(UserWarning, match="like an identifier"):
        assert fit(X, X.note.isna()).score(X, X.note.isna()) == 1


def test_a_whole_number_quantity_is_no_set_of_classes():
    with pytest.raises(ValueError, match="90 classes in 90 rows"):
        fit(np.arange(90.0)[:, None], np.arange(90) * 7)


DAYS = pd.Series(pd.date_range("2020-01-01", periods=4).repeat(10))


@pytest.mark.parametrize("days", [DAYS, DAYS.dt.date, DAYS.dt.to_period("D")])
def test_dates_of_any_type_are_refused(days):
    y = np.arange(40) > 19
    with pytest.raises(ValueError, match="'d' holds"):
        fit(pd.DataFrame({"d": days}), y)
    with pytest.raises(ValueError, match="'d' holds"):
        fit(pd.DataFrame({"d": np.arange(40)}), y).predict(pd.DataFrame({"d": days}))


@pytest.mark.parametrize(
    ("y", "printed"),
    [
        (pd.array([0, 1] * 20, "Int64"), "THEN 0 "),
        (pd.Series([np.str_("a"), np.str_("b")] * 20, dtype=object), "THEN 'a' "),
    ],
)
def test_labels_keep_their_type(y, printed):
    assert printed in str(fit(np.array([[0], [1]] * 20), y).rules_).replace("ELSE", "THEN")


def test_masked_cells_are_missing():
    X = np.ma.masked_array(np.ones((40, 1)), np.arange(40) < 15)
    assert fit(X, X.mask[:, 0]).score(X, X.mask[:, 0]) == 1
