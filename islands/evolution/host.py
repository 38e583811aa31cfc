"""One rank's islands, and their dealings with the other ranks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

import numpy as np

from islands.evolution.broadcast_tree import Newswire
from islands.evolution.budget import TicketOffice, Wallet, unused_trials
from islands.evolution.island import Island, IslandSettings
from islands.evolution.messages import (
    ROOT,
    Bulletin,
    Exhausted,
    Grant,
    Letter,
    Message,
    Migrants,
    News,
    Recall,
    Refund,
    Request,
    Started,
    Stop,
)
from islands.evolution.proposer import Proposer
from islands.evolution.records import Candidate, Origin, Record
from islands.evolution.stopping import Limits, Scoreboard, StopReason

ADOPTED_AT_ONCE = 500


@dataclass(frozen=True)
class Start:
    """What all ranks start from: earlier calls' results and unfinished candidates, and points to try first."""

    seed: int
    history: Sequence[Record] = ()
    unfinished: Sequence[Candidate] = ()
    given: Sequence[Any] = ()


@dataclass(frozen=True)
class Place:
    """The index of this rank, and the number of ranks."""

    rank: int = ROOT
    ranks: int = 1


class Observer(Protocol):
    def observe(self, record: Record) -> None:
        """Told of every result that this rank knows, earlier calls' included."""


@dataclass
class _Mail:
    letters: list[Letter] = field(default_factory=list)
    urgent_news: bool = False


class Host:
    """>>> host = Host(settings, proposer, limits, Start(seed=0), Place())
    >>> while not host.stop_reason:
    ...     if candidate := host.ask():
    ...         host.tell(Record(candidate, evaluate(candidate.genome)))

    With several ranks, also deliver `post()` to the others' `receive()`.
    """

    def __init__(
        self,
        settings: IslandSettings,
        proposer: Proposer,
        limits: Limits,
        start: Start,
        place: Place,
        observer: Observer | None = None,
    ) -> None:
        self.stop_reason: StopReason | None = None
        self.exhausted = False
        self.news = Newswire(place.rank, place.ranks)
        self._place = place
        self._proposer = proposer
        self._observer = observer
        self._mail = _Mail()
        self._prepared: Candidate | None = None
        self._turn = 0
        numbers = range(place.rank * settings.island_count, (place.rank + 1) * settings.island_count)
        self.islands = [Island(n, place.ranks * settings.island_count, settings, _generator(start, n)) for n in numbers]
        for island in self.islands:
            # A topology that names a missing island is refused now, not at the first migration.
            settings.migration.neighbours(island.number, place.ranks * settings.island_count, np.random.default_rng(0))
        used = {record.candidate.trial for record in start.history}
        self._recall_history(start.history)
        self._assigned = self._assign(start, used)
        first = [*self._assigned, *islice(unused_trials(used, self._assigned), limits.failures or 0)]
        self.scoreboard = Scoreboard(limits, settings.weights, first[: limits.failures])
        for record in sorted(start.history, key=lambda record: record.finished):
            self.scoreboard.add(record)
        self._earlier = len(start.history)
        self._office = TicketOffice(limits.max_evaluations, place.ranks, used, self._assigned)
        self._wallet = Wallet(self._assigned)
        self._tickets = self._office if place.rank == ROOT else self._wallet
        self._exhausted_ranks = 0
        self._recalled = False
        self._judge()

    def ask(self) -> Candidate | None:
        """The next candidate. None means that there is no ticket just now, or nothing left to try."""
        if self.stop_reason or self.exhausted or (trial := self._tickets.take()) is None:
            return None
        if (candidate := self._candidate_for(trial)) is None:
            self._give_up(trial)
            return None
        self._turn += 1
        self._proposer.started(trial, candidate.genome)
        if self._proposer.shares:
            self.news.spread(Started(trial, candidate.genome))
        return Candidate(trial, *candidate[1:])

    def prepare(self) -> None:
        """Propose ahead of time, so that the next `ask` returns at once."""
        if not self.exhausted:
            self._prepared = self._proposer.propose(self._island_in_turn(), hurried=True)

    def tell(self, record: Record) -> None:
        self._wallet.note_result()
        if self._place.ranks > 1:
            self._publish(record.brief(), None)
        self._take_own(record)
        self._judge()

    def stop(self, reason: StopReason) -> None:
        if self.stop_reason is None:
            self.stop_reason = reason
            self.news.spread(Stop(reason))
            self._mail.urgent_news = True

    def receive(self, source: int, message: Message) -> None:
        match message:
            case News(bulletins):
                for bulletin in bulletins:
                    self._publish(bulletin, source)
                    self._hear(bulletin)
            case Migrants():
                self._land(message)
            case Grant():
                self._wallet.receive(message)
            case Request():
                self._office.waiting.append((source, message))
            case Refund(tickets):
                self._office.refund(tickets)
            case Exhausted():
                self._exhausted_ranks += 1
        self._judge()

    def post(self, idle: int, *, with_news: bool = True) -> list[Letter]:
        """The letters to send, given how many workers are idle. News can be held back, to form batches."""
        mail, idle = self._mail, 0 if self.exhausted else idle
        if self._place.rank == ROOT:
            mail.letters += self._office.serve()
            if (idle or self._office.waiting) and not self._office.remaining and not self._recalled:
                self._recalled = mail.urgent_news = True
                self.news.spread(Recall())
        elif not self.stop_reason and (message := self._wallet.settle(idle)):
            mail.letters.append((ROOT, message))
        if with_news or mail.urgent_news:
            mail.letters += self.news.flush()
        self._mail = _Mail()
        return mail.letters

    def _recall_history(self, history: Sequence[Record]) -> None:
        for record in history:
            self._note(record)
        total = self._place.ranks * len(self.islands)
        for island in self.islands:
            own = [record for record in history if record.candidate.island % total == island.number]
            heritage = history if self._proposer.shares or len(own) < island.population.size else own
            for first in range(0, len(heritage), ADOPTED_AT_ONCE):
                island.adopt(heritage[first : first + ADOPTED_AT_ONCE])

    def _assign(self, start: Start, used: set[int]) -> dict[int, Candidate]:
        """Every rank works out the same tickets for these candidates, so any rank can be handed one."""
        assigned = {candidate.trial: candidate for candidate in start.unfinished}
        for candidate in start.unfinished:
            self._proposer.reserve(candidate.genome)
        free = unused_trials(used, assigned)
        for genome in start.given:
            if self._proposer.reserve(genome):
                trial = next(free)
                assigned[trial] = Candidate(trial, genome, 0, 0, Origin.GIVEN)
        return assigned

    def _island_in_turn(self) -> Island:
        return self.islands[self._turn % len(self.islands)]

    def _candidate_for(self, trial: int) -> Candidate | None:
        island = self._island_in_turn()
        if trial in self._assigned:
            return self._assigned[trial]._replace(island=island.number, arity=island.arity)
        prepared, self._prepared = self._prepared, None
        if prepared and self._proposer.is_new(prepared.genome):
            return prepared
        return self._proposer.propose(island, hurried=prepared is not None)

    def _give_up(self, trial: int) -> None:
        self.exhausted = True
        self._tickets.refund([trial])
        self._wallet.recall()
        if self._place.rank == ROOT:
            self.receive(ROOT, Exhausted())
        else:
            self._mail.letters.append((ROOT, Exhausted()))

    def _publish(self, bulletin: Bulletin, source: int | None) -> None:
        if isinstance(bulletin, Record) and not self._proposer.shares:
            self.news.report(bulletin._replace(candidate=bulletin.candidate._replace(genome=None)))
        else:
            self.news.spread(bulletin, source)

    def _hear(self, bulletin: Bulletin) -> None:
        match bulletin:
            case Record():
                self._learn(bulletin, but=None)
            case Started(trial, genome):
                self._proposer.started(trial, genome)
            case Migrants():
                self._land(bulletin)
            case Recall():
                self._wallet.recall()
                self._mail.urgent_news = True
            case Stop(reason):
                self.stop_reason = self.stop_reason or StopReason(reason)
                self._mail.urgent_news = True

    def _take_own(self, record: Record) -> None:
        home = self.islands[record.candidate.island % len(self.islands)]
        self._learn(record, but=home)
        for migrants in home.finish(record):
            self._dispatch(migrants)

    def _note(self, record: Record) -> None:
        if (first_trial := self._proposer.finished(record)) is not None:
            self._prepared = None
            for island in self.islands:
                island.restart(first_trial)
        if self._observer:
            self._observer.observe(record)

    def _learn(self, record: Record, but: Island | None) -> None:
        self.scoreboard.add(record)
        self._note(record)
        if self._proposer.shares and record.candidate.origin is not Origin.BRED:
            for island in self.islands:
                if island is not but:
                    island.adopt([record])

    def _dispatch(self, migrants: Migrants) -> None:
        self._land(migrants)
        if migrants.destination is None:
            self.news.spread(migrants)
        elif (rank := migrants.destination // len(self.islands)) != self._place.rank:
            self._mail.letters.append((rank, migrants))

    def _land(self, migrants: Migrants) -> None:
        for island in self.islands:
            if migrants.are_for(island.number):
                island.welcome(migrants.records)

    def _judge(self) -> None:
        if self._place.rank != ROOT:
            return
        all_back = self.scoreboard.count - self._earlier == self._office.issued
        if reason := self.scoreboard.verdict():
            self.stop(reason)
        elif self._exhausted_ranks == self._place.ranks and all_back:
            self.stop(StopReason.EXHAUSTED)


def _generator(start: Start, island: int) -> np.random.Generator:
    # A resumed run must not replay the stream that it began with.
    return np.random.default_rng([start.seed, island, len(start.history) + len(start.unfinished)])
