import array
import random

import numpy as np
import pytest
from deap import base, creator, tools

from islands import ProblemMismatchError, evolve, load_run

ONE_MAX = """
        import random
        from deap import base, creator, tools
        from islands import Migration, evolve

        creator.create("FitnessMax", base.Fitness, weights=(1.0,))
        creator.create("Individual", list, fitness=creator.FitnessMax)
        toolbox = base.Toolbox()
        toolbox.register("bit", random.randint, 0, 1)
        toolbox.register("individual", tools.initRepeat, creator.Individual, toolbox.bit, 40)
        toolbox.register("population", tools.initRepeat, list, toolbox.individual)
        toolbox.register("evaluate", lambda individual: (sum(individual),))
        toolbox.register("mate", tools.cxTwoPoint)
        toolbox.register("mutate", tools.mutFlipBit, indpb=0.05)
        toolbox.register("select", tools.selTournament, tournsize=3)
"""
SYMBOLIC_REGRESSION = """
        import operator, random
        from functools import partial
        from deap import base, creator, gp, tools
        from islands import evolve

        def divide(left, right):
            return left / right if right else 1
        pset = gp.PrimitiveSet("MAIN", 1)
        for primitive in (operator.add, operator.sub, operator.mul, divide):
            pset.addPrimitive(primitive, 2)
        pset.addEphemeralConstant("small", partial(random.randint, -1, 1))
        pset.renameArguments(ARG0="x")
        creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
        creator.create("Individual", gp.PrimitiveTree, fitness=creator.FitnessMin)
        toolbox = base.Toolbox()
        toolbox.register("expr", gp.genHalfAndHalf, pset=pset, min_=1, max_=2)
        toolbox.register("individual", tools.initIterate, creator.Individual, toolbox.expr)
        toolbox.register("compile", gp.compile, pset=pset)
        def error(individual, points):
            function = toolbox.compile(expr=individual)
            return (sum((function(x) - x**3 - x**2 - x) ** 2 for x in points) / len(points),)
        toolbox.register("evaluate", error, points=[x / 10 for x in range(-10, 10)])
        toolbox.register("select", tools.selTournament, tournsize=3)
        toolbox.register("mate", gp.cxOnePoint)
        toolbox.register("subtree", gp.genFull, min_=0, max_=2)
        toolbox.register("mutate", gp.mutUniform, expr=toolbox.subtree, pset=pset)
        for name in ("mate", "mutate"):
            toolbox.decorate(name, gp.staticLimit(key=operator.attrgetter("height"), max_value=8))
"""
REPORT = """
        trials, everyone = result.trials, [result.best_individual, *result.population]
        report(
            best=result.best_score,
            first=trials.score[trials.origin == "random"].min(),
            printed=str(result.best_individual),
            trials=trials.trial.tolist(),
            islands=trials.island.nunique(),
            migrants=int(trials.migrant_parents.sum()),
            population=len(result.population),
            honest=all(type(i) is creator.Individual and i.fitness.values == toolbox.evaluate(i) for i in everyone),
        )
"""


@pytest.mark.mpi
def test_one_max_on_four_ranks(launch):
    call = "        result = evolve(toolbox, population_size=30, max_evaluations=20_000, target=40, seed=0)"
    first, *others = launch(ONE_MAX + call + REPORT, ranks=4).reports()
    assert others == [first] * 3
    assert (first["best"], first["honest"]) == (40, True)
    assert first["islands"] > 1


@pytest.mark.mpi
@pytest.mark.slow
def test_genetic_programming_on_four_ranks_and_resumed_on_one(launch):
    call = "        result = evolve(toolbox, population_size=50, max_evaluations=int(sys.argv[1]), run_dir='run')"
    first, *others = launch(SYMBOLIC_REGRESSION + call + REPORT, ranks=4, args=[4000]).reports()
    assert others == [first] * 3
    assert (first["trials"], first["honest"]) == (list(range(4000)), True)
    assert first["migrants"] > 0
    assert first["best"] <= first["first"]
    assert first["best"] < 0.15
    (resumed,) = launch(SYMBOLIC_REGRESSION + call + REPORT, args=[4100]).reports()
    assert (resumed["trials"], resumed["population"], resumed["honest"]) == (list(range(4100)), 50, True)
    assert resumed["best"] <= first["best"]


def test_toolbox_with_a_process_pool_as_map(launch):
    source = """
        import multiprocessing
        with multiprocessing.Pool(1) as pool:
            toolbox.register("map", pool.map)
            result = evolve(toolbox, population_size=10, max_evaluations=20, workers=1)
            report(states=result.trials.state.tolist(), is_restored=toolbox.map.func == pool.map)
    """
    assert launch(SYMBOLIC_REGRESSION + source).reports() == [{"states": ["complete"] * 20, "is_restored": True}]


@pytest.mark.mpi
def test_megabyte_migrants_arrive_intact(launch):
    source = """
        import os, zlib
        def sealed(individual):
            cargo, pids = random.randbytes(2**20), individual[2:]
            individual[:] = [cargo, zlib.crc32(cargo), *pids, *[os.getpid()] * (pids[-1:] != [os.getpid()])]
            return (individual,)
        def check(*parents):
            assert all(zlib.crc32(cargo) == checksum for cargo, checksum, *_ in parents)
            return parents
        toolbox.register("population", lambda n: [sealed(creator.Individual())[0] for _ in range(n)])
        # The fitness counts a lineage's migrations, so the run goes on until they have happened, however slowly.
        toolbox.register("evaluate", lambda individual: time.sleep(0.02) or (len(individual) - 3,))
        toolbox.register("mate", check)
        toolbox.register("mutate", sealed)
        policy = Migration("ring", every=1, size=1, replace="worst")
        result = evolve(toolbox, population_size=3, cxpb=1, mutpb=1, max_evaluations=600, target=5, migration=policy)
        report(migrants=result.trials.groupby("island").migrant_parents.sum().tolist(), best=result.best_score)
    """
    first, second = launch(ONE_MAX + source, ranks=2).reports()
    assert first == second
    assert len(first["migrants"]) == 2
    assert min(first["migrants"]) > 0
    assert first["best"] >= 5


creator.create("LeastError", base.Fitness, weights=(-1.0,))
creator.create("TradeOff", base.Fitness, weights=(-1.0, -1.0))
creator.create("ListPoint", list, fitness=creator.LeastError)
creator.create("NumpyPoint", np.ndarray, fitness=creator.LeastError)
creator.create("ArrayPoint", array.array, typecode="d", fitness=creator.LeastError)
creator.create("Compromise", list, fitness=creator.TradeOff)


def sphere_toolbox(kind):
    toolbox = base.Toolbox()
    toolbox.register("individual", tools.initRepeat, kind, random.random, 3)
    toolbox.register("evaluate", lambda point: (sum(x * x for x in point),))
    toolbox.register("mate", tools.cxBlend, alpha=0.3)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.1, indpb=0.5)
    toolbox.register("select", tools.selTournament, tournsize=2)
    return toolbox


@pytest.mark.parametrize("kind", [creator.ListPoint, creator.NumpyPoint, creator.ArrayPoint])
def test_a_resumed_run_goes_on_from_its_population(kind, tmp_path):
    first, second = (
        evolve(sphere_toolbox(kind), population_size=10, max_evaluations=n, seed=0, run_dir=tmp_path) for n in (60, 200)
    )
    assert (second.trials.origin[60:] == "bred").all()
    assert second.best_score < first.best_score
    assert [list(r.candidate.genome) for r in second.records[:60]] == [list(r.candidate.genome) for r in first.records]
    assert type(second.records[0].candidate.genome) is kind
    assert load_run(tmp_path).best_score == second.best_score


def test_a_resume_with_other_individuals_is_refused(tmp_path):
    toolbox = sphere_toolbox(creator.ListPoint)
    evolve(toolbox, max_evaluations=3, run_dir=tmp_path)
    toolbox.register("individual", tools.initRepeat, creator.ListPoint, random.random, 4)
    with pytest.raises(ProblemMismatchError, match="how individuals are made"):
        evolve(toolbox, max_evaluations=5, run_dir=tmp_path)


def test_individuals_that_cannot_be_stored_are_refused_at_once(tmp_path):
    toolbox = sphere_toolbox(creator.ListPoint)
    toolbox.register("individual", lambda: creator.ListPoint([object()]))
    with pytest.raises(ValueError, match=r"cannot be stored \(one holds a object\)"):
        evolve(toolbox, max_evaluations=5, run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_seeded_run_repeats_and_leaves_the_toolbox_alone():
    toolbox, state = sphere_toolbox(creator.ListPoint), random.getstate()
    first, second = (evolve(toolbox, population_size=10, max_evaluations=80, seed=1).population for _ in range(2))
    assert first == second
    assert random.getstate() == state
    assert not hasattr(toolbox, "replace")


def test_several_objectives_keep_a_front():
    toolbox = sphere_toolbox(creator.Compromise)
    toolbox.register("evaluate", lambda point: (point[0] ** 2, (point[0] - 1) ** 2))
    toolbox.register("select", tools.selTournamentDCD)
    front = [point[0] for point in evolve(toolbox, population_size=20, max_evaluations=300, seed=0).population]
    assert -0.05 < min(front) < 0.1
    assert 0.9 < max(front) < 1.05


def test_a_missing_operator_is_named():
    toolbox = sphere_toolbox(creator.ListPoint)
    toolbox.unregister("mate")
    with pytest.raises(ValueError, match="no 'mate'"):
        evolve(toolbox, max_evaluations=5)
