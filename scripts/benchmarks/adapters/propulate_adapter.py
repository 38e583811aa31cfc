"""Propulate with its default propagator, and all ranks on one island.

It requires two ranks, because a single rank blocks in a send to itself. It has no time limit, but reads
`generations` before each evaluation. The size of its breeding pool has no default.
"""

from __future__ import annotations

import math
import pickle
import random
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

from mpi4py import MPI
from propulate import Individual, Propulator, get_default_propagator

if TYPE_CHECKING:
    from ..problems.synthetic import StoredSearch
    from ..problems.timed_search import TimedSearch

WORLD = MPI.COMM_WORLD


def search_cv(search: TimedSearch, pool_size_per_rank: int) -> None:
    WORLD.barrier()
    search.start_time = time.time()
    rng = random.Random(search.seed * WORLD.size + WORLD.rank)
    limits = {
        gene.name: (0.0, 1.0) if gene.parameter.ordered else tuple(map(str, gene.parameter.levels()))
        for gene in search.space.genes
    }
    pairs = zip(limits, search.get_initial_unit_point(), strict=True)
    initial_point = {name: value if limits[name] == (0, 1) else str(int(value)) for name, value in pairs}
    queue = [Individual(initial_point, limits)] if WORLD.rank == 0 else []
    breed = get_default_propagator(pool_size_per_rank * WORLD.size, limits, rng=rng)

    def compute_loss(individual: Individual) -> float:
        if search.is_exhausted():
            propulator.generations = 0
            return math.inf
        try:
            return -search.evaluate_params(search.decode_unit_point([float(individual[name]) for name in limits]))
        except ValueError:
            return math.inf

    with tempfile.TemporaryDirectory() as directory:
        propulator = Propulator(
            compute_loss, lambda pool: queue.pop() if queue else breed(pool), rng, checkpoint_path=directory
        )
        propulator.propulate()
    search.trials = WORLD.allreduce(search.trials)


def search_with_storage(search: StoredSearch, pool_size_per_rank: int) -> None:
    rng = random.Random(search.seed * WORLD.size + WORLD.rank)
    deadline = time.monotonic() + (search.timeout or math.inf)
    limits = {name: (p.low, p.high) if p.ordered else tuple(p.choices) for name, p in search.space.items()}

    def compute_loss(individual: Individual) -> float:
        if time.monotonic() > deadline:
            propulator.generations = 0
        return search.objective(individual)

    propulator = Propulator(
        compute_loss,
        get_default_propagator(pool_size_per_rank * WORLD.size, limits, rng=rng),
        rng,
        generations=search.max_evaluations // WORLD.size,
        checkpoint_path=search.storage_directory,
    )
    propulator.propulate()


def count_stored_trials(storage_directory: Path) -> int:
    return len(pickle.loads((storage_directory / "island_0_ckpt.pickle").read_bytes()))
