"""The scores that the search reached: over its course, and against each other."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from islands.analysis.plots.score_axis import MOST_SHAPES, ScoreAxis, draw_scored, legend_keys
from islands.analysis.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    add_legend,
    count_ticks,
    log_ticks,
    new_figure,
    new_grid,
    notice,
)
from islands.analysis.plots.trials import Trials
from islands.runtime.result import Result

NO_SCORE = "No trial has a score."
# Past this many trials, the early ones, which gain the most, would be a sliver of a linear axis.
LONG_RUN = 5000


def convergence(result: Result, objective: int = 0) -> Figure:
    """Plot each trial's score and the best score so far.

    Parameters
    ----------
    result : Result
        The trials of a search.
    objective : int, default=0
        The index of the objective, for a search with several.

    Returns
    -------
    matplotlib.figure.Figure
        One panel, with the trials in the order in which they finished.
    """
    trials = Trials(result, objective)
    if np.isnan(trials.scores).all():
        return notice(NO_SCORE)
    figure, [axes] = new_figure()
    finished = np.argsort(trials.finishing_order).astype(float) + 1
    scale = ScoreAxis(trials)
    scale.draw(axes, finished)
    if len(rows := trials.improvements):
        x, y = [*finished[rows], len(finished)], scale.shown[[*rows, rows[-1]]]
        axes.step(x, y, where="post", color=ORANGE, linewidth=1.8, label="Best so far")
    axes.set(xlabel="Trials finished", ylabel=trials.score_label, xmargin=0.02)
    if len(finished) > LONG_RUN:
        axes.set_xscale("log")
        log_ticks(axes.xaxis, "{x:,.0f}")
    else:
        count_ticks(axes.xaxis)
    add_legend(figure, legend_keys([axes]))
    return figure


def pareto_front(result: Result) -> Figure:
    """Plot the trials and the Pareto front of a search with several objectives.

    Parameters
    ----------
    result : Result
        The trials of a search.

    Returns
    -------
    matplotlib.figure.Figure
        One panel per pair of objectives.
    """
    objectives = [Trials(result), *(Trials(result, index) for index in range(1, len(result.weights)))]
    if len(objectives) == 1:
        return notice("A Pareto front needs several objectives, and the run has one.")
    if np.isnan(objectives[0].scores).all():
        return notice(NO_SCORE)
    front = result.pareto_indices
    scales = [ScoreAxis(trials, keep=front) for trials in objectives]
    pairs = list(combinations(range(len(objectives)), 2))
    figure, panels = new_grid(len(pairs), row_height=4.4 if len(pairs) == 1 else 3.0)
    for axes, (across, up) in zip(panels, pairs, strict=True):
        x, y = scales[across], scales[up]
        x.fit(axes, "x")
        y.fit(axes, "y")
        off_scale = x.off_scale | y.off_scale
        draw_scored(axes, x.shown, y.shown, objectives[0], off_scale, GREY)
        if front:
            # With more objectives the front is a surface, whose shadow on two of them is no staircase.
            line, size = "-" if len(pairs) == 1 else "none", 5 if len(front) < 100 else 2.5
            [steps] = axes.step(x.shown[front], y.shown[front], "o", color=BLUE, label="Pareto front", where="pre")
            steps.set(linestyle=line, linewidth=1, markersize=size, rasterized=len(front) > MOST_SHAPES)
        axes.set(xlabel=objectives[across].score_label, ylabel=objectives[up].score_label)
    add_legend(figure, legend_keys(panels))
    return figure
