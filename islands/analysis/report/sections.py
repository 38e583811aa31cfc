"""The report's plots, each with what a reader needs to know of it."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from islands.analysis import plots
from islands.analysis.importance import TooLittleDataError, importance
from islands.analysis.plots.parameters import importance_bars
from islands.analysis.plots.style import as_svg, notice
from islands.runtime.result import Result

MOST_PANELS = 12


class Section(NamedTuple):
    """Without an `image`, which is SVG in base 64, the caption says why there is none."""

    title: str
    caption: str
    image: str | None


def sections(result: Result, call_starts: Sequence[float] | None) -> Iterator[Section]:
    several = len(result.weights) > 1
    suffixes = [f", score {objective}" if several else "" for objective in range(len(result.weights))]
    if several:
        caption = "No trial beats one on the front in every objective at once."
        yield _section("Pareto front", caption, plots.pareto_front(result))
    for objective, suffix in enumerate(suffixes):
        caption = "A dot for each score. Pruned and failed trials have none, and are ticks in the grey band."
        yield _section(f"Convergence{suffix}", caption, plots.convergence(result, objective))
    if result.names:
        for objective, suffix in enumerate(suffixes):
            yield from _parameter_sections(result, objective, suffix)
    caption = "A row for each worker. White is not counted: the worker was absent, or its trial had not finished."
    yield _section("Workers", caption, plots.timeline(result, call_starts))
    judged = " Trials are judged by score 0." if several else ""
    caption = "A new best beat every trial that finished before it. Random and given points have no arity."
    yield _section("Islands and arities", caption + judged, plots.contribution(result))
    caption = "Migrants are counted each time that they become a parent on another island."
    yield _section("Migration", caption + judged, plots.migration(result))


def _parameter_sections(result: Result, objective: int, suffix: str) -> Iterator[Section]:
    try:
        shares = importance(result, objective)
        figure, names, order = importance_bars(shares), list(shares.index), "most important"
    except TooLittleDataError as error:
        figure, names, order = notice(str(error)), list(result.names), "first"
    caption = "How much the score changes with each parameter, over the whole range that was tried."
    yield _section(f"Importance{suffix}", caption, figure)
    caption = "The other parameters vary too, and the trials crowd where the scores were good."
    if len(names) > MOST_PANELS:
        caption += f" These are the {MOST_PANELS} {order} of {len(names)} parameters."
    yield _section(f"Parameters{suffix}", caption, plots.parameter_scores(result, objective, names[:MOST_PANELS]))


def _section(title: str, caption: str, figure: Figure) -> Section:
    if not figure.axes:
        return Section(title, figure.texts[0].get_text(), None)
    return Section(title, caption, base64.b64encode(as_svg(figure)).decode())
