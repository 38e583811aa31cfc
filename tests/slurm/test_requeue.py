import json
import os
import signal

import pytest

from tests.slurm.cluster import TWO_RANKS, quick, slow, slurm
from tests.support import eventually

pytestmark = [quick, pytest.mark.timeout(400)]

# Its first job finishes one fold and then hangs.
SLOW_FOLDS = """
import os, time
import numpy as np
from sklearn.dummy import DummyRegressor
from islands import IslandSearchCV, Real

class Model(DummyRegressor):
    def fit(self, X, y):
        if 0 in y and "SLURM_RESTART_COUNT" not in os.environ:
            time.sleep(300)
        with open("fits.txt", "a") as fits:
            fits.write("fit\\n")
        return super().fit(X, y)

search = IslandSearchCV(
    Model(strategy="constant"), {"constant": Real(0, 9)}, n_iter=1, cv=3, refit=False, run_dir="run"
)
search.fit(np.zeros((9, 1)), np.arange(9))
"""


def test_it_requeues_after_a_signal_and_spends_the_exact_budget(project):
    job = project.submit("requeue", project.tune(50), TWO_RANKS)
    project.await_results(10)
    job.cancel("--signal=USR1")
    assert job.wait() == ("COMPLETED", 0)
    assert job["Restarts"] == "1"
    project.assert_exactly_spent(50)


def test_it_stays_cancelled(project):
    job = project.submit("requeue", project.tune(500), TWO_RANKS)
    project.await_results(4)
    job.cancel()
    assert job.wait()[0] == "CANCELLED"
    assert job["Restarts"] == "0"
    assert project.stop_reason == "terminated"


@slow
def test_it_requeues_at_each_time_limit_until_the_budget_is_spent(project):
    job = project.submit("requeue", project.tune(110, seconds=2), TWO_RANKS, "--time=1")
    assert job.wait(350) == ("COMPLETED", 0)
    assert int(job["Restarts"]) >= 2
    project.assert_exactly_spent(110)


@slow
def test_it_gives_up_when_a_whole_job_finishes_nothing(project):
    job = project.submit("requeue", project.tune(10, seconds=300), TWO_RANKS, "--time=1")
    assert job.wait() == ("FAILED", 1)
    assert job["Restarts"] == "0"
    assert "finished no trial and no fold" in job.output


@slow
def test_a_finished_fold_is_progress(project):
    (project.folder / "search.py").write_text(SLOW_FOLDS)
    job = project.submit("requeue", ["python", "search.py"], TWO_RANKS)
    eventually(lambda: project.events("step"))
    assert not project.events("result")
    job.cancel("--signal=USR1")
    assert job.wait() == ("COMPLETED", 0)
    assert job["Restarts"] == "1"
    assert (project.folder / "fits.txt").read_text().count("fit") == 3


@slow
def test_it_requeues_when_a_rank_is_killed(project):
    job = project.submit("requeue", project.tune(50), TWO_RANKS)
    project.await_results(10)
    os.kill(json.loads((project.folder / "run/calls/0001/call.json").read_text())["pid"], signal.SIGKILL)
    assert job.wait() == ("COMPLETED", 0)
    assert job["Restarts"] == "1"
    project.assert_exactly_spent(50)


@slow
def test_it_resumes_when_slurm_requeues_it_as_on_preemption(project):
    job = project.submit("requeue", project.tune(80))
    project.await_results(10)
    slurm("scontrol", "requeue", job.id)
    assert job.wait() == ("COMPLETED", 0)
    assert job["Restarts"] == "1"
    project.assert_exactly_spent(80)


@slow
def test_it_does_not_requeue_a_run_that_fails(project):
    (project.folder / "train").write_text("#!/bin/sh\nexit 3\n")
    job = project.submit("requeue", project.tune(500), TWO_RANKS)
    assert job.wait() == ("FAILED", 1)
    assert job["Restarts"] == "0"
    assert "stop reason is all_failed" in job.output
