"""A toolbox that is valid under DEAP's own loops behaves the same under `evolve` and `optimize`."""

import copy
import functools
import operator
import pickle
import random

import numpy as np
import pytest
from deap import base, gp, tools

from islands import Migration, Real, default_toolbox, optimize
from islands.evolution.host import Host, Place, Start
from islands.evolution.island import Island
from islands.evolution.proposer import PlainProposer
from islands.evolution.records import Candidate, Origin, Outcome, Record, State
from islands.evolution.stopping import Limits
from islands.runtime.ranks.pickling import dumps
from islands.tuning.deap_program import DeapProgram
from islands.tuning.individual_evaluator import IndividualEvaluator
from tests.tuning.deap_programs import (
    create_onemax_toolbox,
    create_tree_toolbox,
    create_typed_primitive_set,
    get_class,
    get_genomes,
    run_evolve,
)

Bits = get_class("Bits", list)
TwoCosts = get_class("TwoCosts", list, (1.0, -1.0))
KNOWN_BITS = [1, 0] * 15
PLANE = {"x": Real(0, 1), "y": Real(0, 1)}
REFERENCE_POINTS = tools.uniform_reference_points(2, 6)


def select_clones(individuals, k):
    return [copy.deepcopy(winner) for winner in tools.selTournament(individuals, k, 3)]


def select_without_replacement(individuals, /, *, count):
    return [max(random.sample(individuals, 4), key=operator.attrgetter("fitness")) for _ in range(count)]


def select_after_sorting(individuals):
    individuals.sort(key=operator.attrgetter("fitness"))
    return individuals[len(individuals) // 2 :]


SELECTIONS = {
    "random": tools.selRandom,
    "best": tools.selBest,
    "bound_k": functools.partial(tools.selBest, k=4),
    "roulette": tools.selRoulette,
    "sus": tools.selStochasticUniversalSampling,
    "double": functools.partial(tools.selDoubleTournament, fitness_size=3, parsimony_size=1.4, fitness_first=True),
    "lexicase": tools.selLexicase,
    "epsilon_lexicase": functools.partial(tools.selEpsilonLexicase, epsilon=0.5),
    "dcd": tools.selTournamentDCD,
    "nsga2": tools.selNSGA2,
    "spea2": tools.selSPEA2,
    "clones": select_clones,
    "keyword_only": select_without_replacement,
    "no_count": select_after_sorting,
    "default_rng": lambda individuals, k, rng=random: rng.choices(individuals, k=k),
}
PARETO_SELECTIONS = SELECTIONS | {
    "nsga3": functools.partial(tools.selNSGA3, ref_points=REFERENCE_POINTS),
    "nsga3_memory": tools.selNSGA3WithMemory(REFERENCE_POINTS),
}


def create_two_objective_toolbox(select):
    toolbox = create_onemax_toolbox(TwoCosts)
    toolbox.register("evaluate", lambda bits: (1 + sum(bits[:20]), sum(bits[10:])))
    toolbox.register("select", select)
    return toolbox


def create_host(toolbox, population_size):
    program = DeapProgram(toolbox, population_size=population_size, cxpb=0.5, mutpb=0.2)
    settings = program.build_island_settings(None, Migration())
    return Host(settings, PlainProposer([]), Limits(max_evaluations=1000), Start(seed=0), Place())


def tell_score(host, toolbox, candidate):
    host.tell(Record(candidate, Outcome(State.COMPLETE, toolbox.evaluate(candidate.genome))))


@pytest.mark.parametrize("name", SELECTIONS)
def test_evolve_improves_with_selection(name):
    toolbox = create_onemax_toolbox()
    toolbox.register("select", SELECTIONS[name])
    result = run_evolve(toolbox, max_evaluations=150)
    scores = [record.outcome.scores[0] for record in result.records]
    assert len(result.population) == 12
    assert np.mean([sum(bits) for bits in result.population]) > np.mean(scores[:12]) + 3


@pytest.mark.parametrize("name", PARETO_SELECTIONS)
def test_selection_accepts_partial_population_while_first_evaluations_are_running(name):
    toolbox = create_two_objective_toolbox(PARETO_SELECTIONS[name])
    host = create_host(toolbox, population_size=6)
    initial_candidates = [host.ask() for _ in range(6)]
    for candidate in initial_candidates:
        tell_score(host, toolbox, candidate)
        assert [host.ask().origin for _ in range(4)] == [Origin.BRED] * 4


@pytest.mark.parametrize("name", PARETO_SELECTIONS)
def test_optimize_accepts_selection(name):
    toolbox = default_toolbox(PLANE)
    toolbox.register("select", PARETO_SELECTIONS[name])
    options = {"direction": ("maximize", "minimize"), "max_evaluations": 12, "population_size": 6, "seed": 0}
    options |= {"workers": 0, "progress": False, "screening": name == "dcd"}
    result = optimize(lambda p: (p["x"], p["x"] * p["y"]), PLANE, toolbox=toolbox, **options)
    assert len(result.records) == 12
    assert any(record.candidate.origin is Origin.BRED for record in result.records)


@pytest.mark.parametrize("select", [tools.selBest, lambda individuals, k: tools.selBest(individuals, k)])
def test_best_selection_breeds_from_whole_population(select):
    toolbox = create_onemax_toolbox()
    toolbox.register("select", select)
    host = create_host(toolbox, population_size=20)
    for _ in range(20):
        tell_score(host, toolbox, host.ask())
    assert {parent for _ in range(200) for parent in host.ask().parents} == set(range(20))


def test_truncation_in_select_chooses_survivors():
    toolbox = create_onemax_toolbox()
    toolbox.register("select", tools.selWorst)
    result = run_evolve(toolbox)
    assert sorted(map(sum, result.population)) == sorted(map(sum, get_genomes(result)))[:12]


def test_selection_receives_whole_population_with_crowding_distances_of_nsga2():
    call_sizes = []

    def select(individuals, k):
        call_sizes.append((len(individuals), k))
        clones = copy.deepcopy(individuals)
        tools.selNSGA2(clones, k)
        distances = [individual.fitness.crowding_dist for individual in individuals]
        assert distances == pytest.approx([clone.fitness.crowding_dist for clone in clones])
        return tools.selTournamentDCD(individuals, k)

    toolbox = create_two_objective_toolbox(select)
    toolbox.register("evaluate", lambda bits: (random.random(), random.random()))
    run_evolve(toolbox)
    assert set(call_sizes) == {(12, 12)}


def test_roulette_accepts_population_of_zero_fitness():
    toolbox = create_onemax_toolbox()
    toolbox.register("evaluate", lambda bits: (0,))
    toolbox.register("select", tools.selRoulette)
    assert len({parent for record in run_evolve(toolbox).records for parent in record.candidate.parents}) > 6


@pytest.mark.parametrize("select", [tools.selLexicase, tools.selTournamentDCD])
def test_fitness_may_have_hundreds_of_values(select):
    toolbox = create_onemax_toolbox(get_class("ManyCases", list, (1.0,) * 300))
    toolbox.register("evaluate", lambda bits: bits * 10)
    toolbox.register("select", select)
    result = run_evolve(toolbox, max_evaluations=40)
    assert result.best_index in result.pareto_indices
    assert any(bits not in get_genomes(result)[:12] for bits in result.population)


def create_population(individual, size):
    return [Bits(KNOWN_BITS), *(individual() for _ in range(size - 1))]


def forward_arguments(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


@pytest.mark.parametrize(
    ("function", "args", "keywords", "expected_count"),
    [
        (lambda individual, n: create_population(individual, n), (), {}, 12),
        (lambda individual, *, n: create_population(individual, n), (), {}, 12),
        (lambda individual, n, /: create_population(individual, n), (), {}, 12),
        (lambda individual, n: create_population(individual, n), (), {"n": 50}, 12),
        (lambda individual, n, rng: create_population(individual, n), (), {"rng": random}, 12),
        (create_population, (), {}, 12),
        (create_population, (5,), {}, 5),
        (create_population, (), {"size": 20}, 20),
        (forward_arguments(create_population), (), {}, 12),
        (forward_arguments(create_population), (20,), {}, 20),
    ],
)
def test_initial_population_comes_from_one_call(function, args, keywords, expected_count):
    toolbox = create_onemax_toolbox()
    toolbox.register("population", function, toolbox.individual, *args, **keywords)
    result = run_evolve(toolbox)
    initial_genomes = [r.candidate.genome for r in result.records if r.candidate.origin is Origin.RANDOM]
    assert initial_genomes[0] == KNOWN_BITS
    assert len(set(map(tuple, initial_genomes))) == len(initial_genomes) == expected_count
    assert len(result.population) == 12


def test_discarded_proposal_does_not_lose_initial_individual():
    toolbox = create_onemax_toolbox()
    toolbox.register("population", create_population, toolbox.individual)
    host = create_host(toolbox, population_size=4)
    host.prepare()
    host.prepare()
    assert [host.ask().genome == KNOWN_BITS for _ in range(4)] == [True, False, False, False]


def test_resume_continues_fixed_initial_population(tmp_path):
    individuals = [Bits([1] * count + [0] * (30 - count)) for count in range(12)]
    toolbox = create_onemax_toolbox()
    toolbox.register("population", lambda: individuals)
    run_evolve(toolbox, max_evaluations=5, run_dir=tmp_path)
    assert get_genomes(run_evolve(toolbox, max_evaluations=20, run_dir=tmp_path))[:12] == individuals
    assert not any(individual.fitness.valid for individual in individuals)


def test_optimize_continues_at_random_after_fixed_population():
    toolbox = default_toolbox(PLANE)
    toolbox.register("population", lambda: [[0.25, 0.5], [0.75, 0.5]])
    options = {"direction": "maximize", "max_evaluations": 9, "workers": 0, "progress": False, "screening": False}
    params = optimize(lambda p: p["x"], PLANE, toolbox=toolbox, seed=0, **options).params
    assert len(params) == 9
    assert params[:2] == [{"x": 0.25, "y": 0.5}, {"x": 0.75, "y": 0.5}]


@pytest.mark.parametrize("decorators", [(), (forward_arguments,), (gp.staticLimit(len, 100),)])
def test_bound_rng_space_and_fitness_keep_their_values(decorators):
    generator, received = random.Random(0), set()

    def mate(first, second, rng, fitness="default"):
        received.add((rng is generator, fitness, first.fitness.valid and second.fitness.valid))
        return tools.cxOnePoint(first, second)

    def mutate(individual, space, rng=None):
        received.add((rng, space))
        return tools.mutShuffleIndexes(individual, 0.5)

    toolboxes = create_onemax_toolbox(), default_toolbox(PLANE)
    for toolbox in toolboxes:
        toolbox.register("mate", mate, rng=generator)
        toolbox.register("mutate", mutate, space="bound")
        toolbox.decorate("mate", *decorators)
    run_evolve(toolboxes[0])
    options = {"max_evaluations": 12, "workers": 0, "progress": False, "screening": False, "seed": 0}
    optimize(lambda p: p["x"], PLANE, direction="maximize", toolbox=toolboxes[1], **options)
    assert received == {(True, "default", True), (None, "bound")}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda individual: Bits(individual)])
def test_evaluate_receives_invalid_fitness(clone):
    toolbox = create_onemax_toolbox()
    toolbox.register("clone", clone)
    toolbox.register("evaluate", lambda bits: (-1 if bits.fitness.valid else sum(bits),))
    result = run_evolve(toolbox)
    assert [record.outcome.scores[0] for record in result.records] == list(map(sum, get_genomes(result)))


def test_object_returned_as_both_children_gets_two_fitnesses():
    toolbox = create_onemax_toolbox()
    toolbox.register("mate", lambda first, second: (first, first))
    toolbox.register("evaluate", lambda bits: (random.random(),))
    result = run_evolve(toolbox)
    assert all(r.candidate.genome.fitness.values == r.outcome.scores for r in result.records)


def test_history_records_ancestors_of_best_individual():
    toolbox, history = create_onemax_toolbox(), tools.History()
    toolbox.decorate("mate", history.decorator)
    toolbox.decorate("mutate", history.decorator)
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda bits: bits[0] == 0, -1.0))
    best = run_evolve(toolbox).best_individual
    assert best[0] == 0
    assert history.genealogy_history[best.history_index] == best


@pytest.mark.parametrize(("name", "options"), [("mate", {"cxpb": 0}), ("mutate", {"mutpb": 0})])
def test_operator_with_zero_probability_is_optional(name, options):
    toolbox = create_onemax_toolbox()
    toolbox.unregister(name)
    assert len(run_evolve(toolbox, **options).records) == 60


class DistanceToTen(base.Fitness):
    def __le__(self, other):
        return abs(self.values[0] - 10) >= abs(other.values[0] - 10)

    def __lt__(self, other):
        return abs(self.values[0] - 10) > abs(other.values[0] - 10)


def test_custom_fitness_order_selects_survivors_and_best_individual():
    result = run_evolve(
        create_onemax_toolbox(get_class("NearTen", list, fitness_base=DistanceToTen)), max_evaluations=200
    )
    assert sum(result.best_individual) == result.best_score == 10
    assert {sum(bits) for bits in result.population} == {10}


def test_custom_fitness_order_selects_survivors_among_several_weights():
    toolbox = create_onemax_toolbox(get_class("NearTenPair", list, (1.0, -1.0), DistanceToTen))
    toolbox.register("evaluate", lambda bits: (sum(bits), sum(bits)))
    assert {sum(bits) for bits in run_evolve(toolbox, max_evaluations=200).population} == {10}


@pytest.mark.parametrize(
    ("replace", "migrant_sums", "expected"), [("worst", [0], [0, 10, 12]), ("random", [0, 1], [0, 1, 10])]
)
def test_migrants_replace_residents_in_custom_fitness_order(replace, migrant_sums, expected):
    individual_class = get_class("NearTen", list, fitness_base=DistanceToTen)
    program = DeapProgram(create_onemax_toolbox(individual_class), population_size=3, cxpb=0.5, mutpb=0.2)
    island = Island(0, 2, program.build_island_settings(None, Migration(replace=replace)), np.random.default_rng(0))
    records = [
        Record(Candidate(trial, individual_class([total]), 0, 2, Origin.BRED), Outcome(State.COMPLETE, (total,)))
        for trial, total in enumerate([10, 12, 30, *migrant_sums])
    ]
    island.adopt(records[:3])
    island.welcome(records[3:])
    assert sorted(member.outcome.scores[0] for member in island.population.members) == expected


def test_fitness_value_may_be_an_array_of_one_element():
    toolbox = create_onemax_toolbox()
    toolbox.register("evaluate", lambda bits: (np.array([bits]) @ np.ones(len(bits)),))
    result = run_evolve(toolbox)
    assert result.best_individual.fitness.values == (sum(result.best_individual),)


@pytest.mark.parametrize("weights", [(1.0,), (1.0, 1.0)])
def test_constrained_fitness_without_values_is_infeasible(weights):
    def evaluate(bits):
        bits.fitness.constraint_violation = [sum(bits) > 16]
        return () if sum(bits) > 16 else (sum(bits),) * len(weights)

    toolbox = create_onemax_toolbox(get_class(f"Constrained{len(weights)}", list, weights, base.ConstrainedFitness))
    toolbox.register("evaluate", evaluate)
    result = run_evolve(toolbox)
    assert result.best_score == 16
    assert {(r.outcome.state, r.outcome.violation) for r in result.records} == {("complete", 0), ("complete", 1)}


def test_evaluator_returns_individual_only_if_evaluate_changed_it():
    def evaluate(bits):
        if not bits[0]:
            bits[0], bits.was_repaired, bits.generator = 1, True, (bit for bit in bits)
        return (sum(bits),)

    evaluator = IndividualEvaluator(evaluate, (1.0,), is_remote=True)
    assert evaluator(Bits([1, 1]), 0, None)[0].pickled_genome is None
    with pytest.warns(UserWarning, match="'generator'"):
        (step,) = evaluator(Bits([0, 1]), 0, None)
    repaired = pickle.loads(step.pickled_genome)
    assert (type(repaired), repaired, repaired.was_repaired) == (Bits, [1, 1], True)


@pytest.mark.parametrize("workers", [0, 1])
def test_changes_that_evaluate_makes_are_kept_and_resumed(workers, tmp_path):
    def evaluate(bits):
        bits[:10] = [0] * 10
        bits.one_count = sum(bits)
        return (bits.one_count,)

    toolbox = create_onemax_toolbox()
    toolbox.register("evaluate", evaluate)
    for max_evaluations, worker_count in ((30, workers), (40, 0)):
        result = run_evolve(toolbox, max_evaluations=max_evaluations, workers=worker_count, run_dir=tmp_path)
        for bits in (*get_genomes(result), *result.population):
            assert (type(bits), bits[:10], (bits.one_count,)) == (Bits, [0] * 10, bits.fitness.values)


def test_ephemerals_of_migrant_get_local_class():
    pset = create_typed_primitive_set()
    ephemeral_class = pset.mapping["uniform"]
    island = create_host(create_tree_toolbox(pset), population_size=4).islands[0]
    # Another process has no class under this one's id, and creates a new one.
    remote_class = gp.MetaEphemeral("uniform", pickle.loads(dumps(ephemeral_class.func)), float)
    tree = get_class("Tree", gp.PrimitiveTree)([remote_class()])
    island.welcome([Record(Candidate(7, tree, 1, 2, Origin.BRED), Outcome(State.COMPLETE, (1.0,)))])
    assert type(island.population.genomes[0][0]) is ephemeral_class


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("population_size", value) for value in (None, "10", 10.0, True)),
        *((name, value) for name in ("cxpb", "mutpb") for value in (None, "0.5", True, float("nan"), [0.5])),
        *(("arities", value) for value in ("2", 2.0, [2, [2]], {2: 2})),
        *(("migration", value) for value in (None, 5, ["ring"], True)),
    ],
)
def test_evolve_rejects_option_of_wrong_type(name, value):
    with pytest.raises(ValueError, match=name):
        run_evolve(create_onemax_toolbox(), **{name: value})


def test_evolve_rejects_toolbox_of_wrong_type():
    with pytest.raises(ValueError, match="toolbox must be"):
        run_evolve(vars(create_onemax_toolbox()))


@pytest.mark.parametrize("name", ["topology", "every", "size", "replace"])
@pytest.mark.parametrize("value", [None, "3", 2.0, True, np.array([1, 2])])
def test_migration_rejects_field_of_wrong_type(name, value):
    with pytest.raises(ValueError, match=name):
        Migration(**{name: value})
