"""The identity of the SLURM job that this process is in."""

from __future__ import annotations

import os


def job_id() -> str | None:
    return os.environ.get("SLURM_JOB_ID")


def restart_count() -> int:
    return int(os.environ.get("SLURM_RESTART_COUNT", 0))
