"""Real hosts under a simulated clock, with slow and uneven mail."""

import heapq
from collections import defaultdict
from itertools import count

import numpy as np

from islands import Real
from islands.evolution.host import Place, Start
from islands.evolution.records import Outcome, Record, State
from islands.tuning.search import Search

PLANE = {"x": Real(0, 1), "y": Real(0, 1)}


def simulate(space, limits, ranks, workers=1, seed=0, pace=lambda rank: 1.0, delay=0.3, fails=None, **options):
    search = Search(space, "maximize", screening=False, **options)
    places = [Place(rank, ranks) for rank in range(ranks)]
    start = Start(seed, given=search.given)
    hosts = [search.host(limits, start, place) for place in places]
    rng, order = np.random.default_rng(seed), count()
    idle, records, last_arrival = [workers] * ranks, [], defaultdict(float)
    events = [(0.0, next(order), rank, None, None) for rank in range(ranks)]
    while events:
        now, _, rank, source, event = heapq.heappop(events)
        host = hosts[rank]
        if source is not None:
            host.receive(source, event)
        elif event and not host.stop_reason:
            idle[rank] += 1
            records.append(event)
            host.tell(event)
        while idle[rank] and (candidate := host.ask()):
            idle[rank] -= 1
            failed = fails and fails(candidate.genome)
            outcome = Outcome(State.FAILED) if failed else Outcome(State.COMPLETE, (sum(candidate.genome),))
            end = now + (0.001 if failed else pace(rank) * rng.lognormal(0, 0.5))
            heapq.heappush(events, (end, next(order), rank, None, Record(candidate, outcome, now, end, rank)))
        for to, message in host.post(idle[rank]):
            last_arrival[rank, to] = max(last_arrival[rank, to], now + delay * rng.random())
            heapq.heappush(events, (last_arrival[rank, to], next(order), to, rank, message))
    (reason,) = {host.stop_reason for host in hosts}
    return records, reason
