import json
import signal

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

from islands import CrossValidation, Integer, NoResultError, ProblemMismatchError, Real, Strategy, compare, load_run
from islands.analysis.comparison import statistics
from islands.analysis.comparison.comparison import Comparison
from islands.analysis.comparison.runs import Run
from tests.support import eventually

SPACE = {name: Real(0, 1) for name in "abcd"}
STRATEGIES = {
    "=two $parents$": Strategy.thesis(mate={"name": "k_point", "k": 2}),
    "four": Strategy.thesis(arities=4),
    "random": "random",
    "grid": Strategy("grid", grid=3),
}


def loss(params):
    return sum((value - 0.3) ** 2 for value in params.values())


def study(objective=loss, strategies=STRATEGIES, **options):
    usual = {"direction": "minimize", "max_evaluations": 40, "repeats": 3, "workers": 0, "progress": False}
    return compare(objective, SPACE, strategies, **usual | options)


def made_of(weight=1.0, threshold=None, **scores):
    runs = [Run(name, n, row, len(row), 0.0) for name, rows in scores.items() for n, row in enumerate(rows, 1)]
    return Comparison(runs, weight, [2, 4], threshold, {})


@pytest.mark.parametrize("sign", [1, -1])
def test_runs_that_never_reach_the_threshold_are_counted(sign):
    scores = sign * np.array([[1, 5, 2, 7], [np.nan, 2, 6, 1], [1, 2, 3, 2], [4, 1, 1, 1]])
    early, last = made_of(sign, 5 * sign, only=[*scores[:3], scores[3, :1]]).summary.to_dict("records")
    assert (early["effectiveness"], early["success_rate"], early["efficiency"]) == (3.25 * sign, 0.25, 2)
    assert (last["effectiveness"], last["worst"], last["reached"]) == (5 * sign, 3 * sign, 2)
    assert last["efficiency"] == (2 + 3 + 4 + 4) / 4
    assert last["effectiveness_high"] - last["effectiveness"] == pytest.approx(3.1824 * np.sqrt(10 / 3) / 2, rel=1e-4)
    assert [last["success_rate_low"], last["success_rate_high"]] == pytest.approx([0.15, 0.85], abs=1e-3)


def test_tests_are_paired_and_corrected():
    # Repeats differ far more than strategies do, so only a paired test can tell these apart.
    luck = 100 * np.arange(8.0)[:, None]
    noise = np.array([1, -2, 3, -4, 5, -6, 7, -8])[:, None]
    tests = made_of(plain=luck, better=luck + 20 + noise / 10, same=luck + noise).tests
    assert tests[["ahead", "behind", "wins", "significant"]].to_numpy().tolist() == [
        ["better", "plain", 8, True],
        ["better", "same", 8, True],
        ["plain", "same", 4, False],
    ]
    assert tests.p[0] == pytest.approx(2 / 2**8)
    assert tests.p_corrected[0] == pytest.approx(3 * 2 / 2**8)
    assert statistics.holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_a_study_shares_first_populations_resumes_and_saves(tmp_path):
    study(run_dir=tmp_path, first_populations=2, max_evaluations=25, repeats=2)
    comparison = study(run_dir=tmp_path, first_populations=2, threshold=0.05, checkpoints=[20])
    firsts = {(run.strategy, run.repeat): tuple(run.scores[:20]) for run in comparison.runs if run.strategy != "grid"}
    assert {firsts[name, repeat] for name, repeat in firsts if repeat != 2} == {firsts["random", 1]}
    assert firsts["four", 2] == firsts["random", 2] != firsts["random", 1]
    assert comparison.runs[6].scores[20:] != comparison.runs[8].scores[20:]
    assert comparison.costs.evaluations.tolist() == [40, 40, 40, 81]
    assert comparison.cuts == {"=two $parents$": ("k-point", 2), "four": ("diagonal", 3)}

    calls = len(list(tmp_path.glob("*/*/calls/*")))
    again = study(run_dir=tmp_path, first_populations=2, threshold=0.05, checkpoints=[20])
    assert len(list(tmp_path.glob("*/*/calls/*"))) == calls
    pd.testing.assert_frame_equal(again.summary, comparison.summary)
    with pytest.raises(ProblemMismatchError, match="the code of the objective"):
        study(lambda params: 0.0, run_dir=tmp_path)

    assert all(path.stat().st_size for path in comparison.save(tmp_path))
    table = pd.read_csv(tmp_path / "best-so-far.csv")
    assert not table.strategy.str.startswith("=").any()
    last = table[(table.strategy == "four") & (table.repeat == 3)].best
    assert last.tolist() == pytest.approx(load_run(next(tmp_path.glob("four-*/003-*"))).trials.score.cummin().tolist())
    lines = comparison.plot_cut_points().axes[1].containers
    effectiveness = comparison.summary.set_index(["strategy", "evaluations"]).effectiveness
    assert lines[1][0].get_xydata()[0] == pytest.approx([3, effectiveness["four", 40]], abs=0.07)


def test_a_stored_study_is_found_under_the_names_that_it_was_given(tmp_path):
    study(strategies={"two": {"preset": "thesis", "mate": "k_point"}}, repeats=1, max_evaluations=1, run_dir=tmp_path)
    assert [str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*")] == ["two-685a99c8/001-01f1cb"]


def test_runs_without_a_feasible_point_are_counted_and_their_problem_is_kept(tmp_path):
    def seldom(params):
        return {"score": params["b"], "violation": params["a"] - 0.05}

    options = {"max_evaluations": 10, "repeats": 8, "threshold": 1, "run_dir": tmp_path}
    strategies = {"random": "random", "thesis": Strategy.thesis(population_size=8)}
    comparison = study(seldom, strategies, constraint=lambda params: params["c"] < 0.9, **options)
    for row in comparison.summary.itertuples():
        assert 0 < row.scored == row.reached < row.runs == 8
        assert 0 < row.effectiveness <= row.worst < 1
    assert comparison.tests.p.notna().all()
    assert comparison.save(tmp_path)
    options |= {"repeats": 1, "run_dir": tmp_path / "hopeless"}
    assert study(lambda params: {"score": 0, "violation": 1}, ["random"], **options).summary.scored.tolist() == [0]
    with pytest.raises(ProblemMismatchError):
        study(seldom, ["random"], **options)
    with pytest.raises(NoResultError, match="ZeroDivisionError"):
        study(lambda params: 1 / 0)


def test_a_cross_validation_has_the_defaults_as_a_member(tmp_path):
    problem = CrossValidation(DecisionTreeClassifier(min_samples_leaf=7), *load_iris(return_X_y=True), cv=2)
    space = {"min_samples_leaf": Integer(1, 50), "ccp_alpha": Real(0, 0.5)}
    comparison = compare(problem, space, ["thesis"], max_evaluations=21, repeats=1, workers=0, run_dir=tmp_path)
    assert comparison.costs.steps.tolist() == [42]
    result = load_run(next(tmp_path.glob("thesis-*/001-*")))
    assert result.trials.origin.tolist() == ["given"] * 20 + ["bred"]
    assert result.params[19] == {"min_samples_leaf": 7, "ccp_alpha": 0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategies": {"ok": "thesis", "mine": {"mate": "diagnal"}}}, "strategy 'mine'.*Did you mean 'diagonal'"),
        ({"strategies": {"mine": Strategy.thesis(mate="diagonal")}}, "strategy 'mine'.*5 parents, 4 genes"),
        ({"strategies": "thesis"}, "strategies must look like"),
        ({"strategies": {"random": {}}}, "Add preset = 'random'"),
        ({"repeat": 3}, "Did you mean 'repeats'"),
        ({"direction": None}, "give direction"),
        ({"repeats": 0}, "repeats must be"),
        ({"checkpoints": [50]}, "past the budget of 40"),
        ({"first_populations": [[dict.fromkeys(SPACE, 2)]]}, "outside the space"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        study(run_dir=tmp_path / "study", **options)
    assert not (tmp_path / "study").exists()


STUDY = """
evaluations = 30
repeats = 4
threshold = 1.5

[problem]
objective = "task:score"
direction = "maximize"
settings = { pause = 0.01 }

[space]
x = { real = [0, 1], sigma = 0.2 }
y = { real = [0, 1] }

[strategies]
one-point = { preset = "thesis", mate = "k_point" }
random = "random"
"""
TASK = """
import os, time
def score(params, pause):
    time.sleep(pause)
    with open("calls", "a") as file:
        file.write(f"{os.getpid()}\\n")
    return params["x"] + params["y"]
"""


@pytest.mark.mpi
@pytest.mark.slow
def test_a_study_file_spreads_over_ranks_and_survives_a_kill(launch, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "task.py").write_text(TASK)
    command = {"source": "from islands.cli.main import main; main()", "args": ["compare", "study.toml", "--json"]}
    killed = launch(**command, ranks=2)
    calls = tmp_path / "calls"
    eventually(lambda: calls.exists() and len(calls.read_text().split()) > 70)
    killed.signal_all(signal.SIGKILL, killed.processes())
    killed.wait()
    job = launch(**command, ranks=2)
    assert job.wait() == 0, job.output
    (printed,) = [json.loads(line) for line in job.output.splitlines() if line.startswith("{")]
    assert [(row["strategy"], row["runs"]) for row in printed["summary"]] == [("one-point", 4), ("random", 4)]
    assert 240 <= len(calls.read_text().split()) <= 242
    assert all((tmp_path / name).exists() for name in printed["files"])


def test_checkpoints_of_a_grid_sample_the_whole_grid():
    (run, *_) = study(lambda params: params["a"], {"grid": Strategy("grid", grid=3)}, repeats=2).runs
    assert set(run.scores[:20]) == {0, 0.5, 1}
