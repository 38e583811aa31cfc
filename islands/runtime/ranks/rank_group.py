"""The ranks of one call, and the few things that they do together: before the search and after it."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

from islands.evolution.broadcast_tree import tree_children
from islands.evolution.messages import ROOT, Letter
from islands.runtime.ranks.backoff import name_ranks, wait_until
from islands.runtime.ranks.exception_info import Mishap
from islands.runtime.ranks.pickling import dumps
from islands.runtime.ranks.transport import Transport

T = TypeVar("T")


class _Part(NamedTuple):
    """`number` counts the collective operations, which every rank makes in the same order."""

    number: int
    value: Any


class Team:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.rank, self.size = transport.rank, transport.size
        self.is_root = self.rank == ROOT
        self._operations = 0
        self._parts: defaultdict[int, dict[int, Any]] = defaultdict(dict)
        self._letters: list[Letter] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # Closing waits for every rank, and a forced Ctrl-C may have reached only this one.
        if kind is not KeyboardInterrupt:
            self.close()

    def letters(self) -> list[Letter]:
        """The messages for the host, including any that came during a collective operation."""
        self._sort_arrivals()
        letters, self._letters = self._letters, []
        return letters

    def broadcast(self, value: T) -> T:
        """The root's value. The root gets its own object back, and the others a copy."""
        if self.size == 1:
            return value
        self._operations += 1
        if self.is_root:
            data = dumps(value)
        else:
            self._receive_until(lambda: self._operations in self._parts)
            (data,) = self._parts.pop(self._operations).values()
        for child in tree_children(self.rank, self.size):
            self.transport.send(child, _Part(self._operations, data))
        self._receive_until(lambda: not self.transport.sending())
        return value if self.is_root else pickle.loads(data)

    def allgather(self, value: T) -> list[T]:
        self._operations += 1
        if not self.is_root:
            self.transport.send(ROOT, _Part(self._operations, value))
            return self.broadcast([])
        parts = self._parts[self._operations]
        parts[ROOT] = value
        self._receive_until(
            lambda: len(parts) == self.size,
            lambda: f"rank 0 is waiting for {name_ranks(set(range(self.size)) - set(parts))}.",
        )
        del self._parts[self._operations]
        return self.broadcast([parts[rank] for rank in range(self.size)])

    def everywhere(self, work: Callable[[], T]) -> T:
        """Each rank's own result of `work`. If it raises on any rank, it raises on all."""
        error: BaseException | None = None
        try:
            result = work()
        except (Exception, SystemExit) as raised:
            error = raised
        self.raise_any(error)
        return result

    def on_root(self, work: Callable[[], T]) -> T:
        """Run `work` once, and give every rank its result or its exception."""
        if self.size == 1:
            return work()
        results: list[T] = []

        def attempt() -> bytes:
            results.append(work())
            return dumps(results[0])

        data = self.broadcast(self.everywhere(attempt if self.is_root else bytes))
        # Another rank may lack a module that the result needs.
        return self.everywhere(lambda: results[0] if self.is_root else pickle.loads(data))

    def raise_any(self, error: BaseException | None) -> None:
        mishaps = self.allgather(Mishap.of(error) if error and self.size > 1 else None)
        if error:
            raise error
        for rank, mishap in enumerate(mishaps):
            if mishap:
                raise mishap.exception(f"Raised on rank {rank}")

    def close(self) -> None:
        self._receive_until(self.transport.finish)

    def _receive_until(self, done: Callable[[], bool], notice: Callable[[], str] = str) -> None:
        def ready() -> bool:
            self._sort_arrivals()
            return done()

        wait_until(ready, notice)

    def _sort_arrivals(self) -> None:
        for source, message in self.transport.receive():
            if isinstance(message, _Part):
                self._parts[message.number][source] = message.value
            else:
                self._letters.append((source, message))
