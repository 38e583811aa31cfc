"""The synthetic objective of the runtime benchmarks, and a search of it that stores every result."""

import math
import os
import random
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from islands import Categorical, Integer, Real

from ..harness.definitions import Metrics, Run, TunerSpec
from ..harness.processes import call_in_subprocess

REAL_NAMES = ("x1", "x2", "x3", "x4")
CHOICES = ("a", "b", "c")
SPACE = {name: Real(-5.0, 5.0) for name in REAL_NAMES} | {"depth": Integer(1, 20), "kind": Categorical(CHOICES)}
LOG_DEVIATION = 0.5
RATE_COLUMNS = {
    "count": ("Evaluations", ",.0f"),
    "second_thousand": ("Per second, second thousand", ",.0f"),
    "last_thousand": ("Per second, last thousand", ",.0f"),
    "slowest_tenth": ("Per second, slowest tenth", ",.0f"),
    "fastest_tenth": ("Per second, fastest tenth", ",.0f"),
}


class StorageTunerSpec(TunerSpec):
    min_rank_count: int = 1
    storage_root: str | None = None  # By default the storage is in the run's work directory.


STORAGE_TUNERS = [
    StorageTunerSpec("islands", "islands", "search_with_storage", preload=["islands:optimize", "islands:load_run"]),
    StorageTunerSpec(
        "propulate", "propulate", "search_with_storage", {"pool_size_per_rank": 2}, seed_count=1, min_rank_count=2
    ),
    StorageTunerSpec("optuna", "optuna", "search_with_storage", seed_count=1),
    # Optuna syncs its journal under a lock on every write. tmpfs is its best case, but is not durable.
    StorageTunerSpec("optuna-tmpfs", "optuna", "search_with_storage", seed_count=1, storage_root="/dev/shm"),
]


class Interval(NamedTuple):
    """In seconds since the epoch."""

    start: float
    end: float


@dataclass(frozen=True)
class LoggedObjective:
    """Sleeps, and logs its own start and end times, so that the measurement does not depend on a tuner's records."""

    log_directory: Path
    mean_sleep: float

    def __call__(self, params: Mapping[str, Any]) -> float:
        start_time = time.time()
        log, rng = _get_process_state(self.log_directory)
        if self.mean_sleep:
            time.sleep(sample_duration(self.mean_sleep, rng))
        loss = compute_loss(params)
        log.write(f"{start_time} {time.time()}\n".encode())
        return loss


@dataclass(frozen=True, kw_only=True)
class StoredSearch:
    objective: LoggedObjective
    storage_directory: Path
    seed: int
    max_evaluations: int
    timeout: float | None
    is_guided: bool  # If true, the tuner uses its default search. Otherwise it uses its cheapest one.

    space = SPACE


def launch_search(
    run: Run, rank_count: int, mean_sleep: float, peer_timeout: float, **settings: Any
) -> tuple[Interval, list[list[Interval]]]:
    """Return the job's interval, and each worker's evaluations. The storage is copied to `work_directory/storage`."""
    with tempfile.TemporaryDirectory(dir=run.tuner.storage_root or run.work_directory) as directory:
        search = StoredSearch(
            objective=LoggedObjective(run.work_directory, mean_sleep),
            storage_directory=Path(directory),
            seed=run.seed,
            timeout=None if run.tuner.adapter == "islands" else peer_timeout,
            **settings,
        )
        start_time = time.time()
        call_in_subprocess(partial(_run_search, run.tuner, search), rank_count)
        job = Interval(start_time, time.time())
        shutil.copytree(directory, run.work_directory / "storage")
    logs = (path.read_text().splitlines() for path in run.work_directory.glob("*.intervals"))
    return job, [[Interval(*map(float, line.split())) for line in lines] for lines in logs]


def compute_loss(params: Mapping[str, Any]) -> float:
    # The cosine term adds local minima, so that a tuner does not converge immediately.
    real_loss = sum((params[name] - 1) ** 2 - 3 * math.cos(3 * (params[name] - 1)) for name in REAL_NAMES)
    return real_loss + abs(params["depth"] - 7) / 4 + CHOICES.index(params["kind"])


def sample_duration(mean: float, rng: random.Random) -> float:
    """Log-normal, and independent of the parameters, so that no tuner can select short evaluations."""
    return mean * rng.lognormvariate(-(LOG_DEVIATION**2) / 2, LOG_DEVIATION)


def compute_rates(end_times: Sequence[float]) -> Metrics:
    """Return the metrics of `RATE_COLUMNS`, from the sorted end times of the evaluations."""
    last = len(end_times) - 1

    def compute_rate(start: int, stop: int) -> float | None:
        return (stop - start) / (end_times[stop] - end_times[start]) if 0 <= start < stop <= last else None

    tenths = [compute_rate(last * index // 10, last * (index + 1) // 10) or 0.0 for index in range(10)]
    return {
        "count": len(end_times),
        "second_thousand": compute_rate(999, 1999),
        "last_thousand": compute_rate(last - 1000, last),
        "slowest_tenth": min(tenths),
        "fastest_tenth": max(tenths),
    }


def _run_search(tuner: TunerSpec, search: StoredSearch) -> None:
    tuner.load_function()(search)


@cache
def _get_process_state(log_directory: Path) -> tuple[IO[bytes], random.Random]:
    # Unbuffered, because a worker may be killed at any time.
    return (log_directory / f"{os.getpid()}.intervals").open("ab", buffering=0), random.Random()
