"""Renders the trials of a result as HTML, for a notebook and for the start of the report."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from islands.evolution.records import Record, State
from islands.runtime.formatting import gist, shortened, switches_text, value_text
from islands.space import Params
from islands.space.parameters import label

MAX_BEST_TRIALS = 5
MAX_FRONT_TRIALS = 12
MAX_PARAMETER_COLUMNS = 8

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("islands.runtime", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["value_text"] = value_text


class ResultView(NamedTuple):
    """The fields of a `Result` that are displayed. `pareto_indices` is empty for a single objective."""

    headline: str
    records: Sequence[Record]
    params: Sequence[Params]
    names: Sequence[str]
    weights: tuple[float, ...]
    pareto_indices: Sequence[int]

    def render_html(self) -> str:
        counts = Counter(map(_get_state, self.records))
        state_counts = ", ".join(f"{counts[state]:,} {state}" for state in [*State, "infeasible"] if counts[state])
        context: dict[str, Any]
        if not counts[State.COMPLETE]:
            context = {"no_best_reason": _explain_no_best(self.records)}
        else:
            context = {"trials": self._build_front_table()} if self.pareto_indices else self._describe_best()
        template = _ENVIRONMENT.get_template("result.html")
        return template.render(context, headline=self.headline, state_counts=state_counts)

    def _describe_best(self) -> dict[str, Any]:
        records, weight = self.records, self.weights[0]
        eligible = (index for index, record in enumerate(records) if record.eligible)
        indices = heapq.nlargest(MAX_BEST_TRIALS, eligible, key=lambda index: records[index].outcome.scores[0] * weight)
        params = self.params[indices[0]]
        # In full, as these are what a reader copies.
        rows = [[shortened(name, 200), shortened(label(value), 1000)] for name, value in params.items()]
        return {
            "best": records[indices[0]],
            "direction": "higher" if weight > 0 else "lower",
            "best_params": [[switches]] if (switches := switches_text(params)) else rows,
            "trials": self._build_trial_table("Best trials", ["score"], indices),
        }

    def _build_front_table(self) -> _Table:
        indices = self.pareto_indices
        caption = f"Pareto front: {len(indices):,} trial{'s' * (len(indices) > 1)}"
        if len(indices) > MAX_FRONT_TRIALS:
            caption += f", of which {MAX_FRONT_TRIALS} from end to end"
            indices = [indices[round(position)] for position in np.linspace(0, len(indices) - 1, MAX_FRONT_TRIALS)]
        scores = [f"score {index} ({'max' if weight > 0 else 'min'})" for index, weight in enumerate(self.weights)]
        return self._build_trial_table(caption, scores, indices)

    def _build_trial_table(self, caption: str, score_names: list[str], indices: Sequence[int]) -> _Table:
        points = [self.params[index] for index in indices]
        values = [[shortened(text, 200)] for text in map(switches_text, points) if text]
        names = ["parameters"]
        if len(values) < len(points):
            active = [name for name in self.names if any(name in point for point in points)]
            names = active[:MAX_PARAMETER_COLUMNS]
            if len(names) < len(active):
                caption += f" (the first {len(names)} of {len(active)} parameters)"
            values = [[value_text(point[name], 24) if name in point else "" for name in names] for point in points]
        rows = [
            [str(record.candidate.trial), *map(value_text, record.outcome.scores), *cells]
            for record, cells in zip((self.records[index] for index in indices), values, strict=True)
        ]
        return _Table(caption, ["trial", *score_names, *(shortened(name, 24) for name in names)], rows)


class _Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def _get_state(record: Record) -> str:
    state = record.outcome.state
    return "infeasible" if state is State.COMPLETE and not record.eligible else state


def _explain_no_best(records: Sequence[Record]) -> str:
    if any(record.outcome.scores for record in records):
        return "No trial is feasible, so there is no best."
    error = next((text for record in records if (text := (record.outcome.error or "").strip())), None)
    return "No trial has a score." + (f" The first error: {shortened(gist(error), 300)}" if error else "")
