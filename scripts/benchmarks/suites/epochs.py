"""Epochs to the same accuracy on YAHPO Gym's lcbench, with early stopping. Only completed trainings count."""

from ..harness.definitions import Benchmark, Metrics, Run, TunerSpec
from ..harness.speedup import build_curve
from ..harness.tables import format_curve_tables
from ..problems.yahpo import MAX_EPOCH, EpochTrainer, YahpoTask

# In addition to the suite's held-out instance, the first two other instances of lcbench were chosen before any tuning.
INSTANCES = {
    "tuning": ("lcbench/167168", "lcbench/189873"),
    "held-out": ("lcbench/189906", "lcbench/3945", "lcbench/7593"),
}
PRUNERS = {
    "tpe-hyperband": {"pruner": "HyperbandPruner", "pruner_options": {"max_resource": MAX_EPOCH}},
    "tpe-median": {"pruner": "MedianPruner"},
}


class EpochTask(YahpoTask):
    def measure(self, run: Run) -> Metrics:
        trainer = EpochTrainer(self.load_model(run), self.budget)
        run.tuner.load_function()(trainer, run.seed)
        curve = build_curve((cost, round(score, 5)) for cost, score in trainer.completed)
        return {"budget": self.budget, "curve": curve}


BENCHMARK = Benchmark(
    tasks=[EpochTask(name, name, 40 * MAX_EPOCH, group=group) for group, names in INSTANCES.items() for name in names],
    toy_tasks=[EpochTask("toy", "lcbench/167168", 8 * MAX_EPOCH)],
    tuners=[
        TunerSpec("islands", "islands", "search_epochs", reuses_process=True),
        *(
            TunerSpec(name, "optuna", "search_epochs", {"sampler": "TPESampler", **options}, reuses_process=True)
            for name, options in PRUNERS.items()
        ),
    ],
    seed_count=10,
    format_report=format_curve_tables,
    cost_unit="epochs",
)
