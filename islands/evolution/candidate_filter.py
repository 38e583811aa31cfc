"""Deduplication, the constraint and the screening interface, shared by the steady-state and generational schedules."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from islands.evolution.constraint import Constraint
from islands.evolution.records import Candidate, Record
from islands.operators.selection import Indices
from islands.space import Genes, Genome, Space

SCREENED_CHILDREN = 400
SCREENED_STRANGERS = 40


class Screen(Protocol):
    """A cheap guess at which children are worth an evaluation."""

    @property
    def crowd(self) -> tuple[int, int]:
        """How many children, and how many random points, it wants to choose from."""

    def observe(self, record: Record) -> None: ...

    def forget(self) -> None: ...

    def order(self, genomes: Genes, running: Sequence[Genome], rng: np.random.Generator, hurried: bool) -> Indices:
        """Row numbers of `genomes`, the most promising first."""


class CandidateFilter:
    """Selects among candidates. Genomes that differ only in inactive genes are duplicates of each other.

    The `filter_` methods are lazy, so a schedule retries by passing a bounded sequence of attempts.
    """

    def __init__(self, space: Space, constraint: Constraint | None) -> None:
        self._space = space
        self._constraint = constraint
        self._reserved_keys: set[Hashable] = set()

    def reserve(self, genome: Genome) -> bool:
        """Make `genome` a duplicate from now on. Return False if it already was one."""
        reserved_count = len(self._reserved_keys)
        self._reserved_keys.add(self._space.key(genome))
        return len(self._reserved_keys) > reserved_count

    def is_duplicate(self, genome: Genome) -> bool:
        return self._space.key(genome) in self._reserved_keys

    def is_feasible(self, genome: Genome) -> bool:
        return self._constraint is None or self._constraint.allows(genome)

    def filter_new(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        return (candidate for candidate in candidates if not self.is_duplicate(candidate.genome))

    def filter_feasible(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        return (candidate for candidate in candidates if self.is_feasible(candidate.genome))
