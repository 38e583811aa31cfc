"""The shared archive: proposes only settings that no rank has tried, and screens them if it has a screen."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import chain

import numpy as np

from islands.evolution.candidate_filter import CandidateFilter, Screen
from islands.evolution.constraint import Constraint
from islands.evolution.island import Island
from islands.evolution.records import NO_TRIAL, Candidate, Origin, Record
from islands.evolution.stagnation import Stall
from islands.space import Genome, Space

RANDOM_STARTS = 7
RESULTS_BEFORE_BREEDING = 4
UNSCREENED_TRIES = 50
RANDOM_TRIES = 2000


class Archive(CandidateFilter):
    shares = True

    def __init__(
        self,
        space: Space,
        screen: Screen | None,
        rank: int = 0,
        ranks: int = 1,
        breeds: bool = True,
        constraint: Constraint | None = None,
        stall: Stall | None = None,
    ) -> None:
        super().__init__(space, constraint)
        self._screen = screen
        self._stall = stall
        self._first_trial = self._last_trial = NO_TRIAL
        self._tried_before_restart = 0
        self._breeds = breeds
        self._running: dict[int, Genome] = {}
        self._results = 0
        self._owned: set[Hashable] | None = None
        # Where a constraint may refuse nearly all of a large space, going through it would never end.
        listable = space.finite and (constraint is None or space.small_settings)
        self._leftovers: Iterator[Genome] = space.settings() if listable else iter(())
        self._leftover: Genome | None = None
        # News takes time to travel. In a small space, ranks would often start the same setting meanwhile.
        if ranks > 1 and (settings := space.small_settings):
            share = [settings[i] for i in np.random.default_rng(0).permutation(len(settings))[rank::ranks]]
            self._owned = set(map(space.key, share))
            self._leftovers = iter(share)

    def propose(self, island: Island, hurried: bool) -> Candidate | None:
        starts = len(self._reserved_keys) - self._tried_before_restart
        warm = self._breeds and starts >= RANDOM_STARTS and self._results >= RESULTS_BEFORE_BREEDING
        options = chain(self._guided(island, hurried) if warm else (), self._random(island), self._remaining(island))
        return next(self.filter_feasible(self.filter_new(options)), None)

    def is_duplicate(self, genome: Genome) -> bool:
        """A genome that is assigned to another rank counts as one."""
        return super().is_duplicate(genome) or (self._owned is not None and self._space.key(genome) not in self._owned)

    def is_new(self, genome: Genome) -> bool:
        return not self.is_duplicate(genome) and self.is_feasible(genome)

    def started(self, trial: int, genome: Genome) -> None:
        self.reserve(genome)
        self._running[trial] = genome

    def finished(self, record: Record) -> int | None:
        trial = record.candidate.trial
        running = len(self._running) if trial in self._running else 0
        if self._running.pop(trial, None) != record.candidate.genome:
            self.reserve(record.candidate.genome)
        self._last_trial = max(self._last_trial, trial)
        if trial < self._first_trial:
            return None
        self._results += 1
        if self._screen:
            self._screen.observe(record)
            if self._stall and self._stall.ends_with(record, running):
                self._screen.forget()
                self._results, self._tried_before_restart = 0, len(self._reserved_keys)
                self._first_trial = 1 + max([self._last_trial, *self._running])
                return self._first_trial
        return None

    def _guided(self, island: Island, hurried: bool) -> Iterator[Candidate]:
        fertile = bool(island.population.members)
        if self._screen is None:
            yield from (island.next_child() for _ in range(UNSCREENED_TRIES * fertile))
            return
        bred, drawn = self._screen.crowd
        children, strangers = island.breed(bred) if fertile else island.sample(bred), island.sample(drawn)
        genomes = np.concatenate([children.genomes, strangers.genomes])
        for row in self._screen.order(genomes, list(self._running.values()), island.rng, hurried).tolist():
            offset = row - len(children.genomes)
            yield island.candidate(children, row) if offset < 0 else island.candidate(strangers, offset)

    def _random(self, island: Island) -> Iterator[Candidate]:
        if self._constraint and not self._space.small_settings:
            yield from self._constraint.prospects(island)
            return
        # A finite space has its leftovers to fall back on, so it need not try for long.
        for count in (1, UNSCREENED_TRIES if self._space.finite else RANDOM_TRIES):
            yield from island.candidates(island.sample(count))

    def _remaining(self, island: Island) -> Iterator[Candidate]:
        # The last one stays on offer until it is started: a proposal may be dropped.
        if self._leftover is None or not self.is_new(self._leftover):
            self._leftover = next(filter(self.is_new, self._leftovers), None)
        if self._leftover is not None:
            yield Candidate(NO_TRIAL, self._leftover, island.number, island.arity, Origin.RANDOM)


class ClosedArchive(Archive):
    """For a search whose points all come from elsewhere: it only knows which have been tried."""

    def propose(self, island: Island, hurried: bool) -> None:
        return None
