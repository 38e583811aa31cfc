"""When each worker was busy and when it was idle, on a clock that stands still between a run's calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from islands.analysis.columns import Array
from islands.evolution.stopping import StopReason
from islands.operators.selection import Indices
from islands.runtime.result import Result

# Without the times of the calls, this long with every worker at rest is taken for a pause between two.
PAUSE_SECONDS = 10.0
CLOCK_SKEW = 0.05
# Otherwise a worker's last result can be followed by a trial that has left no record.
_LEAVE_NOTHING_RUNNING = (StopReason.MAX_EVALUATIONS, StopReason.EXHAUSTED)


class Spans(NamedTuple):
    starts: Array
    ends: Array

    def seconds_before(self, times: Array) -> Array:
        """The spans must be in order, and must not overlap."""
        if not len(self.starts):
            return np.zeros(len(times))
        totals = np.cumsum(self.ends - self.starts)
        corners = np.column_stack([self.starts, self.ends]).ravel()
        return np.interp(times, corners, np.column_stack([totals - (self.ends - self.starts), totals]).ravel())

    @property
    def seconds(self) -> float:
        return float((self.ends - self.starts).sum())


class Lane(NamedTuple):
    """One worker: its trials' `rows` in the result, when it was `busy` with each, and when it was `present`."""

    rank: int
    worker: int
    rows: Indices
    busy: Spans
    present: Spans


class Activity(NamedTuple):
    """Times are in seconds from the first trial's start. At each of `resumes`, a pause has been cut out."""

    lanes: list[Lane]
    resumes: Array
    seconds: float

    @property
    def busy_share(self) -> float:
        present = sum(lane.present.seconds for lane in self.lanes)
        return sum(lane.busy.seconds for lane in self.lanes) / present if present else 1.0


def activity(result: Result, call_starts: Sequence[float] | None = None) -> Activity:
    """The result must have a trial. `call_starts` are in epoch seconds, as the run folder has them."""
    records = result.records
    starts, ends = np.array([r.started for r in records]), np.array([r.finished for r in records])
    ends = np.maximum(starts, ends)
    pauses = _pauses(starts, ends, call_starts)
    calls = np.searchsorted(pauses.ends, starts, side="right")
    skipped = starts.min() + np.concatenate([[0], np.cumsum(pauses.ends - pauses.starts)])
    starts, ends = starts - skipped[calls], ends - skipped[calls]
    call_begins, seconds = np.concatenate([[0], pauses.ends - skipped[1:]]), float(ends.max())
    ranks, workers = np.array([r.rank for r in records]), np.array([r.worker for r in records])
    order = np.lexsort((starts, workers, ranks))
    lanes = []
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(ranks[order]) | np.diff(workers[order]))):
        busy = _without_overlap(starts[rows], ends[rows])
        last_of_call = np.append(np.diff(calls[rows]) > 0, True)
        present = Spans(call_begins[calls[rows][last_of_call]], busy.ends[last_of_call])
        if result.stop_reason in _LEAVE_NOTHING_RUNNING and calls[rows[-1]] == len(pauses.ends):
            present.ends[-1] = seconds
        lanes.append(Lane(int(ranks[rows[0]]), int(workers[rows[0]]), rows, busy, present))
    return Activity(lanes, call_begins[1:], seconds)


def _without_overlap(starts: Array, ends: Array) -> Spans:
    """Trials overlap on one worker under ask and tell, and when it helps with another's folds."""
    reached = np.maximum.accumulate(ends)
    return Spans(np.maximum(starts, np.append(-np.inf, reached[:-1])), reached)


def _pauses(starts: Array, ends: Array, call_starts: Sequence[float] | None) -> Spans:
    order = np.argsort(starts, kind="stable")
    busy = _without_overlap(starts[order], ends[order])
    rests = Spans(busy.ends[:-1], busy.starts[1:])
    if call_starts is None:
        chosen = rests.ends - rests.starts > PAUSE_SECONDS
    else:
        chosen = np.zeros(len(rests.starts), dtype=bool)
        for start in call_starts:
            # The call's time is the root's, and a trial's is that of its own node.
            overlap = np.minimum(rests.ends, start + CLOCK_SKEW) - np.maximum(rests.starts, start - CLOCK_SKEW)
            if overlap.max(initial=0) > 0 and ends.min() < start < ends.max():
                chosen[overlap.argmax()] = True
    return Spans(rests.starts[chosen], rests.ends[chosen])
