"""Evaluations per second of a trivial objective with every result stored, and the time to load those results.

islands has one rank and one worker process, and does no screening. Optuna's `RandomSampler` evaluates in its only
process, and Propulate on both of its ranks. Peers have a time limit. Loading runs in a new process, from the page
cache: `load_run(...).trials`, `load_study(...).trials_dataframe()`, or unpickling of Propulate's checkpoint.
"""

import time
from functools import partial
from importlib import import_module

from ..harness.definitions import Benchmark, Metrics, Run, Task
from ..harness.processes import call_in_subprocess
from ..harness.tables import build_metrics_formatter
from ..problems.synthetic import RATE_COLUMNS, STORAGE_TUNERS, compute_rates, launch_search

LOAD_COLUMNS = {
    "loaded_count": ("Results loaded", ",.0f"),
    "load_seconds": ("Seconds", ".2f"),
    "load_seconds_with_imports": ("Seconds with imports", ".2f"),
    "load_microseconds": ("Microseconds per result", ".0f"),
}


class ThroughputTask(Task):
    max_evaluations: int
    peer_timeout: float

    uses_all_cores = True

    def measure(self, run: Run) -> Metrics:
        settings = {"max_evaluations": self.max_evaluations, "is_guided": False}
        _, workers = launch_search(run, run.tuner.min_rank_count, 0, self.peer_timeout, **settings)
        rates = compute_rates(sorted(interval.end for intervals in workers for interval in intervals))
        return rates | call_in_subprocess(partial(_measure_loading, run))[0]


def _measure_loading(run: Run) -> Metrics:
    start_time = time.perf_counter()
    adapter = run.tuner.import_adapter()
    import_module("pandas")  # A tuner may import it lazily, which would count as loading.
    import_end_time = time.perf_counter()
    count = adapter.count_stored_trials(run.work_directory / "storage")
    end_time = time.perf_counter()
    return {
        "loaded_count": count,
        "load_seconds": end_time - import_end_time,
        "load_seconds_with_imports": end_time - start_time,
        "load_microseconds": 1e6 * (end_time - import_end_time) / count,
    }


BENCHMARK = Benchmark(
    tasks=[ThroughputTask("100000-results", max_evaluations=100_000, peer_timeout=20)],
    toy_tasks=[ThroughputTask("toy", max_evaluations=2000, peer_timeout=1)],
    tuners=STORAGE_TUNERS,
    seed_count=3,
    format_report=build_metrics_formatter(RATE_COLUMNS, LOAD_COLUMNS),
)
