import csv
import io

import duckdb

from islands import Real, load_run, optimize
from islands.tables import read_table
from tests.cli.command_runner import SEARCH
from tests.support import eventually


def test_every_trial_and_column_goes_to_standard_output(shell):
    shell.write("space.toml", "x = [-1.5, 2, '=oops']")
    shell.tune()
    done = shell.islands("export", "run")
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert (done.status, list(rows[0])) == (0, list(load_run("run").trials))
    assert {row["param_x"]: row["score"] for row in rows} == {"-1.5": "-1.5", "2": "2.0", "'=oops": ""}


def test_parquet(shell):
    shell.tune()
    assert shell.islands("export", "run", "-o", "trials.parquet") == (0, "", "Wrote 3 trials to trials.parquet.\n")
    scores = duckdb.connect().read_parquet("trials.parquet").df()["score"]
    assert scores.tolist() == load_run("run").trials["score"].tolist()


def test_a_live_run_with_no_result_yet(shell):
    shell.script("train", "touch waiting; sleep 60")
    shell.start(*SEARCH, "--evaluations", 9, "--run-dir", "run", "./train", "{x}")
    eventually((shell.folder / "waiting").exists)
    assert shell.islands("export", "run").out == ",".join(load_run("run").trials) + "\n"
    assert shell.islands("export", "run", "-o", "trials.parquet").status == 0


def test_refusals(shell):
    shell.tune()
    shell.write("run/trials/own.csv", "mine")
    (shell.folder / "link.csv").symlink_to("run/run.json")
    shell.islands("export", "nowhere").refused("not a run folder")
    shell.islands("export", "run", "-o", "trials.xlsx").refused(".csv or .parquet")
    shell.islands("export", "run", "-o", "nowhere/trials.csv").refused("Cannot write nowhere/trials.csv")
    for own in ("run/run.json", "run/trials/own.csv", "link.csv"):
        shell.islands("export", "run", "-o", own).refused("a file of the run folder")
    assert (shell.folder / "run/trials/own.csv").read_text() == "mine"


def test_names_that_differ_only_in_case_are_exported(shell):
    space = {"T": Real(0, 1), "t": Real(2, 3)}
    options = {"direction": "minimize", "max_evaluations": 2, "workers": 0, "progress": False}
    trials = optimize(lambda params: params["T"], space, run_dir="run", **options).trials
    assert shell.islands("export", "run", "-o", "trials.parquet").status == 0
    names = ["param_T", "param_t"]
    assert read_table("trials.parquet")[names].to_dict("list") == trials[names].to_dict("list")
