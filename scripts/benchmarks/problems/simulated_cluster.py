"""Real hosts, one per rank with one worker, under a simulated clock. Their own work takes no simulated time."""

import heapq
import pickle
import random
import time
import tracemalloc
from dataclasses import dataclass
from itertools import count

import numpy as np

from islands.evolution.broadcast_tree import news_interval
from islands.evolution.host import Host, Place, Start
from islands.evolution.messages import News, Started
from islands.evolution.records import Candidate, Origin, Outcome, Record, State
from islands.evolution.stopping import Limits
from islands.runtime.polling import PAUSE_WHILE_BUSY, Polling
from islands.runtime.ranks.pickling import dumps
from islands.tuning.search import Search

from .synthetic import SPACE, compute_loss, sample_duration

# A message waits for its receiver's next poll, which takes much longer than the network.
LATENCY_SECONDS = PAUSE_WHILE_BUSY / 2

PickledMessage = tuple[int, bytes]  # The source or destination rank, and the payload.


@dataclass
class ResourceUsage:
    cpu_seconds: float = 0.0
    poll_count: int = 0
    messages_sent: int = 0
    bytes_sent: int = 0
    result_count: int = 0


class SimulatedRank:
    """Runs the iterations of the event loop, except those in which nothing happens."""

    def __init__(self, search: Search, rank: int, rank_count: int, mean_seconds: float, seed: int) -> None:
        self.usage = ResourceUsage()
        self._search = search
        self._host = _create_host(search, rank, rank_count, seed)
        self._broadcast_interval = news_interval(rank_count)
        self._mean_seconds = mean_seconds
        self._rng = random.Random(seed * rank_count + rank)
        self._running: Record | None = None
        self._next_broadcast_time = 0.0
        self._polling = Polling(rank == 0, rank_count)
        self._next_poll_time = 0.0

    def run_iteration(self, now: float, incoming: PickledMessage | None) -> list[PickledMessage]:
        while self._next_poll_time < now:
            self._next_poll_time += self._polling.pause(waiting=self._running is None)
            self.usage.poll_count += 1
        start_time = time.process_time()
        if incoming:
            message = pickle.loads(incoming[1])
            self._host.receive(incoming[0], message)
            self._polling.heard(message)
        self._update_worker(now)
        outgoing = self._flush_messages(now)
        self.usage.cpu_seconds += time.process_time() - start_time
        self.usage.messages_sent += len(outgoing)
        self.usage.bytes_sent += sum(len(payload) for _, payload in outgoing)
        return outgoing

    def get_wakeup_time(self) -> float | None:
        """Return the time of the next iteration if no message arrives."""
        times = [self._running.finished] if self._running else []
        return min([*times, self._next_broadcast_time] if self._host.news.pending else times, default=None)

    def _update_worker(self, now: float) -> None:
        if self._running and self._running.finished <= now:
            self._host.tell(self._running)
            self._running = None
            self.usage.result_count += 1
        if self._running is None and (candidate := self._host.ask()):
            end_time = now + sample_duration(self._mean_seconds, self._rng)
            self._running = _evaluate_candidate(self._search, candidate, now, end_time)

    def _flush_messages(self, now: float) -> list[PickledMessage]:
        is_broadcast_due = now >= self._next_broadcast_time and self._host.news.pending
        if is_broadcast_due:
            self._next_broadcast_time = now + self._broadcast_interval
        messages = self._host.post(int(self._running is None), with_news=is_broadcast_due)
        return [(destination, dumps(message)) for destination, message in messages]


class SimulatedCluster:
    def __init__(self, rank_count: int, mean_seconds: float, seed: int) -> None:
        search = Search(SPACE, "minimize")
        self._ranks = [SimulatedRank(search, index, rank_count, mean_seconds, seed) for index in range(rank_count)]
        self._events: list[tuple[float, int, int, PickledMessage | None]] = []
        self._sequence_numbers = count()
        self._wakeup_times: list[float | None] = [0.0] * rank_count
        for index in range(rank_count):
            self._schedule_event(0.0, index, None)

    def run_until(self, end_time: float) -> list[ResourceUsage]:
        """Return each rank's usage since the previous call."""
        for rank in self._ranks:
            rank.usage = ResourceUsage()
        while self._events[0][0] < end_time:
            now, _, index, incoming = heapq.heappop(self._events)
            if incoming is None and now != self._wakeup_times[index]:
                continue
            rank = self._ranks[index]
            for destination, payload in rank.run_iteration(now, incoming):
                self._schedule_event(now + LATENCY_SECONDS, destination, (index, payload))
            if (wakeup_time := rank.get_wakeup_time()) is not None and wakeup_time != self._wakeup_times[index]:
                self._schedule_event(wakeup_time, index, None)
            self._wakeup_times[index] = wakeup_time
        return [rank.usage for rank in self._ranks]

    def _schedule_event(self, event_time: float, rank_index: int, incoming: PickledMessage | None) -> None:
        heapq.heappush(self._events, (event_time, next(self._sequence_numbers), rank_index, incoming))


def measure_bytes_per_result(batch_size: int, batch_count: int) -> float:
    """Return the memory that a host retains per result of another rank.

    A simulated cluster has too few results to separate this growth from temporary buffers.
    """
    search, rng = Search(SPACE, "minimize"), np.random.default_rng(0)
    host = _create_host(search, rank=0, rank_count=2, seed=0)
    # The trial ids start above the host's own.
    batches = [_build_events(search, index * batch_size, batch_size, rng) for index in range(1, batch_count + 2)]
    tracemalloc.start()
    sizes = []
    for batch in batches:
        for payload in batch:
            host.receive(1, pickle.loads(payload))
        # Screening retains complete records until the next proposal.
        host.ask()
        host.post(0)
        sizes.append(tracemalloc.get_traced_memory()[0])
    return (sizes[-1] - sizes[0]) / (batch_size * batch_count)


def _build_events(search: Search, first_trial_id: int, trial_count: int, rng: np.random.Generator) -> list[bytes]:
    """Return two messages from rank 1: the starts of `trial_count` trials, and their results."""
    genomes = map(tuple, search.space.sample(trial_count, rng).tolist())
    candidates = [Candidate(trial, genome, 1, 2, Origin.BRED) for trial, genome in enumerate(genomes, first_trial_id)]
    return [
        dumps(News([Started(candidate.trial, candidate.genome) for candidate in candidates])),
        dumps(News([_evaluate_candidate(search, candidate, 0.0, 1.0) for candidate in candidates])),
    ]


def _create_host(search: Search, rank: int, rank_count: int, seed: int) -> Host:
    return search.host(Limits(), Start(seed), Place(rank, rank_count))


def _evaluate_candidate(search: Search, candidate: Candidate, start_time: float, end_time: float) -> Record:
    outcome = Outcome(State.COMPLETE, (compute_loss(search.space.decode(candidate.genome)),), end_time - start_time)
    return Record(candidate, outcome, start_time, end_time, rank=candidate.island)
