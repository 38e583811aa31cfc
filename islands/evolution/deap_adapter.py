"""The adapter that makes stock DEAP operators work on batches.

They take one or two individuals, change them in place, draw from the global generators and can leave the
range. So they get copies, the generators are seeded from the island's own, and the codec repairs the result.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from islands.evolution.codec import Batch, Codec
from islands.evolution.deap_selection import assign_missing_fitness
from islands.evolution.randomness import seed_globals_from
from islands.evolution.signatures import bind_count
from islands.operators.registry import Operator
from islands.operators.selection import Fitness

STOCK_ARITY = 2


class StockOperator:
    def __init__(self, operator: Operator, codec: Codec) -> None:
        self.operator = operator
        self.codec = codec

    def populate(self, count: int, rng: np.random.Generator) -> Batch:
        """The operator may ignore `count`, as one that reads a file does. A space fills a shortfall at random."""
        with seed_globals_from(rng):
            individuals = list(bind_count(self.operator, "n", 0)(count))
        if not individuals:
            raise ValueError(f"The toolbox's `population` returned no individuals for n={count}.")
        genomes = self.codec.from_individuals(individuals, [])
        if self.codec.space and len(genomes) < count:
            return np.concatenate([genomes, self.codec.space.sample(count - len(genomes), rng)])
        return genomes

    def mate(self, parents: Batch, rng: np.random.Generator, fitness: Fitness) -> Batch:
        sources = [parents[:, index] for index in range(STOCK_ARITY)]
        clones = [self.codec.individuals(source, copy=True) for source in sources]
        for index, individuals in enumerate(clones):
            assign_missing_fitness(individuals, fitness[:, index])
        with seed_globals_from(rng):
            litters = [self._offspring(*couple) for couple in zip(*clones, strict=True)]
        siblings = zip(*litters, strict=True)
        return np.stack([self.codec.from_individuals(nth, sources) for nth in siblings], axis=1)

    def mutate(self, genomes: Batch, rng: np.random.Generator) -> Batch:
        with seed_globals_from(rng):
            mutants = [self._offspring(one)[0] for one in self.codec.individuals(genomes, copy=True)]
        return self.codec.from_individuals(mutants, [genomes])

    def _offspring(self, *parents: Any) -> tuple[Any, ...]:
        returned = self.operator(*parents)
        if returned is None:
            return parents
        return (returned,) if hasattr(returned, "fitness") else tuple(returned)
