"""The plots of a study."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from islands.analysis.comparison.statistics import Array, margin
from islands.analysis.plots import style

# By strategy name, the crossover family and its number of cut points.
CutPoints = Mapping[str, tuple[str, int]]

# More bands than this hide each other.
MOST_BANDS = 6


def plot_convergence(curves_by_strategy: Mapping[str, Array], budget: int, threshold: float | None) -> Figure:
    figure, (axes,) = style.new_figure(height=4.6)
    steps = np.arange(1, budget + 1)
    means = []
    for (name, whole), look in zip(curves_by_strategy.items(), _looks(), strict=False):
        curves = whole[:, :budget]
        mean, half = np.ma.masked_array(curves, np.isnan(curves)).mean(axis=0).filled(np.nan), margin(curves)
        means.append(mean)
        axes.plot(steps, mean, label=style.safe_text(name, 24), **look)
        if len(curves_by_strategy) <= MOST_BANDS:
            axes.fill_between(steps, mean - half, mean + half, color=look["color"], alpha=0.12, linewidth=0)
    # The first scores are so poor that they would flatten the rest.
    shown = np.array(means)[:, budget // 10 :]
    if threshold is not None:
        axes.axhline(threshold, color=style.GREY, linewidth=0.8, label="threshold")
        shown = np.append(shown, threshold)
    if len(shown := shown[np.isfinite(shown)]) and (span := np.ptp(shown)):
        axes.set_ylim(shown.min() - span / 10, shown.max() + span / 5)
    axes.set(xlabel="Evaluations", ylabel="Mean best score")
    style.count_ticks(axes.xaxis)
    style.add_legend(figure)
    return figure


def plot_cut_points(
    summary: pd.DataFrame, cuts: CutPoints, checkpoints: Sequence[int], threshold: float | None
) -> Figure:
    """Draw a panel per checkpoint, and one for efficiency. A strategy that is not in `cuts` is a horizontal line."""
    if not cuts:
        return style.notice("No strategy has a k-point or diagonal crossover of its own.")
    panels = [("effectiveness", n, f"Mean best score at {n:,} evaluations") for n in checkpoints]
    if threshold is not None:
        panels.append(("efficiency", checkpoints[-1], f"Mean evaluations to {threshold:g}"))
    figure, grid = style.new_grid(len(panels), row_height=3.0)
    for axes, (measure, evaluations, title) in zip(grid, panels, strict=True):
        _draw_measure(axes, summary[summary["evaluations"] == evaluations].set_index("strategy"), cuts, measure)
        style.add_title(axes, title)
    style.add_legend(figure)
    return figure


def _draw_measure(axes: Axes, table: pd.DataFrame, cuts: CutPoints, measure: str) -> None:
    line_styles = _looks()
    for offset, family in enumerate(dict.fromkeys(family for family, _ in cuts.values())):
        names = sorted((name for name in cuts if cuts[name][0] == family), key=cuts.__getitem__)
        values, low, high = table.loc[names, [measure, f"{measure}_low", f"{measure}_high"]].to_numpy().T
        places = [cuts[name][1] + 0.06 * offset for name in names]
        axes.errorbar(
            places, values, abs(np.array([low, high]) - values), marker="o", label=family, **next(line_styles)
        )
    for name in table.index.difference(list(cuts), sort=False):
        axes.axhline(table.loc[name, measure], label=style.safe_text(name, 24), linewidth=1, **next(line_styles))
    axes.set_xlabel("Cut points")
    style.count_ticks(axes.xaxis)


def _looks() -> Iterator[dict[str, Any]]:
    return ({"color": c, "linestyle": line} for line, c in cycle(product(("-", "--", ":"), style.COLOURS)))
