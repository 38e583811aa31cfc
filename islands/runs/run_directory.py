"""A run folder: one problem, and every call that has worked on it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_type_hints

from islands.evolution.stopping import StopReason
from islands.exceptions import DamagedFileError, RunFolderError, format_advice
from islands.files import explain_write_errors, read_versioned_json, select_fields, write_json
from islands.runs.calls import Call, Claim, in_use
from islands.runs.fingerprint import DIGEST_FORMAT, Fingerprint
from islands.runs.problem_identity import PROBLEM_ID_ADVICE, ProblemIdentity, build_mismatch_error
from islands.runs.replay import Replay, replay

FORMAT = 2


@dataclass(frozen=True)
class Manifest:
    """The fields of run.json."""

    seed: int
    weights: list[float]
    parameters: list[str]
    shape: Fingerprint
    content: Fingerprint
    problem_id: str | None
    digest_format: int = DIGEST_FORMAT

    @property
    def identity(self) -> ProblemIdentity:
        return ProblemIdentity(self.shape, self.content, self.problem_id, self.digest_format)

    def upgrade_digests(self, current: Manifest) -> Manifest:
        """With the digests of `current`, an equal problem, unless those are less complete."""
        if self.digest_format == DIGEST_FORMAT or self.problem_id != current.problem_id:
            return self
        return replace(self, shape=current.shape, content=current.content, digest_format=DIGEST_FORMAT)


_SCHEMA = get_type_hints(Manifest) | {"digest_format": (1, DIGEST_FORMAT)}
_SCHEMAS = {1: {key: annotation for key, annotation in _SCHEMA.items() if key != "digest_format"}, FORMAT: _SCHEMA}


def _build_manifest(path: Path, fields: Mapping[str, Any]) -> Manifest:
    manifest = Manifest(**{"digest_format": 1, **fields})
    if manifest.seed < 0 or not manifest.weights:
        raise DamagedFileError(f"{path} is damaged: 'seed' is negative or 'weights' is empty.")
    return manifest


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.trial_folders = self.path / "trials"

    def manifest(self) -> Manifest | None:
        path = self.path / "run.json"
        try:
            stored = read_versioned_json(path, _SCHEMAS)
            return stored and _build_manifest(path, stored[1])
        except DamagedFileError as error:
            for call in reversed(self.calls()):
                if "run" in call.details:
                    backup_path = call.folder / "call.json"
                    warnings.warn(f"{error} Its copy in {backup_path} is used.", stacklevel=2)
                    return _build_manifest(backup_path, select_fields(backup_path, call.details["run"], _SCHEMA))
            raise

    def calls(self) -> list[Call]:
        numbered = [entry for entry in self.path.glob("calls/*") if entry.name.isdecimal() and entry.is_dir()]
        return [Call(entry) for entry in sorted(numbered, key=lambda entry: int(entry.name))]

    def claim(self, manifest: Manifest, details: Mapping[str, Any]) -> Claim:
        """Begin a call, creating the run if need be. A refusal leaves the folder as it was."""
        calls = self.calls()
        if calls and calls[-1].is_live():
            raise in_use(calls[-1])
        stored = self.manifest()
        changed = manifest.identity.find_changes(stored.identity) if stored else ""
        afresh = (
            stored and calls and (changed or calls[-1].stop_reason() is StopReason.ALL_FAILED) and not self.has_scores()
        )
        if changed and not afresh:
            advice = format_advice(" Tuning can warm start from the old one, with {warm_start}.")
            raise build_mismatch_error(self.path, "a run", changed, advice, PROBLEM_ID_ADVICE)
        if not stored and any(call.journals() for call in calls):
            raise RunFolderError(f"{self.path} has journals but no run.json, so their problem is unknown.")
        fields = asdict(stored.upgrade_digests(manifest) if stored and not afresh else manifest)
        with explain_write_errors(f"the run folder {self.path}"):
            call = calls[-1].successor if calls else Call(self.path / "calls" / "0001")
            claim = Claim(call, {**details, "run": fields})
        try:
            with explain_write_errors(f"the run folder {self.path}"):
                if stored and afresh:
                    self._set_aside(calls, stored)
                self.trial_folders.mkdir(exist_ok=True)
                write_json(self.path / "run.json", {"format": FORMAT, **fields})
        except OSError:
            claim.release(StopReason.ERROR)
            raise
        return claim

    def remove_content_parts(self, parts: set[str]) -> None:
        if stored := self.manifest():
            kept = {part: text for part, text in stored.content.items() if part not in parts}
            write_json(self.path / "run.json", {"format": FORMAT, **asdict(replace(stored, content=kept))})

    def has_scores(self) -> bool:
        stored = self.replay()
        return any(record.outcome.scores for record in stored.records) or any(stored.steps.values())

    def _set_aside(self, calls: list[Call], stored: Manifest) -> None:
        """Calls in which nothing worked must not keep out the script that mends them."""
        aside = self.path / "failed" / calls[-1].folder.name
        (aside / "calls").mkdir(parents=True, exist_ok=True)
        write_json(aside / "run.json", {"format": FORMAT, **asdict(stored)})
        for folder in (self.trial_folders, *(call.folder for call in calls)):
            if folder.exists():
                folder.rename(aside / folder.relative_to(self.path))

    def replay(self) -> Replay:
        return replay([journal for call in self.calls() for journal in call.journals()])
