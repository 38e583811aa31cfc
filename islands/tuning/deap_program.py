"""Derives the engine's settings from the toolbox of a generational DEAP program."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from deap import base, tools

from islands.evolution.codec import Batch, ObjectCodec
from islands.evolution.deap_selection import (
    LEXICASE_SELECTIONS,
    StockSelector,
    has_default_order,
    is_truncation,
    overrides_method,
)
from islands.evolution.island import IslandSettings
from islands.evolution.migration import Migration
from islands.evolution.records import Record
from islands.evolution.toolbox import Operators, Selector
from islands.operators import pareto, selection
from islands.operators.registry import Operator, unwrapped
from islands.operators.selection import Fitness, Indices
from islands.tuning.tree_nodes import TreeNodes
from islands.validation import check_count, check_range

# Parents from the best members converge faster than uniform ones. Too few would be only the ends of the front.
NSGA2_ELITE_FRACTIONS = {tools.selNSGA2: 0.25, tools.selTournamentDCD: 0.4}
MIN_NSGA2_ELITES = 10


class DeapProgram:
    """`examples` is an initial population that is never evaluated. It shows the individuals' types and weights."""

    def __init__(self, toolbox: base.Toolbox, *, population_size: int, cxpb: float, mutpb: float) -> None:
        _check_options(toolbox, population_size, cxpb, mutpb)
        self._toolbox = _complete_variation(toolbox, cxpb, mutpb)
        self._population_size = population_size
        self._crossover_rate, self._mutation_rate = cxpb, mutpb
        self.tree_nodes = TreeNodes(toolbox)
        self._codec = IndividualCodec(toolbox.clone, self.tree_nodes)
        operators = self._build_operators(replace=selection.best, emigrate=selection.best)
        self.examples = list(operators.population(population_size, np.random.default_rng(0)))
        self.weights = tuple(map(float, self.examples[0].fitness.weights))

    def build_island_settings(
        self, arities: Sequence[int] | None, migration: Migration, island_count: int = 1
    ) -> IslandSettings:
        fitness = self.examples[0].fitness
        has_total_order = overrides_method(fitness, "__lt__") and not overrides_method(fitness, "dominates")
        default = tools.selBest if len(self.weights) == 1 or has_total_order else tools.selNSGA2
        select, survival = self._toolbox.select, default
        if is_truncation(select):
            # It exerts no pressure as a parent selection. As in eaMuPlusLambda, it selects the survivors.
            survival = select
        elif unwrapped(select)[0] in LEXICASE_SELECTIONS:
            # Its scores are test cases, over which few individuals dominate others. As in eaSimple, children survive.
            survival, default = _select_newest, select
        replace = self._vectorize(getattr(self._toolbox, "replace", survival))
        emigrate = self._vectorize(getattr(self._toolbox, "emigrate", default))
        operators = self._build_operators(replace=replace, emigrate=emigrate)
        if not has_default_order(fitness):
            operators.select_best = StockSelector(tools.selBest, self._codec, overrides_k=True)
        for function, fraction in NSGA2_ELITE_FRACTIONS.items():
            if replace is pareto.nsga2 and unwrapped(select)[0] is function and not operators.uses_mating_pool:
                operators.select_parents = partial(_select_among_elites, operators.select_parents, fraction)
        # These cost more than a quick evaluation, so they run once per batch of children.
        is_slow = replace is pareto.nsga2 or is_truncation(replace)
        return IslandSettings(
            operators=operators,
            weights=self.weights,
            population_size=self._population_size,
            arities=operators.arities(arities),
            island_count=island_count,
            migration=migration,
            crossover_rate=self._crossover_rate,
            mutation_rate=self._mutation_rate,
            max_surplus=self._population_size if is_slow else 0,
        )

    def _vectorize(self, selector: Operator) -> Operator:
        """Return our equivalent of a stock selection, if there is one."""
        function, options = unwrapped(selector)
        if not has_default_order(self.examples[0].fitness) or "fit_attr" in options:
            return selector
        if function is tools.selNSGA2:
            return pareto.nsga2
        return selection.best if function is tools.selBest else selector

    def _build_operators(self, **replacements: Operator) -> Operators:
        toolbox = copy.copy(self._toolbox)
        vars(toolbox).update(replacements)
        return Operators(toolbox, self._codec)


class IndividualCodec(ObjectCodec):
    """As in DEAP's loops, a member has a valid fitness, and a new or varied individual has none."""

    def __init__(self, clone: Operator, tree_nodes: TreeNodes) -> None:
        super().__init__(clone)
        self._tree_nodes = tree_nodes

    def stack_members(self, records: Sequence[Record]) -> Batch:
        individuals = list(map(assign_fitness, records))
        self._tree_nodes.relink_ephemerals(individuals)
        return self.stack(individuals)

    def from_individuals(self, individuals: Sequence[Any], sources: Sequence[Batch]) -> Batch:
        for individual in individuals:
            if not isinstance(getattr(individual, "fitness", None), base.Fitness):
                raise ValueError(
                    "The toolbox's individuals need a `fitness`, as creator.create gives them, "
                    f"but an operator returned a {type(individual).__name__} without one."
                )
        # `population` may return objects that the caller keeps.
        batch = self.stack(individuals if sources else list(map(self._clone, individuals)))
        for individual in batch:
            del individual.fitness.values
        return batch

    def repair(self, batch: Batch) -> Batch:
        """gp.staticLimit can return one object as both children, and each needs a fitness of its own."""
        is_distinct = len(set(map(id, batch))) == len(batch)
        return batch if is_distinct else self.stack(self.individuals(batch, copy=True))


def assign_fitness(record: Record) -> Any:
    """Set the scores of a complete trial as the fitness of its individual, and return that individual."""
    individual = record.candidate.genome
    individual.fitness.values = record.outcome.scores
    return individual


def _select_among_elites(
    select: Selector, fraction: float, genomes: Batch, fitness: Fitness, k: int, rng: np.random.Generator
) -> Indices:
    rows = pareto.nsga2(fitness, max(k, MIN_NSGA2_ELITES, round(fraction * len(fitness))), rng)
    return rows[select(genomes[rows], fitness[rows], k, rng)]


def _select_newest(fitness: Fitness, k: int, rng: np.random.Generator) -> Indices:
    return np.arange(len(fitness))[-k:]


def _check_options(toolbox: base.Toolbox, population_size: int, cxpb: float, mutpb: float) -> None:
    if not callable(getattr(toolbox, "clone", None)):
        raise ValueError(f"toolbox must be a deap.base.Toolbox with a `clone`, got toolbox={toolbox!r}.")
    if not callable(getattr(toolbox, "evaluate", None)):
        raise ValueError("The toolbox has no 'evaluate'.")
    for name, value in {"population_size": population_size, "cxpb": cxpb, "mutpb": mutpb}.items():
        if value is None:
            raise ValueError(f"{name} must be a number, got {name}=None.")
    check_count("population_size", population_size, least=2)
    check_range("cxpb", cxpb, 0, 1)
    check_range("mutpb", mutpb, 0, 1)
    if cxpb == mutpb == 0:
        raise ValueError("cxpb and mutpb must not both be 0.")


def _complete_variation(toolbox: base.Toolbox, cxpb: float, mutpb: float) -> base.Toolbox:
    """Return a copy that has a `population`, and has placeholders for the operators whose probability is 0."""
    completed = copy.copy(toolbox)
    if not hasattr(toolbox, "population") and hasattr(toolbox, "individual"):
        completed.register("population", tools.initRepeat, list, toolbox.individual)
    for name, probability in (("mate", cxpb), ("mutate", mutpb)):
        if probability == 0 and not hasattr(toolbox, name):
            completed.register(name, lambda *individuals: individuals)
    return completed
