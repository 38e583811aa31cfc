"""The nursery process, and the rank's handle on it.

A fresh interpreter lives as long as the rank, and serves every search. A fork of the rank serves only one, so that it
holds on to neither the memory nor the files that the rank lets go of.
"""

from __future__ import annotations

import atexit
import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from threadpoolctl import threadpool_limits

from islands.runtime.ranks.signals import STOP_SIGNALS
from islands.runtime.workers.forking import Fork, fork_if_safe
from islands.runtime.workers.resources import GPU_VARIABLE, THREAD_VARIABLES
from islands.runtime.workers.supervisor import keep
from islands.runtime.workers.worker_config import Order

_STANDARD_OUTPUT, _STANDARD_ERROR = 1, 2
# Libraries read these when they are imported, so a change needs a new nursery.
_READ_AT_IMPORT = (*THREAD_VARIABLES, "SCIPY_ARRAY_API")


class _Nursery:
    def __init__(self, order: Order, control: socket.socket, process: subprocess.Popen[bytes] | Fork) -> None:
        self.key = _key(order)
        self._control = control
        self.process = process

    @classmethod
    def fresh(cls, order: Order) -> _Nursery:
        control, theirs = socket.socketpair()
        with theirs:
            return cls(order, control, _start_python("fork_server", order, stdin=theirs, start_new_session=True))

    @classmethod
    def forked(cls, order: Order) -> _Nursery | None:
        threads = {order.variables[name] for name in THREAD_VARIABLES}
        # The rank's libraries have read their variables already, and its memory would count as the worker's.
        if len(threads) > 1 or not min(threads).isdecimal() or GPU_VARIABLE in order.variables or order.memory_limit:
            return None
        control, theirs = socket.socketpair()

        def serve() -> None:
            control.close()
            _serve(theirs, int(min(threads)))

        with theirs:
            if process := fork_if_safe(serve):
                return cls(order, control, process)
        control.close()
        return None

    def request(self, channel: socket.socket, lifeline: socket.socket) -> None:
        descriptors = [channel.fileno(), lifeline.fileno(), _STANDARD_OUTPUT, _STANDARD_ERROR]
        socket.send_fds(self._control, [b"w"], descriptors)

    def close(self) -> None:
        """It exits once it has served the requests already made."""
        self._control.close()
        if self.process.poll() is None:
            threading.Thread(target=self.process.wait, daemon=True).start()


_current: _Nursery | None = None
_lock = threading.Lock()


def start_keeper(order: Order) -> tuple[Connection, Connection]:
    """The channel to a new worker, and the lifeline to its keeper."""
    global _current
    (channel, their_channel), (lifeline, their_lifeline) = socket.socketpair(), socket.socketpair()
    connections = Connection(channel.detach()), Connection(lifeline.detach())
    with their_channel, their_lifeline, _lock:
        if sys.platform == "win32":
            keeper = _start_python("supervisor", order, stdin=subprocess.PIPE)
            with keeper.stdin as pipe:
                pickle.dump((order, their_channel.share(keeper.pid), their_lifeline.share(keeper.pid)), pipe)
            return connections
        if _current is None or _current.key != _key(order) or _current.process.poll() is not None:
            if _current:
                _current.close()
            _current = _Nursery.fresh(order)
        _current.request(their_channel, their_lifeline)
    connections[1].send(order)
    return connections


@contextmanager
def head_start(order: Order) -> Iterator[None]:
    """For one search, a fork of the rank is the nursery, if there is none yet and forking is safe."""
    global _current
    if _current or not (forked := _Nursery.forked(order)):
        yield
        return
    _current = forked
    try:
        yield
    finally:
        if _current is forked:
            _dismiss()
            _current = None


@atexit.register
def _dismiss() -> None:
    if _current and _current.key[0] == os.getpid():
        _current.process.kill()
        _current.process.wait()
        _current.close()


def _key(order: Order) -> tuple[object, ...]:
    environment = order.environment | order.variables
    return os.getpid(), *(environment.get(name) for name in _READ_AT_IMPORT)


def _start_python(module: str, order: Order, **options: object) -> subprocess.Popen[bytes]:
    # Never `__main__`: the user's script has no guard, and must not run again.
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.{module} import main; main()"
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    command = [sys.executable, *flags, "-c", code, *map(str, order.path)]
    return subprocess.Popen(command, env=order.environment | order.variables, **options)  # type: ignore[call-overload]


def main() -> None:
    _serve(socket.socket(fileno=os.dup(0)))


def _serve(control: socket.socket, threads: int | None = None) -> None:
    """`threads` is for libraries that were loaded under other variables."""
    # A scheduler signals every process of a job. The rank decides what happens, and needs us to clean up.
    for number in (*STOP_SIGNALS, signal.SIGCHLD):
        signal.signal(number, signal.SIG_IGN)
    if threads:
        threadpool_limits(threads)
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, _STANDARD_OUTPUT, _STANDARD_ERROR):
        os.dup2(nothing, standard)
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        channel, lifeline, output, error = descriptors
        with Connection(channel) as to_worker, Connection(lifeline) as to_keeper, suppress(EOFError, OSError):
            order = to_keeper.recv()
            _preload(order)
            if os.fork() == 0:
                control.close()
                os.dup2(output, _STANDARD_OUTPUT)
                os.dup2(error, _STANDARD_ERROR)
                _be_keeper(order, to_worker, to_keeper)
        os.close(output)
        os.close(error)


def _preload(order: Order) -> None:
    for library in order.libraries:
        # Only a head start: if the worker needs one that fails, it reports that itself.
        with suppress(Exception):
            importlib.import_module(library)


def _be_keeper(order: Order, channel: Connection, lifeline: Connection) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        keep(order, channel, lifeline)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
