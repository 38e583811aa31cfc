"""A host for the generational schedule. The root breeds for all, and each ticket comes with its candidate."""

from __future__ import annotations

from dataclasses import replace

from islands.evolution.generation_planner import Generational, Plan
from islands.evolution.host import Host, Observer, Place, Start
from islands.evolution.island import Island, IslandSettings
from islands.evolution.messages import ROOT, Grant, Letter, Message
from islands.evolution.proposer import Proposer
from islands.evolution.records import Candidate, Record
from islands.evolution.stopping import Limits


class GenerationalHost(Host):
    """`settings.island_count` counts the populations of the whole run."""

    def __init__(
        self,
        protocol: Generational,
        settings: IslandSettings,
        proposer: Proposer,
        limits: Limits,
        start: Start,
        place: Place,
        observer: Observer | None = None,
    ) -> None:
        self._plan: Plan | None = None
        super().__init__(settings, proposer, limits, replace(start, given=()), place, observer)
        self._dealt = dict(self._assigned)
        # A ticket in reserve would keep the whole generation waiting for its holder.
        self._wallet.recall()
        if place.rank == ROOT:
            self._plan = Plan(
                protocol, settings, settings.island_count, start.seed, start.given, start.history, start.unfinished
            )
            self._office.ration = len(start.unfinished) + len(self._plan.queue)
            self._judge()

    def prepare(self) -> None:
        pass

    def receive(self, source: int, message: Message) -> None:
        if isinstance(message, Grant):
            self._dealt |= zip(message.tickets, message.candidates, strict=True)
        super().receive(source, message)

    def post(self, idle: int, *, with_news: bool = True) -> list[Letter]:
        # Everybody may be waiting for this rank's last result, so news is never held back.
        return [(rank, self._filled(message)) for rank, message in super().post(idle, with_news=True)]

    def _filled(self, message: Message) -> Message:
        if not isinstance(message, Grant):
            return message
        return message._replace(candidates=tuple(map(self._candidate_for, message.tickets)))

    def _candidate_for(self, trial: int) -> Candidate:
        # A ticket that has been refunded keeps its candidate.
        if self._plan and trial not in self._dealt:
            self._dealt[trial] = self._plan.queue.popleft()
        return self._dealt[trial]

    def _take_own(self, record: Record) -> None:
        self._learn(record, but=None)

    def _learn(self, record: Record, but: Island | None) -> None:
        self.scoreboard.add(record)
        self._note(record)
        self._dealt.pop(record.candidate.trial, None)
        if self._plan:
            queued = len(self._plan.queue)
            self._plan.finished(record)
            self._office.ration += len(self._plan.queue) - queued

    def _judge(self) -> None:
        super()._judge()
        if self._plan and self._plan.stop_reason:
            self.stop(self._plan.stop_reason)
