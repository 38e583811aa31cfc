"""Stored results: one directory per benchmark, one file per tuner, and one line of JSON per run."""

import fcntl
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from .definitions import Metrics, Run
from .digests import compute_data_digest, compute_settings_digest

Records = dict[tuple[str, int], dict[str, Any]]  # By task name and seed.


class ResultStore:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def load_metrics(self, runs: Collection[Run]) -> dict[Run, Metrics]:
        """Return the valid results of `runs`. The data digest is compared only if the data files are available."""
        records = {name: self._read_records(name) for name in {run.tuner.name for run in runs}}
        return {
            run: record["metrics"]
            for run in runs
            if (record := records[run.tuner.name].get((run.task.name, run.seed)))
            and record["settings_digest"] == compute_settings_digest(run.task, run.tuner)
            and compute_data_digest(run.task, run.data_directory) in (None, record["data_digest"])
        }

    def save_metrics(self, run: Run, metrics: Metrics, versions: Mapping[str, str]) -> None:
        record = {
            "task": run.task.name,
            "seed": run.seed,
            "settings_digest": compute_settings_digest(run.task, run.tuner),
            "data_digest": compute_data_digest(run.task, run.data_directory),
            "versions": versions,
            "metrics": metrics,
        }
        self._update_records(run.tuner.name, lambda records: records | {(run.task.name, run.seed): record})

    def delete_records(self, tuner_name: str, task_names: Iterable[str]) -> None:
        """Delete every seed, so that results from before and after a change to the tuner are never averaged."""
        names = set(task_names)
        self._update_records(tuner_name, lambda records: {key: records[key] for key in records if key[0] not in names})

    def _read_records(self, tuner_name: str) -> Records:
        path = self.directory / f"{tuner_name}.jsonl"
        records = map(json.loads, path.read_text().splitlines() if path.exists() else [])
        return {(record["task"], record["seed"]): record for record in records}

    def _update_records(self, tuner_name: str, update: Callable[[Records], Records]) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        lock = os.open(self.directory, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            records = update(self._read_records(tuner_name))
            # Sorted, so that the order of completion does not show in a diff.
            lines = [json.dumps(records[key], separators=(",", ":")) + "\n" for key in sorted(records)]
            temporary_path = self.directory / f"{tuner_name}.tmp"
            temporary_path.write_text("".join(lines))
            temporary_path.replace(self.directory / f"{tuner_name}.jsonl")
        finally:
            os.close(lock)
