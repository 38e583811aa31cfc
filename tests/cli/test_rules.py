import signal
from pathlib import Path

import pytest

from islands import RuleSetClassifier
from tests.cli.factories import customers, learn, predict, printed, untidy


def test_rules_are_printed_tested_and_saved_as_json(shell):
    table = untidy().drop(columns="town")
    values = learn(shell, "rules", table, "--run-dir", "run", "--json").json
    assert (values["rows"], values["rows_without_target"], values["test_rows"]) == (157, 3, 31)
    assert values["test_score"] > values["majority_test_score"]
    assert str(RuleSetClassifier.from_json(Path("run/rules.json").read_text()).rules_).splitlines() == values["rules"]
    answers = printed(predict(shell, table, "--probabilities"))
    assert list(answers) == ["prediction", "probability_maybe", "probability_no", "probability_yes"]
    assert (answers["prediction"] == table["left"]).mean() > 0.9
    learn(shell, "rules", table, "--run-dir", "run", "--simplicity", 2).refused("the options")


def test_folds_test_every_row(shell):
    out = learn(shell, "rules", customers(40).drop(columns="spend"), "--folds", 2, "--max-rules", 2).out
    assert "0: IF " in out
    assert "on 40 rows" in out


def test_a_quantity_is_refused(shell):
    learn(shell, "rules", customers(), target="spend").refused("rules predict classes")


def test_a_searchs_folder_is_refused(shell):
    shell.tune()
    learn(shell, "rules", customers(), "--run-dir", "run").refused("holds a search")


@pytest.mark.usefixtures("own_signals")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 75), (signal.SIGINT, 130)])
def test_a_signal_gives_the_exit_status_of_a_stopped_run(shell, monkeypatch, number, status):
    monkeypatch.setattr(RuleSetClassifier, "fit", lambda *_: signal.raise_signal(number))
    done = learn(shell, "rules", customers())
    assert (done.status, done.out) == (status, "")


@pytest.mark.mpi
def test_ranks_print_once(shell):
    customers(40).to_csv("data.csv", index=False)
    done = shell.finish(shell.start("rules", "data.csv", "--target", "left", "--json", ranks=2))
    assert (done.status, done.json["rows"]) == (0, 40), done
