"""The ranks' joint use of a run folder for one call. Until it is opened, it stands for having none."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from islands.evolution.records import Candidate, Record, Step
from islands.evolution.stopping import StopReason
from islands.exceptions import RunFolderError
from islands.runs.calls import Call, Claim, in_use
from islands.runs.fingerprint import Fingerprint, find_modified_files
from islands.runs.genome_serializer import GenomeForm
from islands.runs.journal import Journal
from islands.runs.replay import Replay
from islands.runs.run_directory import Manifest, RunFolder
from islands.runtime.ranks.rank_group import Team


class Keeping:
    def __init__(self, team: Team, form: GenomeForm) -> None:
        self.history: list[Record] = []
        self.unfinished: list[Candidate] = []
        self.steps: dict[int, dict[int, list[Step]]] = {}
        self.journal: Journal | None = None
        self.stop_reason = StopReason.ERROR
        self._team = team
        self._form = form
        self._claim: Claim | None = None
        self._content: Fingerprint = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close_journal()
        if self._claim:
            with suppress(RunFolderError):
                self.exclude_output_files()
            self._claim.release(self.stop_reason)

    def open(self, folder: RunFolder, manifest: Manifest, details: Mapping[str, Any]) -> None:
        """The root alone claims and reads the folder, so that a thousand ranks do not."""

        def claim() -> tuple[Call, Replay]:
            self._claim, self._content = folder.claim(manifest, details), manifest.content
            return self._claim.call, folder.replay()._replace(params=[])

        call, stored = self._team.on_root(claim)
        self._team.everywhere(lambda: self._resume(call, stored))

    def check(self) -> None:
        if self._claim and self._claim.superseded:
            raise in_use(self._claim.call.successor)

    def exclude_output_files(self) -> None:
        """The code does not show every write: a subprocess or a callback can rewrite the objective's files."""
        if self._claim and (parts := find_modified_files(self._content)):
            RunFolder(self._claim.call.folder.parent.parent).remove_content_parts(parts)
            self._content = {part: text for part, text in self._content.items() if part not in parts}

    def close_journal(self) -> RunFolderError | None:
        journal, self.journal = self.journal, None
        try:
            if journal:
                journal.close()
        except RunFolderError as error:
            return error
        return None

    def _resume(self, call: Call, stored: Replay) -> None:
        self.history = [r._replace(candidate=self._restored(r.candidate)) for r in stored.records]
        self.unfinished = [self._restored(candidate) for candidate in stored.unfinished]
        self.steps = stored.steps
        try:
            self.journal = Journal(call.journal(self._team.rank), self._form)
        except FileNotFoundError:
            raise RunFolderError(
                f"Rank {self._team.rank} cannot see the run folder {call.folder.parent.parent}. "
                "It must be on a file system that all nodes share."
            ) from None
        except OSError as error:
            raise RunFolderError(f"Cannot write to {call.journal(self._team.rank)}: {error.strerror}.") from None

    def _restored(self, candidate: Candidate) -> Candidate:
        return candidate._replace(genome=self._form.restore(candidate.genome))
