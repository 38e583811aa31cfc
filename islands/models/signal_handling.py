"""Ends a command at a signal that comes outside a search, with the exit status that a stopped search has."""

from __future__ import annotations

from types import FrameType

from islands.runtime.ranks.backoff import say
from islands.runtime.ranks.launcher import is_root
from islands.runtime.ranks.signals import StopSignals, keep_exit_status
from islands.runtime.result import EXIT_CODES, Interrupted


class StopAtOnce(StopSignals):
    """Every signal acts as Ctrl-C does, since that is the one exception on which a rank waits for no other."""

    def check(self) -> None:
        """After a fit: scikit-learn's networks take Ctrl-C as the end of their training, and return half trained."""
        if self.reason:
            raise KeyboardInterrupt

    def __exit__(self, *raised: object) -> None:
        heard, error = self.reason, raised[1]
        if isinstance(error, Interrupted):
            self.reason = error.result.stop_reason
        super().__exit__(*raised)
        if heard:
            keep_exit_status()
            if is_root():
                say("NOT FINISHED, stopped by a signal. Run the same command again.")
            raise SystemExit(EXIT_CODES[heard])

    def _hear(self, number: int, frame: FrameType | None) -> None:
        is_first = self.reason is None
        super()._hear(number, frame)
        if is_first:
            raise KeyboardInterrupt
