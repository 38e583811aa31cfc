"""Evaluations to the same hypervolume of accuracy and log training time, on YAHPO Gym.

The reference point is the worst value of each objective among 1,000 random points.
"""

import math

import moocore
import numpy as np

from islands import Optimizer
from islands.space import Params

from ..harness.definitions import Benchmark, Metrics, Run, TunerSpec
from ..harness.speedup import build_curve
from ..harness.tables import format_curve_tables
from ..problems.yahpo import INSTANCES, YahpoTask

DIRECTIONS = ("maximize", "minimize")
SIGNS = (-1, 1)  # moocore minimizes.


class FrontTask(YahpoTask):
    def measure(self, run: Run) -> Metrics:
        model = self.load_model(run)

        def compute_scores(params: Params) -> tuple[float, float]:
            accuracy, seconds = model.evaluate_params(params)
            return accuracy, math.log10(max(seconds, 1e-3))

        sampler = Optimizer(model.space, direction="maximize", strategy="random", seed=12345)
        reference = (np.array([compute_scores(sampler.ask().params) for _ in range(1000)]) * SIGNS).max(axis=0)
        points = np.array(run.tuner.load_function()(compute_scores, model.space, DIRECTIONS, self.budget, run.seed))
        volumes = (moocore.hypervolume(points[: index + 1] * SIGNS, ref=reference) for index in range(len(points)))
        curve = build_curve((cost, round(volume, 5)) for cost, volume in enumerate(volumes, start=1))
        return {"budget": self.budget, "curve": curve}


BENCHMARK = Benchmark(
    tasks=[FrontTask(name, name, 150, group=group) for group, names in INSTANCES.items() for name in names],
    toy_tasks=[FrontTask("toy", "rbv2_rpart/14", 16)],
    tuners=[
        TunerSpec("islands", "islands", "search_front", reuses_process=True),
        TunerSpec("tpe", "optuna", "search_front", {"sampler": "TPESampler"}, reuses_process=True),
        TunerSpec("nsga2", "optuna", "search_front", {"sampler": "NSGAIISampler"}, reuses_process=True),
    ],
    seed_count=10,
    format_report=format_curve_tables,
    cost_unit="evaluations",
)
