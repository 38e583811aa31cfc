"""A temporary file that other processes of this user can open by path."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import IO


class SharedFile:
    """On Linux it has no name to leave behind, however its process dies."""

    def __init__(self, name: str) -> None:
        self.file: IO[bytes]
        # A Python that was built for an old glibc, as conda-forge's is, has no memfd_create.
        if hasattr(os, "memfd_create"):
            self.file = os.fdopen(os.memfd_create(name), "wb")
        else:
            descriptor, self.path = tempfile.mkstemp(prefix=f"{name}-")
            self.file = os.fdopen(descriptor, "wb")
            if sys.platform == "linux":
                Path(self.path).unlink()
        if sys.platform == "linux":
            self.path = f"/proc/{os.getpid()}/fd/{self.file.fileno()}"

    def close(self) -> None:
        self.file.close()
        if sys.platform != "linux":
            Path(self.path).unlink()
