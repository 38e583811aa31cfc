"""Scripts and objectives that use MPI themselves, under a real mpirun."""

import subprocess

import pytest

from tests.support import MPIRUN

pytestmark = pytest.mark.mpi

IMPORT_MPI = "from mpi4py import MPI\n"
SEARCH = """
from islands import Real, is_root, optimize
def search(objective=lambda params: params["x"], **options):
    options = {"direction": "minimize", "max_evaluations": 6, "screening": False} | options
    return optimize(objective, {"x": Real(0, 1)}, **options)
"""


@pytest.mark.parametrize("imports", [SEARCH + IMPORT_MPI, IMPORT_MPI + SEARCH], ids=["islands first", "MPI first"])
def test_wildcard_receive_matches_only_the_scripts_messages(launch, imports):
    """Rank 1 goes on to the next search, and then exits, while rank 0 still receives from rank 2."""
    source = """
def receive_ranks():
    if rank() == 0:
        return sorted(MPI.COMM_WORLD.recv() for _ in range(2))
    time.sleep(0.3 * (rank() - 1))
    MPI.COMM_WORLD.send(rank(), dest=0)
received = []
for _ in range(2):
    received.append(receive_ranks())
    search(workers=0)
report(received=[*received, receive_ranks()])
"""
    assert launch(imports + source, ranks=3).reports()[0] == {"received": [[1, 2]] * 3}


@pytest.mark.parametrize("initialize", ["MPI.Init()", ""], ids=["by the script", "by the search"])
def test_mpi_can_be_initialized_after_the_imports(launch, initialize):
    source = f"""
{initialize}
score = search(workers=0).best_score
report(distinct_results=len(set(MPI.COMM_WORLD.allgather(score))))
if rank() == 0 and {bool(initialize)}:
    MPI.Finalize()
"""
    configure = f"import mpi4py; mpi4py.rc(initialize=False, finalize={bool(initialize)})"
    assert launch(configure + SEARCH + IMPORT_MPI + source, ranks=2).reports() == [{"distinct_results": 1}] * 2


def test_objective_has_an_mpi_world_of_its_own(launch, tmp_path):
    module = """
RANK = MPI.COMM_WORLD.rank
def evaluate(params):
    return {"score": MPI.COMM_WORLD.allreduce(1), "rank": RANK}
"""
    (tmp_path / "model.py").write_text(IMPORT_MPI + module)
    source = """
from model import evaluate
trials = search(evaluate, problem_id="same").trials
report(sizes=trials.score.tolist(), ranks=trials.metric_rank.equals(trials["rank"]), size=MPI.COMM_WORLD.allreduce(1))
"""
    reports = launch(SEARCH + IMPORT_MPI + source, ranks=2).reports()
    assert reports == [{"sizes": [1] * 6, "ranks": True, "size": 2}] * 2


def test_ranks_share_one_search_when_the_launcher_exports_no_world_size(launch):
    if b"HYDRA" not in subprocess.run([MPIRUN, "--version"], capture_output=True).stdout:
        pytest.skip("-pmi-port is an option of MPICH's mpirun")
    job = launch(
        SEARCH + "report(root=is_root(), score=search(workers=0).best_score)", ranks=2, launcher_options=["-pmi-port"]
    )
    first, second = job.reports()
    assert (first["root"], second["root"], first["score"]) == (True, False, second["score"])


def test_classes_of_the_script_are_the_same_class_on_every_rank(launch):
    source = """
import pickle
from sklearn.dummy import DummyRegressor
from islands import IslandSearchCV

class GlobalError(Exception):
    def __init__(self, trial, reason):
        super().__init__(f"{trial}: {reason}")

class Model(DummyRegressor):
    pass

def is_caught(error_class, *arguments):
    def raise_on_root(trial):
        if is_root():
            raise error_class(*arguments)
    try:
        search(workers=0, max_evaluations=10**9, callbacks=[raise_on_root])
    except error_class:
        return True

def main():
    class LocalError(Exception):
        pass
    fitted = IslandSearchCV(Model(), {"strategy": ["mean"]}, cv=2, n_jobs=0).fit([[0]] * 6, range(6))
    model = pickle.loads(pickle.dumps(fitted.best_estimator_))
    report(caught=[is_caught(GlobalError, 1, "reason"), is_caught(LocalError)], same=type(model) is Model)
main()
"""
    assert launch(SEARCH + source, ranks=2).reports() == [{"caught": [True, True], "same": True}] * 2
