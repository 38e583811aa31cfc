"""NSGA-II as a generational loop of DEAP's operators."""

import random

from deap import algorithms, base, tools


def evolve_population(
    toolbox: base.Toolbox, max_evaluations: int, seed: int, population_size: int, cxpb: float, mutpb: float
) -> list:
    """selNSGA2 selects the survivors. The parents are all survivors, or the winners of selTournamentDCD."""
    random.seed(seed)
    select_parents = random.sample if toolbox.select.func is tools.selNSGA2 else toolbox.select
    population, offspring, evaluation_count = [], [toolbox.individual() for _ in range(population_size)], 0
    while evaluation_count < max_evaluations:
        offspring = [child for child in offspring if not child.fitness.valid][: max_evaluations - evaluation_count]
        for child in offspring:
            child.fitness.values = toolbox.evaluate(child)
        evaluation_count += len(offspring)
        population = tools.selNSGA2(population + offspring, population_size)
        offspring = algorithms.varAnd(select_parents(population, population_size), toolbox, cxpb, mutpb)
    return population
