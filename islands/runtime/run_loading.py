"""Loads the result of a run directory, without MPI."""

from __future__ import annotations

import os

from islands.evolution.stopping import StopReason
from islands.exceptions import DamagedFileError, RunFolderError
from islands.runs.gc_control import collector_paused
from islands.runs.genome_serializer import read_params
from islands.runs.run_directory import RunFolder
from islands.runtime.result import Result


@collector_paused()
def load_run(run_dir: str | os.PathLike[str]) -> Result:
    """Load the trials of a finished, killed or live run, without MPI or the objective's code.

    Parameters
    ----------
    run_dir : str or path-like
        The run directory.

    Returns
    -------
    Result
        The trials that have finished. A choice that is not a literal, such as an estimator, is loaded as its
        ``repr``.

    Raises
    ------
    RunFolderError
        If `run_dir` is not a run directory, or its metadata is damaged.
    """
    folder = RunFolder(run_dir)
    if (manifest := folder.manifest()) is None:
        problem = "has no run.json" if folder.path.exists() else "does not exist"
        raise RunFolderError(f"{folder.path} is not a run folder: it {problem}.")
    # The state first: a run that is called finished must come with all of its results.
    calls = folder.calls()
    reason = calls[-1].stop_reason() if calls else StopReason.KILLED
    stored = folder.replay()
    if any(len(record.outcome.scores) not in (0, len(manifest.weights)) for record in stored.records):
        raise DamagedFileError(f"{folder.path / 'run.json'} is damaged: 'weights' does not match the journals' scores.")
    params = [read_params(point) for point in stored.params]
    return Result(stored.records, params, manifest.parameters, tuple(manifest.weights), reason)
