import json
import os
import subprocess

import pytest
from sklearn.datasets import load_wine

from tests.slurm.cluster import TWO_RANKS, quick, slow
from tests.support import ROOT

pytestmark = quick

SEARCH = """
from sklearn.datasets import load_iris
from sklearn.svm import SVC
from islands import IslandSearchCV, Real, is_root

search = IslandSearchCV(SVC(), {"C": Real(0.1, 10)}, n_iter=8, run_dir="run").fit(*load_iris(return_X_y=True))
if is_root():
    print("class", search.predict([[5, 3.5, 1.4, 0.2]]))
"""


def test_one_rank_per_core_uses_both_nodes_and_prints_once(project):
    job = project.submit("rank-per-core", project.tune(40, "--json", seconds=0.5))
    assert job.wait() == ("COMPLETED", 0)
    project.assert_exactly_spent(40)
    places = {(start.node, start.rank) for start in project.starts()}
    assert len(places) == 8
    assert {node for node, _ in places} == {"node1", "node2"}
    assert [json.loads(line)["trials"] for line in job.output.splitlines() if line.startswith("{")] == [40]


def test_one_rank_per_node_has_a_worker_per_core(project):
    job = project.submit("rank-per-node", project.tune(40, "--workers", "-1", seconds=0.5))
    assert job.wait() == ("COMPLETED", 0)
    project.assert_exactly_spent(40)
    cores = min(8, len(os.sched_getaffinity(0)))
    workers = {(result["rank"], result["worker"]) for result in project.events("result")}
    assert workers == {(rank, worker) for rank in range(2) for worker in range(cores)}


def test_each_rank_gets_one_of_the_gpus_that_slurm_granted(project):
    other = project.submit("gpus", ["sleep", 100])  # takes GPUs 0 and 1 of both nodes
    job = project.submit("gpus", project.tune(20, seconds=0.5))
    assert job.wait() == ("COMPLETED", 0)
    assert other["JobState"] == "RUNNING"
    project.assert_exactly_spent(20)
    seats = {(start.node, start.rank, start.gpus) for start in project.starts()}
    assert seats == {("node1", "0", "2"), ("node1", "1", "3"), ("node2", "2", "2"), ("node2", "3", "3")}


def test_a_scikit_learn_script_runs_unchanged(project):
    """With large libraries loaded first, the MPICH wheel's default network hangs as it starts under srun."""
    (project.folder / "search.py").write_text(SEARCH)
    job = project.submit("rank-per-node", ["python", "search.py"])
    assert job.wait(90) == ("COMPLETED", 0)
    assert job.output.count("class [0]") == 1
    assert sorted(result["trial"] for result in project.events("result")) == list(range(8))


def test_a_cancelled_job_reports_and_resumes_on_more_ranks(project):
    job = project.submit("rank-per-core", project.tune(60), TWO_RANKS)
    project.await_results(10)
    job.cancel()
    assert job.wait()[0] == "CANCELLED"
    assert project.stop_reason == "terminated"
    assert "NOT FINISHED" in job.output
    assert project.submit("rank-per-core", project.tune(60), "--ntasks-per-node=2").wait() == ("COMPLETED", 0)
    project.assert_exactly_spent(60)


def test_the_wrong_mpi_plugin_is_an_error_not_two_searches(project):
    srun = ["srun", "--nodes=2", "--mpi=none", *map(str, project.tune(4))]
    done = subprocess.run(srun, cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("The launcher started 2 tasks") == 1
    assert not (project.folder / "run").exists()


def test_doctor_under_srun_tells_the_right_plugin_from_the_wrong_one():
    def ranks(plugin):
        done = subprocess.run(["srun", "-N2", f"--mpi={plugin}", "islands", "doctor", "--json"], capture_output=True)
        return json.loads(done.stdout)["ranks"]

    right = os.environ.get("SLURM_MPI_TYPE", "pmi2")
    assert ranks(right)["found"] == "2 ranks on 2 nodes reached each other"
    assert f"srun --mpi={right}" in ranks("none")["fix"]


@slow
def test_a_signal_to_the_batch_script_stops_the_run_with_status_75(project):
    job = project.submit("rank-per-node", project.tune(500))
    project.await_results(4)
    job.cancel("--batch", "--signal=USR1")
    assert job.wait() == ("FAILED", 75)
    assert {result["state"] for result in project.events("result")} == {"complete"}


@slow
def test_a_run_stops_before_the_time_limit_and_resumes(project):
    job = project.submit("rank-per-core", project.tune(70, seconds=2), TWO_RANKS, "--time=1")
    assert job.wait() == ("FAILED", 75)
    assert project.stop_reason == "deadline"
    assert project.submit("rank-per-core", project.tune(70, seconds=2)).wait() == ("COMPLETED", 0)
    project.assert_exactly_spent(70)


@pytest.mark.parametrize("command", [["tune", "--model", "tree", "--evaluations", 12], ["rules"]])
def test_a_table_is_learned_on_both_nodes_and_reported_once(project, command):
    load_wine(as_frame=True).frame.to_csv(project.folder / "wine.csv", index=False)
    options = ["wine.csv", "--target", "target", "--run-dir", "run", "--json"]
    job = project.submit("rank-per-core", ["islands", *command, *options], TWO_RANKS)
    assert job.wait() == ("COMPLETED", 0), job.output
    (printed,) = [json.loads(line) for line in job.output.splitlines() if line.startswith("{")]
    assert printed["rows"] == 178
    assert printed["test_score"] > 0.7
    assert (project.folder / "run/model.json").exists()


def test_the_thesis_job_runs_both_studies(project):
    (project.folder / "scripts").symlink_to(ROOT / "scripts")
    small = ["--only", "diagonal 5", "--repeats", 2, "--evaluations", 1]
    table = load_wine(as_frame=True).frame.sample(30, random_state=0)[["ash", "alcohol"]]
    table.rename(columns={"alcohol": "MEDV"}).to_csv(project.folder / "boston.csv", index=False)
    job = project.submit("thesis", ["boston.csv", *small], "--ntasks=2", "--nodes=2", "--time=5")
    assert job.wait() == ("COMPLETED", 0), job.output
    for study in ("crossovers", "baselines"):
        assert "diagonal 5,1,2," in (project.folder / f"runs/thesis-{study}/summary.csv").read_text()
