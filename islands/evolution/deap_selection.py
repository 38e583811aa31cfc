"""The adapter that makes a stock DEAP selection return row indices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import base, tools

from islands.evolution.codec import Batch, Codec
from islands.evolution.randomness import seed_globals_from
from islands.evolution.signatures import bind_count
from islands.operators.pareto import compute_crowding_distances, layers
from islands.operators.registry import Operator, unwrapped
from islands.operators.selection import Fitness, Indices

LEXICASE_SELECTIONS = (tools.selLexicase, tools.selEpsilonLexicase, tools.selAutomaticEpsilonLexicase)
# Each of their picks has the same distribution for every `k`.
_INDEPENDENT_SELECTIONS = (
    tools.selRandom,
    tools.selTournament,
    tools.selRoulette,
    tools.selDoubleTournament,
    tools.selTournamentDCD,
    *LEXICASE_SELECTIONS,
)
_TRUNCATION_SELECTIONS = (tools.selBest, tools.selWorst, tools.selNSGA2, tools.selNSGA3, tools.selSPEA2)
_COMPARISON_METHODS = ("__lt__", "__le__", "__gt__", "__ge__", "dominates", "values")
DCD_GROUP_SIZE = 4


def is_truncation(operator: Operator) -> bool:
    """Whether it returns `k` distinct individuals, and so the whole population if `k` is the population's size."""
    function, options = unwrapped(operator)
    return "k" not in options and (function in _TRUNCATION_SELECTIONS or type(function) is tools.selNSGA3WithMemory)


def needs_mating_pool(operator: Operator) -> bool:
    """Whether it must select a whole generation's parents at once to behave as it does in DEAP's loops."""
    return unwrapped(operator)[0] not in _INDEPENDENT_SELECTIONS and not is_truncation(operator)


def has_default_order(fitness: base.Fitness) -> bool:
    """Whether it compares by its weighted values alone. A valid `ConstrainedFitness` does."""
    return not any(overrides_method(fitness, name) for name in _COMPARISON_METHODS)


def overrides_method(fitness: base.Fitness, name: str) -> bool:
    user_classes = [cls for cls in type(fitness).__mro__ if cls not in (base.Fitness, base.ConstrainedFitness, object)]
    return any(name in vars(cls) for cls in user_classes)


def assign_missing_fitness(individuals: Sequence[Any], fitness: Fitness) -> None:
    for individual, weighted_values in zip(individuals, fitness.tolist(), strict=True):
        if not individual.fitness.wvalues:
            individual.fitness.wvalues = tuple(weighted_values)


class StockSelector:
    """With `overrides_k`, the caller's `k` replaces one that was bound at registration."""

    def __init__(self, operator: Operator, codec: Codec, overrides_k: bool) -> None:
        function, options = unwrapped(operator)
        self._select: Operator = (
            bind_count(operator, "k", 1)
            if overrides_k or "k" not in options
            else lambda individuals, k: operator(individuals)
        )
        self._codec = codec
        self._group_size = DCD_GROUP_SIZE if function is tools.selTournamentDCD else 1
        self._needs_full_population = function is tools.selTournamentDCD or needs_mating_pool(operator)

    def __call__(self, genomes: Batch, fitness: Fitness, k: int, rng: np.random.Generator) -> Indices:
        individuals = self._codec.individuals(genomes, copy=False)
        assign_missing_fitness(individuals, fitness)
        candidates, pick_count = list(individuals), k + -k % self._group_size
        if self._needs_full_population:
            _assign_crowding_distances(individuals, fitness)
            # DEAP's loops never select from a partial population, as there is while the first evaluations run.
            if (missing_count := pick_count - len(individuals)) > 0:
                candidates += [individuals[row] for row in np.resize(rng.permutation(len(individuals)), missing_count)]
        with seed_globals_from(rng):
            selected = list(self._select(candidates, pick_count))
        if not selected:
            # selRoulette returns nothing while every fitness is 0.
            return rng.permutation(len(individuals))[:k]
        return _find_rows(selected[:k] if self._group_size > 1 else selected, individuals)


def _assign_crowding_distances(individuals: list[Any], fitness: Fitness) -> None:
    """As `selNSGA2` leaves them for `selTournamentDCD`: each is measured within the individual's own front."""
    if fitness.shape[1] > 1 and not has_default_order(individuals[0].fitness):
        tools.selNSGA2(individuals, len(individuals))
        return
    distances = compute_crowding_distances(fitness, layers(fitness))
    for individual, distance in zip(individuals, distances.tolist(), strict=True):
        individual.fitness.crowding_dist = distance


def _find_rows(selected: list[Any], individuals: list[Any]) -> Indices:
    """A selection may return clones, which are recognized by their genes and fitness, or else by one of these."""
    keys: list[Any] = [id, lambda one: (repr(one), one.fitness.wvalues), repr, lambda one: one.fitness.wvalues]
    rows = np.full(len(selected), -1, dtype=np.intp)
    for get_key in keys:
        row_of_key = {get_key(individual): row for row, individual in enumerate(individuals)}
        unmatched = np.flatnonzero(rows < 0)
        rows[unmatched] = [row_of_key.get(get_key(selected[index]), -1) for index in unmatched]
        if rows.min() >= 0:
            return rows
    raise ValueError(f"A selection must return members of the population or clones, got {selected[rows.argmin()]!r}.")
