"""Picks the transport for a call, and starts MPI only if a launcher asked for several ranks."""

from __future__ import annotations

import atexit
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from types import TracebackType
from typing import Any

from islands.exceptions import LaunchError, format_advice, format_message
from islands.runtime.ranks.backoff import ALL_MUST_CALL, FIRST_NOTICE
from islands.runtime.ranks.launcher import is_nested, launch, mpi_is_running, suit_mpi_to_launcher
from islands.runtime.ranks.mpi_import import install_mpi_finder
from islands.runtime.ranks.transport import MemoryTransport, Transport


def connect(comm: Any) -> Transport:
    """`comm` is None for every rank launched, "self", an mpi4py communicator, or a transport."""
    if comm is None and not is_nested() and (launch().may_have_peers or mpi_is_running()):
        comm = world()
    if comm is None or comm == "self":
        return MemoryTransport.network(1)[0]
    if isinstance(comm, MemoryTransport):
        return comm
    if not (mpi_is_running() and isinstance(comm, sys.modules["mpi4py.MPI"].Intracomm) and comm):
        raise ValueError(f'comm must be "self" or an mpi4py communicator that holds this rank, not {comm!r}.')
    if comm.size == 1:
        return MemoryTransport.network(1)[0]
    from islands.runtime.ranks.mpi_transport import MpiTransport

    _abort_on_uncaught_exception()
    return MpiTransport(comm)


def world() -> Any:
    """MPI's world, checked against what the launcher started. None if a lone task has no MPI library."""
    launched = launch()
    if (mpi := _import_mpi()) is None:
        return None
    if mpi.Is_finalized():
        raise LaunchError('The script has called MPI.Finalize(). Search before that, or pass comm="self".')
    if not mpi.Is_initialized():  # mpi4py.rc.initialize is False
        with _notice_if_slow(launched.rank):
            mpi.Init_thread()
        atexit.register(lambda: mpi.Is_finalized() or mpi.Finalize())
    if not launched.accepts_size(mpi.COMM_WORLD.size):
        cause = (
            f"The launcher started {launched.format_size()} tasks ({launched.variable}), but {mpi.get_vendor()[0]} "
            f"sees {mpi.COMM_WORLD.size}, so each task would run a search of its own. Use the `mpirun` that "
            "belongs to this MPI, or `srun --mpi=pmi2` for MPICH and `srun --mpi=pmix` for Open MPI. "
            "`islands doctor` shows what is in use."
        )
        advice = format_advice(" For separate searches, pass {comm}.", comm="self")
        raise LaunchError(format_message("{}{}", cause, advice))
    return mpi.COMM_WORLD


def _import_mpi() -> Any:
    launched = launch()
    suit_mpi_to_launcher()
    try:
        with nullcontext() if "mpi4py.MPI" in sys.modules else _notice_if_slow(launched.rank):
            from mpi4py import MPI
    except ImportError as error:
        if launched.size == 1:
            return None
        raise LaunchError(
            f"{launched.format_size()} ranks were launched, but no MPI library could be loaded ({error}). "
            "Load your cluster's MPI module, or install one with `pip install mpich`."
        ) from error
    return MPI


def join_early() -> None:
    """Start MPI while the ranks are still in step, as a script imports a collective function.

    Starting it spins a core until the last rank arrives, and never ends if one has died meanwhile.
    """
    install_mpi_finder()
    if launch().may_have_peers and not is_nested():
        # Only if MPI starts here is it certain that every rank comes this way.
        on_every_rank = not mpi_is_running()
        # The call reports a wrong launcher, unless it turns out to run alone.
        with suppress(LaunchError):
            _import_mpi()
            # Otherwise the script has turned off mpi4py's initialization, and may call MPI.Init itself.
            if mpi_is_running() and world().size > 1:
                _abort_on_uncaught_exception()
                if on_every_rank:
                    from islands.runtime.ranks.handshake import duplicate_world

                    duplicate_world()


@contextmanager
def _notice_if_slow(rank: int) -> Iterator[None]:
    # MPI holds the interpreter's lock while it starts, so only another process can speak up.
    text = f"islands: rank {rank} is waiting for the other ranks to start MPI. {ALL_MUST_CALL}"
    code = f"import select, sys; select.select([0], [], [], {3 * FIRST_NOTICE})[0] or sys.exit({text!r})"
    with subprocess.Popen([sys.executable, "-I", "-S", "-c", code], stdin=subprocess.PIPE):
        yield


@cache
def _abort_on_uncaught_exception() -> None:
    """A rank that dies of an exception waits in MPI's shutdown for the others, which wait for it."""
    show = sys.excepthook

    def show_and_abort(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        show(kind, error, trace)
        if mpi_is_running():
            sys.stdout.flush()
            sys.stderr.flush()
            time.sleep(0.3)  # the launcher drops output that it has not yet forwarded
            sys.modules["mpi4py.MPI"].COMM_WORLD.Abort(130 if kind is KeyboardInterrupt else 1)

    sys.excepthook = show_and_abort
