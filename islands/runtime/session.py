"""One collective call, from joining the ranks to the result that all of them return."""

from __future__ import annotations

import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Self

import numpy as np

from islands.evolution.host import Host, Place, Start
from islands.evolution.records import Record
from islands.evolution.stopping import StopReason
from islands.runs.problem_identity import PROBLEM_ID_ADVICE
from islands.runs.run_directory import Manifest, RunFolder
from islands.runtime.loop import Loop
from islands.runtime.problem import Options, Problem
from islands.runtime.progress import Progress
from islands.runtime.ranks import slurm
from islands.runtime.ranks.backoff import say
from islands.runtime.ranks.connect import connect, join_early
from islands.runtime.ranks.consistency import require_same
from islands.runtime.ranks.launcher import is_nested
from islands.runtime.ranks.rank_group import Team
from islands.runtime.ranks.signals import StopSignals, keep_exit_status
from islands.runtime.recorder import Keeping
from islands.runtime.result import EXIT_CODES, FinishedTrial, Interrupted, Result
from islands.runtime.workers.evaluator import Job, create_evaluation
from islands.runtime.workers.replica import divert_repeated_script
from islands.runtime.workers.resources import allot, own_seat
from islands.runtime.workers.worker_pool import crew

join_early()

_RAN_ITS_COURSE = (StopReason.MAX_EVALUATIONS, StopReason.EXHAUSTED, StopReason.MAX_GENERATIONS, StopReason.CONVERGED)


class Session:
    """>>> with Session(options) as session:
    ...     result = session.run(problem)

    Between entering and leaving, code that can fail goes through `team.everywhere` or `team.on_root`, so that
    no rank is left waiting for another that has raised.
    """

    def __init__(self, options: Options) -> None:
        divert_repeated_script()
        self._began = time.monotonic()
        self._options = options
        self.team = Team(connect(options.comm))
        self.host: Host

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.team.__exit__(kind)

    def agree_on_seed(self) -> int:
        """The run's own seed: the same on every rank and after every resume, even if the user gave none."""

        def choose() -> int:
            manifest = RunFolder(self._options.run_dir).manifest() if self._options.run_dir else None
            if manifest:
                return manifest.seed
            return secrets.randbits(32) if self._options.seed is None else int(self._options.seed)

        return self.team.on_root(choose)

    def run(self, problem: Problem, seed: int | None = None) -> Result:
        """`seed` is from `agree_on_seed`, for a front end that needed it to build the problem."""
        team, options = self.team, self._options
        if not problem.ends_by_itself:
            options.limits.require_bound()
        seed = self.agree_on_seed() if seed is None else seed
        manifest = self._agree_on_problem(problem, seed)
        seats = team.allgather(team.everywhere(lambda: own_seat(options.resources)))
        run_dir, given = team.on_root(lambda: (options.run_dir and RunFolder(options.run_dir), problem.given))
        with StopSignals() as signals, ExitStack() as stack:
            folders = run_dir.trial_folders if run_dir else stack.enter_context(_scratch_folder())
            job = Job(problem.evaluator, int(np.random.SeedSequence(seed).generate_state(1)[0]), str(folders))
            workers = team.everywhere(
                lambda: stack.enter_context(crew(job, options.resources, allot(options.resources, seats, team.rank)))
            )
            keeping = stack.enter_context(Keeping(team, problem.form))
            if run_dir and manifest:
                keeping.open(run_dir, manifest, {"ranks": team.size, **_plain(asdict(options.limits))})
            start = Start(seed, keeping.history, keeping.unfinished, given)
            place = Place(team.rank, team.size)
            self.host = team.everywhere(lambda: problem.host(options.limits, start, place, problem.race))
            shown = options.progress and team.is_root
            progress = Progress(options.limits, self.host.scoreboard) if shown else None
            loop = Loop(
                host=self.host,
                team=team,
                workers=workers,
                begin=lambda c: create_evaluation(problem.evaluator, c, problem.race, keeping.steps.get(c.trial, {})),
                timeout=options.resources.timeout,
                raise_failures=problem.raise_failures,
                journal=keeping.journal,
                watch=self._watcher(signals, keeping, progress),
                on_record=lambda record: self._call_back(problem, keeping, record),
                trials_directory=folders,
            )
            loop.run()
            if progress:
                progress.close()
            team.raise_any(loop.error or keeping.close_journal())
            result = self._gather(problem, keeping, loop.records, signals)
            keeping.stop_reason = result.stop_reason
            if team.is_root and (options.progress or result.stop_reason in EXIT_CODES):
                say(result.summary())
        if result.stop_reason in EXIT_CODES:
            keep_exit_status()
            raise Interrupted(result)
        _ = result.best_index
        return result

    def _agree_on_problem(self, problem: Problem, seed: int) -> Manifest | None:
        options, team = self._options, self.team
        if team.size == 1 and options.run_dir is None:
            return None
        problem_id = None if options.problem_id is None else str(options.problem_id)
        shape, content = team.everywhere(lambda: (problem.shape(), {} if problem_id else problem.content()))
        ours = shape | content | {"problem_id": str(problem_id), "islands": str(problem.settings.island_count)}
        require_same(team, ours, PROBLEM_ID_ADVICE)
        weights, names = list(problem.settings.weights), list(problem.form.names)
        return Manifest(seed, weights=weights, parameters=names, shape=shape, content=content, problem_id=problem_id)

    def _watcher(
        self, signals: StopSignals, keeping: Keeping, progress: Progress | None
    ) -> Callable[[], StopReason | None]:
        max_time = self._options.limits.max_time
        deadline = slurm.Deadline() if self.team.is_root and not is_nested() else None

        def watch() -> StopReason | None:
            keeping.check()
            if progress:
                progress.update()
            if signals.reason:
                return signals.reason
            if self.team.is_root and max_time and time.monotonic() - self._began >= max_time:
                return StopReason.MAX_TIME
            return StopReason.DEADLINE if deadline and deadline.reached() else None

        return watch

    def _call_back(self, problem: Problem, keeping: Keeping, record: Record) -> StopReason | None:
        keeping.exclude_output_files()
        if not self._options.callbacks:
            return None
        trial = FinishedTrial.of(record, problem.params(record))
        answers = [callback(trial) for callback in self._options.callbacks]
        return StopReason.CALLBACK if any(a is True or a is np.True_ for a in answers) else None

    def _gather(self, problem: Problem, keeping: Keeping, own: list[Record], signals: StopSignals) -> Result:
        parts = self.team.allgather((own, signals.reason or self.host.stop_reason))
        records = [*keeping.history, *(record for records, _ in parts for record in records)]
        records.sort(key=lambda record: record.candidate.trial)
        reasons = [reason for _, reason in parts if reason]
        reason = next((reason for reason in reasons if reason in EXIT_CODES), reasons[0])
        if reason in _RAN_ITS_COURSE and not any(record.outcome.scores for record in records):
            reason = StopReason.ALL_FAILED
        params = [problem.params(record) for record in records]
        return Result(records, params, problem.form.names, problem.settings.weights, reason)


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """It is made only if an objective asks for its folder, so that a killed run seldom leaves one."""
    folder = Path(tempfile.gettempdir(), f"islands-{secrets.token_hex(8)}")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _plain(limits: dict[str, object]) -> dict[str, object]:
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in limits.items()}
