"""Evaluations to the same accuracy on YAHPO Gym, with asynchronous workers under a simulated clock."""

import heapq
import time
from statistics import fmean
from typing import Any, Protocol

from islands.space import Params

from ..adapters import GP_REQUIREMENTS
from ..harness.definitions import Benchmark, Metrics, Results, Run, TunerSpec
from ..harness.speedup import build_curve
from ..harness.tables import format_curve_tables, format_markdown, list_tuners
from ..problems.yahpo import INSTANCES, YahpoModel, YahpoTask

BUDGETS = {1: 150, 16: 400, 256: 1536}  # Completed evaluations, by worker count.


class Tuner(Protocol):
    """Maximizes the score. `ask` returns a handle for `tell`, and the trial's parameters."""

    def ask(self) -> tuple[Any, Params]: ...

    def tell(self, trial: Any, score: float) -> None: ...


class AskTellSpec(TunerSpec):
    reuses_process: bool = True
    required_worker_count: int | None = None
    max_budget: int | None = None


class BlackboxTask(YahpoTask):
    worker_count: int

    def accepts_tuner(self, tuner: AskTellSpec) -> bool:
        return tuner.required_worker_count in (None, self.worker_count)

    def measure(self, run: Run) -> Metrics:
        model, budget = self.load_model(run), min(self.budget, run.tuner.max_budget or self.budget)
        tuner = run.tuner.import_adapter().AskTellTuner(model.space, self.worker_count, run.seed, **run.tuner.options)
        scores, cpu_seconds = simulate_workers(tuner, model, self.worker_count, budget)
        # The models compute in float32, so further digits are noise.
        curve = [(cost, round(score, 8)) for cost, score in build_curve(enumerate(scores, start=1))]
        candidate_count = budget + self.worker_count - 1
        return {"budget": budget, "cpu_ms": round(1000 * cpu_seconds / candidate_count, 2), "curve": curve}


def simulate_workers(tuner: Tuner, model: YahpoModel, worker_count: int, budget: int) -> tuple[list[float], float]:
    """Return the first `budget` scores in order of completion, and the tuner's CPU seconds.

    Workers start candidates until the end, so a run is a prefix of any longer one. If they stopped after `budget`
    starts, the last results would all be from slow candidates. `ask` takes no simulated time.
    """
    running, scores, idle_workers = [], [], range(worker_count)
    now = cpu_seconds = 0.0
    while len(scores) < budget:
        for worker_index in idle_workers:
            start_time = time.process_time()
            trial, params = tuner.ask()
            cpu_seconds += time.process_time() - start_time
            score, seconds = model.evaluate_params(params)
            heapq.heappush(running, (now + seconds, worker_index, score, trial))
        now, worker_index, score, trial = heapq.heappop(running)
        start_time = time.process_time()
        tuner.tell(trial, score)
        cpu_seconds += time.process_time() - start_time
        scores.append(score)
        idle_workers = [worker_index]
    return scores, cpu_seconds


def format_report(results: Results, baseline: str | None) -> str:
    sections = []
    for worker_count in sorted({task.worker_count for task in results}):
        subset = {task: runs for task, runs in results.items() if task.worker_count == worker_count}
        sections += [f"## Workers: {worker_count}", format_curve_tables(subset, baseline), _format_cpu_table(subset)]
    return "\n\n".join(sections)


def _format_cpu_table(results: Results) -> str:
    def format_cell(group: str, tuner: str) -> str:
        values = [run["cpu_ms"] for task in results if task.group == group for run in results[task].get(tuner, [])]
        return f"{fmean(values):.1f}" if values else ""

    tuners, groups = list_tuners(results), dict.fromkeys(task.group for task in results)
    rows = [[group, *(format_cell(group, tuner) for tuner in tuners)] for group in groups]
    return f"CPU milliseconds per candidate:\n\n{format_markdown(['Group', *tuners], rows)}"


BENCHMARK = Benchmark(
    tasks=[
        BlackboxTask(f"{instance}@{worker_count}", instance, budget, worker_count, group=f"{group}@{worker_count}")
        for group, instances in INSTANCES.items()
        for instance in instances
        for worker_count, budget in BUDGETS.items()
    ],
    toy_tasks=[BlackboxTask("toy@1", "rbv2_xgboost/12", 12, 1), BlackboxTask("toy@16", "lcbench/167168", 24, 16)],
    tuners=[
        AskTellSpec("islands", "islands"),
        *(
            AskTellSpec(f"arity-{arity}", "islands", options={"arities": arity}, seed_count=5, required_worker_count=16)
            for arity in range(2, 7)
        ),
        AskTellSpec("random", "optuna", options={"sampler": "RandomSampler"}),
        # The constant liar steers workers away from running trials. It is the default in Optuna 5.1.
        AskTellSpec("tpe", "optuna", options={"sampler": "TPESampler", "sampler_options": {"constant_liar": True}}),
        # At about 0.4 s per candidate, ten seeds of this smaller budget take an hour.
        AskTellSpec(
            "gp", "optuna", options={"sampler": "GPSampler"}, required_worker_count=1, max_budget=100, **GP_REQUIREMENTS
        ),
    ],
    seed_count=10,
    format_report=format_report,
    cost_unit="evaluations",
)
