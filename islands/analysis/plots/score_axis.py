"""Draws trials against a score axis on which the good ones can be told apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from islands.analysis.columns import Array, Mask
from islands.analysis.plots.style import BLUE, FAINT, GREY, INK, ORANGE, PURPLE, RED, log_ticks
from islands.analysis.plots.trials import Trials

# More dots than this are an image, even in a vector format.
MOST_SHAPES = 300
# The axis reaches this many times as far from the best score as nine in ten trials do.
REACH = 4.0
LOG_RATIO = 300.0
# What is off the scale is drawn this share of the axis beyond the rest.
GAP = 0.12


class ScoreAxis:
    """`shown` has each score, or the end of the axis for one that is `off_scale`. Rows in `keep` never are."""

    def __init__(self, trials: Trials, keep: Sequence[int] = ()) -> None:
        self._trials = trials
        scores, finite = trials.scores, np.isfinite(trials.scores)
        positive = finite.any() and scores[finite].min() > 0
        self.log = bool(
            positive and trials.weight < 0 and np.quantile(scores[finite], 0.9) > LOG_RATIO * scores[finite].min()
        )
        losses = np.log(scores) if self.log else -trials.weight * scores
        within = finite & (losses <= _farthest(losses, finite, trials.random))
        within[[*keep, *trials.best]] = True
        inside = scores[within & finite]
        low, high = (inside.min(), inside.max()) if len(inside) else (0.0, 0.0)
        self.off_scale = (scores < low) | (scores > high)
        if self.log:
            self.shown = scores.clip(low, high * (high / low) ** GAP)
        else:
            gap = GAP * (high - low or 1.0)
            self.shown = np.where(self.off_scale, np.where(scores > high, high + gap, low - gap), scores)

    def fit(self, axes: Axes, side: str = "y") -> None:
        if self.log:
            axes.set(**{f"{side}scale": "log"})
            log_ticks(axes.yaxis if side == "y" else axes.xaxis)

    def draw(self, axes: Axes, x: Array) -> None:
        """A trial whose `x` is NaN is left out. Those without a score are ticks along the bottom."""
        trials, placed = self._trials, ~np.isnan(x)
        self.fit(axes)
        draw_scored(axes, x, self.shown, trials, self.off_scale, BLUE)
        for rows, name, colour, height in ((trials.pruned, "Pruned", GREY, 0.05), (trials.failed, "Failed", RED, 0.02)):
            look: dict[str, Any] = {
                "marker": "|",
                "markersize": 5,
                "color": colour,
                "transform": axes.get_xaxis_transform(),
            }
            # Many ticks must show where they are dense, not merge into a bar.
            look["alpha"] = float(np.clip(100 / max(1, int((rows & placed).sum())), 0.02, 1.0))
            _dots(axes, x, np.full(len(x), height), rows & placed, name, **look)
        if (placed & np.isnan(trials.scores)).any():
            # A band of their own, so that their height is not read as a score.
            axes.add_artist(Rectangle((0, 0), 1, 0.075, transform=axes.transAxes, facecolor=FAINT, zorder=1))
        axes.set_ymargin(0.14)
        if len(best := trials.best[placed[trials.best]]):
            look = {"markersize": 13, "color": ORANGE, "markeredgecolor": INK, "markeredgewidth": 0.6, "zorder": 4}
            axes.plot(x[best], self.shown[best], "*", label="Best", **look)


def draw_scored(axes: Axes, x: Array, y: Array, trials: Trials, off_scale: Mask, colour: str) -> None:
    placed = ~np.isnan(x)
    crowd = np.log10(max(1, int(placed.sum())))
    look = {"markersize": np.interp(crowd, [2, 5], [5, 1.6]), "alpha": np.interp(crowd, [2, 5], [0.75, 0.2])}
    usual = placed & trials.eligible & ~off_scale
    _dots(axes, x, y, usual, "Complete", marker="o", color=colour, markeredgewidth=0, **look)
    _dots(axes, x, y, placed & trials.infeasible, "Infeasible", marker="x", color=PURPLE, zorder=1.8, **look)
    _dots(
        axes,
        x,
        y,
        placed & trials.eligible & off_scale,
        "Off the scale",
        marker="D",
        color=INK,
        fillstyle="none",
        **look,
    )


def legend_keys(panels: list[Axes]) -> list[Line2D]:
    """Crowded dots are too faint to serve as their own key."""
    keys = []
    for line in (line for axes in panels for line in axes.get_lines()):
        keys.append(Line2D([], []))
        keys[-1].update_from(line)
        keys[-1].set(alpha=1.0, markersize=max(6.0, line.get_markersize()))
    return keys


def _dots(axes: Axes, x: Array, y: Array, rows: Mask, name: str, **look: Any) -> None:
    if count := rows.sum():
        axes.plot(x[rows], y[rows], linestyle="none", label=name, rasterized=count > MOST_SHAPES, **look)


def _farthest(losses: Array, finite: Mask, random: Mask) -> float:
    # Bred trials crowd near the best, so the random ones have a say in what is usual.
    groups = [losses[rows] for rows in (finite, finite & random) if rows.any()]
    usual = max((np.quantile(group, 0.9, method="lower") for group in groups), default=0.0)
    best = losses[finite].min(initial=usual)
    return float(best + REACH * (usual - best)) if usual > best else np.inf
