"""How often the loop polls for messages from other ranks."""

from __future__ import annotations

from islands.evolution.broadcast_tree import news_interval
from islands.evolution.messages import Message, Request
from islands.runtime.ranks.backoff import LONGEST_PAUSE, longer

PAUSE_WHILE_BUSY = 0.025
LONGEST_PAUSE_WHILE_BUSY = 0.1
# One idle rank means that more will follow, so the root stays alert for about a second.
ALERT_POLLS = 100


class Polling:
    """Looking costs CPU, so it is frequent only while some worker waits for a ticket."""

    def __init__(self, is_root: bool, ranks: int) -> None:
        # Among many ranks news comes in rare batches, so there is less to look for.
        self._pause_while_busy = min(LONGEST_PAUSE_WHILE_BUSY, max(PAUSE_WHILE_BUSY, news_interval(ranks) / 2))
        self._is_root = is_root
        self._pause = LONGEST_PAUSE
        self._alert_polls = 0

    def heard(self, message: Message) -> None:
        """A letter that was sent or received."""
        if isinstance(message, Request) and message.needed:
            self._pause = 0.0
            self._alert_polls = ALERT_POLLS * self._is_root

    def pause(self, waiting: bool) -> float:
        self._pause = longer(self._pause)
        self._alert_polls -= 1
        return self._pause if waiting or self._alert_polls > 0 else self._pause_while_busy
