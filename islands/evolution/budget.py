"""The exact global budget. A ticket is a trial number, and the right to one evaluation."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator
from itertools import chain, count

from islands.evolution.messages import Grant, Refund, Request

LARGEST_BLOCK = 256


def unused_trials(*taken: Container[int]) -> Iterator[int]:
    """The trial numbers that are in none of `taken`, lowest first."""
    return (trial for trial in count() if not any(trial in numbers for numbers in taken))


class TicketOffice:
    """The root's side. Blocks shrink with the budget, so that a slow rank never sits on the end of it."""

    def __init__(self, budget: int | None, ranks: int, used: Collection[int], first: Collection[int]) -> None:
        self.remaining = math.inf if budget is None else max(0, budget - len(used))
        self.ration = math.inf
        """How many may go out for now, where there are only so many candidates."""
        self.issued = 0
        self.waiting: deque[tuple[int, Request]] = deque()
        self._ranks = ranks
        self._refunded: deque[int] = deque()
        self._fresh = chain(first, unused_trials(used, first))

    def take(self) -> int | None:
        if not (self.remaining and self.ration):
            return None
        self.remaining -= 1
        self.ration -= 1
        self.issued += 1
        return self._refunded.popleft() if self._refunded else next(self._fresh)

    def refund(self, tickets: Collection[int]) -> None:
        self._refunded.extend(tickets)
        self.remaining += len(tickets)
        self.ration += len(tickets)
        self.issued -= len(tickets)

    def serve(self) -> list[tuple[int, Grant]]:
        """Answer the waiting requests. Those of idle ranks stay while no ticket is left."""
        grants = []
        for _ in range(len(self.waiting)):
            rank, request = self.waiting.popleft()
            if request.needed and not (self.remaining and self.ration):
                self.waiting.append((rank, request))
                continue
            block = max(request.needed, int(min(request.wanted, self.remaining / (4 * self._ranks))))
            tickets = (self.take() for _ in range(block))
            grants.append((rank, Grant([ticket for ticket in tickets if ticket is not None])))
        return grants


class Wallet:
    """Another rank's side. It keeps a few tickets in hand, so that a worker need not wait for the root."""

    def __init__(self, assigned: Collection[int]) -> None:
        self._tickets: deque[int] = deque()
        self._assigned = assigned
        self._block = 1
        self._asked = False
        self._scarce = False
        self._recalled = False

    def take(self) -> int | None:
        return self._tickets.popleft() if self._tickets else None

    def refund(self, tickets: Iterable[int]) -> None:
        self._tickets.extend(tickets)

    def receive(self, grant: Grant) -> None:
        self._tickets.extend(grant.tickets)
        self._asked = False
        self._scarce |= not grant.tickets

    def recall(self) -> None:
        self._scarce = self._recalled = True

    def settle(self, idle: int) -> Request | Refund | None:
        """What to tell the root, once as many workers as possible have been fed."""
        # A ticket for a given point stays: no other rank may be left to take it.
        if self._recalled and not idle and (spare := [t for t in self._tickets if t not in self._assigned]):
            self._tickets = deque(ticket for ticket in self._tickets if ticket in self._assigned)
            return Refund(spare)
        needed = max(0, idle - len(self._tickets))
        low = not self._scarce and len(self._tickets) <= self._block // 2
        if self._asked or not (needed or low):
            return None
        self._asked = True
        return Request(needed, needed if self._scarce else needed + self._block)

    def note_result(self) -> None:
        """A rank whose workers come back before the root's answer does is fast enough for larger blocks."""
        if self._asked and not self._tickets:
            self._block = min(2 * self._block, LARGEST_BLOCK)
