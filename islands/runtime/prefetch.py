"""Proposes the next candidate while the workers are busy."""

from __future__ import annotations

import math
import time

from islands.evolution.host import Host
from islands.evolution.records import Candidate

# Roughly what a proposal loses, over the number of workers, by not knowing the very last result.
WORTH_OF_LAST_RESULT = 0.05
# Proposing again, to take in the latest news, gets at most one part in this many of the time.
REFRESH_RATIO = 200
TYPICAL_PROPOSAL_SECONDS = 0.005


class Lookahead:
    """Proposes while the workers are busy, if their idle time would cost more than the staleness does.

    A lone worker never looks ahead: its run must repeat exactly, whatever the clock says.
    """

    def __init__(self, host: Host, all_workers: int) -> None:
        self._host = host
        self._all_workers = all_workers
        self._proposal_seconds = TYPICAL_PROPOSAL_SECONDS
        self._evaluation_seconds = 0.0
        self._due = 0.0

    def ask(self) -> Candidate | None:
        began = time.thread_time()
        candidate = self._host.ask()
        if candidate and self._due == 0:
            self._note_proposal(began)
        if candidate:
            self._due = 0.0
        return candidate

    def note_evaluation(self, seconds: float) -> None:
        self._evaluation_seconds += (seconds - self._evaluation_seconds) / 4

    def is_due(self) -> bool:
        idle_share = self._proposal_seconds / self._evaluation_seconds if self._evaluation_seconds else math.inf
        pays = self._all_workers > 1 and idle_share > WORTH_OF_LAST_RESULT / self._all_workers
        return (pays or self._due > 0) and time.monotonic() >= self._due and not self._host.stop_reason

    def refresh(self) -> None:
        began = time.thread_time()
        self._host.prepare()
        self._note_proposal(began)
        self._due = time.monotonic() + REFRESH_RATIO * self._proposal_seconds

    def _note_proposal(self, began: float) -> None:
        self._proposal_seconds += (time.thread_time() - began - self._proposal_seconds) / 8
