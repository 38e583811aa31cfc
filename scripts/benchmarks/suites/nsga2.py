"""CPU seconds and hypervolume of NSGA-II, with `evolve` and with DEAP's own loop.

Each run is a new process. Its CPU seconds include start-up, imports and every worker process.
"""

import ctypes
import os
import random
import resource
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from deap import base, benchmarks, creator, tools

from ..harness.definitions import Benchmark, Metrics, Run, Task, TunerSpec
from ..harness.processes import call_in_subprocess
from ..harness.tables import build_metrics_formatter, format_mean

OBJECTIVES = {"zdt1": benchmarks.zdt1, "dtlz2": partial(benchmarks.dtlz2, obj=3)}
COLUMNS = {"cpu_seconds": ("CPU seconds", ".1f"), "hypervolume": ("Hypervolume", ".3f")}
PR_SET_CHILD_SUBREAPER = 36


class Nsga2Task(Task):
    objective: str
    gene_count: int
    reference_point: Sequence[float]
    selection: str
    max_evaluations: int = 4000

    uses_all_cores = True

    def measure(self, run: Run) -> Metrics:
        import moocore  # Not at module level, where the timed process would also import it.

        # Orphaned workers become children of this process, so that their CPU time is counted.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        [points] = call_in_subprocess(partial(self._evolve_front, run))
        with suppress(ChildProcessError):
            while True:
                os.wait()
        cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        return {"cpu_seconds": cpu_seconds, "hypervolume": moocore.hypervolume(points, ref=self.reference_point)}

    def _evolve_front(self, run: Run) -> list[tuple[float, ...]]:
        creator.create("Costs", base.Fitness, weights=(-1.0,) * len(self.reference_point))
        creator.create("Individual", list, fitness=creator.Costs)
        toolbox = base.Toolbox()
        toolbox.register("individual", tools.initRepeat, creator.Individual, random.random, self.gene_count)
        toolbox.register("evaluate", OBJECTIVES[self.objective])
        toolbox.register("mate", tools.cxSimulatedBinaryBounded, low=0, up=1, eta=20)
        toolbox.register("mutate", tools.mutPolynomialBounded, low=0, up=1, eta=20, indpb=1 / self.gene_count)
        toolbox.register("select", getattr(tools, self.selection))
        population = run.tuner.load_function()(toolbox, self.max_evaluations, run.seed)
        return [individual.fitness.values for individual in population]


BENCHMARK = Benchmark(
    tasks=[
        Nsga2Task(f"{objective}/{selection}", objective, gene_count, reference_point, selection)
        for objective, gene_count, reference_point in (("zdt1", 30, (1.1, 3.0)), ("dtlz2", 12, (1.1, 1.1, 1.1)))
        for selection in ("selNSGA2", "selTournamentDCD")
    ],
    toy_tasks=[Nsga2Task("toy", "dtlz2", 4, (1.1, 1.1, 1.1), "selTournamentDCD", max_evaluations=200)],
    tuners=[
        TunerSpec("islands", "islands", "evolve_population"),
        TunerSpec("deap", "deap", "evolve_population", {"population_size": 100, "cxpb": 0.5, "mutpb": 0.2}),
    ],
    seed_count=5,
    format_report=build_metrics_formatter(COLUMNS, aggregate=format_mean),
)
