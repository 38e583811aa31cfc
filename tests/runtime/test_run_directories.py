import json
import math
import shutil
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from islands import (
    Integer,
    IslandSearchCV,
    NoResultError,
    ProblemMismatchError,
    Real,
    RunFolderError,
    load_run,
    optimize,
)
from islands.runs import calls
from islands.runs.replay import DamagedJournalWarning

SPACE = {"x": Real(0, 1), "shape": [(1, 2), None, "é\n", True], "n": Integer(1, 5, when={"shape": [None]})}
STORED = Path(__file__).parent / "stored" / "format-1"


def objective(params):
    return params["x"] / (params["x"] < 0.8)


def run(folder, budget, space=SPACE, objective=objective, **options):
    options = {"direction": "maximize", "seed": 0, "workers": 0, "screening": False, "progress": False} | options
    return optimize(objective, space, max_evaluations=budget, run_dir=folder, **options)


def journal(folder, call=1):
    return folder / "calls" / f"{call:04d}" / "rank-0.jsonl"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_loaded_run_equals_the_result(tmp_path):
    result = run(tmp_path, 40)
    loaded = load_run(tmp_path)
    assert loaded.trials.equals(result.trials)
    assert (loaded.best_params, loaded.stop_reason) == (result.best_params, "max_evaluations")
    assert set(loaded.trials.state) == {"complete", "failed"}


def test_a_folder_of_format_1_opens_whole_and_resumes(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    stored = load_run(folder)
    results = [e for e in map(json.loads, journal(folder).read_text().splitlines()) if e["event"] == "result"]
    assert stored.trials.param_x.tolist() == [event["params"]["x"] for event in results]
    assert len(results) == 8
    assert run(folder, 12, problem_id="sample").trials[:8].score.equals(stored.trials.score)


def test_stored_folds_without_a_number_are_known_by_their_place(tmp_path):
    folder, (X, y) = shutil.copytree(f"{STORED}-folds", tmp_path / "run"), load_diabetes(return_X_y=True)
    options = {"n_iter": 7, "cv": 3, "n_jobs": 0, "problem_id": "ridge", "run_dir": folder}
    table = IslandSearchCV(Ridge(), {"alpha": Real(1e-3, 100, log=True)}, **options).fit(X, y).cv_results_
    for row, ran in enumerate([3, 1, 3, 3, 3]):
        real = [*cross_val_score(Ridge(**table["params"][row]), X, y, cv=3)[:ran], math.nan, math.nan][:3]
        assert [table[f"split{fold}_test_score"][row] for fold in range(3)] == pytest.approx(real, nan_ok=True)


def test_a_choice_is_stored_by_index_and_label_and_loading_runs_no_code(tmp_path):
    class Sly:
        def __repr__(self):
            return f"open({str(tmp_path / 'ran')!r}, 'w')"

    run(tmp_path, 2, {"model": [SVC(C=3), Sly()]}, lambda params: 0)
    assert '"model":{"index":0,"label":"SVC(C=3)"}' in journal(tmp_path).read_text()
    assert set(load_run(tmp_path).trials.param_model) == {"SVC(C=3)", repr(Sly())}
    assert not (tmp_path / "ran").exists()


def test_a_spent_budget_evaluates_nothing_more(tmp_path):
    first = run(tmp_path, 10)
    assert run(tmp_path, 10).trials.equals(first.trials)
    assert run(tmp_path, 4).trials.equals(first.trials)


@given(st.floats(0, 1))
def test_a_journal_cut_anywhere_resumes_with_every_intact_record(tmp_path_factory, share):
    folder = tmp_path_factory.mktemp("run")
    whole = run(folder, 6, initial=[{"x": 0.5, "shape": True}])
    text = journal(folder).read_bytes()
    kept = text[: int(share * len(text))]
    journal(folder).write_bytes(kept)
    intact = sum(b'"event":"result"' in line and line.endswith(b'"worker":0}') for line in kept.splitlines())
    assert load_run(folder).records == [
        r._replace(candidate=r.candidate._replace(genome=list(r.candidate.genome))) for r in whole.records[:intact]
    ]
    resumed = run(folder, 9, initial=[{"x": 0.5, "shape": True}])
    assert resumed.records[:intact] == whole.records[:intact]
    assert load_run(folder).trials.trial.tolist() == list(range(9))


@pytest.mark.parametrize("damage", [lambda line: line.replace(b"0", b"1", 9), lambda line: b"\0\xff" * 9 + b"\n"])
def test_a_damaged_line_is_reported_and_the_rest_loads(tmp_path, damage):
    run(tmp_path, 6)
    lines = journal(tmp_path).read_bytes().splitlines(keepends=True)
    lines[5] = damage(lines[5])
    journal(tmp_path).write_bytes(b"".join(lines))
    with pytest.warns(DamagedJournalWarning, match=r"rank-0\.jsonl, line 6"):
        assert load_run(tmp_path).trials.trial.tolist() == [0, 1, 3, 4, 5]
    with pytest.warns(DamagedJournalWarning):
        assert len(run(tmp_path, 6).trials) == 6


def test_a_folder_copied_through_windows_loads(tmp_path):
    result = run(tmp_path, 6)
    for path in (journal(tmp_path), tmp_path / "run.json"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_run(tmp_path).trials.equals(result.trials)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"direction": "minimize"}, "the direction"),
        ({"direction": "minimize", "problem_id": "mine"}, "the direction"),
        ({"space": SPACE | {"x": Real(0, 2)}}, "the space's parameter `x`"),
        ({"space": SPACE | {"shape": [None, (1, 2), "é\n", True]}}, "the space's parameter `shape`"),
        ({"objective": lambda params: 1}, "the code of the objective"),
    ],
)
def test_another_problem_is_refused_and_the_folder_left_alone(tmp_path, change, named):
    run(tmp_path, 3)
    before = snapshot(tmp_path)
    with pytest.raises(ProblemMismatchError, match=f"Changed: {named}.*warm start"):
        run(tmp_path, 6, **change)
    assert snapshot(tmp_path) == before


def test_a_run_in_which_nothing_worked_makes_way_for_its_cure(tmp_path):
    def needs_file(params):
        return len((tmp_path / "data").read_text())

    for broken in (lambda params: params["typo"], needs_file):
        with pytest.raises(NoResultError):
            run(tmp_path / "run", 5, objective=broken)
    (tmp_path / "data").write_text("abc")
    assert run(tmp_path / "run", 5, objective=needs_file).trials.score.tolist() == [3] * 5
    kept = [load_run(folder).trials.error[0] for folder in sorted((tmp_path / "run" / "failed").iterdir())]
    assert ["typo" in kept[0], "FileNotFoundError" in kept[1]] == [True, True]


def test_infinite_scores_and_broken_text_survive(tmp_path):
    def extreme(params):
        if params["x"] < 0.3:
            raise OSError("\udcff")
        return float("inf" if params["x"] < 0.6 else "-inf")

    trials = run(tmp_path, 3, objective=extreme, initial=[{"x": x, "shape": True} for x in (0, 0.5, 1)]).trials
    assert load_run(tmp_path).trials.equals(trials)
    assert trials.score.nunique(dropna=False) == 3


def test_the_best_of_a_loaded_run_can_start_another(tmp_path):
    space = {"model": [SVC(C=1), SVC(C=3)]}
    run(tmp_path / "old", 2, space, lambda params: params["model"].C)
    initial = [load_run(tmp_path / "old").best_params]
    assert run(tmp_path / "new", 1, space, lambda params: 0, initial=initial).best_params["model"] is space["model"][1]


def test_problem_id_stands_in_for_the_code(tmp_path):
    run(tmp_path, 3, problem_id="a")
    assert len(run(tmp_path, 5, objective=lambda params: 1, problem_id="a").trials) == 5
    for other, named in [("b", "problem_id"), (None, "problem_id, which was 'a'")]:
        with pytest.raises(ProblemMismatchError, match=rf"Changed: {named}\."):
            run(tmp_path, 7, problem_id=other)


def test_what_is_no_run_folder_says_so(tmp_path):
    with pytest.raises(RunFolderError, match="does not exist"):
        load_run(tmp_path / "absent")
    with pytest.raises(RunFolderError, match=r"has no run\.json"):
        load_run(tmp_path)
    for text, cause in [('{"format": 99}', "later release"), ("[1]", "not written by islands"), ("{", "damaged")]:
        (tmp_path / "run.json").write_text(text)
        with pytest.raises(RunFolderError, match=cause):
            run(tmp_path, 3)
    with pytest.raises(RunFolderError, match="Cannot write"):
        run(tmp_path / "run.json" / "inside", 3)


@pytest.fixture
def from_another_node(monkeypatch):
    monkeypatch.setattr(calls, "BEAT_INTERVAL", 0.05)
    monkeypatch.setattr(calls, "WATCHED_SECONDS", 1.0)
    nodes = iter(range(10**6))
    monkeypatch.setattr(calls, "_machine", lambda: str(next(nodes)))


@pytest.mark.usefixtures("from_another_node")
def test_a_heartbeat_keeps_out_a_job_on_another_node(tmp_path):
    def second_job(trial):
        assert load_run(tmp_path).stop_reason == "running"
        with pytest.raises(RunFolderError, match="in use by a live job"):
            run(tmp_path, 9)

    assert len(run(tmp_path, 1, callbacks=[second_job]).trials) == 1


@pytest.mark.usefixtures("from_another_node")
def test_a_dead_job_on_another_node_does_not_block_a_resume(tmp_path):
    run(tmp_path, 2)
    (journal(tmp_path).parent / "end.json").unlink()
    (journal(tmp_path).parent / "heartbeat").write_text(str(time.time()))
    assert len(run(tmp_path, 4).trials) == 4


@pytest.mark.usefixtures("from_another_node")
def test_a_job_that_was_taken_for_dead_stops_and_loses_nothing(tmp_path):
    def suspended(trial):
        if trial.id == 0:
            (journal(tmp_path).parent / "heartbeat").unlink()
            run(tmp_path, 3, seed=1)
            time.sleep(0.3)

    with pytest.raises(RunFolderError, match="in use"):
        run(tmp_path, 10**6, callbacks=[suspended])
    written = sum(journal(tmp_path, call).read_text().count('"event":"result"') for call in (1, 2))
    assert load_run(tmp_path).trials.trial.nunique() == written >= 3
