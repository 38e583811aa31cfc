import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from sklearn.pipeline import Pipeline

from islands import load_run
from islands.runtime.progress import Progress
from tests.cli.factories import QUICK, customers, learn, predict, printed, tune, untidy

# Notes how many rows each fit has, and the mean that scaling left of their first column.
SPY = """
from sklearn.tree import DecisionTreeClassifier

class Spy(DecisionTreeClassifier):
    def fit(self, X, y):
        with open("fits.log", "a") as log:
            print(len(y), round(abs(X[:, 0].mean()), 6), file=log)
        return super().fit(X, y)
"""
BY_SPY = ["--model", "spy.Spy", "--space", "space.toml"]


@pytest.fixture
def spy(shell, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    shell.write("spy.py", SPY)
    shell.write("space.toml", "max_depth = { integer = [1, 500] }")
    return lambda: [line.split() for line in Path("fits.log").read_text().splitlines()]


def test_only_without_a_budget_does_it_stop_at_a_perfect_score(shell):
    shell.write("easy.csv", "x,y\n" + "".join(f"{row % 2},{'ab'[row % 2]}\n" for row in range(40)))
    command = ["tune", "easy.csv", "--target", "y", "--model", "tree", "--json"]
    first, longer = shell.islands(*command).json, shell.islands(*command, "--evaluations", 3).json
    assert (first["cv_score"], first["trials"], first["stop_reason"]) == (1, 1, "target")
    assert (longer["trials"], longer["best_params"]) == (3, first["best_params"])


def test_an_untidy_table_gives_a_tested_model_and_a_run(shell):
    values = tune(shell, untidy(), "--json", target="LEFT", model="boosting").json
    assert (values["task"], values["classes"]) == ("classification", ["maybe", "no", "yes"])
    assert (values["rows"], values["rows_without_target"], values["test_rows"]) == (157, 3, 31)
    assert values["ignored_columns"].keys() == {"customer_id", "email", "notes"}
    assert values["columns"]["joined"] == "date"
    assert min(values["test_score"], values["default_test_score"]) > 0.8
    result = load_run("run")
    assert values["cv_score"] == result.best_score
    assert {f"model__{name}": value for name, value in values["best_params"].items()} == result.best_params
    assert result.records[0].outcome.refined, "the number of rounds was not staged"
    status = shell.islands("status", "run", "--json").json
    assert (status["state"], status["best_params"]) == ("finished", values["best_params"])


def test_the_text_names_the_task_and_tells_the_two_scores_apart(shell):
    out = tune(shell, customers(), target="spend", model="svm").out
    assert "regression of 'spend'" in out
    assert "optimistic" in out
    assert "on 24 rows that the search never saw" in out
    assert printed(predict(shell, customers()))["prediction"].corr(customers()["spend"]) > 0.9


def test_the_search_sees_no_test_row_and_each_fold_has_its_own_scaling(shell, spy):
    assert learn(shell, "tune", customers(100), *BY_SPY, *QUICK).status == 0
    assert sorted(int(rows) for rows, _ in spy()) == [40, 40, 40, 40, 80, 80, 100]
    assert {mean for _, mean in spy()} == {"0.0"}


def test_the_same_command_resumes_and_another_gets_its_own_folder(shell):
    def run(*options):
        return learn(shell, "tune", customers(), "--model", "tree", "--folds", 2, "--json", *options).json

    first, again, longer = run("--evaluations", 2), run("--evaluations", 2), run("--evaluations", 3)
    assert first == again
    assert (longer["run_dir"], longer["trials"]) == (first["run_dir"], 3)
    assert run("--evaluations", 1, "--seed", 1)["run_dir"] != first["run_dir"]


def test_a_resumed_run_keeps_its_first_seed(shell):
    first = tune(shell, customers(), "--json", "--seed", 7).json
    assert tune(shell, customers(), "--json").json == first


def test_another_runs_model_is_never_overwritten(shell):
    tune(shell, customers())
    before = Path("run/model.pickle").read_bytes()
    tune(shell, customers(seed=1)).refused("Changed: the data")
    tune(shell, customers(), model="linear").refused("the model")
    learn(shell, "rules", customers(), "--run-dir", "run").refused("the command")
    assert Path("run/model.pickle").read_bytes() == before
    Path("run/model.json").unlink()
    tune(shell, customers()).refused("model.pickle already exists")
    Path("run/model.pickle").unlink()
    unfinished = tune(shell, customers(seed=1))
    unfinished.refused("different problem", "--run-dir")
    assert "--problem-id" not in unfinished.err


def test_nested_cross_validation_tests_every_row_once(shell):
    values = tune(shell, customers(), "--nested", "--json").json
    assert (values["test_rows"], len(values["test_scores"])) == (120, 2)
    assert [len(load_run(path).records) for path in ("run", "run/nested/1", "run/nested/2")] == [2, 2, 2]


def test_a_choice_of_models_starts_from_each_ones_defaults(shell):
    options = ["--model", "linear,knn", "--model", "tree", "--evaluations", 3, "--folds", 2, "--json"]
    values = learn(shell, "tune", customers().drop(columns="spend"), *options).json
    assert values["model"] == values["best_params"]["model"] == "tree"
    assert values["test_score"] == values["default_test_score"]
    assert len({params["model"] for params in load_run(values["run_dir"]).params}) == 3
    assert shell.islands("status", values["run_dir"], "--json").json["best_params"] == values["best_params"]
    exported = printed(shell.islands("export", values["run_dir"]))
    assert set(exported["param_model"]) == {"linear", "knn", "tree"}
    assert exported["param_C"].count() == 1


def test_a_space_file_uses_the_estimators_own_names(shell):
    shell.write("space.toml", 'kernel = ["poly"]\ndegree = { integer = [2, 3], when = { kernel = ["poly"] } }')
    values = tune(shell, customers(), "--space", "space.toml", "--json", target="spend", model="sklearn.svm.SVR").json
    assert values["best_params"].keys() == {"kernel", "degree"}


def test_xgboost_takes_text_labels_and_a_class_that_some_folds_lack(shell):
    pytest.importorskip("xgboost")
    table = untidy()
    assert tune(shell, table, "--json", model="xgboost").json["counts"]["failed"] == 0
    assert set(printed(predict(shell, table))["prediction"]) == {"no", "yes"}


def test_groups_keep_a_model_from_passing_by_memory(shell):
    table = customers(30).assign(left=["yes", "no"] * 15, person=range(30)).loc[list(range(30)) * 4]
    values = tune(shell, table, "--group-column", "Person", "--test-size", 0.4, "--json").json
    assert values["ignored_columns"] == {"person": "names the groups"}
    assert values["test_rows"] == 48
    assert values["test_score"] < 0.9


def test_in_time_order_the_latest_rows_are_the_test(shell):
    table = untidy().dropna(subset="left").assign(left=lambda t: t["joined"].str[3:5].astype(int) + 0.5)
    values = tune(shell, table, "--time-column", "joined", "--json").json
    assert (values["task"], values["split"]) == ("regression", "in order of 'joined'")
    assert values["test_score"] < 0, "a tree cannot foresee a month that it has not met"


def test_when_every_trial_fails_it_exits_with_1(shell):
    shell.write("space.toml", "max_depth = [-1, -2]")
    done = tune(shell, customers(), "--space", "space.toml", "--json")
    assert (done.status, done.json["state"], done.json["test_score"]) == (1, "failed", None)
    assert "max_depth" in done.err


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--target", "lefft"], "Did you mean 'left'"),
        (["--target", "plan", "--task", "regression"], "holds text"),
        (["--target", "spend", "--task", "classification"], "too many for classification"),
        (["--model", "forrest"], "random-forest"),
        (["--model", "sklearn.naive_bayes.GaussianNB"], "--space"),
        (["--model", "sklearn.nothing.Here"], "Cannot import"),
        (["--model", "sklearn.decomposition.PCA"], "neither"),
        (["--model", "SVR", "--scoring", "f1"], "asks for regression"),
        (["--model", "tree", "--space", "space.toml"], "Invalid parameter 'x' for estimator DecisionTreeClassifier"),
        (["--model", "auto", "--space", "space.toml"], "one model"),
        (["--scoring", "acuracy"], "Did you mean accuracy"),
        (["--target", "plan", "--scoring", "f1"], "cannot be computed"),
        (["--time-column", "plan"], "holds text"),
        (["--time-column", "age", "--group-column", "plan"], "not by both"),
        (["--group-column", "left"], "is the target"),
        (["--drop", "age", "--drop", "plan", "--drop", "spend"], "no column to learn from"),
        (["--test-size", 0.001], "too few"),
        (["--nested", "--test-size", 0.5], "no --test-size"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(shell, options, phrase):
    learn(shell, "tune", customers(), *options).refused(phrase)
    assert not Path("runs").exists()


@pytest.mark.usefixtures("own_signals")
def test_a_signal_exits_with_75_and_saves_no_half_tuned_model(shell, monkeypatch):
    monkeypatch.setattr(Progress, "update", lambda _: os.kill(os.getpid(), signal.SIGTERM))
    done = learn(shell, "tune", customers(), "--time", "5m", "--run-dir", "run", "--json")
    assert (done.status, done.json["state"], done.json["test_score"]) == (75, "stopped", None)
    predict(shell, customers()).refused("no saved model")


@pytest.mark.usefixtures("own_signals")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 75), (signal.SIGINT, 130)])
def test_a_signal_in_the_final_fit_saves_nothing_even_if_the_model_shrugs_it_off(shell, monkeypatch, number, status):
    fit = Pipeline.fit

    def interrupted_fit(self, X, y):
        if len(y) == 120:
            with suppress(KeyboardInterrupt):  # as MLPClassifier does
                signal.raise_signal(number)
        return fit(self, X, y)

    monkeypatch.setattr(Pipeline, "fit", interrupted_fit)
    done = tune(shell, customers())
    assert (done.status, done.out, Path("run/model.pickle").exists()) == (status, "", False)
    assert "NOT FINISHED" in done.err


@pytest.mark.mpi
def test_ranks_print_once_and_repeat_no_fit(shell, spy):
    customers(100).to_csv("data.csv", index=False)
    # As under the `islands` script, Python does not put the current folder on any rank's path.
    command = ["tune", "data.csv", "--target", "left", *BY_SPY, *QUICK, "--json"]
    done = shell.finish(shell.start(*command, ranks=2, env={"PYTHONSAFEPATH": "1"}))
    assert (done.status, done.json["trials"]) == (0, 2), done
    assert sorted(int(rows) for rows, _ in spy()) == [40, 40, 40, 40, 80, 80, 100]


@pytest.mark.parametrize("options", [[], ["--nested"]])
def test_repeat_after_failed_final_fit_only_fits_and_predict_rejects_the_old_model(shell, monkeypatch, options):
    table = customers()
    # The defaults lie outside this space, so the first trial has the middle value, which is too large to split.
    shell.write("space.toml", "min_samples_leaf = { ordinal = [2, 100, 101] }")
    command = ["--model", "tree", "--space", "space.toml", "--folds", 2, "--run-dir", "run", "--json", *options]
    first = learn(shell, "tune", table, *command, "--evaluations", 1).json

    def fail_to_save(*_):
        raise OSError("The final fit has failed.")

    with monkeypatch.context() as patch:
        patch.setattr("islands.models.persistence.save", fail_to_save)
        learn(shell, "tune", table, *command, "--time", "1m").refused("final fit")
    assert load_run("run").best_score > first["cv_score"]
    predict(shell, table).refused("out of date", "repeat it")

    call_directories = set(Path("run").rglob("calls/*"))
    repeated = learn(shell, "tune", table, *command, "--time", "1m").json
    assert (repeated["best_params"], repeated["stop_reason"]) == ({"min_samples_leaf": 2}, "exhausted")
    assert set(Path("run").rglob("calls/*")) == call_directories
    assert not list(Path("run").rglob("search-completed.json"))
    assert printed(predict(shell, table))["prediction"].nunique() == 2


@pytest.mark.usefixtures("own_signals")
def test_repeat_after_signal_in_final_fit_restores_the_chosen_model(shell, monkeypatch):
    command = ["--model", "linear,tree", "--folds", 2, "--run-dir", "run", "--json", "--evaluations", 2, "--time", "1m"]
    table = customers().drop(columns="spend")
    with monkeypatch.context() as patch:
        patch.setattr("islands.models.persistence.save", lambda *_: signal.raise_signal(signal.SIGTERM))
        assert learn(shell, "tune", table, *command).status == 75
    assert learn(shell, "tune", table, *command).json["model"] == "tree"
    assert not Path("run/calls/0002").exists()
