import random

import numpy as np
import pytest
from deap import tools

from islands import Integer, Migration, Real, default_toolbox
from islands.evolution.island import Island
from islands.evolution.records import Candidate, Origin, Outcome, Record, State
from islands.tuning.search import Search

SPACE = {"narrow": Real(0.45, 0.49), "log": Real(1e-6, 1e2, log=True), "whole": Integer(-3, 4), "word": ["a", "b"]}


def record(trial, genome, score, island=0):
    return Record(Candidate(trial, genome, island, 2, Origin.RANDOM), Outcome(State.COMPLETE, (score,)))


def settled_island(**options):
    search = Search(SPACE, "maximize", **options)
    island = Island(0, 4, search.settings, np.random.default_rng(0))
    genomes = island.sample(10).genomes.tolist()
    island.adopt([record(trial, tuple(genome), float(trial)) for trial, genome in enumerate(genomes)])
    return search.space, island


def assert_children_in_space(space, island, count):
    children = [space.decode(child.genome) for child in island.candidates(island.breed(count))]
    assert len(children) >= count
    for child in children:
        assert [type(value) for value in child.values()] == [float, float, int, str]
        assert 0.45 <= child["narrow"] <= 0.49
        assert 1e-6 <= child["log"] <= 1e2
        assert -3 <= child["whole"] <= 4


@pytest.mark.parametrize("arity", [2, 3, 4, 5, 6, 9])
def test_children_of_every_arity_stay_in_the_space(arity):
    assert_children_in_space(*settled_island(arities=[arity]), 10_000)


@pytest.mark.parametrize(
    ("name", "operator", "options"),
    [
        ("mate", tools.cxBlend, {"alpha": 5}),
        ("mate", tools.cxTwoPoint, {}),
        ("mate", tools.cxSimulatedBinaryBounded, {"eta": 1, "low": 0, "up": 1}),
        ("mutate", tools.mutGaussian, {"mu": 0, "sigma": 10, "indpb": 1}),
        ("mutate", tools.mutPolynomialBounded, {"eta": 1, "low": 0, "up": 1, "indpb": 1}),
        ("select", tools.selTournament, {"tournsize": 3}),
        ("select", tools.selRoulette, {}),
        ("select", tools.selBest, {}),
    ],
)
def test_stock_operators_are_tamed(name, operator, options):
    toolbox = default_toolbox(SPACE)
    toolbox.register(name, operator, **options)
    space, island = settled_island(toolbox=toolbox)
    members, state = island.population.genomes.copy(), random.getstate()
    assert_children_in_space(space, island, 300)
    assert (island.population.genomes == members).all()
    assert random.getstate() == state
    first, second = (settled_island(toolbox=toolbox)[1].breed(20).genomes for _ in range(2))
    assert (first == second).all()


def test_a_stock_crossover_hands_genes_on_exactly():
    toolbox = default_toolbox(SPACE)
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", lambda individual: (individual,))
    _, island = settled_island(toolbox=toolbox)
    assert np.isin(island.breed(200).genomes, island.population.genomes).all()


def test_a_stock_crossover_cannot_take_more_parents():
    toolbox = default_toolbox(SPACE)
    toolbox.register("mate", tools.cxOnePoint)
    assert Search(SPACE, "maximize", toolbox=toolbox).settings.arities == (2,)
    with pytest.raises(ValueError, match="takes two parents"):
        Search(SPACE, "maximize", toolbox=toolbox, arities=[2, 3])


def trials_of(island):
    return {member.candidate.trial for member in island.population.members}


def test_survivors_and_emigrants_come_from_the_toolbox():
    toolbox = default_toolbox(SPACE)
    toolbox.register("replace", tools.selWorst)
    toolbox.register("emigrate", tools.selWorst)
    _, island = settled_island(toolbox=toolbox, migration=Migration("ring", every=1, size=1))
    (party,) = island.finish(record(50, (0.46, 1.0, 0.0, 0.0), 99.0))
    assert trials_of(island) == set(range(10))
    assert (party.destination, [r.candidate.trial for r in party.records]) == (1, [0])


def test_elites_leave_periodically_and_travel_once():
    _, island = settled_island(migration=Migration("ring", every=3, size=2))
    parties = [island.finish(record(50 + n, (0.46, 1.0, 0.0, 0.0), -1.0)) for n in range(6)]
    assert [[r.candidate.trial for p in due for r in p.records] for due in parties] == [[], [], [9, 8], [], [], []]


@pytest.mark.parametrize(("replace", "admitted"), [("compete", False), ("worst", True), ("random", True)])
def test_who_makes_room_for_weak_migrants(replace, admitted):
    _, island = settled_island(migration=Migration(replace=replace))
    island.welcome([record(50 + n, (0.46, 1.0, 0.0, 0.0), -1.0, island=1) for n in range(4)])
    trials = trials_of(island)
    assert len(trials) == 10
    assert 9 in trials
    assert ({50, 51, 52, 53} <= trials) == admitted
    assert (trials == {4, 5, 6, 7, 8, 9, 50, 51, 52, 53}) == (replace == "worst")
