"""One rank's journal for one call. Nothing else ever writes to its file, so it needs no lock."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from islands.evolution.records import Candidate, Record, Step
from islands.exceptions import RunFolderError
from islands.runs import journal_format
from islands.runs.genome_serializer import GenomeForm, store_value

SYNC_INTERVAL = 1.0


class Journal:
    """A line survives the death of the process at once, and that of the node within `SYNC_INTERVAL`."""

    def __init__(self, path: Path, form: GenomeForm) -> None:
        self._path = path
        self._form = form
        self._file = path.open("xb", buffering=0)
        self._unsynced = False
        self._write_error: OSError | None = None
        self._closing = threading.Event()
        # A slow disk must not hold up the loop.
        self._syncer = threading.Thread(target=self._keep_synced, daemon=True)
        self._syncer.start()

    def started(self, candidate: Candidate) -> None:
        self._append(
            {"event": "start", **journal_format.candidate_fields(candidate, self._form.store(candidate.genome))}
        )

    def stepped(self, trial: int, index: int, scored: Sequence[Step]) -> None:
        self._append(
            {"event": "step", "trial": trial, "step": index, "variants": list(map(journal_format.step_fields, scored))}
        )

    def finished(self, record: Record) -> None:
        genome = record.candidate.genome
        candidate = journal_format.candidate_fields(record.candidate, self._form.store(genome))
        refined = {name: store_value(value) for name, value in (record.outcome.refined or {}).items()}
        params = self._form.stored_params(genome) | refined
        self._append({"event": "result", **candidate, "params": params, **journal_format.record_fields(record)})

    def close(self) -> None:
        self._closing.set()
        self._syncer.join()
        self._sync()
        with suppress(OSError):
            self._file.close()
        if self._write_error:
            raise self._cannot_write(self._write_error)

    def _append(self, fields: journal_format.Fields) -> None:
        remaining = journal_format.seal(fields)
        try:
            if self._write_error:
                raise self._write_error
            while remaining:
                remaining = remaining[self._file.write(remaining) :]
        except OSError as error:
            # Nothing may follow a torn line.
            self._write_error = error
            raise self._cannot_write(error) from None
        self._unsynced = True

    def _keep_synced(self) -> None:
        while not self._closing.wait(SYNC_INTERVAL):
            self._sync()

    def _sync(self) -> None:
        if self._unsynced:
            self._unsynced = False
            try:
                os.fsync(self._file.fileno())
            except OSError as error:  # NFS reports a full disk here, not on writing
                self._write_error = error

    def _cannot_write(self, error: OSError) -> RunFolderError:
        return RunFolderError(
            f"Cannot write to {self._path}: {error.strerror}. The run has stopped. The results written "
            "so far are safe; the same command resumes once the folder can be written to again."
        )
