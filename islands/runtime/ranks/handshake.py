"""Which ranks have reached a call, and which have exited. A collective operation can tell neither.

A message on the user's communicator could match the user's own `recv()`, so these use a duplicate of the world.
"""

from __future__ import annotations

import atexit
import os
import sys

from mpi4py import MPI

from islands.evolution.messages import ROOT
from islands.exceptions import LaunchError
from islands.runtime.ranks.backoff import ALL_MUST_CALL, name_ranks, wait_until

JOIN_TAG, EXIT_TAG = range(2)

_private_world: MPI.Intracomm | None = None


def duplicate_world() -> None:
    """Create the private world. Every rank of the job must be about to do the same."""
    global _private_world
    _private_world = world = MPI.COMM_WORLD.Dup()
    # `python -m mpi4py` aborts the job after a failed rank's exit handlers, which therefore must not wait.
    if "mpi4py.run" not in sys.modules:
        # MPI deletes the attributes of COMM_SELF as it finalizes, so this also covers a script that calls Finalize.
        key = MPI.Comm.Create_keyval(delete_fn=lambda *_: _notify_exit(world))
        MPI.COMM_SELF.Set_attr(key, True)
        atexit.register(_delete_exit_attribute, key, os.getpid())


def _delete_exit_attribute(key: int, rank_pid: int) -> None:
    """mpi4py finalizes MPI only after the interpreter, when no callback can run."""
    if os.getpid() == rank_pid and not MPI.Is_finalized():
        MPI.COMM_SELF.Delete_attr(key)


def duplicate_communicator(comm: MPI.Intracomm) -> MPI.Intracomm:
    """Wait for every rank of `comm`, and return a communicator that neither the user nor another call has."""
    world_ranks = _translate_to_world(comm)
    if _private_world and MPI.UNDEFINED not in world_ranks:
        _perform_handshake(_private_world, world_ranks)
    duplicate, request = comm.Idup()
    others = name_ranks(rank for rank in range(comm.size) if rank != comm.rank)
    qualifier = ", or some of them" if comm.size > 2 else ""
    wait_until(request.Test, lambda: f"rank {comm.rank} is waiting for {others}{qualifier}. {ALL_MUST_CALL}")
    if _private_world is None and comm.Compare(MPI.COMM_WORLD) != MPI.UNEQUAL:
        duplicate_world()
    return duplicate


def _translate_to_world(comm: MPI.Intracomm) -> list[int]:
    group, world_group = comm.Get_group(), MPI.COMM_WORLD.Get_group()
    world_ranks = group.Translate_ranks(None, world_group)
    group.Free()
    world_group.Free()
    return world_ranks


def _perform_handshake(world: MPI.Intracomm, world_ranks: list[int]) -> None:
    requests, answers = _exchange_messages(world, world_ranks, JOIN_TAG)

    def find_absent_ranks() -> list[int]:
        return [rank for rank, answer in answers.items() if not answer.Test()]

    def is_complete() -> bool:
        for rank in find_absent_ranks() if world.Iprobe(MPI.ANY_SOURCE, EXIT_TAG) else ():
            if world.Iprobe(rank, EXIT_TAG):
                raise LaunchError(f"Rank {rank} has exited without making this call. {ALL_MUST_CALL}")
        return MPI.Request.Testall(requests)

    wait_until(
        is_complete, lambda: f"rank {world.rank} is waiting for {name_ranks(find_absent_ranks())}. {ALL_MUST_CALL}"
    )


def _notify_exit(world: MPI.Intracomm) -> None:
    """On every rank. It also spares the cores that MPI's shutdown would spin until the last rank arrives."""
    requests, _ = _exchange_messages(world, list(range(world.size)), EXIT_TAG)
    wait_until(lambda: MPI.Request.Testall(requests))


def _exchange_messages(
    world: MPI.Intracomm, world_ranks: list[int], tag: int
) -> tuple[list[MPI.Request], dict[int, MPI.Request]]:
    """An empty message each way, between the first of `world_ranks` and each of the others."""
    peers = world_ranks[ROOT + 1 :] if world.rank == world_ranks[ROOT] else [world_ranks[ROOT]]
    answers = {rank: world.Irecv(bytearray(), rank, tag) for rank in peers}
    return [*(world.Isend(b"", rank, tag) for rank in peers), *answers.values()], answers
