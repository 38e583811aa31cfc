"""Non-blocking messages over MPI. Importing this module needs a running MPI."""

from __future__ import annotations

import pickle
from collections import defaultdict, deque
from typing import Any

from mpi4py import MPI

from islands.runtime.ranks.handshake import duplicate_communicator
from islands.runtime.ranks.pickling import dumps

# MPI counts bytes in a C int.
LARGEST_PIECE = 2**30
LAST_PIECE, MORE_PIECES, END = range(3)


class MpiTransport:
    def __init__(self, comm: MPI.Intracomm) -> None:
        self.rank, self.size = comm.rank, comm.size
        self._comm = duplicate_communicator(comm)
        self._sends: list[MPI.Request] = []
        self._arriving: defaultdict[int, deque[tuple[MPI.Request, bytearray, int]]] = defaultdict(deque)
        self._pieces: defaultdict[int, list[bytearray]] = defaultdict(list)
        self._addressees: set[int] = set()
        self._status = MPI.Status()
        self._barrier: MPI.Request | None = None

    def send(self, destination: int, message: object) -> None:
        data = memoryview(dumps(message))
        for start in range(0, len(data), LARGEST_PIECE):
            tag = MORE_PIECES if start + LARGEST_PIECE < len(data) else LAST_PIECE
            self._sends.append(self._comm.Isend(data[start : start + LARGEST_PIECE], destination, tag))
        self._addressees.add(destination)

    def receive(self) -> list[tuple[int, Any]]:
        self._match_arrivals()
        if self._sends:
            MPI.Request.Testsome(self._sends)
            self._sends = [request for request in self._sends if request]
        letters = []
        for source, queue in list(self._arriving.items()):
            while queue and queue[0][0].Test():
                _, piece, tag = queue.popleft()
                self._pieces[source].append(piece)
                if tag == LAST_PIECE:
                    letters.append((source, pickle.loads(b"".join(self._pieces.pop(source)))))
            if not queue:
                del self._arriving[source]
        return letters

    def sending(self) -> bool:
        return bool(self._sends)

    def finish(self) -> bool:
        # A synchronous send completes once it is matched, and so are all before it. Only the last is one: MPICH
        # counts each acknowledgement as a miss in `_match_arrivals`, and messages would queue up behind them.
        while self._addressees:
            self._sends.append(self._comm.Issend(b"", self._addressees.pop(), END))
        if self._barrier is None and not self._sends:
            self._barrier = self._comm.Ibarrier()
        if self._barrier is None or not self._barrier.Test() or self._arriving:
            return False
        self._comm.Free()
        return True

    def _match_arrivals(self) -> None:
        # One miss does not mean that the queue is empty: MPICH alternates misses and messages.
        misses, status = 0, self._status
        while misses < 2:
            message = self._comm.Improbe(status=status)
            misses = misses + 1 if message is None else 0
            if message is not None:
                piece = bytearray(status.Get_count())
                self._arriving[status.source].append((message.Irecv(piece), piece, status.tag))
