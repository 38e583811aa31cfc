"""Tells a trial that failed because a disk is full from one that failed because of its parameters."""

from __future__ import annotations

import errno
import os
import re
import tempfile
from pathlib import Path

from islands.exceptions import RunFolderError

PROBE_BYTES = 2**16
_FULL_DISK_ERRNOS = (errno.ENOSPC, errno.EDQUOT)
# Libraries and programs pass on the message of the errno, but seldom the errno. The last two are NumPy's and SQLite's.
_FULL_DISK_MESSAGE = re.compile(
    "|".join([*map(os.strerror, _FULL_DISK_ERRNOS), r"OSError: \d+ requested and \d+ written", "disk is full"]), re.I
)


def check_disk_space(trial_directory: Path, failure_text: str) -> None:
    """Raises `RunFolderError` if `failure_text` reports a full disk, or the disk of `trial_directory` is full."""
    # The source lines of a traceback are indented by four spaces.
    messages = (line for line in reversed(failure_text.splitlines()) if not line.startswith("    "))
    reason = next(filter(_FULL_DISK_MESSAGE.search, messages), None) or _probe_directory(trial_directory)
    if reason:
        raise RunFolderError(
            f"A disk is full, so the trial with the directory {trial_directory} could not finish ({reason.strip()}). "
            "The run has stopped, and the trial is not recorded as failed. Free some space and repeat the command."
        )


def _probe_directory(directory: Path) -> str | None:
    """By writing, since the free space of a file system does not show a quota. The directory need not exist."""
    try:
        with tempfile.TemporaryFile(dir=directory) as file:
            file.write(os.urandom(PROBE_BYTES))
    except OSError as error:
        return error.strerror if error.errno in _FULL_DISK_ERRNOS else None
    return None
