"""Wall time and idle fraction of the generational and steady-state schedules, from the first start to the last end.

Evaluations sleep for a log-normal time, so two cores are enough for many ranks.
"""

import random
import time
from functools import partial

import islands
from islands.space import Params

from ..harness.definitions import Benchmark, Metrics, Run, Task, TunerSpec
from ..harness.processes import call_in_subprocess
from ..harness.tables import build_metrics_formatter
from ..problems.synthetic import SPACE, compute_loss, sample_duration

COLUMNS = {"wall_seconds": ("Wall time, s", ".1f"), "idle_fraction": ("Idle", ".0%")}


class ScheduleTask(Task):
    rank_count: int
    max_evaluations: int
    mean_sleep: float

    uses_all_cores = True

    def measure(self, run: Run) -> Metrics:
        return call_in_subprocess(partial(self._run_search, run), self.rank_count)[0]

    def _run_search(self, run: Run) -> Metrics:
        def objective(params: Params) -> float:
            time.sleep(sample_duration(self.mean_sleep, random.Random(islands.current_trial().seed)))
            return compute_loss(params)

        search = partial(islands.optimize, objective, SPACE, direction="minimize", seed=run.seed, progress=False)
        # The first search of a process also starts the fork server, which is not part of this measurement.
        search(max_evaluations=self.rank_count)
        strategy = islands.Strategy.thesis(**run.tuner.options) if run.tuner.options else islands.Strategy()
        trials = search(max_evaluations=self.max_evaluations, strategy=strategy).trials
        wall_seconds = trials.finished.max() - trials.started.min()
        idle_fraction = 1 - trials.cost.sum() / (wall_seconds * trials["rank"].nunique())
        return {"wall_seconds": wall_seconds, "idle_fraction": idle_fraction}


BENCHMARK = Benchmark(
    tasks=[ScheduleTask("8-ranks", rank_count=8, max_evaluations=200, mean_sleep=0.5)],
    toy_tasks=[ScheduleTask("toy", rank_count=2, max_evaluations=20, mean_sleep=0.02)],
    tuners=[
        *(TunerSpec(f"generational-{count}", "islands", options={"children": count}) for count in (6, 8, 32)),
        TunerSpec("steady-state", "islands"),
    ],
    seed_count=3,
    format_report=build_metrics_formatter(COLUMNS),
)
