"""Each call on a run folder has a numbered folder of its own. Its heartbeat keeps a second job out.

There is no lock to go stale. On the owner's own machine its process is looked up; from elsewhere, the
heartbeat is watched. Should a job that was taken for dead wake up, it sees its successor and stops.
"""

from __future__ import annotations

import math
import os
import secrets
import shutil
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

from islands.evolution.stopping import StopReason
from islands.exceptions import RunFolderError
from islands.files import read_optional_json, write_json
from islands.runs import slurm_job

BEAT_INTERVAL = 1.0
WATCHED_SECONDS = 10.0
# Far more than the clocks of a cluster's nodes differ.
SURELY_DEAD_SECONDS = 120.0
DYING_SECONDS = 2.0
MAX_CLOCK_SKEW_SECONDS = 86_400.0

_CALL_SCHEMA = {
    "host": str,
    "machine": str,
    "pid": int,
    "process_start": float | None,
    "slurm_job": str | None,
    "slurm_restarts": int,
    "max_evaluations": int | None,
}
_END_SCHEMA = {"stop_reason": tuple(set(StopReason) - {StopReason.RUNNING})}


@dataclass(frozen=True)
class Call:
    folder: Path

    @property
    def successor(self) -> Call:
        return Call(self.folder.with_name(f"{int(self.folder.name) + 1:04d}"))

    @cached_property
    def details(self) -> dict[str, Any]:
        """Empty if call.json is missing or damaged."""
        return read_optional_json(self.folder / "call.json", _CALL_SCHEMA) or {}

    def journal(self, rank: int) -> Path:
        return self.folder / f"rank-{rank}.jsonl"

    def journals(self) -> list[Path]:
        return sorted(self.folder.glob("rank-*.jsonl"))

    def stop_reason(self) -> StopReason:
        """Answers at once, so a job on another machine shows as running until its heartbeat is stale."""
        alive = self._owner_is_alive()
        if alive is None:
            alive = time.time() - self._beat() < 3 * WATCHED_SECONDS
        end = read_optional_json(self.folder / "end.json", _END_SCHEMA)
        return StopReason(end["stop_reason"]) if end else StopReason.RUNNING if alive else StopReason.KILLED

    def is_live(self) -> bool:
        """Takes as long as is needed to be sure."""
        first_beat, began = self._beat(), time.monotonic()
        while (alive := self._owner_is_alive()) is not False:
            waited = time.monotonic() - began
            if alive and waited > DYING_SECONDS:
                return True
            if alive is None and self._beat() not in (first_beat, 0):
                return True
            # A live job repairs a damaged heartbeat with its next beat.
            is_stale = time.time() - first_beat > SURELY_DEAD_SECONDS if first_beat else waited > 2 * BEAT_INTERVAL
            if alive is None and (waited > WATCHED_SECONDS or is_stale):
                return False
            time.sleep(0.1)
        return False

    def _beat(self) -> float:
        # Opening the file, unlike asking for its time, makes NFS look past its cache.
        try:
            beat = float((self.folder / "heartbeat").read_bytes()[: len(_now())])
        except (OSError, ValueError):
            return 0.0
        return beat if math.isfinite(beat) and beat < time.time() + MAX_CLOCK_SKEW_SECONDS else 0.0

    def _owner_is_alive(self) -> bool | None:
        """None if that cannot be told from here."""
        if "heartbeat" not in (entry.name for entry in self.folder.iterdir()):
            return False
        if not (owner := self.details):
            return None
        if owner["machine"] == _machine():
            return owner["process_start"] is not None and _process_start(owner["pid"]) == owner["process_start"]
        same_job = slurm_job.job_id() is not None and owner["slurm_job"] == slurm_job.job_id()
        return False if same_job and owner["slurm_restarts"] < slurm_job.restart_count() else None


class Claim:
    """The root's hold on a run folder, for the length of one call."""

    def __init__(self, call: Call, details: Mapping[str, Any]) -> None:
        self.call = call
        self.superseded = False
        draft = call.folder.with_name(f".draft-{secrets.token_hex(8)}")
        try:
            draft.mkdir(parents=True)
            write_json(draft / "call.json", {**details, **_this_process(), "started": time.time()})
            (draft / "heartbeat").write_bytes(_now())
            # Atomic, on NFS too, and it fails if another job has just taken this number.
            draft.rename(call.folder)
        except OSError:
            shutil.rmtree(draft, ignore_errors=True)
            if call.folder.exists():
                raise in_use(call) from None
            raise
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    def release(self, reason: StopReason) -> None:
        self._released.set()
        self._heart.join()
        # On a full disk the end cannot be written, but the heartbeat can still be removed.
        with suppress(OSError):
            write_json(self.call.folder / "end.json", {"stop_reason": reason, "finished": time.time()})
        with suppress(OSError):
            (self.call.folder / "heartbeat").unlink()

    def _beat(self) -> None:
        while not self._released.wait(BEAT_INTERVAL):
            # In place and of one length, so that it needs no free space.
            with suppress(OSError), (self.call.folder / "heartbeat").open("r+b") as heartbeat:
                heartbeat.write(_now())
            self.superseded = self.call.successor.folder.exists()


def in_use(call: Call) -> RunFolderError:
    owner = call.details
    job = f", SLURM job {owner['slurm_job']}" if owner.get("slurm_job") else ""
    process = f" (process {owner['pid']} on {owner['host']}{job})" if owner else ""
    return RunFolderError(
        f"The run folder {call.folder.parent.parent} is in use by a live job{process}. Wait for it to end, or choose "
        "another run folder."
    )


def _now() -> bytes:
    return b"%017.3f\n" % time.time()


def _this_process() -> dict[str, Any]:
    return {
        "host": socket.gethostname(),
        "machine": _machine(),
        "pid": os.getpid(),
        "process_start": _process_start(os.getpid()),
        "slurm_job": slurm_job.job_id(),
        "slurm_restarts": slurm_job.restart_count(),
    }


def _machine() -> str:
    """Equal for processes that can see each other. Containers share a host name and a kernel, but not ids."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()


def _process_start(pid: int) -> float | None:
    """Tells a process from a later one with the same id. Since boot, which a clock change does not move."""
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        return round(process.create_time() - psutil.boot_time(), 2)
    except (psutil.Error, ValueError, OverflowError):
        return None
