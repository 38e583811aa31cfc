"""Results that are made up, so that they can be of any size and shape."""

import numpy as np

from islands.evolution.records import Candidate, Origin, Outcome, Record, State
from islands.evolution.stopping import StopReason
from islands.runtime.result import Result

EPOCH = 1.8e9
ESTIMATE = -777.0


def traceback(message, line=12):
    return f'Traceback (most recent call last):\n  File "train.py", line {line}, in fit\n    step()\n{message}\n'


def complete(*scores, violation=0.0):
    return Outcome(State.COMPLETE, scores, violation=violation)


def pruned(estimate=ESTIMATE):
    return Outcome(State.PRUNED, estimate=estimate)


def failed(error="Boom"):
    return Outcome(State.FAILED, error=error)


def record(trial, outcome, span=None, worker=0, island=0, arity=2, parents=(), migrants=0, rank=0):
    candidate = Candidate(trial, (), island, arity, Origin.BRED if parents else Origin.RANDOM, parents, migrants)
    started, finished = span or (trial, trial + 1)
    return Record(candidate, outcome, EPOCH + started, EPOCH + finished, rank, worker)


def result_of(records, params=None, weights=(-1.0,), reason=StopReason.MAX_EVALUATIONS):
    """`records` may also be bare outcomes."""
    records = [record(trial, item) if isinstance(item, Outcome) else item for trial, item in enumerate(records)]
    params = params or [{} for _ in records]
    return Result(records, params, list(dict.fromkeys(name for point in params for name in point)), weights, reason)


def search(count, ranks=2, workers=2, objectives=1):
    """A search that closes in on its optimum, with every kind of parameter and of outcome."""
    rng = np.random.default_rng(0)
    free, records, params = np.zeros(ranks * workers), [], []
    for trial, (u, chance, seconds) in enumerate(zip(rng.random((count, 6)), *rng.random((2, count)), strict=True)):
        bred = trial >= max(10, 2 * ranks)
        u = (0.3 + (u - 0.3) * (1 - trial / count) ** (3 * rng.random())).tolist()
        point = {"rate": 10 ** (4 * u[0] - 5), "depth": int(2 + 30 * u[1]), "dropout": u[2], "shuffle": u[3] < 0.3}
        point["kernel"] = ["linear", "rbf", "poly"][int(3 * u[4] ** 0.7)]
        if point["kernel"] == "poly":
            point["degree"] = int(2 + 4 * u[5])
        loss = 0.1 + 3 * (u[0] - 0.3) ** 2 + (u[1] - 0.3) ** 2 + 0.2 * (point["kernel"] != "rbf") + 0.02 * seconds
        outcome = complete(*(loss, -u[1], -u[2])[:objectives])
        if chance < 0.04:
            outcome = failed(traceback(f"FloatingPointError: the loss is nan after {trial} steps"))
        elif chance < 0.05:
            outcome = Outcome(State.TIMEOUT, error="Stopped at the timeout.")
        elif chance < 0.15 and bred:
            outcome = pruned(loss)
        elif chance > 0.95:
            outcome = outcome._replace(violation=1.0)
        lane = int(free.argmin())
        rank, started = lane // workers, free[lane] + 0.05 + 2 * (chance < 0.03)
        free[lane] = started + 1 + 5 * seconds
        parents = tuple(rng.integers(max(0, trial - 20 * ranks), trial, 2).tolist()) if bred else ()
        migrants = sum(records[parent].candidate.island == (rank - 1) % ranks != rank for parent in parents)
        place = {"worker": lane % workers, "rank": rank, "island": rank, "arity": 2 + rank % 5}
        records.append(record(trial, outcome, (started, free[lane]), parents=parents, migrants=migrants, **place))
        params.append(point)
    return result_of(records, params, (-1.0, 1.0, 1.0)[:objectives])
