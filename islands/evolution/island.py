"""One steady-state island: it breeds on demand, and each result joins its population at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from islands.evolution.codec import Batch
from islands.evolution.messages import Migrants
from islands.evolution.migration import Migration
from islands.evolution.population import Population
from islands.evolution.records import NO_TRIAL, Candidate, Origin, Record
from islands.evolution.toolbox import Operators
from islands.operators.selection import Indices
from islands.validation import check_count, check_not_none

LITTER_SIZE = 16


@dataclass(frozen=True, kw_only=True)
class IslandSettings:
    """What all the islands of a run have in common. `weights` has +1 to maximize and -1 to minimize.

    `island_count` is the `islands` option: per rank, or for the whole run under the generational schedule.
    """

    operators: Operators
    weights: tuple[float, ...]
    population_size: int
    arities: tuple[int, ...]
    island_count: int = 1
    migration: Migration = field(default_factory=Migration)
    crossover_rate: float = 1.0
    mutation_rate: float = 1.0
    max_surplus: int = 0

    def __post_init__(self) -> None:
        check_count("population_size", self.population_size, least=2)
        check_not_none("islands", self.island_count)
        check_count("islands", self.island_count)


class Brood(NamedTuple):
    """Genomes not yet evaluated. `parents` has, for each, rows of `members`; it is None for random ones."""

    genomes: Batch
    parents: Indices | None = None
    members: Sequence[Record] = ()


class Island:
    def __init__(self, number: int, count: int, settings: IslandSettings, rng: np.random.Generator) -> None:
        self.number = number
        self.arity = settings.arities[number % len(settings.arities)]
        self.rng = rng
        self.population = Population(
            settings.population_size, settings.weights, settings.operators, rng, settings.max_surplus
        )
        self._count = count
        self._settings = settings
        self._operators = settings.operators
        self._litter: Iterator[Candidate] = iter(())
        self._children_per_group = self.arity
        self._ticks = 0
        self._first_trial = NO_TRIAL
        self._sent_to: dict[int, set[int | None]] = {}

    def reseed(self, seed: Sequence[int]) -> None:
        self.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state

    def sample(self, count: int) -> Brood:
        return Brood(self._operators.codec.repair(self._operators.population(count, self.rng)))

    def mutants(self, genomes: Batch) -> Brood:
        return Brood(self._operators.codec.repair(self._operators.mutate(genomes, self.rng)))

    def breed(self, count: int, *, pool: int | None = None, copies: bool = False) -> Brood:
        """About `count` children. With rates under 1 some are mere copies, which only `copies` keeps."""
        expected = self._children_per_group
        parents = self._pick_parents(-(-count // expected), pool)
        crossed = self.rng.random(len(parents)) < self._settings.crossover_rate
        genomes, lineage = self._mate(parents[crossed])
        if self._children_per_group < expected:
            return self.breed(count, pool=pool, copies=copies)
        changed = np.ones(len(genomes), dtype=bool)
        if not crossed.all():
            copied = parents[~crossed].ravel()
            genomes = np.concatenate([genomes, self.population.genomes[copied]])
            lineage = np.concatenate([lineage, copied[:, None].repeat(self.arity, axis=1)])
            changed = np.concatenate([changed, np.zeros(len(copied), dtype=bool)])
        mutated = self.rng.random(len(genomes)) < self._settings.mutation_rate
        if mutated.any():
            genomes[mutated] = self._operators.mutate(genomes[mutated], self.rng)
        kept = self.rng.permutation(np.flatnonzero(changed | mutated | copies))
        return Brood(self._operators.codec.repair(genomes[kept]), lineage[kept], self.population.members)

    def next_child(self) -> Candidate:
        """Children are bred a litter at a time, which is dropped as soon as the population changes."""
        while (child := next(self._litter, None)) is None:
            self._litter = self.candidates(self.breed(LITTER_SIZE))
        return child

    def candidates(self, brood: Brood) -> Iterator[Candidate]:
        return (self.candidate(brood, index) for index in range(len(brood.genomes)))

    def candidate(self, brood: Brood, index: int) -> Candidate:
        genome = self._operators.codec.genome(brood.genomes, index)
        if brood.parents is None:
            return Candidate(NO_TRIAL, genome, self.number, self.arity, Origin.RANDOM)
        trials = [brood.members[row].candidate.trial for row in brood.parents[index].tolist()]
        parents = tuple(dict.fromkeys(trials))
        migrants = len(self.population.migrants.intersection(parents))
        return Candidate(
            NO_TRIAL, genome, self.number, self.arity, Origin.BRED, parents=parents, migrant_parents=migrants
        )

    def restart(self, first_trial: int) -> None:
        """Drop the population, and from now on refuse earlier trials, as results or as migrants."""
        self._first_trial = first_trial
        self.population.renew([], elites=0)
        self._litter = iter(())

    def adopt(self, records: Sequence[Record]) -> None:
        if self.population.admit([r for r in records if r.eligible and r.candidate.trial >= self._first_trial]):
            self._litter = iter(())

    def finish(self, record: Record) -> list[Migrants]:
        """Take a result of this island's own, and return the migrants that are due."""
        self.adopt([record])
        return self.tick()

    def tick(self) -> list[Migrants]:
        """Count one result, or one generation, and return the migrants that are due."""
        self._ticks += 1
        due = self._count > 1 and self._ticks % self._settings.migration.every == 0
        return self._emigrate() if due and self.population.members else []

    def welcome(self, records: Sequence[Record]) -> None:
        records = [record for record in records if record.candidate.trial >= self._first_trial]
        self.population.welcome(records, self._settings.migration.replace)
        self._litter = iter(())

    def _pick_parents(self, groups: int, pool: int | None) -> Indices:
        """With `pool`, that many potential parents are selected once, and each group is drawn from them."""
        if pool:
            chosen = self.population.choose(self._operators.select, pool)
            return np.array([np.resize(self.rng.permutation(chosen), self.arity) for _ in range(groups)])
        chosen = self.population.choose_parents(groups * self.arity)
        # Some selections return their picks in order, or each member at most once.
        return self.rng.permutation(np.resize(chosen, groups * self.arity)).reshape(groups, self.arity)

    def _mate(self, parents: Indices) -> tuple[Batch, Indices]:
        if len(parents) == 0:
            return self.population.genomes[:0].copy(), parents
        litters = self._operators.mate(self.population.genomes[parents], self.population.fitness[parents], self.rng)
        self._children_per_group = min(self._children_per_group, litters.shape[1])
        return litters.reshape(-1, *litters.shape[2:]), parents.repeat(litters.shape[1], axis=0)

    def _emigrate(self) -> list[Migrants]:
        migration, members = self._settings.migration, self.population.members
        rows = self.population.choose(self._operators.emigrate, min(migration.size, len(members)))
        elites = {members[row].candidate.trial: members[row] for row in rows}
        self._sent_to = {trial: self._sent_to.get(trial, set()) for trial in elites}
        destinations: Sequence[int | None]
        if migration.topology == "complete":
            # One broadcast, and only of natives: every island has had the others from their own home.
            elites = {trial: r for trial, r in elites.items() if r.candidate.island == self.number}
            destinations = [None]
        else:
            destinations = migration.neighbours(self.number, self._count, self.rng)
        parties = []
        for destination in destinations:
            if fresh := [trial for trial in elites if destination not in self._sent_to[trial]]:
                parties.append(Migrants(self.number, destination, [elites[trial].brief() for trial in fresh]))
            for trial in fresh:
                self._sent_to[trial].add(destination)
        return parties
