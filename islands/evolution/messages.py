"""Everything that hosts say to each other."""

from __future__ import annotations

from typing import Any, NamedTuple

from islands.evolution.records import Candidate, Record

ROOT = 0


class Request(NamedTuple):
    """Asks the root for tickets: `needed` for idle workers, and `wanted` in all."""

    needed: int
    wanted: int


class Grant(NamedTuple):
    """An empty grant means that the budget is too low for keeping tickets in hand.

    Where the root does the breeding, `candidates` has one for each ticket.
    """

    tickets: list[int]
    candidates: tuple[Candidate, ...] = ()


class Refund(NamedTuple):
    tickets: list[int]


class Exhausted(NamedTuple):
    """The sender has no untried setting left."""


class Recall(NamedTuple):
    """The root has run out, and wants the tickets that others hold in reserve."""


class Started(NamedTuple):
    trial: int
    genome: Any


class Migrants(NamedTuple):
    """`destination` is an island, or None for all of them but `source`."""

    source: int
    destination: int | None
    records: list[Record]

    def are_for(self, island: int) -> bool:
        return island != self.source and self.destination in (None, island)


class Stop(NamedTuple):
    reason: str


Bulletin = Record | Started | Migrants | Recall | Stop


class News(NamedTuple):
    bulletins: list[Bulletin]


Message = Request | Grant | Refund | Exhausted | Migrants | News
Letter = tuple[int, Message]
"""A message with the rank at its other end."""
