"""The fraction of time that workers spend in an objective that sleeps for a log-normal time.

Each tuner uses its default search. Start-up lasts from the launch until every rank has started its first evaluation,
and the first two fractions are measured from then. Propulate assigns each rank a fixed number of evaluations, so its
fast ranks finish early, which the second fraction excludes. A peer is stopped after twice the time of the sleeps.
"""

from ..harness.definitions import Benchmark, Metrics, Run, Task
from ..harness.tables import build_metrics_formatter
from ..problems.synthetic import STORAGE_TUNERS, launch_search

COLUMNS = {
    "count": ("Evaluations", ",.0f"),
    "until_last_start": ("Busy until the last start", ".1%"),
    "until_first_finish": ("Busy until the first rank finishes", ".1%"),
    "whole_job": ("Busy from launch to exit", ".1%"),
    "startup_seconds": ("Start-up, s", ".1f"),
}


class UtilizationTask(Task):
    rank_count: int
    mean_sleep: float
    evaluations_per_rank: int
    max_peer_slowdown: float = 2

    uses_all_cores = True

    def measure(self, run: Run) -> Metrics:
        timeout = self.max_peer_slowdown * self.evaluations_per_rank * self.mean_sleep
        settings = {"max_evaluations": self.rank_count * self.evaluations_per_rank, "is_guided": True}
        job, workers = launch_search(run, self.rank_count, self.mean_sleep, timeout, **settings)
        evaluations = [interval for intervals in workers for interval in intervals]

        def compute_utilization(start: float, end: float) -> float | None:
            busy_seconds = sum(max(0.0, min(one.end, end) - max(one.start, start)) for one in evaluations)
            return busy_seconds / (self.rank_count * (end - start)) if end > start else None

        ready_time = max(intervals[0].start for intervals in workers)
        return {
            "count": len(evaluations),
            "until_last_start": compute_utilization(ready_time, max(intervals[-1].start for intervals in workers)),
            "until_first_finish": compute_utilization(ready_time, min(intervals[-1].end for intervals in workers)),
            "whole_job": compute_utilization(*job),
            "startup_seconds": ready_time - job.start,
        }


BENCHMARK = Benchmark(
    tasks=[UtilizationTask("32-ranks-1s", 32, 1.0, 15), UtilizationTask("8-ranks-50ms", 8, 0.05, 100)],
    toy_tasks=[UtilizationTask("toy", 2, 0.05, 10)],
    tuners=STORAGE_TUNERS,
    seed_count=3,
    format_report=build_metrics_formatter(COLUMNS),
)
