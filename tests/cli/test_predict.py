import json
from pathlib import Path

import pandas as pd
import pytest

from tests.cli.factories import customers, predict, printed, tune, untidy


def rewrite_card(**changes):
    card = Path("run/model.json")
    card.write_text(json.dumps(json.loads(card.read_text()) | changes))


def test_columns_are_matched_by_name(shell):
    table = customers().drop(columns="spend")
    tune(shell, table)
    expected = printed(predict(shell, table))
    assert (expected["prediction"] == table["left"]).mean() > 0.95
    shuffled = table.assign(extra="x")[["extra", "plan", "age"]].rename(columns=str.upper)
    assert printed(predict(shell, shuffled)).equals(expected)
    predict(shell, table.drop(columns="age")).refused("lacks 'age'")
    predict(shell, table.assign(age="old")).refused("must hold numbers")


@pytest.mark.parametrize("model", ["linear", "tree"])
def test_every_row_gets_an_answer_whatever_it_lacks(shell, model):
    tune(shell, untidy(), model=model)
    # Alone, this date is ambiguous.
    new = untidy().head(3).assign(plan="unheard of", town=None, age=None, joined="01/02/2024", customer_id="007")
    done = predict(shell, new, "--probabilities", "--keep", "customer_id", "--output", "out.csv")
    assert "In 3 rows, 'plan' has a value unseen in training: 'unheard of'" in done.err
    answers = pd.read_csv("out.csv", dtype={"customer_id": str})
    assert answers["customer_id"].tolist() == ["007"] * 3
    assert answers.filter(like="probability_").sum(axis=1).tolist() == pytest.approx([1] * 3)
    assert len(printed(predict(shell, new.assign(joined=None, plan=None)))) == 3
    predict(shell, new.assign(joined="soon")).refused("held dates")


def test_a_dropped_column_may_hold_anything(shell):
    table = customers().assign(remark=[*range(119), "see above"])
    assert tune(shell, table, "--drop", "remark", "--json").json["ignored_columns"] == {"remark": "dropped"}
    new = table.assign(unheard_of=table["remark"])
    with_units = pd.concat([pd.DataFrame("-", [0], new.columns), new])
    assert len(printed(predict(shell, with_units))) == 120


def test_markers_of_missing_values_are_those_of_training(shell):
    table = customers().drop(columns="spend").replace({"pro": "NA"})
    tune(shell, table, "--missing", -999, "--not-missing", "NA", model="linear")
    new = pd.DataFrame({"age": [-999, None, 70, 70], "plan": ["plus", "plus", "NA", None]})
    marked, empty, label, no_label = printed(predict(shell, new, "--probabilities"))["probability_yes"]
    assert marked == empty
    assert label != no_label


def test_numbered_classes_come_back_as_numbers(shell):
    table = customers().replace({"yes": 7, "no": -1})
    tune(shell, table)
    values = predict(shell, table, "--json").json
    assert values["rows"] == 120
    assert {repr(row["prediction"]) for row in values["predictions"]} == {"7", "-1"}


def test_what_cannot_be_done_is_refused(shell):
    predict(shell, customers()).refused("not a folder")
    tune(shell, customers(), target="spend")
    predict(shell, customers(), "--probabilities").refused("predicts a number")
    predict(shell, customers(), "--output", "new.csv").refused("overwrite the input")


def test_other_versions_are_named(shell):
    tune(shell, customers())
    rewrite_card(versions={"scikit-learn": "0.1"})
    done = predict(shell, customers())
    assert len(printed(done)) == 120
    assert "scikit-learn 0.1 (here" in done.err
    Path("run/model.pickle").write_bytes(b"csklearn.gone\nModel\n.")
    predict(shell, customers()).refused("Cannot load", "scikit-learn 0.1")
    rewrite_card(format=3)
    predict(shell, customers()).refused("later release")


def test_one_column_does_not_stand_for_two_that_differ_only_in_case(shell):
    table = customers().rename(columns={"age": "T", "spend": "t"})
    tune(shell, table)
    predict(shell, table.drop(columns="t")).refused("lacks 't'")
