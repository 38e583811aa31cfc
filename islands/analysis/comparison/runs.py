"""The runs of a study. Each is an ordinary search, which one worker of the study carries out alone."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from islands.analysis.comparison.problems import Subject
from islands.evolution.archive import RANDOM_STARTS
from islands.evolution.records import Step
from islands.evolution.stopping import StopReason
from islands.exceptions import RunFolderError, format_message
from islands.files import explain_write_errors, read_versioned_json, write_json
from islands.runs.fingerprint import DIGEST_FORMAT, Fingerprint, digest, find_modified_files
from islands.runs.naming import resolve_directory
from islands.runs.problem_identity import PROBLEM_ID_ADVICE, ProblemIdentity, build_mismatch_error
from islands.runs.run_directory import RunFolder
from islands.runtime.result import NoResultError, Result
from islands.runtime.run_loading import load_run
from islands.space import Genome, Params, SpaceSpec
from islands.space.grid import shuffle_grid
from islands.tuning.search import Search, encode_points
from islands.tuning.strategy import Strategy

# The formats of study.json differ only in the format of their digests.
_SCHEMAS = {version: {"shape": Fingerprint, "content": Fingerprint} for version in (1, DIGEST_FORMAT)}
_ENDED = (StopReason.EXHAUSTED, StopReason.MAX_GENERATIONS, StopReason.CONVERGED)

Populations = Sequence[Sequence[Mapping[str, Any]]]


class Run(NamedTuple):
    """`scores` has a value per evaluation, NaN where it may not win. `steps` counts folds, epochs or calls."""

    strategy: str
    repeat: int
    scores: Sequence[float]
    steps: int
    seconds: float


@dataclass(frozen=True)
class Entry:
    """One strategy's part in a study. `identity` names its directory."""

    strategy: Strategy
    populations: Sequence[Sequence[Params]]
    directory_prefix: str
    identity: str


def enter(name: str, search: Search, defaults: int, populations: int | Populations, seed: int) -> Entry:
    """Strategies share their first points: each takes as many of a population as it would have drawn itself."""
    strategy, space = search.strategy, search.space
    if strategy.schedule == "grid":
        points: Sequence[Sequence[Params]] = [[]]
    elif isinstance(populations, int):
        size = RANDOM_STARTS if strategy.schedule == "steady" else search.settings.population_size * search.islands
        size -= defaults * strategy.uses("defaults")
        samples = (space.sample(size, np.random.default_rng([seed, number])) for number in range(populations))
        points = [[space.decode(genome) for genome in sample.tolist() if search.allows(genome)] for sample in samples]
    else:
        points = [[space.decode(genome) for genome in encode_points(space, given)] for given in populations]
    slug = re.sub(r"[^\w=.]+", "-", name).strip("-.")[:40]
    return Entry(strategy, points, f"{slug}-".lstrip("-"), digest([name, strategy.options(), seed]))


@dataclass(frozen=True)
class RunEvaluator:
    """Its genome is a strategy's number and a repeat, counted from 1. `options` go to every search."""

    subject: Subject
    space: SpaceSpec
    entries: Sequence[Entry]
    budget: int
    seed: int
    folder: Path | None
    options: Mapping[str, Any]
    steps: int = 1

    def __call__(self, genome: Genome, step: int, variants: object) -> list[Step]:
        entry, repeat = self.entries[int(genome[0])], int(genome[1])
        budget = None if entry.strategy.schedule == "grid" else self.budget
        result = self._result(entry, repeat, budget)
        records = sorted(result.records, key=lambda record: record.candidate.trial)[:budget]
        if entry.strategy.schedule == "grid":
            # A checkpoint is a prefix, which in the grid's own order would cover only one corner of it.
            records = [records[row] for row in shuffle_grid([tuple(record.candidate.genome) for record in records])]
        measured = {
            "scores": [record.outcome.scores[0] if record.eligible else math.nan for record in records],
            "steps": sum(len(record.outcome.steps) or 1 for record in records),
            "seconds": sum(record.outcome.cost for record in records),
        }
        return [Step((result.best_score if result.has_best else -math.inf * result.weights[0],), metrics=measured)]

    def _result(self, entry: Entry, repeat: int, budget: int | None) -> Result:
        initial = entry.populations[(repeat - 1) % len(entry.populations)]
        folder = self.folder and resolve_directory(self.folder, entry.directory_prefix, entry.identity, 8)
        folder = folder and resolve_directory(folder, f"{repeat:03}-", digest(initial), 6)
        if folder and RunFolder(folder).manifest():
            kept = load_run(folder)
            if kept.stop_reason is not StopReason.ALL_FAILED and (
                kept.stop_reason in _ENDED or len(kept.records) >= (budget or math.inf)
            ):
                return kept
        seed = int(np.random.SeedSequence([self.seed, repeat]).generate_state(1)[0])
        own = {"strategy": entry.strategy, "initial": initial, "run_dir": folder, "comm": "self"}
        try:
            # The study's folder vouches for the problem.
            return self.subject.search(self.space, budget, seed, problem_id="study", **own, **self.options)
        except NoResultError as error:
            # Finding nothing is a result, unless even the first run of a strategy has only failures to show.
            if error.result is None or (repeat == 1 and error.result.stop_reason is StopReason.ALL_FAILED):
                raise
            return error.result


def claim_study(folder: Path, shape: Fingerprint, content: Fingerprint) -> None:
    """A folder holds one problem. Strategies, repeats and the budget are free to change."""
    path = folder / "study.json"
    if versioned := read_versioned_json(path, _SCHEMAS):
        version, stored = versioned
        current = ProblemIdentity(shape, content, content.get("problem_id"))
        previous = ProblemIdentity(stored["shape"], stored["content"], stored["content"].get("problem_id"), version)
        changed = current.find_changes(previous)
        has_new_problem_id = current.problem_id != previous.problem_id
        if not changed and (has_new_problem_id or version == DIGEST_FORMAT):
            return
        if changed and _has_scores(folder):
            raise build_mismatch_error(folder, "a study", changed, PROBLEM_ID_ADVICE)
    elif "problem_id" not in content and _has_scores(folder):
        template = "{} has runs but no study.json. If they have this problem, pass a {problem_id}."
        raise RunFolderError(format_message(template, folder))
    with explain_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    write_json(path, {"format": DIGEST_FORMAT, "shape": shape, "content": content})


def exclude_output_files(study_directory: Path, content: Fingerprint) -> None:
    """Removes from study.json the files that were written during the study."""
    path = study_directory / "study.json"
    if (parts := find_modified_files(content)) and (versioned := read_versioned_json(path, _SCHEMAS)):
        version, stored = versioned
        stored["content"] = {part: text for part, text in stored["content"].items() if part not in parts}
        write_json(path, {"format": version, **stored})


def _has_scores(study_directory: Path) -> bool:
    return any(RunFolder(run.parent).has_scores() for run in study_directory.glob("*/*-*/run.json"))
