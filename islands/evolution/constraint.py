"""A predicate on the parameters, asked before any evaluation is spent."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain

import numpy as np

from islands.evolution.island import Island
from islands.evolution.records import Candidate
from islands.space import Genome, Params, Space
from islands.space.guard import Borrower

Predicate = Callable[[Params], bool]

MOST_TRIES = 200_000
BATCH = 500
# Past these, points near known feasible ones are a better bet than random ones.
RANDOM_BATCHES = 4
NEARBY_BATCHES = 20
KNOWN_POINTS = 50


class Constraint:
    def __init__(self, predicate: Predicate, space: Space) -> None:
        if not callable(predicate):
            raise TypeError(f"constraint must be a function of a dict of parameters, not {predicate!r}.")
        self.predicate = predicate
        self._space = space
        self._known: deque[Genome] = deque(maxlen=KNOWN_POINTS)

    def require_feasible(self, starts: Sequence[Genome]) -> None:
        """`starts` are points that the search will try anyway."""
        space, rng = self._space, np.random.default_rng(0)
        drawn = (tuple(genome) for _ in range(MOST_TRIES // BATCH) for genome in space.sample(BATCH, rng).tolist())
        if not any(map(self.allows, chain(starts, space.small_settings or drawn))):
            tried = (
                f"all {len(space.small_settings):,} settings"
                if space.small_settings
                else f"{MOST_TRIES:,} random points"
            )
            raise ValueError(
                f"The space has no feasible point that can be found: the constraint refused {tried}. "
                "Loosen it, narrow the space, or give a feasible point in `initial`."
            )

    def allows(self, genome: Genome) -> bool:
        with closing(self._space.guard.lend(self._space.decode(genome), Borrower.CONSTRAINT)) as loan:
            answer = self.predicate(loan.params)
        if not isinstance(answer, bool | np.bool_):
            # Other tuners take a number, for which 0 means feasible: as a truth value, the very opposite.
            raise TypeError(f"constraint must return True for a feasible point and otherwise False, not {answer!r}.")
        if answer:
            self._known.append(genome)
        return bool(answer)

    def prospects(self, island: Island) -> Iterator[Candidate]:
        """A bounded number of points to ask about: random ones, then mutants of those that it has allowed."""
        for size in (1, 20, *[BATCH] * RANDOM_BATCHES):
            yield from island.candidates(island.sample(size))
        for _ in range(NEARBY_BATCHES):
            known = np.array(self._known)[island.rng.integers(len(self._known), size=BATCH)]
            yield from island.candidates(island.mutants(known))
