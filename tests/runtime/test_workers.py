import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pandas as pd
import psutil
import pytest

from islands import LaunchError, Real, current_trial, optimize
from islands.runtime.workers.payload import Payload
from tests.support import eventually


def run(objective, **options):
    options = {"direction": "maximize", "max_evaluations": 8, "seed": 0, "screening": False} | options
    return optimize(objective, {"x": Real(0, 1)}, **options).trials


def note_processes(folder, *pids):
    for pid in pids:
        (folder / str(pid)).touch()


def survivors(folder):
    pids = [int(path.name) for path in folder.iterdir()]
    assert pids
    return [pid for pid in pids if psutil.pid_exists(pid)]


def test_a_hung_candidate_times_out_and_leaves_no_process(tmp_path):
    def objective(params):
        if current_trial().id % 2:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            detached = subprocess.Popen(["sleep", "1000"], start_new_session=True)
            note_processes(tmp_path, os.getpid(), detached.pid)
            time.sleep(1000)
        return 0

    trials = run(objective, timeout=1, workers=2, max_evaluations=4)
    assert trials.state.tolist() == ["complete", "timeout"] * 2
    assert survivors(tmp_path) == []


def test_an_abort_fails_only_its_candidate_and_the_search_avoids_the_region():
    def objective(params):
        if params["x"] > 0.8:
            os.abort()
        return -abs(params["x"] - 0.6)

    trials = run(objective, max_evaluations=60, screening=True, initial=[{"x": 0.85}, {"x": 0.95}])
    failed = trials[trials.state == "failed"]
    assert failed.trial.tolist() == trials.trial[trials.param_x > 0.8].tolist()
    assert failed.error.str.contains("SIGABRT").all()
    assert (failed.trial >= 10).sum() <= 3


def test_an_objective_can_have_processes_of_its_own_which_end_with_the_worker(tmp_path):
    def objective(params):
        import multiprocessing

        with multiprocessing.Pool(2) as pool:
            total = sum(pool.map(abs, [-1, -2]))
        lingering = multiprocessing.Process(target=time.sleep, args=(1000,))
        lingering.start()
        note_processes(tmp_path, lingering.pid)
        return total

    assert run(objective, max_evaluations=2).score.tolist() == [3, 3]
    assert survivors(tmp_path) == []


def leak_and_weigh(params):
    vars(sys).setdefault("leaked", []).append(np.ones(10 * 2**20 // 8))
    time.sleep(0.02)
    return psutil.Process().memory_info().rss / 2**20


def test_recycling_keeps_a_leaking_worker_flat():
    assert np.ptp(run(leak_and_weigh, max_evaluations=20).score) > 180
    assert np.ptp(run(leak_and_weigh, max_evaluations=20, recycle_after=3).score) < 30


def test_the_memory_limit_fails_the_greedy_candidate_and_not_the_victim_of_a_leak():
    def objective(params):
        if current_trial().id == 3:
            hoard = np.ones(300 * 2**20 // 8)
            time.sleep(1000 * hoard[0])
        return leak_and_weigh(params)

    limit = run(objective, max_evaluations=1).score[0] + 100
    trials = run(objective, max_evaluations=40, memory_limit=f"{limit:.0f} MB")
    assert trials.trial[trials.state != "complete"].tolist() == [3]
    assert "more than the memory_limit" in trials.error[3]
    assert trials.score.max() < limit + 100


def test_a_worker_is_replaced_after_a_cuda_error_but_not_after_others():
    def objective(params):
        if message := {1: "bad value", 3: "CUDA error: device-side assert triggered"}.get(current_trial().id):
            raise RuntimeError(message)
        return os.getpid()

    pids = run(objective, max_evaluations=5).score
    assert pids[0] == pids[2] != pids[4]


def test_gpus_are_set_before_the_objectives_imports(tmp_path, monkeypatch):
    source = (
        "import os, time\nGPU = int(os.environ['CUDA_VISIBLE_DEVICES'][0])\ndef gpu(p): time.sleep(0.1); return GPU"
    )
    (tmp_path / "reads_gpu_at_import.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    from reads_gpu_at_import import gpu

    trials = run(gpu, workers=2, max_evaluations=16)
    assert set(zip(trials.worker, trials.score, strict=True)) == {(0, 5), (1, 7)}


def test_an_objective_that_cannot_load_in_a_worker_is_an_error_not_a_failed_trial():
    class Unloadable:
        def __call__(self, params):
            return 0

        def __reduce__(self):
            return int, ("not a number",)

    with pytest.raises(LaunchError, match=r"(?s)could not load the objective.*not a number"):
        run(Unloadable())


def on_disk(table, folder):
    np.save(folder / "table.npy", table)
    return np.load(folder / "table.npy", mmap_mode="r")


@pytest.mark.parametrize(
    "view",
    [
        lambda table, _: table[:, :-1],
        lambda table, _: np.asfortranarray(table)[:-1],
        lambda table, _: table[::-2, ::-1],
        lambda table, _: table[:, 3],
        lambda table, _: table.astype("datetime64[s]")[:, 1:],
        lambda table, _: pd.DataFrame(table, copy=False).iloc[:, :-1],
        on_disk,
    ],
)
def test_part_of_an_array_is_shared_too_and_arrives_unchanged(view, tmp_path):
    data = view(np.arange(10**6).reshape(-1, 5), tmp_path)
    with closing(Payload([data, data])) as payload:
        (start, end), (first, second) = payload.address.spans[-1], payload.address.load()
    assert end - start < 2000
    assert first is second
    assert np.array_equal(first, data)
    assert np.asarray(first).dtype == np.asarray(data).dtype


def test_workers_share_the_data_but_not_their_writes():
    data = np.zeros(50 * 2**20 // 8)

    def private_megabytes(params):
        data[0] = data.sum() + 1
        regions = [region for region in psutil.Process().memory_maps() if "islands-job" in region.path]
        return sum(region.anonymous for region in regions) / 2**20

    assert 0 < run(private_megabytes, workers=2).score.max() < 1
    assert data[0] == 0


@pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=pytest.mark.mpi)])
def test_no_process_outlives_a_killed_rank(launch, tmp_path, ranks):
    source = """
        import subprocess
        from islands import Real, current_trial, optimize
        def objective(params):
            subprocess.run("setsid sleep 1000 &", shell=True)
            open(f"busy-{current_trial().id}", "w").close()
            time.sleep(1000)
        optimize(objective, {"x": Real(0, 1)}, direction="maximize", max_evaluations=99, workers=2)
    """
    job = launch(source, ranks=ranks)
    eventually(lambda: len(list(tmp_path.glob("busy-*"))) == 2 * (ranks or 1))
    job.ranks()[-1].kill()
    assert job.wait() != 0
    assert eventually(lambda: not job.processes(), 20)


def test_a_worker_resembles_the_script(launch, tmp_path):
    module = "import random, threading\nSCALE, SPLIT, lock = 1, random.random(), threading.Lock()\n"
    (tmp_path / "config.py").write_text(module + "def split():\n    with lock:\n        return SPLIT")
    source = """
        import functools, logging, multiprocessing, pickle
        import config, sklearn
        from islands import Real, current_trial, optimize
        config.SCALE = 100
        sklearn.set_config(working_memory=7)
        logging.basicConfig(level=logging.INFO, filename="log", format="> %(message)s")
        class Model:
            pass
        def double(value):
            return 2 * value
        @functools.cache
        def three():
            return 3
        def objective(params):
            logging.info("evaluated")
            (current_trial().folder / "model").write_bytes(pickle.dumps(Model()))
            with multiprocessing.Pool(1) as pool:
                doubled = pool.apply(double, [three()])
            return config.SCALE + config.split() + doubled + sklearn.get_config()["working_memory"]
        options = {"max_evaluations": 4, "workers": 2, "run_dir": "run"}
        result = optimize(objective, {"x": Real(0, 1)}, direction="maximize", **options)
        saved = pickle.loads(open("run/trials/0/model", "rb").read())
        report(errors=(result.trials.score - (113 + config.SPLIT)).abs().round(9).tolist(), saved=type(saved) is Model)
    """
    assert launch(source).reports() == [{"errors": [0] * 4, "saved": True}]
    assert (tmp_path / "log").read_text() == "> evaluated\n" * 4
