"""A search of library code forks the script for its workers, but only while that is safe."""

import signal

from tests.support import eventually

SETUP = """
import psutil
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier
from islands import IslandSearchCV, Real
X, y = load_iris(return_X_y=True)
model = HistGradientBoostingClassifier(max_iter=2)
def search(**options):
    options = {"n_iter": 2, "cv": 2, "random_state": 0, "refit": False, "threads": 1} | options
    return IslandSearchCV(model, {"learning_rate": Real(0.1, 1)}, **options).fit(X, y).best_score_
def has_fresh_nursery():
    return any("fork_server" in " ".join(child.cmdline()) for child in psutil.Process().children())
"""


def test_a_fork_leaves_nothing_behind_and_ends_once_openmp_has_run(launch):
    source = """
print("said once")
first = search(threads=2)
children = len(psutil.Process().children())
model.fit(X.repeat(1000, axis=0), y.repeat(1000))  # small data is fitted on one thread
report(children=children, same=bool(search(threads=2) == first), fresh=has_fresh_nursery())
"""
    job = launch(SETUP + source, env={"OMP_NUM_THREADS": "2"})
    assert job.reports() == [{"children": 0, "same": True, "fresh": True}]
    assert job.output.count("said once") == 1


def test_the_users_own_code_gets_a_fresh_process(launch):
    source = """
import xgboost
model = xgboost.XGBRegressor(n_estimators=2, objective=lambda true, guessed: (guessed - true, true * 0 + 1))
search()
report(fresh=has_fresh_nursery())
"""
    assert launch(SETUP + source).reports() == [{"fresh": True}]


def test_a_script_can_replace_its_output(launch):
    source = """
import io
sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
print("said once")
report(score=round(float(search())))
"""
    job = launch(SETUP + source)
    assert (job.reports(), job.output.count("said once")) == ([{"score": 1}], 1)


def test_forked_workers_end_with_a_killed_script(launch):
    job = launch(SETUP + "search(n_iter=None, max_time=100, n_jobs=2)")
    # The script, its nursery, and a keeper for each worker.
    eventually(lambda: len(job.ranks()) == 6)
    job.process.send_signal(signal.SIGKILL)
    assert eventually(lambda: not job.processes(), 20)
