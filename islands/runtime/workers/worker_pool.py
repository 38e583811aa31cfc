"""Sets up one rank's workers for a call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace

from threadpoolctl import threadpool_limits

from islands.runs.reachability import attributes
from islands.runtime.workers.evaluator import Job
from islands.runtime.workers.fork_server import head_start
from islands.runtime.workers.handles import InlineWorker, ProcessWorker, Worker
from islands.runtime.workers.module_state import capture_module_state
from islands.runtime.workers.payload import Payload
from islands.runtime.workers.replica import get_search_variables, mark_inline_search
from islands.runtime.workers.resources import GPU_VARIABLE, Allotment, Resources
from islands.runtime.workers.state_reach import StateReach
from islands.runtime.workers.worker_config import Order


@contextmanager
def crew(job: Job, resources: Resources, allotment: Allotment) -> Iterator[list[Worker]]:
    """The loop starts and ends their processes."""
    if not allotment.environments:
        with threadpool_limits(allotment.threads), mark_inline_search():
            yield [InlineWorker(job)]
        return
    recycle_after = resources.recycle_after and resources.recycle_after * job.evaluator.steps
    reach = StateReach(job, attributes(job.evaluator).values())
    state = capture_module_state(reach, has_own_gpus=GPU_VARIABLE in allotment.environments[0])
    with closing(Payload((job, state))) as payload:
        template = Order(
            payload.address, get_search_variables(), resources.memory_bytes, reach.find_required_packages()
        )
        orders = [replace(template, variables=template.variables | variables) for variables in allotment.environments]
        # The user's own code is promised a fresh process, with connections and locks of its own.
        with nullcontext() if payload.has_user_code else head_start(orders[0]):
            yield [ProcessWorker(order, recycle_after) for order in orders]
