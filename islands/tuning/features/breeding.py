"""Operators for subsets of columns. They keep subsets small, and favour the columns that look relevant."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from deap import base

from islands.evolution.toolbox import default_toolbox
from islands.operators import crossover
from islands.operators.selection import Fitness
from islands.space import Genes, Genome, Params, Space

ARITIES = (3, 2, 5)
LADDER_STEP = 1.5
# The chances that a mutation adds and drops: nothing, one column, two.
CHANGES = (0.42, 0.46, 0.12)


@dataclass(frozen=True)
class Subsets:
    """`ranking` has the columns from the most relevant on its own to the least, or is None if that is unknown."""

    space: Space
    most: int
    ranking: np.typing.NDArray[np.intp] | None

    def toolbox(self) -> base.Toolbox:
        toolbox = default_toolbox(self.space)
        toolbox.register("population", self.sample)
        toolbox.register("mate", self.mate)
        toolbox.register("mutate", self.mutate)
        return toolbox

    def allows(self, bits: Params) -> bool:
        return 1 <= sum(bits.values()) <= self.most

    def starts(self) -> list[Genome]:
        """The most relevant 1, 2, 3, 5, 8... columns, up to as many as are allowed."""
        count = len(self.space)
        if self.ranking is None:
            return [(1.0,) * self.most + (0.0,) * (count - self.most)]
        rungs = 2 + int(np.log(self.most) / np.log(LADDER_STEP))
        sizes = np.unique(np.geomspace(1, self.most, rungs).round())
        return [tuple((self.ranking.argsort() < size).astype(float).tolist()) for size in sizes]

    def sample(self, count: int, rng: np.random.Generator) -> Genes:
        sizes = np.floor((self.most + 1.0) ** rng.random(count)).clip(1, self.most)
        return _first(self._appeal(count, rng), sizes).astype(float)

    def mate(self, parents: Genes, rng: np.random.Generator, fitness: Fitness) -> Genes:
        arity = parents.shape[1]
        if arity == 2:
            return crossover.uniform(parents, rng)
        if arity == 3:
            return crossover.simplex_binary(parents, rng, self.space, fitness)
        return crossover.majority(parents, rng, self.space)

    def mutate(self, genomes: Genes, rng: np.random.Generator) -> Genes:
        """Adds, drops or swaps a few columns, and more in a large subset. That also brings it within its limits."""
        chosen = genomes > 0
        sizes = chosen.sum(axis=1)
        scale = np.floor(np.maximum(1, sizes / 8) ** rng.random(len(sizes)))
        added, dropped = rng.choice(len(CHANGES), (2, len(sizes)), p=CHANGES) * scale
        wanted = (sizes + added - dropped).clip(1, self.most)
        added = np.minimum(added, wanted - 1)
        appeal = self._appeal(len(genomes), rng)
        staying = chosen & _first(np.where(chosen, rng.random(chosen.shape), -np.inf), wanted - added)
        joining = _first(np.where(chosen, -np.inf, appeal), wanted - staying.sum(axis=1))
        return (staying | joining).astype(float)

    def _appeal(self, count: int, rng: np.random.Generator) -> Genes:
        """Ordering by it draws columns without replacement, with more chance for the relevant ones."""
        noise = rng.gumbel(size=(count, len(self.space)))
        return noise if self.ranking is None else noise - np.log(self.ranking.argsort() + 3.0)


def _first(appeal: Genes, counts: Genes) -> np.typing.NDArray[np.bool_]:
    """In each row, the places of that many highest values."""
    return (-appeal).argsort(axis=1).argsort(axis=1) < counts[:, None]
