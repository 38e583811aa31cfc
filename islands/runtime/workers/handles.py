"""The rank's handle on one worker: a process of its own, or the rank itself for debugging."""

from __future__ import annotations

import asyncio
import re
import signal
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Any, Protocol

from islands.evolution.randomness import seeded_globals
from islands.exceptions import LaunchError
from islands.guidance.evaluation import EvaluationTask, TaskResult
from islands.runs import slurm_job
from islands.runtime.ranks.pickling import dumps
from islands.runtime.ranks.signals import STOP_SIGNALS
from islands.runtime.workers.evaluator import Cancel, Failure, Job, Reply, is_new_call
from islands.runtime.workers.fork_server import start_keeper
from islands.runtime.workers.supervisor import Exit
from islands.runtime.workers.worker_config import Order

# After one of these, every later call in the same process tends to fail too.
_GPU_ERROR = re.compile(r"CUDA|cuda\w*Error|CUBLAS|CUDNN|cuDNN|OutOfMemoryError|RESOURCE_EXHAUSTED")
# A scheduler signals workers and rank alike. Work that it ended is not a failure, so let the rank hear first.
_SIGNAL_GRACE = 1.0
_FAILURE_GRACE_IN_JOB = 0.05
_EXIT_GRACE = 0.3
_KILL_GRACE = 5.0


class Worker(Protocol):
    async def start(self) -> None:
        """Return once a task can be run without delay."""

    async def run(self, message: EvaluationTask | Cancel, timeout: float | None) -> Reply: ...

    async def close(self) -> None: ...


class InlineWorker:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._seeded = ExitStack()

    async def start(self) -> None:
        await asyncio.sleep(0)  # the loop's only chance to answer other ranks

    async def run(self, message: EvaluationTask | Cancel, timeout: float | None) -> Reply:
        if is_new_call(message):
            self._seeded.enter_context(seeded_globals(self._job.step_seed(message)))
        else:
            await self.start()
        reply = self._job.run(message)
        if isinstance(reply, Failure) or not reply.is_suspended:
            self._seeded.close()
        return reply

    async def close(self) -> None:
        self._job.close()
        self._seeded.close()


class ProcessWorker:
    def __init__(self, order: Order, recycle_after: int | None) -> None:
        self._order = order
        self._recycle_after = recycle_after
        self._process: _Process | None = None
        self._failure_grace = _FAILURE_GRACE_IN_JOB if slurm_job.job_id() else 0

    async def start(self) -> None:
        if self._process and (self._process.spent or self._process.served == self._recycle_after):
            await self.close()
        if self._process is None:
            self._process = _Process(self._order)
            await self._process.greeting()

    async def run(self, message: EvaluationTask | Cancel, timeout: float | None) -> Reply:
        if is_new_call(message):
            await self.start()
        assert self._process
        began = time.perf_counter()
        try:
            answer = self._process.ask(message)
            reply = await (answer if timeout is None else asyncio.wait_for(answer, timeout))
        except TimeoutError:
            await self.close()
            return Failure("Stopped at the timeout.", time.perf_counter() - began, timed_out=True)
        if isinstance(reply, Exit):
            # What earlier candidates leaked is not this one's fault.
            if reply.memory and self._process.served > 1 and isinstance(message, EvaluationTask):
                return await self.run(message._replace(epoch=0), timeout)
            failure = Failure(_describe(reply, self._order), time.perf_counter() - began)
            await asyncio.sleep(_SIGNAL_GRACE if -(reply.code or 0) in STOP_SIGNALS else self._failure_grace)
            return failure
        if isinstance(reply, Failure):
            self._process.spent |= bool(_GPU_ERROR.search(reply.text))
            await asyncio.sleep(self._failure_grace)
            return reply
        return TaskResult(*reply)

    async def close(self) -> None:
        if self._process:
            await self._process.end()
            self._process = None


class _Process:
    def __init__(self, order: Order) -> None:
        self.served = 0
        self.spent = False
        self._order = order
        self._loop = asyncio.get_running_loop()
        self._reply: asyncio.Future[Any] = self._loop.create_future()
        self._exit: asyncio.Future[Exit] = self._loop.create_future()
        self._channel, self._lifeline = start_keeper(order)
        self._loop.add_reader(self._channel.fileno(), self._read_reply)
        self._loop.add_reader(self._lifeline.fileno(), self._read_exit)

    async def greeting(self) -> None:
        if problem := await self._reply:
            cause = _describe(problem, self._order) if isinstance(problem, Exit) else problem.text
            raise LaunchError(f"A worker could not load the objective. (workers=0 needs no worker.)\n{cause}")

    def ask(self, message: EvaluationTask | Cancel) -> asyncio.Future[Any]:
        self.served += is_new_call(message)
        self._reply = self._loop.create_future()
        if self._exit.done():
            self._answer(self._exit.result())
        with suppress(OSError):  # it has died, and its keeper will say how
            # A task is sent as a builtin tuple, which is faster to pickle.
            self._channel.send_bytes(dumps(message if isinstance(message, Cancel) else tuple(message)))
        return self._reply

    async def end(self) -> None:
        idle = self._reply.done() and not self._reply.cancelled()
        self._drop(self._channel)
        if idle:
            # It leaves by itself, which lets the objective's libraries clean up.
            await asyncio.wait([self._exit], timeout=_EXIT_GRACE)
        with suppress(OSError):
            self._lifeline.send(None)
        await asyncio.wait([self._exit], timeout=_KILL_GRACE)
        self._drop(self._lifeline)

    def _read_reply(self) -> None:
        try:
            reply, is_reusable = self._channel.recv()
            self.spent |= not is_reusable
            self._answer(reply)
        except (EOFError, OSError):
            self.spent = True
            self._drop(self._channel)

    def _read_exit(self) -> None:
        try:
            ending = self._lifeline.recv()
        except (EOFError, OSError):
            ending = Exit(None)
        self.spent = True
        self._drop(self._lifeline)
        self._exit.set_result(ending)
        if not self._channel.closed and self._channel.poll():
            self._read_reply()
        self._answer(ending)

    def _answer(self, value: object) -> None:
        if not self._reply.done():
            self._reply.set_result(value)

    def _drop(self, connection: Connection) -> None:
        if not connection.closed:
            self._loop.remove_reader(connection.fileno())
            connection.close()


def _describe(ending: Exit, order: Order) -> str:
    if ending.memory and order.memory_limit:
        used, limit = ending.memory // 2**20, order.memory_limit // 2**20
        return f"The worker used {used} MB, more than the memory_limit of {limit} MB."
    if ending.code is None:
        return "The worker was killed from outside."
    if ending.code >= 0:
        return f"The worker exited with status {ending.code}."
    names = {number.value: number.name for number in signal.Signals}
    return f"The worker was killed by {names.get(-ending.code, 'a signal')} (signal {-ending.code})."
