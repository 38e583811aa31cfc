"""Compares a problem with the one that a run, a study or a saved model has stored."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from islands.exceptions import ProblemMismatchError, format_advice, format_message, join_messages
from islands.runs.fingerprint import DIGEST_FORMAT, Fingerprint, differences

PROBLEM_ID_ADVICE = format_advice(" If the change cannot affect scores, pass a {problem_id}.")


class ProblemIdentity(NamedTuple):
    """`shape` must always match. `content` must match unless the user replaces it with a `problem_id`."""

    shape: Fingerprint
    content: Fingerprint
    problem_id: str | None = None
    digest_format: int = DIGEST_FORMAT

    def find_changes(self, stored: ProblemIdentity) -> str:
        """Return the names of the parts that differ from `stored`, or an empty string."""
        current_parts, stored_parts = self.content, stored.content
        if self.problem_id is not None:
            current_parts = {"problem_id": self.problem_id}
            stored_parts = {"problem_id": stored.problem_id or self.problem_id}
        elif stored.problem_id:
            current_parts = {}
            stored_parts = {format_message("{problem_id}, which was {!r}", stored.problem_id): "given"}
        return differences(self.shape | current_parts, stored.shape | stored_parts, stored.digest_format)


def build_mismatch_error(directory: Path, contents: str, changes: str, *advice: str) -> ProblemMismatchError:
    """`contents` is what `directory` stores, such as "a study", and `changes` is a result of `find_changes`."""
    template = "{} holds {} of a different problem. Changed: {}. Choose another {run_dir}.{}"
    return ProblemMismatchError(format_message(template, directory, contents, changes, join_messages("", advice)))
