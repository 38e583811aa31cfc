"""Asks MPI about itself. That happens in a process of its own, because a wrong MPI can crash or hang."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

PATIENCE_SECONDS = 30
QUOTED_LINES = 6
# Tells an answer from whatever else the launcher and the library print.
_MARK = "islands-probe:"


class Library(NamedTuple):
    vendor: str
    version: str
    path: str | None


class Rank(NamedTuple):
    """`usable_cores` is how many it could run on if it were not bound."""

    node: str
    cores: list[int]
    usable_cores: int


class ProbeError(Exception):
    """No answer came. The message is what was printed instead."""


def library(environment: Mapping[str, str]) -> Library:
    return Library(*_ask("library", [], environment))


def world(launcher: Sequence[str], environment: Mapping[str, str]) -> list[Rank]:
    """The ranks that a rank can reach. Without a launcher, the probe takes this process's place among its ranks."""
    return [Rank(*rank) for rank in _ask("world", launcher, environment)]


def _ask(question: str, launcher: Sequence[str], environment: Mapping[str, str]) -> Any:
    try:
        process = subprocess.Popen(
            [*launcher, sys.executable, "-P", __file__, question],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            close_fds=False,  # MPICH reaches its launcher through an inherited socket
        )
    except OSError as error:
        raise ProbeError(error.strerror) from None
    with process:
        try:
            output = process.communicate(timeout=PATIENCE_SECONDS)[0]
        except subprocess.TimeoutExpired:
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.Error):
                    member.kill()
            raise ProbeError(f"No answer within {PATIENCE_SECONDS} seconds.") from None
    if process.returncode == 0 and _MARK in output:
        return json.JSONDecoder().raw_decode(output.partition(_MARK)[2])[0]
    lines = [line for line in output.splitlines() if line.strip("-* ") and _MARK not in line]
    raise ProbeError("\n".join(lines[:QUOTED_LINES]) or f"It exited with status {process.returncode}, and no answer.")


def _answer(question: str) -> object:
    import mpi4py

    mpi4py.rc.initialize = question == "world"
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        sys.exit(str(error).splitlines()[0])
    if question == "world":
        return MPI.COMM_WORLD.allgather(tuple(_this_rank()))
    vendor, version = MPI.get_vendor()
    mapped = [region.path for region in psutil.Process().memory_maps()] if sys.platform == "linux" else []
    path = next((path for path in mapped if Path(path).name.startswith("libmpi")), None)
    return Library(vendor, ".".join(map(str, version)), path)


def _this_rank() -> Rank:
    bound = usable = set(range(os.cpu_count() or 1))
    if sys.platform == "linux":
        bound = os.sched_getaffinity(0)
        os.sched_setaffinity(0, usable)  # the kernel grants what the container or the job allows
        usable = os.sched_getaffinity(0)
    granted = int(os.environ.get("SLURM_CPUS_ON_NODE", len(usable)))
    return Rank(socket.gethostname(), sorted(bound), min(len(usable), granted))


if __name__ == "__main__":
    sys.stdout.write(f"{_MARK}{json.dumps(_answer(sys.argv[1]))}\n")
