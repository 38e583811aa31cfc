"""Deals a node's cores and GPUs out to the workers of the ranks on it."""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from islands.exceptions import LaunchError, build_value_error, format_message
from islands.runtime.ranks.launcher import get_local_size, is_in_slurm_step
from islands.validation import check_count, check_seconds, is_number

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
GPU_VARIABLE = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True, kw_only=True)
class Resources:
    """What the user asked for, per rank. The options are described in docs/clusters.md."""

    workers: int = 1
    threads: int | None = None
    gpus_per_worker: int | None = None
    timeout: float | None = None
    memory_limit: int | str | None = None
    recycle_after: int | None = None

    def __post_init__(self) -> None:
        if not is_number(self.workers) or self.workers % 1:
            raise ValueError(f"workers must be a whole number, not {self.workers!r}.")
        check_count("threads", self.threads)
        check_count("gpus_per_worker", self.gpus_per_worker, least=0)
        check_count("recycle_after", self.recycle_after)
        check_seconds("timeout", self.timeout)
        _ = self.memory_bytes
        for option in ("timeout", "memory_limit", "recycle_after", "gpus_per_worker"):
            if self.workers == 0 and getattr(self, option) is not None:
                raise ValueError(f"{option} needs a worker process, so it cannot be used with workers=0.")

    @property
    def memory_bytes(self) -> int | None:
        if self.memory_limit is None:
            return None
        parts = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([KMGT])I?)?B?\s*", str(self.memory_limit).upper())
        size = int(float(parts[1]) * 1024 ** " KMGT".index(parts[2] or " ")) if parts else 0
        if size < 2**20:
            template = '{memory_limit} must be bytes or a size like "4GB", from 1MB up, not {!r}.'
            raise build_value_error(template, self.memory_limit)
        return size


class Seat(NamedTuple):
    """What one rank was given, and what it asks for. `most_cores` is a cap that its affinity does not show."""

    node: str
    cores: frozenset[int]
    most_cores: float
    node_cores: int
    gpus: tuple[str, ...]
    workers: int


class Allotment(NamedTuple):
    """`environments` has the variables to set for each worker process. `threads` is None if the user's stand."""

    threads: int | None
    environments: list[dict[str, str]]


def own_seat(resources: Resources) -> Seat:
    from joblib import cpu_count

    machine = os.cpu_count() or 1
    cores = frozenset(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(machine))
    per_task = int(os.environ.get("SLURM_CPUS_PER_TASK", machine)) if is_in_slurm_step() else machine
    usable = cpu_count()
    quota = usable if usable < len(cores) else machine
    node_cores = min(quota, int(os.environ.get("SLURM_CPUS_ON_NODE", machine)))
    # The launcher knows of ranks that are not in this call, as with comm="self".
    most_cores = min(per_task, node_cores / get_local_size())
    return Seat(socket.gethostname(), cores, most_cores, node_cores, _gpus(resources), int(resources.workers))


def core_share(seat: Seat, seats: Sequence[Seat]) -> int:
    """A core that several ranks may run on counts for each of them in part."""
    on_node = [other for other in seats if other.node == seat.node]
    users = Counter(core for other in on_node for core in other.cores)
    by_affinity = sum(Fraction(1, users[core]) for core in seat.cores)
    return max(1, int(min(float(by_affinity), seat.most_cores, seat.node_cores / len(on_node))))


def allot(resources: Resources, seats: Sequence[Seat], rank: int) -> Allotment:
    seat = seats[rank]
    workers = _worker_count(seat, seats)
    threads = resources.threads or max(1, core_share(seat, seats) // max(1, workers))
    if resources.threads:
        variables = dict.fromkeys(THREAD_VARIABLES, str(threads))
    else:
        default = os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or str(threads)
        variables = {name: os.environ.get(name) or default for name in THREAD_VARIABLES}
    ours = set(variables.values()) == {str(threads)}
    environments = [variables | gpus for gpus in _deal_gpus(resources.gpus_per_worker, seats, rank)]
    return Allotment(threads if ours else None, environments)


def _worker_count(seat: Seat, seats: Sequence[Seat]) -> int:
    """Negative counts are joblib's: -1 is the whole share, and -2 all of it but one."""
    return seat.workers if seat.workers >= 0 else max(1, core_share(seat, seats) + 1 + seat.workers)


def _deal_gpus(wanted: int | None, seats: Sequence[Seat], rank: int) -> list[dict[str, str]]:
    seat = seats[rank]
    workers, gpus = _worker_count(seat, seats), seat.gpus
    if not workers or (wanted is None and not gpus):
        return [{}] * workers
    if wanted is not None and wanted > len(gpus):
        template = "Got {gpus_per_worker}, but rank {} on {} sees {} GPUs."
        raise LaunchError(format_message(template, rank, seat.node, len(gpus), gpus_per_worker=int(wanted)))
    sharing = {
        other_rank: _worker_count(other, seats)
        for other_rank, other in enumerate(seats)
        if (other.node, other.gpus) == (seat.node, gpus)
    }
    each = max(1, len(gpus) // sum(sharing.values())) if wanted is None else wanted
    first = sum(count for other_rank, count in sharing.items() if other_rank < rank)
    return [
        {GPU_VARIABLE: ",".join(gpus[(slot * each + i) % len(gpus)] for i in range(each))}
        for slot in range(first, first + workers)
    ]


def _gpus(resources: Resources) -> tuple[str, ...]:
    if GPU_VARIABLE in os.environ:
        names = (name.strip() for name in os.environ[GPU_VARIABLE].split(","))
        return tuple(name for name in names if name not in ("", "-1", "NoDevFiles"))
    if resources.gpus_per_worker and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return tuple(re.findall(r"GPU-\S+", subprocess.run(query, capture_output=True, text=True).stdout))
    return ()
