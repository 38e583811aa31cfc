import numpy as np
import pytest
from deap import tools

from islands.operators import pareto
from tests.tuning.deap_programs import get_class


@pytest.mark.parametrize("objective_count", [2, 3, 5])
@pytest.mark.parametrize("seed", range(5))
def test_nsga2_keeps_same_survivors_as_deap(objective_count, seed):
    rng = np.random.default_rng(seed)
    fitness = rng.random((60, objective_count))
    individual_class = get_class(f"Scores{objective_count}", list, (1.0,) * objective_count)
    individuals = [individual_class([row]) for row in range(len(fitness))]
    for individual, scores in zip(individuals, fitness, strict=True):
        individual.fitness.values = scores
    expected_rows = [individual[0] for individual in tools.selNSGA2(individuals, 30)]
    rows = pareto.nsga2(fitness, 30, rng)
    # The ends of a front tie, so the survivors are compared by front and crowding distance.
    depths = pareto.layers(fitness)
    keys = list(zip(depths, pareto.compute_crowding_distances(fitness, depths), strict=True))
    assert sorted(keys[row] for row in rows) == sorted(keys[row] for row in expected_rows)
    assert [keys[row][1] for row in rows] == pytest.approx([individuals[row].fitness.crowding_dist for row in rows])


def test_nsga2_accepts_infinite_and_equal_scores():
    fitness = np.array([[np.inf, -np.inf], [1, 1], [1, 1], [-np.inf, np.inf], [0, 0], [-np.inf, -np.inf]])
    rows = pareto.nsga2(fitness, 5, np.random.default_rng(0)).tolist()
    assert (set(rows[:2]), set(rows[2:4]), rows[4]) == ({0, 3}, {1, 2}, 4)


@pytest.mark.parametrize("seed", range(5))
def test_repeating_columns_past_limit_of_moocore_changes_no_front(seed):
    fitness = np.random.default_rng(seed).integers(4, size=(40, 3)).astype(float)
    wide_fitness = np.tile(fitness, 100)
    assert pareto.layers(wide_fitness).tolist() == pareto.layers(fitness).tolist()
    assert pareto.front(wide_fitness).tolist() == pareto.front(fitness).tolist()
