"""An island's members, kept in the arrays that operators take."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from islands.evolution.records import Record
from islands.evolution.toolbox import Operators, Selector
from islands.operators.selection import Indices


class Population:
    """It may exceed `size` by `max_surplus` members before `replace` is called, which then removes them all."""

    def __init__(
        self, size: int, weights: tuple[float, ...], operators: Operators, rng: np.random.Generator, max_surplus: int
    ) -> None:
        self.size = size
        self.members: list[Record] = []
        self.genomes = operators.codec.stack([])
        self.fitness = np.empty((0, len(weights)))
        self.migrants: set[int] = set()
        self._weights = weights
        self._operators = operators
        self._rng = rng
        self._max_surplus = max_surplus
        self._mating_pool: list[int] = []

    def choose(self, selector: Selector, count: int) -> Indices:
        return np.asarray(selector(self.genomes, self.fitness, count, self._rng), dtype=np.intp)

    def choose_parents(self, count: int) -> Indices:
        """A stock selection whose picks may depend on `k` selects a whole generation, which later calls consume."""
        if not self._operators.uses_mating_pool:
            return self.choose(self._operators.select_parents, count)
        row_of_trial = {member.candidate.trial: row for row, member in enumerate(self.members)}
        rows = [row_of_trial[trial] for trial in self._mating_pool if trial in row_of_trial]
        while len(rows) < count:
            rows += self._rng.permutation(self.choose(self._operators.select, self.size)).tolist()
        # A pool from a partial population would keep breeding from the first few results.
        is_full = len(self.members) >= self.size
        self._mating_pool = [self.members[row].candidate.trial for row in rows[count:]] if is_full else []
        return np.array(rows[:count], dtype=np.intp)

    def admit(self, records: Sequence[Record]) -> bool:
        """Let the toolbox's `replace` pick the survivors. Returns whether the members changed."""
        if self._operators.keeps_the_best and len(self.members) == self.size:
            # Most results are no better than the worst member, and need not go through the arrays.
            worst = tuple(min(self.fitness.tolist()))
            records = [record for record in records if record.fitness(self._weights) > worst]
        if not records:
            return False
        # A shared starting point can also arrive as a migrant.
        present = {member.candidate.trial for member in self.members}
        residents = len(self.members)
        self._append([record for record in records if record.candidate.trial not in present])
        if len(self.members) <= self.size + self._max_surplus:
            return len(self.members) > residents
        return self.remove_surplus() != list(range(residents))

    def remove_surplus(self) -> list[int]:
        """Reduce the population to `size`, and return the rows that the survivors had."""
        if len(self.members) <= self.size:
            return list(range(len(self.members)))
        survivors = sorted(set(self.choose(self._operators.replace, self.size).tolist()))
        self._keep(survivors)
        return survivors

    def renew(self, records: Sequence[Record], elites: int) -> None:
        """Start again from `records`. The `elites` best stay, and the toolbox's `replace` picks the others."""
        self._keep([])
        self._append(records)
        if len(self.members) > self.size:
            best = self.choose(self._operators.select_best, elites).tolist()
            others = self.choose(self._operators.replace, self.size).tolist()
            for row in set(best).intersection(others):
                others.remove(row)
            self._keep([*best, *others][: self.size])

    def welcome(self, records: Sequence[Record], replace: str) -> None:
        present = {member.candidate.trial for member in self.members}
        arrivals = [record for record in records if record.candidate.trial not in present]
        if replace != "compete":
            self.remove_surplus()
            arrivals = arrivals[: self.size - 1]
            staying = self.choose(self._operators.select_best, len(self.members))
            if replace == "random":
                self._rng.shuffle(staying[1:])
            self._keep(staying[: self.size - len(arrivals)].tolist())
        self.admit(arrivals)
        self.migrants.update(record.candidate.trial for record in arrivals)
        self.migrants &= {member.candidate.trial for member in self.members}

    def _append(self, records: Sequence[Record]) -> None:
        if records:
            genomes = self._operators.codec.stack_members(records)
            self.members = [*self.members, *records]
            self.genomes = np.concatenate([self.genomes, genomes])
            self.fitness = np.concatenate([self.fitness, [r.fitness(self._weights) for r in records]])

    def _keep(self, rows: list[int]) -> None:
        self.members = [self.members[row] for row in rows]
        self.genomes = self.genomes.take(rows, axis=0)
        self.fitness = self.fitness.take(rows, axis=0)
