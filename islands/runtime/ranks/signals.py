"""Turns Ctrl-C, SIGTERM and SIGUSR1 into a request to stop."""

from __future__ import annotations

import atexit
import signal
import threading
import time
from types import FrameType
from typing import Any, Self

from islands.evolution.stopping import StopReason

STOP_SIGNALS = tuple(getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, n))
# Launchers repeat a signal, so an early second one does not mean "force quit".
ECHO_SECONDS = 2.0


def keep_exit_status() -> None:
    """Once one rank has exited, `srun` terminates the rest, just when Python has let go of its handlers."""
    atexit.register(signal.signal, signal.SIGTERM, signal.SIG_IGN)


class StopSignals:
    def __init__(self) -> None:
        self.reason: StopReason | None = None
        self._heard_at = 0.0
        self._previous: dict[int, Any] = {}
        self._active = False

    def __enter__(self) -> Self:
        self._active = True
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._hear) for number in STOP_SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        self._active = False
        for number, handler in self._previous.items():
            # After a scheduler's signal, stay for its echoes, which would change the exit status.
            if self.reason is not StopReason.TERMINATED or number == signal.SIGINT:
                signal.signal(number, handler or signal.SIG_DFL)

    def _hear(self, number: int, _: FrameType | None) -> None:
        if self.reason is None:
            self.reason = StopReason.INTERRUPTED if number == signal.SIGINT else StopReason.TERMINATED
            self._heard_at = time.monotonic()
        elif time.monotonic() - self._heard_at < ECHO_SECONDS:
            return
        elif not self._active:
            signal.signal(number, self._previous[number] or signal.SIG_DFL)
            signal.raise_signal(number)
        elif number == signal.SIGINT:
            raise KeyboardInterrupt
