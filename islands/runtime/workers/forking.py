"""Forks the rank itself, where that is provably safe. It saves importing scikit-learn again, which takes seconds."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from islands.runtime.ranks.launcher import is_nested

# A fork shares the rank's memory, but a scheduler that adds up resident sizes would count it for each process.
LARGEST_RANK_BYTES = 2**29
# pyarrow starts it on import. jemalloc is made to be forked.
_HARMLESS_THREAD = "jemalloc_bg_thd"
_SECONDS_FOR_THREADS_TO_END = 0.01


class Fork:
    """A child process, with as much of `subprocess.Popen` as the nursery needs."""

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)

    def poll(self) -> int | None:
        with suppress(psutil.TimeoutExpired):
            return self._process.wait(0) or 0
        return None

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.send_signal(signal.SIGKILL)

    def wait(self) -> None:
        self._process.wait()


def fork_if_safe(main: Callable[[], None]) -> Fork | None:
    """OpenMP, MPI and GPU libraries break in a fork once they have been used, and then they have threads."""
    if sys.platform != "linux" or is_nested() or threading.active_count() > 1 or "mpi4py.MPI" in sys.modules:
        return None
    if psutil.Process().memory_info().rss > LARGEST_RANK_BYTES:
        return None
    # A stream that the script has put in their place would write to the wrong file, or write its buffer twice.
    for stream, original in ((sys.stdout, sys.__stdout__), (sys.stderr, sys.__stderr__)):
        if original is None or stream is not original or original.closed:
            return None
        original.flush()
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of the threads that are checked for below
            pid = os.fork()
    except OSError:
        return None
    if pid == 0:
        try:
            gc.freeze()  # finalizers of the rank's garbage must run only in the rank
            os.setsid()
            main()
        finally:
            os._exit(0)
    child = Fork(pid)
    # Only now can they be told apart: OpenBLAS ends its own threads for a fork, and starts them again when needed.
    deadline = time.monotonic() + _SECONDS_FOR_THREADS_TO_END
    while _has_other_threads():
        if time.monotonic() > deadline:
            child.kill()
            child.wait()
            return None
        time.sleep(0.001)
    return child


def _has_other_threads() -> bool:
    try:
        names = [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]
    except OSError:  # one is just ending
        return True
    return len(names) - names.count(_HARMLESS_THREAD) != 1
