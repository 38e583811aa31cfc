"""The time limit of the SLURM job that this process is in."""

from __future__ import annotations

import os
import subprocess
import time
from functools import cache

from islands.runs.slurm_job import job_id

SHORTEST_MARGIN = 10.0
LONGEST_MARGIN = 60.0


@cache
def end_time() -> float | None:
    """Epoch seconds, or None without a limit. `squeue` comes first, because it knows of extensions."""
    if not (job := job_id()):
        return None
    try:
        answer = subprocess.run(
            ["squeue", "--noheader", f"--jobs={job}", "--format=%A %e %l"],
            env={name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
            | {"SLURM_TIME_FORMAT": "%s"},
            capture_output=True,
            text=True,
            timeout=5,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        answer = ""
    # The id of an array's last task also names the whole array, which lists a line per task.
    own = [line.split()[1:] for line in answer.splitlines() if line.split()[:1] == [job]]
    end, limit = own[0] if own else (os.environ.get("SLURM_JOB_END_TIME", ""), "")
    return float(end) if end.isdigit() and limit != "UNLIMITED" else None


class Deadline:
    """Leaves a tenth of the time that was left, within bounds, for stopping and reporting."""

    def __init__(self) -> None:
        end = end_time()
        self._margin = min(LONGEST_MARGIN, max(SHORTEST_MARGIN, (end - time.time()) / 10)) if end else 0.0

    def reached(self) -> bool:
        if not self._is_near():
            return False
        end_time.cache_clear()  # the limit may have been extended
        return self._is_near()

    def _is_near(self) -> bool:
        end = end_time()
        return end is not None and time.time() >= end - self._margin
