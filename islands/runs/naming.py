"""Directories that are named by the digest of a problem."""

from __future__ import annotations

from pathlib import Path

from islands.runs.calls import Call
from islands.runs.fingerprint import digest, get_format_1


def resolve_directory(parent: Path, prefix: str, identity: str, digest_length: int) -> Path:
    """The directory in `parent` for the digest `identity`: the one that release 0.1.0 created, if there is one."""
    path = parent / f"{prefix}{identity[:digest_length]}"
    format_1_path = parent / f"{prefix}{str(get_format_1(identity))[:digest_length]}"
    return format_1_path if not path.exists() and _was_created_in_format_1(format_1_path) else path


def _was_created_in_format_1(directory: Path) -> bool:
    """Otherwise it belongs to a problem that differs in what format 1 omits. A study's runs are a level deeper."""
    first_calls = [*directory.glob("calls/0001"), *directory.glob("*/calls/0001")]
    return any("run" not in Call(path).details for path in first_calls) if first_calls else directory.exists()


def run_dir_for(name: str, identity: object) -> Path:
    """The same command finds its run again, and any other gets a folder of its own."""
    return resolve_directory(Path("runs"), f"{name}-", digest(identity), digest_length=8)
