import numpy as np
import pytest

from islands.evolution.codec import VectorCodec
from islands.evolution.generations import Generations, Schedule
from islands.evolution.island import Island, IslandSettings
from islands.evolution.migration import Migration
from islands.evolution.records import Outcome, Record, State
from islands.evolution.toolbox import Operators, default_toolbox
from islands.operators import selection
from islands.space import Real, Space

SPACE = Space({name: Real(0, 1) for name in "xyz"})


def start(schedule, number=0, count=1, rate=1.0, **operators):
    toolbox = default_toolbox(SPACE)
    for name, operator in operators.items():
        toolbox.register(name, operator)
    operators = Operators(toolbox, VectorCodec(SPACE, (1.0,)))
    settings = IslandSettings(
        operators=operators,
        weights=(1.0,),
        population_size=10,
        arities=(2, 3),
        migration=Migration(every=2),
        crossover_rate=rate,
        mutation_rate=rate,
    )
    return Generations(Island(number, count, settings, np.random.default_rng(number)), count, schedule)


def step(generations, score=sum):
    batch = generations.ask()
    return batch, generations.tell([Record(c, Outcome(State.COMPLETE, (score(c.genome),))) for c in batch])


def trials(generations):
    return {member.candidate.trial for member in generations.best(99)}


def test_a_generation_has_lambda_children_of_nu_parents():
    generations = start(Schedule(children=7, parents=3))
    assert len(step(generations)[0]) == 10
    for _ in range(40):
        children, _ = step(generations)
        assert len(children) == 7
        assert len({parent for child in children for parent in child.parents}) <= 3
        assert len(trials(generations)) == 10
    assert generations.best(1)[0].outcome.scores[0] > 2.8


def test_the_elite_survives_a_replacement_that_ignores_fitness():
    generations = start(Schedule(children=10), replace=selection.random)
    seen = []
    for _ in range(20):
        seen += [sum(child.genome) for child in step(generations)[0]]
        assert generations.best(1)[0].outcome.scores == (max(seen),)


def test_without_overlap_only_elites_outlive_a_generation_and_copies_fill_it():
    generations = start(Schedule(children=10, elites=2, overlap=False), rate=0.3)
    step(generations)
    before, elites = trials(generations), {member.candidate.trial for member in generations.best(2)}
    assert len(step(generations)[0]) == 10
    assert trials(generations) & before == elites


def test_members_are_scored_again_when_the_fitness_changes():
    generations = start(Schedule(children=4, rescore=True))
    step(generations)
    step(generations, lambda genome: -sum(genome))
    assert all(member.outcome.scores == (-sum(member.candidate.genome),) for member in generations.best(99))


@pytest.mark.parametrize("rescore", [False, True])
def test_migrants_are_scored_again_only_if_the_fitness_changes(rescore):
    home, abroad = (start(Schedule(children=4, rescore=rescore), number, 2) for number in (0, 1))
    step(abroad)
    assert step(home, lambda genome: 100.0)[1] == []
    (party,) = step(home, lambda genome: 100.0)[1]
    arrivals = {record.candidate.trial for record in party.records}
    assert not arrivals & trials(abroad)
    abroad.welcome(party)
    batch, _ = step(abroad)
    assert (arrivals <= {candidate.trial for candidate in batch}) == rescore
    assert (abroad.best(1)[0].outcome.scores == (100.0,)) != rescore


def test_a_generation_that_all_failed_is_drawn_afresh():
    generations = start(Schedule(children=4))
    generations.tell([Record(candidate, Outcome(State.FAILED)) for candidate in generations.ask()])
    assert [candidate.origin for candidate in generations.ask()] == ["random"] * 10


def test_best_distinct_puts_clones_last_and_prefers_the_newest():
    fitness = np.array([[5.0], [1.0], [5.0], [3.0], [5.0]])
    assert selection.best_distinct(fitness, 4, np.random.default_rng(0)).tolist() == [4, 3, 1, 2]
