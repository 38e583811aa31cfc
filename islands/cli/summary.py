"""Where a run stands, as the fields that commands print."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

from islands.runtime.formatting import gist, switches_text
from islands.runtime.summary import Summary

if TYPE_CHECKING:
    import pandas as pd


def as_text(summary: Summary) -> str:
    return aligned(titled(summary))


def titled(summary: Summary) -> dict[str, str]:
    state, budget = summary["state"], summary["budget"]
    reason = "" if state in ("live", "killed") else f" ({summary['stop_reason']})"
    advice = "; the same command resumes it" if state in ("stopped", "killed") else ""
    counts = ", ".join(f"{count} {name}" for name, count in summary["counts"].items() if count)
    counts += f"; {summary['infeasible']} infeasible" if summary["infeasible"] else ""
    rows = {
        "Run folder": summary["run_dir"],
        "State": state + reason + advice,
        "Trials": f"{summary['trials']}" + (f" of {budget}" if budget else "") + (f" ({counts})" if counts else ""),
        "Best score": "none is feasible" if summary["infeasible"] else "none yet",
    }
    if summary["best_trial"] is not None:
        rows["Best score"] = f"{summary['best_score']:.6g} (trial {summary['best_trial']}, {summary['direction']})"
    if params := summary["best_params"]:
        rows["Best params"] = switches_text(params) or "\n".join(f"{name} = {v!r}" for name, v in params.items())
    if summary["pareto"]:
        rows["Best score"] += ", on score 0 alone"
        rows["Pareto front"] = _front_text(summary["pareto"], summary["directions"])
    if summary["last_error"]:
        rows["Last error"] = gist(summary["last_error"])
    return rows


def _front_text(front: list[Summary], directions: list[str]) -> str:
    lines = [f"{len(front)} trial{'s' * (len(front) > 1)}"]
    for objective, direction in enumerate(directions):
        scores = [member["scores"][objective] for member in front]
        lines.append(f"score {objective} from {min(scores):.6g} to {max(scores):.6g} ({direction})")
    return "\n".join(lines)


def aligned(rows: dict[str, str]) -> str:
    return "\n".join(f"{title:13}" + text.replace("\n", "\n" + " " * 13) for title, text in rows.items())


def as_json(value: Any) -> str:
    return json.dumps(_plain(value))


def as_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """For JSON, in which a missing value is null."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _plain(value: Any) -> Any:
    """What JSON cannot hold, an infinite score included, becomes text."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)
