"""The timeline of every worker. It is an image, so its cost does not grow with the number of trials."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from islands.analysis.columns import Array, Mask
from islands.analysis.plots import style
from islands.analysis.plots.activity import Lane, Spans, activity
from islands.analysis.plots.trials import Trials
from islands.runtime.result import Result

PIXELS = 1100
MOST_LABELS = 16
# Trials for each worker.
MOST_COLOURED = 120
IDLE = "#fbdf9d"
_UNITS = {"days": 86400.0, "hours": 3600.0, "minutes": 60.0, "seconds": 1.0, "milliseconds": 1e-3}


def timeline(result: Result, call_starts: Sequence[float] | None = None) -> Figure:
    """Plot each worker's trials and idle time. Pauses between the calls of a resumed run are omitted.

    Parameters
    ----------
    result : Result
        The trials of a search.
    call_starts : sequence of float, optional
        The start time of each call, in seconds since the epoch. By default, any interval of over 10 seconds in
        which no worker was busy counts as a pause.

    Returns
    -------
    matplotlib.figure.Figure
        One row per worker, coloured by trial state, with the worker's fraction of idle time.
    """
    trials = Trials(result)
    if not trials.records:
        return style.notice("No trial has finished.")
    run = activity(result, call_starts)
    if not run.seconds:
        return style.notice("The trials took no measurable time.")
    kinds = [
        ("Complete", trials.eligible, style.BLUE),
        ("Infeasible", trials.infeasible, style.PURPLE),
        ("Pruned", trials.pruned, style.GREY),
        ("Failed", trials.failed, style.RED),
    ]
    kinds = [kind for kind in kinds if kind[1].any()]
    # Trials a few pixels long would be confetti, in which idle time is lost.
    if len(trials.records) > MOST_COLOURED * len(run.lanes):
        kinds = [("Busy", np.ones(len(trials.records), dtype=bool), style.BLUE)]
    count, edges = len(run.lanes), np.linspace(0, run.seconds, PIXELS + 1)
    height = float(np.interp(count, [1, 16, 256], [1.8, 4.4, 6.6]))
    figure, (axes, side) = style.new_figure(1, 2, height=height, width_ratios=[8, 1], sharey=True)
    unit = next((name for name, seconds in _UNITS.items() if run.seconds >= 3 * seconds), "milliseconds")
    length = run.seconds / _UNITS[unit]
    image = np.array([_paint(lane, edges, kinds) for lane in run.lanes])
    # With more workers than rows of pixels, neighbours are blended, not dropped.
    blending = "none" if count < 512 else "antialiased"
    axes.imshow(image, aspect="auto", interpolation=blending, extent=(0, length, count - 0.5, -0.5))
    if count <= 2 * MOST_LABELS:
        axes.hlines(np.arange(count + 1) - 0.5, 0, length, color="white", linewidth=3 if count <= MOST_LABELS else 1)
    keys = [Patch(color=colour, label=name) for name, _, colour in [*kinds, ("Idle", None, IDLE)]]
    for resume in run.resumes / _UNITS[unit]:
        axes.axvline(resume, color=style.INK, linestyle="--", linewidth=1.2, label="Resumed")
    axes.set_xlabel(f"Time in {unit}" + (", without the pauses between calls" if len(run.resumes) else ""))
    axes.grid(False)
    _label_lanes(axes, run.lanes)
    _draw_idle_shares(side, run.lanes)
    style.add_title(axes, f"{count:,} worker{'s' * (count > 1)}, idle {1 - run.busy_share:.1%} of the time")
    style.add_legend(figure, [*keys, *axes.get_lines()])
    return figure


def _paint(lane: Lane, edges: Array, kinds: Sequence[tuple[str, Mask, str]]) -> Array:
    """Each pixel mixes the colours of what happened in its slice of time. White is time that is not counted."""

    def cover(spans: Spans, chosen: Mask | slice = slice(None)) -> Array:
        return np.diff(Spans(spans.starts[chosen], spans.ends[chosen]).seconds_before(edges))[:, None] / edges[1]

    ink = (cover(lane.present) - cover(lane.busy)) * (1 - np.array(to_rgb(IDLE)))
    # Every other trial is paler, to tell them apart.
    paler = (np.arange(len(lane.rows)) % 2 == 1) & (len(lane.rows) <= MOST_COLOURED)
    for _, rows, colour in kinds:
        own = rows[lane.rows]
        ink += (cover(lane.busy, own) - 0.25 * cover(lane.busy, own & paler)) * (1 - np.array(to_rgb(colour)))
    # Coarse steps cannot be seen, and make the image several times smaller.
    return (np.round((1 - ink).clip(0, 1) * 51) * 5).astype(np.uint8)


def _label_lanes(axes: Axes, lanes: Sequence[Lane]) -> None:
    ranks, workers = any(lane.rank for lane in lanes), any(lane.worker for lane in lanes)
    names = [f"{lane.rank}, {lane.worker}" if ranks and workers else str(lane.rank or lane.worker) for lane in lanes]
    ticks = range(0, len(lanes), -(-len(lanes) // MOST_LABELS))
    axes.set_yticks(ticks, [names[tick] for tick in ticks])
    axes.set_ylabel("Rank, worker" if ranks and workers else "Rank" if ranks else "Worker")


def _draw_idle_shares(axes: Axes, lanes: Sequence[Lane]) -> None:
    shares = [1 - lane.busy.seconds / lane.present.seconds if lane.present.seconds else 0.0 for lane in lanes]
    if len(lanes) <= 2 * MOST_LABELS:
        axes.barh(range(len(lanes)), shares, color=style.ORANGE)
    else:
        axes.stairs(shares, np.arange(len(lanes) + 1) - 0.5, orientation="horizontal", fill=True, color=style.ORANGE)
    top = next(top for top in (0.02, 0.1, 0.2, 0.5, 1.0) if max(shares) <= top)
    axes.set(xlabel="Idle", xlim=(0, top), xticks=[0, top], ylim=(len(lanes) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(left=False)
    axes.grid(False, axis="y")
