"""Progress on the root rank: a bar on a terminal, and occasional plain lines in a log."""

from __future__ import annotations

import os
import sys
import time

import psutil

from islands.evolution.stopping import Limits, Scoreboard
from islands.runtime.ranks.backoff import say
from islands.runtime.ranks.launcher import launch

FIRST_LINE = 5.0
LONGEST_GAP = 300.0
BAR_INTERVAL = 0.2
_LAUNCHERS = ("mpirun", "mpiexec", "prterun", "orterun")


class Progress:
    def __init__(self, limits: Limits, scoreboard: Scoreboard) -> None:
        self._total = limits.max_evaluations
        self._scoreboard = scoreboard
        self._began = time.monotonic()
        self._bar = None
        if _is_terminal():
            from tqdm import tqdm

            self._bar = tqdm(
                total=self._total, initial=scoreboard.count, unit=" trials", leave=False, ncols=79, nrows=20
            )
        self._due = 0.0 if self._bar is not None else FIRST_LINE

    def update(self) -> None:
        elapsed, board = time.monotonic() - self._began, self._scoreboard
        if elapsed < self._due:
            return
        best = f"best {board.best.outcome.scores[0]:.6g}" if board.best else "no score yet"
        standing = best + (f", {board.failures} failed" if board.failures else "")
        if self._bar is not None:
            self._bar.n = board.count
            self._bar.set_postfix_str(standing)
            self._due = elapsed + BAR_INTERVAL
        else:
            total = f"/{self._total}" if self._total else ""
            say(f"{board.count}{total} trials after {elapsed:.0f} s, {standing}")
            self._due = elapsed + min(LONGEST_GAP, max(FIRST_LINE, elapsed / 2))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _is_terminal() -> bool:
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        return True
    if launch().variable is None or sys.platform != "linux":
        return False
    # mpirun gives its ranks pipes, so look at where its own output goes.
    try:
        launchers = [parent for parent in psutil.Process().parents() if parent.name().startswith(_LAUNCHERS)]
        return bool(launchers) and os.path.realpath(f"/proc/{launchers[0].pid}/fd/2").startswith("/dev/pts/")
    except (OSError, psutil.Error):
        return False
