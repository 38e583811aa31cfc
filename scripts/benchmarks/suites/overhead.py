"""The cost of `Optimizer` per candidate, early and late in a run. All times include the trivial objective.

With screening, the earlier results are random points passed as `initial`. One more candidate reads them all, and the
following candidates are timed, including the surrogate's refits.
"""

import time
from collections.abc import Callable

import numpy as np

from islands import Optimizer
from islands.space import Space

from ..harness.definitions import Benchmark, Metrics, Run, Task, TunerSpec
from ..harness.tables import build_metrics_formatter
from ..problems.synthetic import RATE_COLUMNS, SPACE, compute_loss, compute_rates

COLUMNS = {"mean_ms": ("Mean CPU ms per candidate", ".2f"), "max_ms": ("Slowest candidate, ms", ".1f")}


class ScreenedTask(Task):
    result_count: int
    timed_count: int = 200  # Enough to include a refit of the surrogate at any `result_count`.

    def measure(self, run: Run) -> Metrics:
        space = Space(SPACE)
        genomes = space.sample(self.result_count, np.random.default_rng(run.seed)).tolist()
        points = [space.decode(tuple(genome)) for genome in genomes]
        optimizer = Optimizer(SPACE, direction="minimize", seed=run.seed, initial=points)
        end_times = _time_trials(optimizer, self.result_count + 1 + self.timed_count, time.process_time)
        milliseconds = 1000 * np.diff(end_times[self.result_count :])
        return {"mean_ms": milliseconds.mean(), "max_ms": milliseconds.max()}


class UnscreenedTask(Task):
    result_count: int

    def measure(self, run: Run) -> Metrics:
        optimizer = Optimizer(SPACE, direction="minimize", seed=run.seed, screening=False)
        return compute_rates(_time_trials(optimizer, self.result_count, time.perf_counter))


def _time_trials(optimizer: Optimizer, trial_count: int, clock: Callable[[], float]) -> list[float]:
    end_times = []
    for _ in range(trial_count):
        trial = optimizer.ask()
        optimizer.tell(trial, compute_loss(trial.params))
        end_times.append(clock())
    return end_times


BENCHMARK = Benchmark(
    tasks=[
        *(ScreenedTask(f"screened-{count}", count) for count in (100, 100_000)),
        UnscreenedTask("unscreened-100000", 100_000),
    ],
    toy_tasks=[ScreenedTask("screened", 30, timed_count=10), UnscreenedTask("unscreened", 2000)],
    tuners=[TunerSpec("islands", "islands")],
    seed_count=3,
    format_report=build_metrics_formatter(COLUMNS, RATE_COLUMNS),
)
