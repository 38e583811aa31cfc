"""The asyncio loop of one rank. A coroutine per worker evaluates, and one more answers the other ranks."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from islands.evolution.broadcast_tree import news_interval
from islands.evolution.host import Host
from islands.evolution.records import Candidate, Outcome, Record
from islands.evolution.stopping import StopReason
from islands.guidance.evaluation import Evaluation, EvaluationTask
from islands.runs.disk_space import check_disk_space
from islands.runs.journal import Journal
from islands.runtime.polling import Polling
from islands.runtime.prefetch import Lookahead
from islands.runtime.ranks.rank_group import Team
from islands.runtime.workers.evaluator import Cancel, Failure
from islands.runtime.workers.handles import Worker

LONGEST_WAIT_AT_START = 5.0


class _Open(NamedTuple):
    evaluation: Evaluation
    started: float
    worker: int


@dataclass
class Loop:
    """`watch` is called often, and `on_record` with each of this rank's results. Either can ask to stop."""

    host: Host
    team: Team
    workers: Sequence[Worker]
    begin: Callable[[Candidate], Evaluation]
    timeout: float | None
    raise_failures: bool
    journal: Journal | None
    watch: Callable[[], StopReason | None]
    on_record: Callable[[Record], StopReason | None]
    trials_directory: Path
    records: list[Record] = field(default_factory=list, init=False)
    error: BaseException | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self._open: dict[int, _Open] = {}
        self._idle: deque[asyncio.Future[None]] = deque()
        self._alarm: asyncio.Future[None] | None = None
        self._news_due = 0.0
        self._polling = Polling(self.team.is_root, self.team.size)
        self._lookahead = Lookahead(self.host, len(self.workers) * self.team.size)

    def run(self) -> None:
        """Returns when the run has stopped. An exception on this rank stops every rank, and is kept in `error`."""
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            # The caller's loop, as in a notebook, holds this thread.
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(self._run_here).result()
        return self._run_here()

    def _run_here(self) -> None:
        # Windows' default loop cannot watch sockets. A factory also leaves the thread's own loop in place.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self._main())

    async def _main(self) -> None:
        starts = [asyncio.create_task(worker.start()) for worker in self.workers]
        if self.team.size > 1:
            # Set off together, or the first rank to have a worker could spend a small budget alone.
            await asyncio.wait(starts, timeout=LONGEST_WAIT_AT_START)
            self.team.allgather(None)
        tasks = [asyncio.create_task(self._work(number, start)) for number, start in enumerate(starts)]
        try:
            await self._pump()
        except (Exception, SystemExit) as error:
            self._fail(error)
        finally:
            self.host.stop(StopReason.ERROR)
            self._post()
            for task in (*tasks, *starts):
                task.cancel()
            await asyncio.gather(*tasks, *starts, return_exceptions=True)
            await asyncio.gather(*(worker.close() for worker in self.workers))

    async def _pump(self) -> None:
        while not self.host.stop_reason:
            if self._read_letters():
                self._wake_workers()
                await asyncio.sleep(0)
            if reason := self.watch():
                self.host.stop(reason)
            if self.team.size > 1:
                self._post()
            if self._lookahead.is_due() and not self._idle:
                self._lookahead.refresh()
            await self._doze(self._polling.pause(waiting=bool(self._idle) and self.team.size > 1))

    def _read_letters(self) -> bool:
        letters = self.team.letters()
        for source, message in letters:
            self.host.receive(source, message)
            self._polling.heard(message)
        return bool(letters)

    def _post(self) -> None:
        now = time.monotonic()
        with_news = now >= self._news_due and self.host.news.pending
        if with_news:
            self._news_due = now + news_interval(self.team.size)
        letters = self.host.post(len(self._idle), with_news=with_news)
        for destination, message in letters:
            self.team.transport.send(destination, message)
            self._polling.heard(message)

    async def _doze(self, seconds: float) -> None:
        if self.host.stop_reason:
            return
        loop = asyncio.get_running_loop()
        self._alarm = loop.create_future()
        timer = loop.call_later(seconds, self._wake_pump)
        await self._alarm
        timer.cancel()

    def _wake_pump(self) -> None:
        if self._alarm and not self._alarm.done():
            self._alarm.set_result(None)

    def _wake_workers(self) -> None:
        while self._idle:
            self._idle.popleft().set_result(None)

    async def _work(self, number: int, start: asyncio.Task[None]) -> None:
        worker = self.workers[number]
        try:
            await start
            while True:
                await worker.start()
                evaluation = await self._find_work(number)
                while task := evaluation.take_task():
                    await self._run_task(evaluation, task, worker)
        except (Exception, SystemExit) as error:
            self._fail(error)

    async def _find_work(self, number: int) -> Evaluation:
        """A new candidate or, without a ticket for one, the steps that another worker has not got to."""
        while True:
            shared = (entry.evaluation for entry in self._open.values() if entry.evaluation.has_shared_tasks())
            evaluation = self._begin(number) or next(shared, None)
            if self.team.size > 1 or len(self.workers) > 1 or self.host.stop_reason:
                self._wake_pump()
            if evaluation and not self.host.stop_reason:
                return evaluation
            self._idle.append(asyncio.get_running_loop().create_future())
            await self._idle[-1]

    def _begin(self, number: int) -> Evaluation | None:
        if (candidate := self._lookahead.ask()) is None:
            return None
        evaluation = self.begin(candidate)
        self._open[candidate.trial] = _Open(evaluation, time.time(), number)
        if self.journal:
            self.journal.started(candidate)
        # They may find more of its steps, or more of its generation.
        self._wake_workers()
        if outcome := evaluation.get_outcome():
            self._finish(evaluation, outcome)
        return evaluation

    async def _run_task(self, evaluation: Evaluation, task: EvaluationTask, worker: Worker) -> None:
        reply = await worker.run(task, self.timeout and self.timeout - evaluation.cost)
        if task.trial not in self._open:
            return  # another of its tasks has ended it
        if isinstance(reply, Failure):
            self._record_failure(evaluation, reply)
            return
        evaluation.add_result(reply)
        if outcome := evaluation.get_outcome():
            if reply.is_suspended:
                await worker.run(Cancel(task.trial), self.timeout)
            self._finish(evaluation, outcome)
        elif self.journal and not reply.is_suspended:
            # A resumed run cannot restore a generator, so only independent steps are journaled.
            self.journal.stepped(task.trial, reply.step, reply.scored)

    def _record_failure(self, evaluation: Evaluation, failure: Failure) -> None:
        outcome = evaluation.record_failure(failure.state, failure.text, failure.cost)
        if reason := self.watch():
            # The signal that stops the run may well be what ended this evaluation.
            self.host.stop(reason)
            return
        check_disk_space(self.trials_directory / str(evaluation.candidate.trial), failure.text)
        if self.raise_failures and not failure.timed_out:
            raise failure.mishap.exception("Raised in a worker") if failure.mishap else ValueError(failure.text)
        self._finish(evaluation, outcome)

    def _finish(self, evaluation: Evaluation, outcome: Outcome) -> None:
        _, started, worker = self._open.pop(evaluation.candidate.trial)
        record = Record(evaluation.candidate, outcome, started, time.time(), self.team.rank, worker)
        self.records.append(record)
        if self.journal:
            self.journal.finished(record)
        self._lookahead.note_evaluation(outcome.cost)
        self.host.tell(record)
        if reason := self.on_record(record):
            self.host.stop(reason)
        if self.host.stop_reason:
            self._wake_pump()

    def _fail(self, error: BaseException) -> None:
        self.error = self.error or error
        self.host.stop(StopReason.ERROR)
        self._wake_pump()
