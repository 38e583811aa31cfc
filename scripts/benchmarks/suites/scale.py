"""A rank's CPU, messages and memory as the number of islands grows.

One process drives a real host per rank under a simulated clock. Messages are pickled and batched as in a real run.
CPU is a fraction of one core, measured after a warm-up. The simulation excludes MPI's own work, the journal,
communication with the worker, full garbage collections, and the start and end of the search. It counts the event
loop's polls, and the columns with polling add them at the cost measured on real idle ranks. The simulated memory is
in addition to that of an idle rank.
"""

import gc
import time
from statistics import fmean, median

import numpy as np
import psutil

import islands
from islands.evolution.broadcast_tree import tree_children
from islands.runtime.polling import PAUSE_WHILE_BUSY

from ..harness.definitions import Benchmark, Metrics, Results, Run, Task, TunerSpec
from ..harness.processes import call_in_subprocess
from ..harness.tables import build_metrics_formatter
from ..problems.simulated_cluster import SimulatedCluster, measure_bytes_per_result
from ..problems.synthetic import SPACE

CPU_COLUMNS = {
    "seconds": ("Seconds measured", ".0f"),
    "result_count": ("Results", ",.0f"),
    "warmup_cpu": ("Mean during warm-up", ".2%"),
    "mean_cpu": ("Mean", ".2%"),
    "root_cpu": ("Root", ".2%"),
    "max_inner_cpu": ("Busiest inner rank", ".2%"),
    "mean_polling_cpu": ("Mean with polling", ".2%"),
    "max_polling_cpu": ("Busiest rank with polling", ".2%"),
}
TRAFFIC_COLUMNS = {
    "mean_messages": ("Messages sent per second, mean", ".1f"),
    "max_messages": ("Maximum", ".1f"),
    "mean_kilobytes": ("kB sent per second, mean", ".1f"),
    "max_kilobytes": ("Maximum", ".1f"),
    "megabytes": ("MB per rank at the end", ".2f"),
}
MEMORY_COLUMNS = {"bytes_per_result": ("Bytes retained per result of another rank", ".0f")}
IDLE_COLUMNS = {
    "idle_cpu": ("CPU per idle rank", ".2%"),
    "poll_microseconds": ("Microseconds per poll", ".0f"),
    "resident_megabytes": ("Resident MB per rank, without its worker", ".0f"),
}


class SimulationTask(Task):
    rank_count: int
    evaluation_seconds: float = 10.0
    warmup_seconds: float = 15.0  # All ranks start with a random point, and most have completed it by then.
    min_result_count: int = 300
    min_seconds: float = 5.0

    def measure(self, run: Run) -> Metrics:
        # A full collection would traverse the objects of all ranks, and be charged to one.
        gc.set_threshold(*gc.get_threshold()[:2], 2**30)
        # Imports and library buffers are allocated here, so that they are not charged to any rank.
        SimulatedCluster(16, self.evaluation_seconds, run.seed).run_until(self.warmup_seconds)
        initial_bytes = psutil.Process().memory_info().rss
        seconds = max(self.min_seconds, self.evaluation_seconds * self.min_result_count / self.rank_count)
        cluster = SimulatedCluster(self.rank_count, self.evaluation_seconds, run.seed)
        warmup_usage = cluster.run_until(self.warmup_seconds)
        usage = cluster.run_until(self.warmup_seconds + seconds)
        totals = [[rank.cpu_seconds, rank.poll_count, rank.messages_sent, rank.bytes_sent / 1000] for rank in usage]
        cpu, polls, messages, kilobytes = (np.array(totals).T / seconds).tolist()
        inner_cpu = [cpu[rank] for rank in range(1, self.rank_count) if tree_children(rank, self.rank_count)]
        return {
            "seconds": seconds,
            "result_count": sum(rank.result_count for rank in usage),
            "warmup_cpu": fmean(rank.cpu_seconds for rank in warmup_usage) / self.warmup_seconds,
            "mean_cpu": fmean(cpu),
            "root_cpu": cpu[0],
            "max_inner_cpu": max(inner_cpu, default=None),
            "mean_messages": fmean(messages),
            "max_messages": max(messages),
            "mean_kilobytes": fmean(kilobytes),
            "max_kilobytes": max(kilobytes),
            "megabytes": (psutil.Process().memory_info().rss - initial_bytes) / self.rank_count / 1e6,
            "cpu_by_rank": cpu,
            "poll_rate_by_rank": polls,
        }


class MemoryTask(Task):
    batch_size: int
    batch_count: int

    def measure(self, run: Run) -> Metrics:
        return {"bytes_per_result": measure_bytes_per_result(self.batch_size, self.batch_count)}


class IdleTask(Task):
    """Measures the CPU that real MPI ranks use while their workers sleep."""

    rank_count: int
    sleep_seconds: float

    uses_all_cores = True

    def measure(self, run: Run) -> Metrics:
        samples = filter(None, call_in_subprocess(self._measure_rank, self.rank_count))
        cpu, resident_bytes = map(fmean, zip(*samples, strict=True))
        poll_seconds = cpu * PAUSE_WHILE_BUSY
        return {"idle_cpu": cpu, "poll_microseconds": 1e6 * poll_seconds, "resident_megabytes": resident_bytes / 1e6}

    def _measure_rank(self) -> tuple[float, int] | None:
        """Measure from the rank's first result to its second. No screening happens this early in a run."""
        samples, process = [], psutil.Process()

        def objective(params: object) -> float:
            time.sleep(self.sleep_seconds)
            return 0.0

        def record_sample(trial: object) -> None:
            samples.append((time.monotonic(), time.process_time(), process.memory_info().rss))

        options = {"direction": "minimize", "max_evaluations": 2 * self.rank_count, "callbacks": [record_sample]}
        islands.optimize(objective, SPACE, **options)
        if len(samples) < 2:
            return None
        (start_time, start_cpu, _), (end_time, end_cpu, resident_bytes) = samples[:2]
        return (end_cpu - start_cpu) / (end_time - start_time), resident_bytes


def format_report(results: Results, baseline: str | None) -> str:
    runs = [run for runs_by_tuner in results.values() for run in runs_by_tuner["islands"]]
    poll_costs = [run["poll_microseconds"] / 1e6 for run in runs if "poll_microseconds" in run]
    for run in runs:
        if poll_costs and "cpu_by_rank" in run:
            cpu = np.array(run["cpu_by_rank"]) + median(poll_costs) * np.array(run["poll_rate_by_rank"])
            run |= {"mean_polling_cpu": cpu.mean(), "max_polling_cpu": cpu.max()}
    return build_metrics_formatter(CPU_COLUMNS, TRAFFIC_COLUMNS, MEMORY_COLUMNS, IDLE_COLUMNS)(results, baseline)


BENCHMARK = Benchmark(
    tasks=[
        # One seed each: the largest takes minutes, and averages over its ranks.
        *(SimulationTask(f"{count}-islands", count, max_seed_count=1) for count in (64, 256, 1024)),
        MemoryTask("memory", batch_size=1000, batch_count=20, max_seed_count=1),
        IdleTask("idle", rank_count=4, sleep_seconds=5),
    ],
    toy_tasks=[
        SimulationTask("simulation", 16, min_result_count=20),
        MemoryTask("memory", 100, 2),
        IdleTask("idle", 2, 1),
    ],
    tuners=[TunerSpec("islands", "islands")],
    seed_count=3,
    format_report=format_report,
)
