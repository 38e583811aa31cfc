"""Drives a generational island whose candidates are so cheap that it scores them in this very process."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from islands.evolution.generations import Generations, Schedule
from islands.evolution.island import Island, IslandSettings
from islands.evolution.messages import Migrants
from islands.evolution.records import Outcome, Record, State
from islands.runtime.ranks.rank_group import Team


class Judge(Protocol):
    def score(self, genomes: Sequence[Any]) -> Sequence[tuple[float, ...]]: ...

    def advance(self, best: Record) -> bool:
        """Called after each generation, and free to change the fitness. False ends this island's search."""


def run_generations(team: Team, settings: IslandSettings, schedule: Schedule, judge: Judge, seed: int) -> list[Record]:
    """This rank's last population, best first. Collective, but ranks wait for each other only at the end."""

    def run() -> list[Record]:
        island = Island(team.rank, team.size, settings, np.random.default_rng([seed, team.rank]))
        generations = Generations(island, team.size, schedule)
        while True:
            candidates = generations.ask()
            scores = judge.score([candidate.genome for candidate in candidates])
            records = [Record(c, Outcome(State.COMPLETE, s)) for c, s in zip(candidates, scores, strict=True)]
            for migrants in generations.tell(records):
                _send(team, migrants)
            for _, message in team.letters():
                if isinstance(message, Migrants):
                    generations.welcome(message)
            if not judge.advance(generations.best(1)[0]):
                return generations.best(settings.population_size)

    return team.everywhere(run)


def _send(team: Team, migrants: Migrants) -> None:
    everyone_else = (rank for rank in range(team.size) if rank != team.rank)
    for rank in everyone_else if migrants.destination is None else [migrants.destination]:
        team.transport.send(rank, migrants)
