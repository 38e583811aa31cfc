"""Turns a strategy into the engine's own settings, with the defaults filled in."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import partial

from deap import tools
from deap.base import Toolbox

from islands.evolution.codec import VectorCodec
from islands.evolution.generations import Schedule
from islands.evolution.island import IslandSettings
from islands.evolution.migration import Migration, as_migration
from islands.evolution.toolbox import Operators, default_toolbox
from islands.operators import selection
from islands.operators.pareto import by_dominance
from islands.operators.registry import CATALOGUE, Operator, unwrapped
from islands.space import Space
from islands.tuning.strategy import Strategy

SCREENED_POPULATION = 10
PLAIN_POPULATION = 20
# Every island hears of a new elite at once. It costs little, because each elite travels only once.
DEFAULT_MIGRATION = Migration("complete", every=1, size=3)


def island_settings(
    strategy: Strategy, space: Space, weights: tuple[float, ...], own: Toolbox | None
) -> IslandSettings:
    toolbox, several = copy.copy(own) if own else default_toolbox(space), len(weights) > 1
    for role, operator in strategy.operators().items():
        if own and not _is_usual(own, role, space):
            raise ValueError(f"Both the toolbox and the strategy have a `{role}` of their own. Give it in one place.")
        toolbox.register(role, operator)
    for role, operator in _for_fronts(toolbox).items() if several else ():
        toolbox.register(role, operator)
    operators = Operators(toolbox, VectorCodec(space, weights))
    usual_size = SCREENED_POPULATION if strategy.uses("screening") and not several else PLAIN_POPULATION
    size = strategy.population_size or usual_size
    # Any member of a front is an elite.
    usual = replace(DEFAULT_MIGRATION, size=size) if several else DEFAULT_MIGRATION
    policy = usual if strategy.migration is None else as_migration(strategy.migration)
    return IslandSettings(
        operators=operators,
        weights=weights,
        population_size=size,
        arities=operators.arities(strategy.arities),
        island_count=strategy.islands or 1,
        migration=policy,
    )


def generation_schedule(strategy: Strategy, settings: IslandSettings) -> Schedule:
    size, arity = settings.population_size, max(settings.arities[: settings.island_count])
    elites = 1 if strategy.elites is None else strategy.elites
    schedule = Schedule(strategy.children or size, strategy.parents, elites, strategy.overlap is not False)
    if elites >= size:
        raise ValueError(f"elites={elites} leaves no room for children in a population of {size}.")
    if schedule.parents and not arity <= schedule.parents <= size:
        raise ValueError(
            f"parents={schedule.parents} must be from the crossover's arity, {arity}, to the population, {size}."
        )
    if not schedule.overlap and schedule.children + elites < size:
        raise ValueError(f"Without overlap, a population of {size} needs {size - elites} children or more.")
    return schedule


def _is_usual(toolbox: Toolbox, role: str, space: Space) -> bool:
    usual = getattr(default_toolbox(space), role)
    return unwrapped(getattr(toolbox, role, usual))[0] is unwrapped(usual)[0]


def _for_fronts(toolbox: Toolbox) -> dict[str, Operator]:
    """What stands in for our selections, which would look only at the first of several scores."""
    changes: dict[str, Operator] = {}
    for role in ("select", "replace", "emigrate"):
        operator = getattr(toolbox, role, None)
        function = operator and unwrapped(operator)[0]
        if function is selection.best:
            changes[role] = partial(tools.selNSGA2, nd="log")
        elif operator and function in CATALOGUE["select"].values():
            changes[role] = partial(by_dominance, selector=operator)
    return changes
