"""How ranks exchange messages without ever blocking, and the in-memory way of doing so."""

from __future__ import annotations

import pickle
from collections import deque
from typing import Any, Protocol

from islands.runtime.ranks.pickling import dumps


class Transport(Protocol):
    """Messages arrive as copies, and those from one rank to another in the order sent."""

    rank: int
    size: int

    def send(self, destination: int, message: object) -> None: ...

    def receive(self) -> list[tuple[int, Any]]:
        """What has arrived, with its senders. Calling it also moves this rank's own sends along."""

    def sending(self) -> bool:
        """Whether a message of this rank's still needs `receive` to be called."""

    def finish(self) -> bool:
        """Call between `receive`s, after the last `send`, until True: every rank's messages have arrived."""


class MemoryTransport:
    """Ranks in one process, on any threads. A run without MPI is a network of one."""

    def __init__(self, rank: int, inboxes: list[deque[tuple[int, bytes]]], finished: set[int]) -> None:
        self.rank = rank
        self.size = len(inboxes)
        self._inboxes = inboxes
        self._finished = finished

    @classmethod
    def network(cls, size: int) -> list[MemoryTransport]:
        inboxes: list[deque[tuple[int, bytes]]] = [deque() for _ in range(size)]
        finished: set[int] = set()
        return [cls(rank, inboxes, finished) for rank in range(size)]

    def send(self, destination: int, message: object) -> None:
        self._inboxes[destination].append((self.rank, dumps(message)))

    def receive(self) -> list[tuple[int, Any]]:
        inbox = self._inboxes[self.rank]
        arrived = [inbox.popleft() for _ in range(len(inbox))]
        return [(source, pickle.loads(data)) for source, data in arrived]

    def sending(self) -> bool:
        return False

    def finish(self) -> bool:
        self._finished.add(self.rank)
        return len(self._finished) == self.size and not self._inboxes[self.rank]
