"""Executes runs in child processes, each pinned to cores that no other run uses. Linux only."""

import fcntl
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial
from importlib.metadata import distributions, version
from pathlib import Path

from .. import adapters
from .definitions import Run, Task, TunerSpec
from .processes import TIMEOUT_SECONDS, call_in_subprocess
from .store import ResultStore

POLL_INTERVAL_SECONDS = 0.2


def execute_runs(runs: Sequence[Run], store: ResultStore, job_count: int, interpreters: Mapping[str, str]) -> None:
    """Store each result as soon as its run finishes. `interpreters` maps tuner names to Python executables."""
    batches: dict[object, list[Run]] = {}
    for run in runs:
        key = (run.tuner, run.seed, run.task.uses_all_cores) if run.tuner.reuses_process else run
        batches.setdefault(key, []).append(run)

    with ThreadPoolExecutor(job_count) as executor:
        running = set()
        for index, batch in enumerate(batches.values(), start=1):
            if len(running) == job_count:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for future in finished:
                    future.result()
            tuner, task_names = batch[0].tuner, ", ".join(run.task.name for run in batch)
            cores, locks = reserve_cores(None if batch[0].task.uses_all_cores else tuner.core_count)
            print(f"[{index}/{len(batches)}] {tuner.name}, seed {batch[0].seed}: {task_names}", file=sys.stderr)
            python = interpreters.get(tuner.name, sys.executable)
            running.add(executor.submit(_launch_batch, batch, store, python, cores, locks))
        for future in running:
            future.result()


def find_missing_requirement(task: Task, tuner: TunerSpec) -> str | None:
    if tuner.adapter == "weka" and not (adapters.WEKA_JAR.is_file() and shutil.which("java")):
        return f"java and {adapters.WEKA_JAR} (Debian's package weka, or the file that WEKA_JAR names)"
    return next((name for name in _list_packages(task, tuner) if not any(distributions(name=name))), None)


def reserve_cores(core_count: int | None) -> tuple[list[int], ExitStack]:
    """Wait for `core_count` free cores, or for all if it is None. Closing the returned stack releases them.

    File locks also exclude the runs of other invocations of the harness.
    """
    available = sorted(os.sched_getaffinity(0))
    core_count = core_count or len(available)
    if core_count > len(available):
        raise SystemExit(f"A tuner has core_count={core_count}, but only {len(available)} cores are available.")
    while True:
        with ExitStack() as locks:
            cores = []
            for core in available:
                path = Path(tempfile.gettempdir(), f"islands-benchmarks-{os.getuid()}-core-{core}.lock")
                with suppress(BlockingIOError):
                    fcntl.flock(locks.enter_context(path.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                    cores.append(core)
                if len(cores) == core_count:
                    return cores, locks.pop_all()
        time.sleep(POLL_INTERVAL_SECONDS)


def _launch_batch(batch: list[Run], store: ResultStore, python: str, cores: list[int], locks: ExitStack) -> None:
    with locks:
        for run in batch:
            # A tuner would resume from the files of an interrupted run, which would invalidate the timing.
            shutil.rmtree(run.work_directory, ignore_errors=True)
            run.work_directory.mkdir(parents=True)
        os.sched_setaffinity(0, cores)  # Applies to this thread, and is inherited by its child processes.
        measure = partial(_measure_batch, batch, store)
        call_in_subprocess(measure, batch[0].tuner.rank_count, python, TIMEOUT_SECONDS * len(batch))


def _measure_batch(batch: list[Run], store: ResultStore) -> None:
    for run in batch:
        metrics = run.task.measure(run)
        if run.tuner.rank_count == 1 or _get_rank() == 0:
            store.save_metrics(run, metrics, {name: version(name) for name in _list_packages(run.task, run.tuner)})


def _list_packages(task: Task, tuner: TunerSpec) -> list[str]:
    return [*adapters.PACKAGES[tuner.adapter], *tuner.packages, *task.packages]


def _get_rank() -> int:
    from mpi4py import MPI  # Importing it initializes MPI.

    return MPI.COMM_WORLD.rank
