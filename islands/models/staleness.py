"""Rejects a saved model that does not belong to its run's best trial."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from islands.exceptions import RunFolderError
from islands.runs.genome_serializer import format_value_label
from islands.runs.run_directory import RunFolder
from islands.runtime.run_loading import load_run
from islands.space import Params


def check_model_is_current(run_dir: Path, model: Any, model_trial: int | None) -> None:
    """`model_trial` is None in format 1 of model.json. A model that was copied without its run is not checked."""
    if not RunFolder(run_dir).calls() or not (result := load_run(run_dir)).has_best:
        return
    best_trial = result.records[result.best_index].candidate.trial
    if not (_has_params(model, result.best_params) if model_trial is None else model_trial == best_trial):
        raise RunFolderError(
            f"The model in {run_dir} is out of date: it was not fitted with the parameters of the run's best trial, "
            f"{best_trial}. The last `islands tune` command is still running or was stopped. Wait for it, or repeat it."
        )


def _has_params(pipeline: Any, params: Params) -> bool:
    model_params = pipeline.get_params()
    for name, expected in params.items():
        if name not in model_params:
            return False
        if hasattr(value := model_params[name], "get_params"):
            # The journal has the printed form of the estimator before its parameters were set.
            if not str(expected).startswith(f"{type(value).__name__}("):
                return False
        elif format_value_label(value) != format_value_label(expected):
            return False
    return True
