"""The worker process: it loads the job, then answers one task at a time."""

from __future__ import annotations

import multiprocessing
import pickle
import signal
import sys
from contextlib import closing
from multiprocessing.connection import Connection

from islands.guidance.evaluation import EvaluationTask
from islands.runtime.ranks.exception_info import Mishap
from islands.runtime.ranks.launcher import mpi_is_running
from islands.runtime.ranks.signals import STOP_SIGNALS
from islands.runtime.workers.evaluator import Cancel, Failure, Job, is_new_call
from islands.runtime.workers.linux import die_with_parent
from islands.runtime.workers.replica import TaskPublisher
from islands.runtime.workers.worker_config import Order


def serve(order: Order, channel: Connection) -> None:
    die_with_parent()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    multiprocessing.set_start_method(None, force=True)
    try:
        order.apply_surroundings()
        job = order.load_job()
        publisher = TaskPublisher(order)
    except (Exception, SystemExit) as error:
        channel.send((Mishap.of(error), False))
        return
    try:
        with closing(publisher):
            channel.send((None, True))
            while True:
                _serve_task(job, publisher, channel)
    except (EOFError, ConnectionError):
        job.close()
    # The objective's MPI is a world of one. A fork runs no exit handlers, so its session files would stay.
    if mpi_is_running():
        sys.modules["mpi4py.MPI"].Finalize()


def _serve_task(job: Job, publisher: TaskPublisher, channel: Connection) -> None:
    """Each answer is a reply, and whether this worker can take another trial."""
    pickled_message = channel.recv_bytes()
    fields = pickle.loads(pickled_message)
    message = fields if isinstance(fields, Cancel) else EvaluationTask(*fields)
    if is_new_call(message):
        publisher.publish_task(pickled_message)
        job.seed_generators(message)
    reply = job.run(message)
    sys.stdout.flush()
    sys.stderr.flush()
    # A result is sent as a builtin tuple, which is faster to pickle.
    payload = reply if isinstance(reply, Failure) else tuple(reply)
    channel.send_bytes(pickle.dumps((payload, not publisher.has_launched_replicas())))
