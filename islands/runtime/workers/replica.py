"""Lets a process that an objective starts take part in its trial.

Lightning's "ddp" runs the main module again, and multiprocessing's "spawn" imports it again. The script would start a
second search there. So a worker names `replica_main` as its main module, which loads the worker's job and task.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from islands.exceptions import LaunchError
from islands.runs.current_trial import running
from islands.runtime.ranks.launcher import is_nested
from islands.runtime.workers.shared_file import SharedFile

if TYPE_CHECKING:
    from islands.guidance.evaluation import EvaluationTask
    from islands.runtime.workers.evaluator import Job
    from islands.runtime.workers.worker_config import Order

_TASK_VARIABLE = "ISLANDS_WORKER_TASK"
_COMMAND_VARIABLE = "ISLANDS_SEARCH_COMMAND"
# Lightning sets it as it starts replicas, and starts none in a process that has it.
_LAUNCH_VARIABLE = "LOCAL_RANK"


class TaskPublisher:
    """Keeps a worker's order and current task in a file that its descendants can read."""

    def __init__(self, order: Order) -> None:
        self._shared = SharedFile("islands-task")
        pickle.dump(order, self._shared.file)
        self._task_offset = self._shared.file.tell()
        self.publish_task(pickle.dumps(None))
        self._initial_launch_value = os.environ.get(_LAUNCH_VARIABLE)
        os.environ[_TASK_VARIABLE] = self._shared.path
        sys.modules["__main__"].__spec__ = find_spec(f"{__package__}.replica_main")

    def publish_task(self, pickled_task: bytes) -> None:
        self._shared.file.seek(self._task_offset)
        self._shared.file.write(pickled_task)
        self._shared.file.flush()

    def has_launched_replicas(self) -> bool:
        """If so, the worker's process group and environment belong to that trial, and it cannot run another."""
        return os.environ.get(_LAUNCH_VARIABLE) != self._initial_launch_value

    def close(self) -> None:
        self._shared.close()


def get_search_variables() -> dict[str, str]:
    """Return the environment by which a descendant recognizes that it repeats this process's command."""
    return {_COMMAND_VARIABLE: _compute_command_digest(), _TASK_VARIABLE: ""}


@contextmanager
def mark_inline_search() -> Iterator[None]:
    variables = get_search_variables()
    previous = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update({name: f"{value} {os.getpid()}" for name, value in variables.items() if value})
    os.environ.pop(_TASK_VARIABLE, None)
    try:
        yield
    finally:
        os.environ.pop(_COMMAND_VARIABLE, None)
        os.environ.update(previous)


def divert_repeated_script() -> None:
    """If an objective has run this script again, evaluate its trial instead of searching, and exit."""
    digest, _, inline_pid = os.environ.get(_COMMAND_VARIABLE, "").partition(" ")
    if not digest or digest != _compute_command_digest() or is_nested() or inline_pid == str(os.getpid()):
        return
    if inline_pid:
        raise LaunchError(
            'The objective has started this script again, as Lightning\'s "ddp" does. That needs workers >= 1, '
            "got workers=0."
        )
    run_replica()


def load_replica() -> tuple[Job, EvaluationTask | None]:
    from islands.guidance.evaluation import EvaluationTask

    with Path(os.environ[_TASK_VARIABLE]).open("rb") as file:
        order: Order = pickle.load(file)
        job = order.load_job()
        fields = pickle.load(file)
    return job, fields and EvaluationTask(*fields)


def run_replica() -> NoReturn:
    job, task = load_replica()
    assert task is not None
    job.seed_generators(task)
    try:
        with running(job.get_trial(task)):
            steps = job.evaluator(task.genome, task.step, task.variants)
            for _ in steps if isinstance(steps, Generator) else ():
                pass
    except (TypeError, ValueError) as error:
        # Only the worker's score counts, so a replica need not return a valid one.
        modules = (frame.f_globals["__name__"] for frame, _ in traceback.walk_tb(error.__traceback__))
        if not all(module.startswith("islands.") for module in modules):
            raise
    sys.exit(0)


def _compute_command_digest() -> str:
    script = getattr(sys.modules["__main__"], "__file__", None)
    return hashlib.sha256(ascii([Path(script).resolve(), sys.argv[1:]]).encode()).hexdigest() if script else ""
