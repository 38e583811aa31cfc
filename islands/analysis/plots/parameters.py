"""What each parameter does to the score."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from islands.analysis import importance as analysis
from islands.analysis.columns import Array, Column, build_columns
from islands.analysis.plots import style
from islands.analysis.plots.score_axis import ScoreAxis, legend_keys
from islands.analysis.plots.scores import NO_SCORE
from islands.analysis.plots.trials import Trials
from islands.runtime.result import Result

if TYPE_CHECKING:
    import pandas as pd

MOST_BARS = 20
MOST_TICKS = 12
MAX_DEFAULT_PANELS = 30
# Characters of tick labels that fit side by side under a panel.
LABEL_ROOM = 36
TRUSTED_FROM = 0.3


def importance(result: Result, objective: int = 0) -> Figure:
    """Plot each parameter's importance, as `islands.importance` estimates it.

    Parameters
    ----------
    result : Result
        The trials of a search.
    objective : int, default=0
        The index of the objective, for a search with several.

    Returns
    -------
    matplotlib.figure.Figure
        A bar chart. The bars are grey if the model explains less than 30% of the score variance.
    """
    try:
        return importance_bars(analysis.importance(result, objective))
    except analysis.TooLittleDataError as error:
        return style.notice(str(error))


def importance_bars(shares: pd.Series) -> Figure:
    names, values = [style.safe_text(name) for name in shares.index], shares.tolist()
    if len(names) > MOST_BARS:
        kept = MOST_BARS - 1
        names, values = [*names[:kept], f"the other {len(names) - kept}"], [*values[:kept], sum(values[kept:])]
    explained = shares.attrs["explained"]
    trusted = explained >= TRUSTED_FROM
    figure, [axes] = style.new_figure(height=1.0 + 0.27 * len(names))
    bars = axes.barh(range(len(names)), values, height=0.7, color=style.BLUE if trusted else style.GREY)
    axes.bar_label(bars, fmt="{:.1%}", padding=4, color=style.INK, fontsize=style.FONT_SIZE)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Share of the variation in the score", ylim=(len(names) - 0.5, -0.5), xmargin=0.08)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(False, axis="y")
    verdict = "" if trusted else ": do not rely on these shares"
    style.add_title(axes, f"The model explains {explained:.0%} of the variance of unseen scores{verdict}")
    return figure


def parameter_scores(result: Result, objective: int = 0, names: Sequence[str] | None = None) -> Figure:
    """Plot the score against each parameter.

    Parameters
    ----------
    result : Result
        The trials of a search.
    objective : int, default=0
        The index of the objective, for a search with several.
    names : sequence of str, optional
        The parameters to plot. The default is all of them, or the 30 most important if there are more.

    Returns
    -------
    matplotlib.figure.Figure
        One panel per parameter, with the trials in which it was active.

    Raises
    ------
    ValueError
        If `names` contains a name that is not in the search space.
    """
    trials, title = Trials(result, objective), ""
    if names is None and len(result.names) > MAX_DEFAULT_PANELS:
        try:
            names, order = list(analysis.importance(result, objective).index), "most important"
        except analysis.TooLittleDataError:
            names, order = result.names, "first"
        names, title = names[:MAX_DEFAULT_PANELS], f"The {MAX_DEFAULT_PANELS} {order} of {len(names):,} parameters"
    names = result.names if names is None else [names] if isinstance(names, str) else list(names)
    known_names = set(result.names)
    if unknown := [name for name in names if name not in known_names]:
        raise ValueError(f"The run has no parameter {unknown[0]!r}. It has {list(result.names)}.")
    if not names:
        return style.notice("The run has no named parameters.")
    if np.isnan(trials.scores).all():
        return style.notice(NO_SCORE)
    figure, panels = style.new_grid(len(names), row_height=2.7, sharey=True)
    scale, columns = ScoreAxis(trials), build_columns(result, names)
    for axes, name in zip(panels, names, strict=True):
        column = columns[name]
        scale.draw(axes, _place(axes, column))
        active = np.count_nonzero(~np.isnan(column.values))
        note = "" if active == len(column.values) else f" (in {active:,} trials)"
        style.add_title(axes, style.safe_text(name, 34 - len(note)) + note)
    if title:
        figure.supxlabel(title, color=style.INK, fontsize=style.FONT_SIZE + 1)
    figure.supylabel(trials.score_label, color=style.INK, fontsize=style.FONT_SIZE + 1)
    style.add_legend(figure, legend_keys(panels))
    return figure


def _place(axes: Axes, column: Column) -> Array:
    """Sets up the horizontal axis, and returns each trial's place on it."""
    if not column.levels:
        if column.log:
            axes.set_xscale("log")
            style.log_ticks(axes.xaxis)
            axes.locator_params(axis="x", numticks=6)
        else:
            axes.locator_params(axis="x", nbins=5, integer=bool(np.nansum(column.values % 1) == 0))
        return column.values
    count = len(column.levels)
    ticks = range(0, count, -(-count // MOST_TICKS))
    labels = [style.safe_text(_unquoted(column.levels[tick]), 20) for tick in ticks]
    axes.set_xticks(ticks, labels)
    if len(labels) * (1 + max(map(len, labels))) > LABEL_ROOM:
        axes.set_xticks(ticks, labels, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.5, count - 0.5)
    axes.grid(False, axis="x")
    return column.values + np.random.default_rng(0).uniform(-0.28, 0.28, len(column.values))


def _unquoted(label: str) -> str:
    is_word = label.startswith("'") and label.endswith("'") and label[1:-1] not in ("", "None", "True", "False")
    return label[1:-1] if is_word else label
