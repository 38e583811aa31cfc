"""The full protocol of the thesis's first experiment, on a YAHPO Gym task."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from islands import Integer, Real, compare
from islands.cli.study_summary import as_text
from islands.space import Params

from ..harness.definitions import Benchmark, Metrics, Results, Run, TunerSpec
from ..problems.yahpo import YahpoModel, YahpoTask

STUDY = tomllib.loads((Path(__file__).parents[2] / "studies" / "thesis-crossovers.toml").read_text())
STRATEGIES = STUDY["strategies"] | {"random": "random", "islands": "default"}
INSTANCE = "lcbench/167168"


class CrossoverTask(YahpoTask):
    strategies: Mapping[str, Any]
    study_options: Mapping[str, Any]

    uses_all_cores = True

    def measure(self, run: Run) -> Metrics:
        paths = tuple(run.data_directory / name for name in self.data_files)
        comparison = compare(
            partial(_predict_accuracy, self.instance, paths),
            {name: _add_sigma(parameter) for name, parameter in self.load_model(run).space.items()},
            self.strategies,
            direction="maximize",
            max_evaluations=self.budget,
            run_dir=run.work_directory,
            problem_id=self.instance,
            **self.study_options,
        )
        # The thesis's threshold is approximately the score of its random search at half the budget.
        threshold = round(float(comparison.curves["random"][:, self.budget // 2 - 1].mean()), 3)
        comparison = replace(comparison, threshold=threshold)
        return {"summary": as_text(comparison, comparison.save(run.work_directory))}


@cache
def _load_model(instance: str, paths: tuple[Path, ...]) -> YahpoModel:
    return YahpoModel(instance, *paths)


def _predict_accuracy(instance: str, paths: tuple[Path, ...], params: Params) -> float:
    return _load_model(instance, paths).evaluate_params(params)[0]


def _add_sigma(parameter: Integer | Real) -> Integer | Real:
    """Set `sigma` to a tenth of the range, as the thesis does for its learning rate."""
    width = math.log10(parameter.high / parameter.low) if parameter.log else parameter.high - parameter.low
    return replace(parameter, sigma=width / 10)


def format_report(results: Results, baseline: str | None) -> str:
    return "\n\n".join(runs["islands"][0]["summary"] for runs in results.values())


STUDY_OPTIONS = {key: STUDY[key] for key in ("repeats", "first_populations", "checkpoints")}
BENCHMARK = Benchmark(
    tasks=[CrossoverTask(INSTANCE, INSTANCE, STUDY["evaluations"], STRATEGIES, STUDY_OPTIONS, max_seed_count=1)],
    toy_tasks=[CrossoverTask("toy", INSTANCE, 20, dict(list(STRATEGIES.items())[-3:]), {"repeats": 2})],
    tuners=[TunerSpec("islands", "islands")],
    seed_count=1,
    format_report=format_report,
)
