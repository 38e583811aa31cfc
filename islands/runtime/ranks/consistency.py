"""Refuses a collective call whose ranks do not face the same problem."""

from __future__ import annotations

from islands.exceptions import ProblemMismatchError, format_message
from islands.runs.fingerprint import Fingerprint, differences
from islands.runtime.ranks.backoff import name_ranks
from islands.runtime.ranks.rank_group import Team


def require_same(team: Team, ours: Fingerprint, way_out: str) -> None:
    """Raises on every rank or on none. `way_out` tells what to do if the difference is meant."""
    changed = team.allgather(differences(ours, team.broadcast(ours)))
    if any(changed):
        template = (
            "Not every rank has the same problem. On {}, this differs from rank 0: {}. Every rank runs the whole "
            "script, so anything random in it, such as train_test_split, needs a fixed seed.{}"
        )
        ranks = name_ranks(rank for rank, parts in enumerate(changed) if parts)
        raise ProblemMismatchError(format_message(template, ranks, next(filter(None, changed)), way_out))
