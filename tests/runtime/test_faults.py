"""Real jobs that are signalled, killed and resumed."""

import json
import signal
import time

import pytest

from islands import load_run
from tests.support import eventually

SEARCH = """
        from islands import Interrupted, Real, current_trial, optimize
        def objective(params):
            while current_trial().id >= int(os.environ.get("HOLD_FROM", 10**9)):
                time.sleep(0.05)
            time.sleep(0.02)
            return -((params["x"] - 0.3) ** 2) - (params["y"] - 0.6) ** 2
        def search(**options):
            space = {"x": Real(0, 1), "y": Real(0, 1)}
            budget = int(sys.argv[1])
            return optimize(objective, space, direction="maximize", max_evaluations=budget, run_dir="run", **options)
"""
PLAIN = SEARCH + "        report(trials=search(screening=False).trials.trial.tolist())\n"
mpi = pytest.mark.mpi


def events(folder, kind):
    lines = [line for path in folder.glob("run/calls/*/*.jsonl") for line in path.read_text().splitlines(True)]
    return [event for event in (json.loads(line) for line in lines if line.endswith("\n")) if event["event"] == kind]


def held_job(launch, tmp_path, ranks, source=PLAIN):
    """It has finished 15 of 40, and every worker is in the middle of another."""
    job = launch(source, ranks=ranks, args=[40], env={"HOLD_FROM": "15"})
    eventually(lambda: len(events(tmp_path, "start")) == len(events(tmp_path, "result")) + (ranks or 1) > 12)
    time.sleep(0.3)
    return job


@pytest.mark.parametrize(
    ("ranks", "number", "targets", "status"),
    [
        (None, signal.SIGINT, "rank", 130),
        (None, signal.SIGTERM, "everything", 75),
        pytest.param(3, signal.SIGTERM, "rank", 75, marks=mpi),
        pytest.param(2, signal.SIGUSR1, "launcher", 75, marks=mpi),
    ],
)
def test_a_signal_stops_the_run_and_the_same_command_finishes_it(launch, tmp_path, ranks, number, targets, status):
    job = held_job(launch, tmp_path, ranks)
    chosen = {"rank": job.ranks()[-1:], "everything": job.processes()[::-1], "launcher": [job.process]}[targets]
    for _ in range(1 if number == signal.SIGINT else 3):
        job.signal_all(number, chosen)
    assert job.wait() == status, job.output
    assert "NOT FINISHED" in job.output
    assert "Best score" in job.output
    assert "Traceback" not in job.output
    assert not list(tmp_path.glob("report-*"))
    stopped = load_run(tmp_path / "run")
    assert stopped.stop_reason == ("interrupted" if number == signal.SIGINT else "terminated")
    assert launch(PLAIN, ranks=ranks, args=[40]).reports()[0]["trials"] == list(range(40))
    assert set(load_run(tmp_path / "run").trials.state) == {"complete"}


def test_the_exception_carries_the_result(launch, tmp_path):
    source = """
        try:
            search()
        except Interrupted as stop:
            report(trials=len(stop.result.trials), reason=stop.result.stop_reason)
    """
    job = held_job(launch, tmp_path, None, SEARCH + source)
    job.process.terminate()
    assert job.reports() == [{"trials": 15, "reason": "terminated"}]


def test_it_stops_before_the_jobs_time_limit(launch):
    end = int(time.time()) + 15
    job = launch(PLAIN, args=[10**6], env={"SLURM_JOB_ID": "0", "SLURM_JOB_END_TIME": str(end), "PATH": ""})
    assert job.wait() == 75
    assert "before the job's time limit" in job.output


@pytest.mark.slow
def test_a_live_job_keeps_others_out_and_a_dead_one_does_not(launch, tmp_path):
    first = held_job(launch, tmp_path, None)
    second = launch(PLAIN, args=[40])
    assert second.wait() == 1
    assert f"in use by a live job (process {first.process.pid}" in second.output
    assert load_run(tmp_path / "run").stop_reason == "running"
    first.kill()
    assert load_run(tmp_path / "run").stop_reason == "killed"
    interrupted = max(events(tmp_path, "start"), key=lambda event: event["trial"])
    assert launch(PLAIN, args=[40]).reports()[0]["trials"] == list(range(40))
    assert load_run(tmp_path / "run").records[15].candidate.genome == interrupted["genome"]


@mpi
@pytest.mark.slow
def test_eight_ranks_create_one_run_which_can_be_read_while_it_runs(launch, tmp_path):
    job = launch(PLAIN, ranks=8, args=[600])
    eventually((tmp_path / "run" / "run.json").exists)
    counts = []
    while job.process.poll() is None:
        counts.append(len(load_run(tmp_path / "run").records))
        time.sleep(0.02)
    assert job.reports()[7]["trials"] == list(range(600))
    assert counts == sorted(counts)
    assert any(0 < count < 600 for count in counts)
    assert [path.name for path in (tmp_path / "run" / "calls").iterdir()] == ["0001"]


@mpi
@pytest.mark.slow
def test_evolution_goes_on_across_rank_counts(launch, tmp_path):
    earlier = []
    for ranks, budget in [(2, 30), (4, 60), (1, 70)]:
        assert launch(SEARCH + "        search(seed=0)", ranks=ranks, args=[budget]).wait() == 0
        result = load_run(tmp_path / "run")
        assert result.trials.trial.tolist() == list(range(budget))
        assert result.records[: len(earlier)] == earlier
        if earlier:
            elite = sorted(range(len(earlier)), key=lambda trial: -result.trials.score[trial])[:10]
            old_parents = {p for parents in result.trials.parents[len(earlier) :] for p in parents if p < len(earlier)}
            assert set() < old_parents <= set(elite)
        earlier = result.records


def test_a_long_candidate_resumes_from_its_missing_folds(launch, tmp_path):
    source = """
        import numpy as np
        from sklearn.dummy import DummyRegressor
        from islands import IslandSearchCV
        def fold_number(model, X, y):
            with open("fits", "a") as log:
                log.write(str(y[0]))
            while y[0] == 3 and os.environ.get("HOLD"):
                time.sleep(0.05)
            return y[0]
        search = IslandSearchCV(DummyRegressor(), {"strategy": ["mean"]}, scoring=fold_number, run_dir="run")
        table = search.fit(np.zeros((5, 1)), np.arange(5)).cv_results_
        report(folds=[table[f"split{n}_test_score"][0] for n in range(5)])
    """
    job = launch(source, env={"HOLD": "1"})
    eventually(lambda: (tmp_path / "fits").exists() and (tmp_path / "fits").read_text() == "0123")
    job.kill()
    assert launch(source).reports() == [{"folds": [0, 1, 2, 3, 4]}]
    assert (tmp_path / "fits").read_text() == "012334"


def test_a_full_disk_stops_the_run_clearly(launch, tmp_path):
    # A limit on file size gives the same short write and error as a full disk, and needs no mount.
    limit = "        import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))\n"
    job = launch(limit + PLAIN, args=[100])
    assert job.wait() == 1
    assert "Cannot write to" in job.output
    assert 10 < len(load_run(tmp_path / "run").records) < 100
    assert launch(PLAIN, args=[100]).reports()[0]["trials"] == list(range(100))
