"""The state of a run, as the fields that commands print."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

from islands.evolution.records import State
from islands.evolution.stopping import StopReason
from islands.runtime.result import EXIT_CODES, Result

Summary = dict[str, Any]


_UNFINISHED = {
    StopReason.RUNNING: "live",
    StopReason.KILLED: "killed",
    StopReason.ERROR: "failed",
    StopReason.ALL_FAILED: "failed",
    **dict.fromkeys(EXIT_CODES, "stopped"),
}


def state_of(result: Result) -> str:
    return _UNFINISHED.get(result.stop_reason, "finished" if result.has_best else "failed")


def summarize(result: Result, run_dir: Path, budget: int | None) -> Summary:
    counts = Counter(record.outcome.state for record in result.records)
    errors = (record.outcome.error for record in reversed(result.records) if record.outcome.error)
    best = result.has_best
    directions = ["maximize" if weight > 0 else "minimize" for weight in result.weights]
    return {
        "run_dir": str(run_dir),
        "state": state_of(result),
        "stop_reason": result.stop_reason.value,
        "trials": len(result.records),
        "budget": budget,
        "counts": {state.value: counts[state] for state in State},
        "infeasible": sum(bool(record.outcome.scores) and not record.eligible for record in result.records),
        "direction": directions[0],
        "directions": directions,
        "best_trial": result.records[result.best_index].candidate.trial if best else None,
        "best_score": result.best_score if best else None,
        "best_params": result.best_params if best else None,
        "pareto": _front(result) if len(directions) > 1 else None,
        "last_error": next(map(str.rstrip, errors), None),
    }


def _front(result: Result) -> list[Summary]:
    members = ((result.records[row], result.params[row]) for row in result.pareto_indices)
    return [{"trial": r.candidate.trial, "scores": r.outcome.scores, "params": params} for r, params in members]
