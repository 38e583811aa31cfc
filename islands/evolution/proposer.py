"""A proposer picks what an island evaluates next."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from typing import Any, Protocol

from islands.evolution.island import Island
from islands.evolution.records import Candidate, Origin, Record

# Small batches let recent results breed, and large ones cost less per child.
MIN_BATCH_SIZE = 2
BATCHES_PER_GENERATION = 5


class Proposer(Protocol):
    @property
    def shares(self) -> bool:
        """Whether it is told of every rank's candidates, and islands start from each other's."""

    def propose(self, island: Island, hurried: bool) -> Candidate | None:
        """None means that nothing is left to try. A proposal commits to nothing until it is `started`.

        `hurried` says that evaluations are so short that the time spent here matters.
        """

    def is_new(self, genome: Any) -> bool: ...

    def reserve(self, genome: Any) -> bool:
        """This genome must not be proposed. Returns False if it was known already."""

    def started(self, trial: int, genome: Any) -> None: ...

    def finished(self, record: Record) -> int | None:
        """If the islands are to start again now, the first trial that will not lead them back to where they stalled."""


class PlainProposer:
    """Classic islands: each evaluates its own initial population, then takes children as they come.

    `earlier_candidates` are those that earlier calls started, so a resumed run continues its initial population.
    """

    shares = False

    def __init__(self, earlier_candidates: Sequence[Candidate]) -> None:
        self._started_counts = Counter(c.island for c in earlier_candidates if c.origin is Origin.RANDOM)
        self._has_bred = any(candidate.origin is Origin.BRED for candidate in earlier_candidates)
        self._queues: dict[int, deque[Candidate]] = {}

    def propose(self, island: Island, hurried: bool) -> Candidate:
        population = island.population
        if island.number not in self._queues:
            is_established = self._has_bred and len(population.members) >= population.size
            # One call for the whole population, which may hold known individuals or be stratified.
            candidates = [] if is_established else list(island.candidates(island.sample(population.size)))
            self._queues[island.number] = deque(candidates[self._started_counts[island.number] :])
        queue = self._queues[island.number]
        while not queue and population.members:
            population.remove_surplus()
            # As in DEAP's loops, every child is evaluated. Discarding some would waste calls of the user's operators.
            queue.extend(
                island.candidates(island.breed(max(MIN_BATCH_SIZE, population.size // BATCHES_PER_GENERATION)))
            )
        if queue:
            return queue[0]
        # Every initial individual is still running, or has failed.
        batch = island.sample(population.size)
        return island.candidate(batch, int(island.rng.integers(len(batch.genomes))))

    def is_new(self, genome: Any) -> bool:
        return True

    def reserve(self, genome: Any) -> bool:
        return True

    def started(self, trial: int, genome: Any) -> None:
        for queue in self._queues.values():
            if queue and queue[0].genome is genome:
                queue.popleft()

    def finished(self, record: Record) -> None:
        pass
