"""What `islands compare` prints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from islands.analysis.comparison.comparison import SIGNIFICANCE, Comparison
from islands.cli.summary import as_rows

MOST_FINDINGS = 12


def summarize(comparison: Comparison, files: Sequence[Path]) -> dict[str, Any]:
    tables = {"summary": comparison.summary, "tests": comparison.tests, "costs": comparison.costs}
    fields = {name: as_rows(table) for name, table in tables.items()}
    return {**fields, "threshold": comparison.threshold, "files": list(map(str, files))}


def as_text(comparison: Comparison, files: Sequence[Path]) -> str:
    finals = comparison.summary.groupby("strategy", sort=False).tail(1).to_dict("records")
    table = pd.DataFrame(map(_cells, finals)).to_string(index=False)
    notes = ["Brackets hold 95% intervals."]
    if comparison.threshold is not None:
        notes.append(f"A run that never reached {comparison.threshold:g} counts with its whole budget.")
    saved = f"In {files[0].parent}: {', '.join(file.name for file in files)}"
    return "\n\n".join(filter(None, [table, " ".join(notes), _findings(comparison), saved]))


def _cells(row: dict[str, Any]) -> dict[str, str]:
    runs = row["runs"] if row["scored"] == row["runs"] else f"{row['runs']} ({row['scored']} with a score)"
    cells = {"Strategy": row["strategy"], "Runs": runs, "Evaluations": row["evaluations"]}
    cells |= {"Mean best": _with_interval(row, "effectiveness", ".5g"), "Worst": f"{row['worst']:.5g}"}
    if "reached" in row:
        cells["Success rate"] = _with_interval(row, "success_rate", ".0%")
        cells["Evaluations to reach"] = _with_interval(row, "efficiency", ".0f")
    return cells


def _with_interval(row: dict[str, Any], name: str, form: str) -> str:
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    return f"{value:{form}}" + ("" if math.isnan(low) else f" [{low:{form}}, {high:{form}}]")


def _findings(comparison: Comparison) -> str:
    tests = comparison.tests
    if tests.empty:
        return ""
    found = tests[tests["significant"]]
    lines = [f"{len(found)} of {len(tests)} pairs differ at p < {SIGNIFICANCE} (Wilcoxon, with Holm's correction)."]
    for pair in found.head(MOST_FINDINGS).itertuples():
        lines.append(f"  {pair.ahead} leads {pair.behind} by {pair.lead:.3g} (p = {pair.p_corrected:.2g})")
    return "\n".join(lines + ["  ..."] * (len(found) > MOST_FINDINGS))
