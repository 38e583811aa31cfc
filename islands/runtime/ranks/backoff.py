"""Waits by polling, since MPI's own waits spin a core, and says whom it awaits when that takes long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable
from itertools import islice

SHORTEST_PAUSE = 0.001
LONGEST_PAUSE = 0.01
FIRST_NOTICE = 10.0
ALL_MUST_CALL = 'Every rank must make the same call; pass comm="self" to search on one rank alone.'


def say(text: str) -> None:
    # One write, so that ranks' lines do not interleave.
    sys.stderr.write(f"islands: {text}\n")
    sys.stderr.flush()


def longer(pause: float) -> float:
    return min(LONGEST_PAUSE, max(SHORTEST_PAUSE, pause * 1.5))


def wait_until(ready: Callable[[], object], notice: Callable[[], str] = str) -> None:
    pause, began, notice_after = 0.0, time.monotonic(), FIRST_NOTICE
    while not ready():
        if time.monotonic() - began > notice_after:
            notice_after *= 3
            if text := notice():
                say(text)
        time.sleep(pause)
        pause = longer(pause)


def name_ranks(ranks: Iterable[int]) -> str:
    listed = list(islice(sorted(ranks), 9))
    names = ", ".join(map(str, listed[:8])) + (" and others" if len(listed) > 8 else "")
    return f"rank {names}" if len(listed) == 1 else f"ranks {names}"
