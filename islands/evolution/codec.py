"""How a kind of genome is held in batches, and how it is shown to stock DEAP operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from deap import base
from numpy.typing import NDArray

from islands.evolution.records import Record
from islands.space import Space

Batch = NDArray[Any]
"""Genomes along the first axis."""


class Codec(Protocol):
    space: Space | None

    def stack(self, genomes: Sequence[Any]) -> Batch: ...

    def stack_members(self, records: Sequence[Record]) -> Batch:
        """The genomes of results that join a population."""
        return self.stack([record.candidate.genome for record in records])

    def genome(self, batch: Batch, index: int) -> Any: ...

    def repair(self, batch: Batch) -> Batch: ...

    def individuals(self, batch: Batch, *, copy: bool) -> list[Any]:
        """DEAP individuals. With `copy`, an operator may change them in place."""

    def from_individuals(self, individuals: Sequence[Any], sources: Sequence[Batch]) -> Batch:
        """`sources` are the batches, row for row, that the individuals may have taken genes from."""


class _Individual(list[float]):
    fitness: base.Fitness


class VectorCodec(Codec):
    """Genomes of a search space. Stock operators see each as a list of floats from 0 to 1."""

    space: Space

    def __init__(self, space: Space, weights: tuple[float, ...]) -> None:
        self.space = space
        self._fitness_class = type("Fitness", (base.Fitness,), {"weights": weights})

    def stack(self, genomes: Sequence[Any]) -> Batch:
        return np.array(genomes, dtype=float).reshape(len(genomes), len(self.space))

    def genome(self, batch: Batch, index: int) -> Any:
        return tuple(batch[index].tolist())

    def repair(self, batch: Batch) -> Batch:
        return self.space.repair(batch)

    def individuals(self, batch: Batch, *, copy: bool) -> list[Any]:
        individuals = [_Individual(row) for row in self.space.to_unit(batch).clip(0, 1).tolist()]
        for individual in individuals:
            individual.fitness = self._fitness_class()
        return individuals

    def from_individuals(self, individuals: Sequence[Any], sources: Sequence[Batch]) -> Batch:
        if any(len(individual) != len(self.space) for individual in individuals):
            raise ValueError(f"An operator in the toolbox must keep all {len(self.space)} genes in place.")
        unit = self.stack(individuals)
        batch = self.space.from_unit(unit)
        # The trip to the unit cube and back rounds, which would hide duplicates.
        for source in sources:
            batch = np.where(unit == self.space.to_unit(source), source, batch)
        return batch


class ObjectCodec(Codec):
    """Genomes of any type, such as DEAP individuals. Once made, a genome is never changed."""

    space = None

    def __init__(self, clone: Callable[[Any], Any]) -> None:
        self._clone = clone

    def stack(self, genomes: Sequence[Any]) -> Batch:
        return np.fromiter(genomes, dtype=object, count=len(genomes))

    def genome(self, batch: Batch, index: int) -> Any:
        return batch[index]

    def repair(self, batch: Batch) -> Batch:
        return batch

    def individuals(self, batch: Batch, *, copy: bool) -> list[Any]:
        return list(map(self._clone, batch) if copy else batch)

    def from_individuals(self, individuals: Sequence[Any], sources: Sequence[Batch]) -> Batch:
        return self.stack(individuals)
