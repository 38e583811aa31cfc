"""The keeper process: it watches one worker, and leaves nothing of it behind."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

import psutil

from islands.runtime.workers.linux import adopt_orphans
from islands.runtime.workers.serve import serve
from islands.runtime.workers.worker_config import Order

MEMORY_CHECK_INTERVAL = 0.05
# A worker's own children inherit the pipe that would signal its exit, so look now and then as well.
EXIT_CHECK_INTERVAL = 0.5


class Exit(NamedTuple):
    """`code` is negative for a signal. `memory` is the resident size, if that is why the worker was killed."""

    code: int | None
    memory: int | None = None


def keep(order: Order, channel: Connection, lifeline: Connection) -> None:
    """Anything on the lifeline ends the worker, its closing by a dead rank included."""
    adopt_orphans()
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    worker = context.Process(target=_work, args=(order, channel, lifeline))  # type: ignore[attr-defined]
    worker.start()
    channel.close()
    interval = MEMORY_CHECK_INTERVAL if order.memory_limit else EXIT_CHECK_INTERVAL
    memory = None
    while not wait([lifeline, worker.sentinel], interval) and worker.is_alive():
        if order.memory_limit and (resident := _resident_memory()) > order.memory_limit:
            memory = resident
            break
    if wait([worker.sentinel], 0):
        worker.join(EXIT_CHECK_INTERVAL)
    code = worker.exitcode
    _kill_descendants()
    with suppress(OSError):
        lifeline.send(Exit(code, memory))


def _work(order: Order, channel: Connection, lifeline: Connection) -> None:
    lifeline.close()
    if sys.platform != "win32":
        # So that an objective which signals its own process group spares the keeper.
        os.setpgrp()
        os.set_inheritable(channel.fileno(), False)
    serve(order, channel)


def _resident_memory() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _kill_descendants() -> None:
    # Again and again, because a process can fork between the listing and the kill.
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(descendants, timeout=0.2)


def main() -> None:
    """Windows cannot fork, so the rank starts each keeper itself and shares its sockets."""
    if sys.platform == "win32":
        order, *shares = pickle.load(sys.stdin.buffer)
        keep(order, *(Connection(socket.fromshare(share).detach()) for share in shares))
