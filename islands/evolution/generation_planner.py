"""The generations of a whole run, bred in one place, with every score cached.

They follow from the seed and the scores alone. So they are the same on any number of ranks and workers, and a
resumed run gets back to where it was by breeding them again from its history. Screening costs too much for
that, so the children that it chose are taken from the history instead.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from islands.evolution.candidate_filter import SCREENED_CHILDREN, CandidateFilter, Screen
from islands.evolution.constraint import Constraint
from islands.evolution.generations import Generations, Schedule
from islands.evolution.island import Island, IslandSettings
from islands.evolution.messages import Migrants
from islands.evolution.records import NO_TRIAL, Candidate, Origin, Record
from islands.evolution.stopping import StopReason
from islands.space import Genes, Genome, Space

# Copies cost no evaluation, so a population that breeds nothing else would never reach its budget.
BARREN_GENERATIONS = 500
# A screened generation tries as many children as this many plain ones.
SCREENED_EFFORT = 100
CONSTRAINED_TRIES = 300


@dataclass(frozen=True)
class Generational:
    """The first population does not count towards `max_generations`."""

    space: Space
    schedule: Schedule
    screen: Callable[[], Screen | None]
    max_generations: int | None = None
    min_diversity: float | None = None
    constraint: Constraint | None = None


class Plan:
    def __init__(
        self,
        protocol: Generational,
        settings: IslandSettings,
        populations: int,
        seed: int,
        given: Sequence[Genome],
        history: Sequence[Record],
        running: Sequence[Candidate],
    ) -> None:
        self.stop_reason: StopReason | None = None
        self.queue: deque[Candidate] = deque()
        """The candidates of this generation that nobody has started."""
        self._protocol = protocol
        self._key = protocol.space.key
        self._screen = protocol.screen()
        self._filter = CandidateFilter(protocol.space, protocol.constraint)
        small_settings = protocol.space.small_settings
        self._settings = sum(map(self._filter.is_feasible, small_settings)) if small_settings else math.inf
        islands = [Island(n, populations, settings, np.random.default_rng([seed, n])) for n in range(populations)]
        self._populations = [Generations(island, populations, protocol.schedule) for island in islands]
        self._given = list({self._key(genome): genome for genome in given}.values())
        self._known = {self._key(record.candidate.genome): record for record in history}
        self._unclaimed = dict(self._known)
        self._running = {self._key(candidate.genome) for candidate in running}
        self._fresh: list[Hashable] = []
        self._awaited: set[Hashable] = set()
        self._current: list[list[Candidate]] = []
        self._generation = 0
        self._barren = 0
        self._caught_up = False
        # Trials are numbered as they are bred, so these come in the order in which screening once chose them.
        earlier = sorted([*(record.candidate for record in history), *running], key=lambda candidate: candidate.trial)
        self._chosen = self._filter.filter_new(c for c in earlier if c.origin is Origin.BRED)
        self._seed = seed
        self._breed()
        self._advance()

    def finished(self, record: Record) -> None:
        key = self._key(record.candidate.genome)
        self._known[key] = record
        self._awaited.discard(key)
        self._advance()

    def _advance(self) -> None:
        while not self._awaited and not self.stop_reason:
            self._select()
            self.stop_reason = self._verdict()
            if not self.stop_reason:
                self._generation += 1
                self._breed()

    def _breed(self) -> None:
        self._fresh = []
        self._current = []
        for population in self._populations:
            if self._screen:
                # A resumed run skips the screening of earlier generations, and must not meet their draws again.
                population.island.reseed([self._seed, population.island.number, self._generation])
            self._current.append([])
            for candidate in self._candidates(population):
                self._current[-1].append(candidate)
                self._enter(candidate)
        self._barren = 0 if self._fresh else self._barren + (SCREENED_EFFORT if self._screen else 1)

    def _enter(self, candidate: Candidate) -> None:
        if not self._filter.reserve(candidate.genome):
            return
        key = self._key(candidate.genome)
        self._fresh.append(key)
        self._unclaimed.pop(key, None)
        if key not in self._known:
            self._awaited.add(key)
            if key not in self._running:
                self.queue.append(candidate)
                self._caught_up = True

    def _candidates(self, population: Generations) -> Iterator[Candidate]:
        island, size = population.island, population.size
        own = self._given[island.number :: len(self._populations)] if self._generation == 0 else []
        given = [Candidate(NO_TRIAL, genome, island.number, island.arity, Origin.GIVEN) for genome in own]
        if self._screen and island.population.members:
            return filter(None, (self._screened(population, self._screen) for _ in range(size)))
        return chain(given, islice(self._offspring(population, size), max(0, size - len(given))))

    def _offspring(self, population: Generations, count: int) -> Iterator[Candidate]:
        if (constraint := self._protocol.constraint) is None:
            return population.offspring(count)
        litters = (population.offspring(count) for _ in range(-(-CONSTRAINED_TRIES // count)))
        island = population.island
        options = chain.from_iterable(litters) if island.population.members else constraint.prospects(island)
        return self._filter.filter_feasible(options)

    def _screened(self, population: Generations, screen: Screen) -> Candidate | None:
        if chosen := next(self._chosen, None):
            return chosen
        if not (options := list(islice(self._offspring(population, SCREENED_CHILDREN), SCREENED_CHILDREN))):
            return None
        siblings = [candidate.genome for generation in self._current for candidate in generation]
        order = screen.order(np.array([option.genome for option in options]), siblings, population.island.rng, False)
        return next(self._filter.filter_new(options[row] for row in order), options[0])

    def _select(self) -> None:
        strays: list[Record] = []
        if self._caught_up:
            # Results that these generations do not lead to come from a call with another strategy.
            strays, self._unclaimed = list(self._unclaimed.values()), {}
        if self._screen:
            for record in (*strays, *(self._known[key] for key in self._fresh)):
                self._screen.observe(record)
        parties: list[Migrants] = []
        for population, candidates in zip(self._populations, self._current, strict=True):
            population.board()
            parties += population.tell([*strays, *(self._known[self._key(c.genome)] for c in candidates)])
        for migrants in parties:
            for number, population in enumerate(self._populations):
                if migrants.are_for(number):
                    population.welcome(migrants)

    def _verdict(self) -> StopReason | None:
        protocol = self._protocol
        if len(self._known) >= self._settings:
            return StopReason.EXHAUSTED
        if protocol.max_generations is not None and self._generation >= protocol.max_generations:
            return StopReason.MAX_GENERATIONS
        if self._barren >= BARREN_GENERATIONS:
            return StopReason.CONVERGED
        if protocol.min_diversity:
            genomes = np.concatenate([population.island.population.genomes for population in self._populations])
            if len(genomes) > 1 and diversity(protocol.space, genomes) < protocol.min_diversity:
                return StopReason.CONVERGED
        return None


def diversity(space: Space, genomes: Genes) -> float:
    """The mean distance between two members, per gene: a share of its range, or 1 where two choices differ."""
    count = len(genomes)
    positions = np.sort(space.to_unit(genomes), axis=0)
    # In sorted order, a value is added for each one before it and subtracted for each one after.
    spans = 2 * (2 * np.arange(count) - count + 1) @ positions
    mismatches = [count**2 - (np.unique(column, return_counts=True)[1] ** 2).sum() for column in genomes.T]
    return float(np.where(space.ordered, spans, mismatches)[space.low < space.high].mean() / (count * (count - 1)))
