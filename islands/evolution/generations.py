"""The generational schedule: an island hands out a whole batch, and takes all its results back at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

from islands.evolution.island import Island
from islands.evolution.messages import Migrants
from islands.evolution.records import Candidate, Record
from islands.operators import selection
from islands.validation import check_count


@dataclass(frozen=True)
class Schedule:
    """Each generation breeds `children` (lambda) from a pool of `parents` (nu), or else from all members (mu).

    With `overlap` the old members compete with the children to survive; without it only the `elites` do.
    With `rescore`, for a fitness that changes between generations, those members and all migrants are handed
    out again beside the children, so that only scores of one generation are ever compared.
    """

    children: int
    parents: int | None = None
    elites: int = 1
    overlap: bool = True
    rescore: bool = False

    def __post_init__(self) -> None:
        check_count("children", self.children)
        check_count("parents", self.parents)
        check_count("elites", self.elites, least=0)


class Generations:
    """>>> generations = Generations(island, island_count, Schedule(children=6, parents=8))
    >>> for _ in range(100):
    ...     migrants = generations.tell([Record(c, evaluate(c.genome)) for c in generations.ask()])

    Deliver the migrants to their destinations' `welcome`. The migration policy counts generations.
    """

    def __init__(self, island: Island, island_count: int, schedule: Schedule) -> None:
        self.island = island
        self._schedule = schedule
        # Interleaved, so that no two islands use the same number.
        self._trials = count(island.number, island_count)
        self._waiting: dict[int, Record] = {}
        self._boarding: dict[int, Record] = {}

    def ask(self) -> list[Candidate]:
        """The next generation. A candidate that is to be scored again keeps its trial number."""
        children = list(islice(self.offspring(self.size), self.size))
        self.board()
        again = [*self._incumbents(), *self._boarding.values()] if self._schedule.rescore else []
        return [record.candidate for record in again] + [Candidate(next(self._trials), *c[1:]) for c in children]

    @property
    def size(self) -> int:
        """How many new candidates the next generation has."""
        return self._schedule.children if self.island.population.members else self.island.population.size

    def offspring(self, about: int) -> Iterator[Candidate]:
        """Children of one pool of parents. Random points, while there is no population."""
        island, schedule = self.island, self._schedule
        if not island.population.members:
            return island.candidates(island.sample(about))
        return island.candidates(island.breed(about, pool=schedule.parents, copies=not schedule.overlap))

    def board(self) -> None:
        """The migrants that have come so far join with the next `tell`."""
        residents = {member.candidate.trial for member in self.island.population.members}
        self._boarding = {trial: migrant for trial, migrant in self._waiting.items() if trial not in residents}
        self._waiting = {}

    def tell(self, records: Sequence[Record]) -> list[Migrants]:
        """Take the results of the last `ask`, and return the migrants that are due."""
        if not self._schedule.rescore:
            records = [*self._incumbents(), *self._boarding.values(), *records]
        eligible = [record for record in records if record.eligible]
        natives = [record for record in eligible if record.candidate.trial not in self._boarding]
        self.island.population.renew(natives, self._schedule.elites)
        self.island.welcome([record for record in eligible if record.candidate.trial in self._boarding])
        return self.island.tick()

    def welcome(self, migrants: Migrants) -> None:
        """They join with the next generation."""
        self._waiting |= {record.candidate.trial: record for record in migrants.records}

    def best(self, how_many: int) -> list[Record]:
        population = self.island.population
        return [population.members[row] for row in selection.best(population.fitness, how_many, self.island.rng)]

    def _incumbents(self) -> list[Record]:
        return self.island.population.members if self._schedule.overlap else self.best(self._schedule.elites)
