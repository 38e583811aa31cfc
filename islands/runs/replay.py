"""Reads journals back: of finished, killed and live calls alike."""

from __future__ import annotations

import codecs
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from islands.evolution.budget import unused_trials
from islands.evolution.records import Candidate, Record, Step
from islands.runs import journal_format
from islands.runs.gc_control import collector_paused
from islands.space import Params


class DamagedJournalWarning(UserWarning):
    """A line was skipped. The rest of the run loads."""


class Replay(NamedTuple):
    """Genomes and `params` are as stored. `steps` are the finished steps of the `unfinished` candidates."""

    records: list[Record]
    params: list[Params]
    unfinished: list[Candidate]
    steps: dict[int, dict[int, list[Step]]]


@collector_paused()
def replay(journals: Sequence[Path]) -> Replay:
    """`journals` are in the order of their calls."""
    results: dict[int, tuple[Record, Params]] = {}
    clashes = []
    # Most starts and steps are followed by their result, and need never be parsed.
    starts: dict[int, bytes] = {}
    steps: defaultdict[int, list[bytes]] = defaultdict(list)
    for line in (line for journal in journals for line in _intact_lines(journal)):
        event, trial = journal_format.head(line)
        if event == b"start":
            if trial in steps and not _same_genome(starts.get(trial), line):
                del steps[trial]
            starts[trial] = line
        elif event == b"step":
            steps[trial].append(line)
        elif event == b"result":
            fields = journal_format.parse(line)
            result = journal_format.read_record(fields), fields["params"]
            if results.setdefault(trial, result) is not result:
                clashes.append(result)
            starts.pop(trial, None)
            steps.pop(trial, None)
    # A job that was taken for dead can wake up and finish a trial whose number has been used again.
    free = unused_trials(results, starts)
    for record, params in clashes:
        if record.candidate.genome != results[record.candidate.trial][0].candidate.genome:
            trial = next(free)
            results[trial] = record._replace(candidate=record.candidate._replace(trial=trial)), params
    unfinished = sorted(starts.keys() - results.keys())
    ordered = [results[trial] for trial in sorted(results)]
    return Replay(
        [record for record, _ in ordered],
        [params for _, params in ordered],
        [journal_format.read_candidate(journal_format.parse(starts[trial])) for trial in unfinished],
        {trial: _read_steps(steps[trial]) for trial in unfinished},
    )


def _read_steps(stored: list[bytes]) -> dict[int, list[Step]]:
    return {
        fields["step"]: list(map(journal_format.read_step, fields["variants"]))
        for fields in map(journal_format.parse, stored)
    }


def _same_genome(earlier: bytes | None, later: bytes) -> bool:
    return earlier is not None and journal_format.parse(earlier)["genome"] == journal_format.parse(later)["genome"]


def _intact_lines(journal: Path) -> Iterator[bytes]:
    with journal.open("rb") as file:
        for number, raw in enumerate(file, start=1):
            line = raw.removeprefix(codecs.BOM_UTF8).strip()
            if journal_format.is_intact(line):
                yield line
            elif line and raw.endswith(b"\n"):
                message = f"{journal}, line {number}: damaged, and skipped."
                warnings.warn(message, DamagedJournalWarning, stacklevel=2)
            if not raw.endswith(b"\n"):
                # Cut short by a kill, or still being written: what follows is the rest of this line.
                return
