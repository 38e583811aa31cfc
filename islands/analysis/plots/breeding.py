"""What the islands, their arities and their migrants brought to the search."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from islands.analysis.columns import Mask
from islands.analysis.plots import style
from islands.analysis.plots.trials import Trials
from islands.evolution.records import Origin, Record
from islands.operators.selection import Indices
from islands.runtime.result import Result

MOST_LABELLED_BARS = 8
MOST_BARS = 40
MOST_CELLS = 128
_SHADES = LinearSegmentedColormap.from_list("parents", ["#bfe0f5", style.BLUE, "#002a42"]).with_extremes(bad="white")


def contribution(result: Result, objective: int = 0) -> Figure:
    """Plot the trial counts of each island and of each arity.

    Parameters
    ----------
    result : Result
        The trials of a search.
    objective : int, default=0
        The index of the objective, for a search with several.

    Returns
    -------
    matplotlib.figure.Figure
        Bar charts of all trials, those in the best tenth, those that improved the best score and, with several
        objectives, those on the Pareto front.
    """
    trials = Trials(result, objective)
    if not trials.records:
        return style.notice("No trial has finished.")
    everyone, ranked = np.arange(len(trials.records)), trials.fitness[trials.eligible]
    bar = np.quantile(ranked, 0.9, method="higher") if len(ranked) else np.inf
    measures = [
        ("Trials", everyone, style.GREY),
        ("In the best tenth", everyone[trials.eligible & (trials.fitness >= bar)], style.BLUE),
        ("New bests", trials.improvements, style.ORANGE),
    ]
    if len(result.weights) > 1:
        measures.append(("On the Pareto front", np.array(result.pareto_indices, dtype=int), style.GREEN))
    candidates = [record.candidate for record in trials.records]
    groupings = {
        "Island": np.array([candidate.island for candidate in candidates]),
        # A random or given point owes nothing to its island's crossover.
        "Arity": np.array([candidate.arity if candidate.origin is Origin.BRED else -1 for candidate in candidates]),
    }
    figure, panels = style.new_figure(2, len(measures), height=4.8)
    places = iter(panels)
    for grouping, groups in groupings.items():
        for title, rows, colour in measures:
            axes = next(places)
            _count_by(axes, groups, rows, colour)
            axes.set_xlabel(grouping)
            style.add_title(axes, title)
    return figure


def migration(result: Result, objective: int = 0) -> Figure:
    """Plot the effect of migration. Only migrants that became parents are counted.

    Parameters
    ----------
    result : Result
        The trials of a search.
    objective : int, default=0
        The index of the objective, for a search with several.

    Returns
    -------
    matplotlib.figure.Figure
        Three panels: migrant parents by source and destination island, the fraction of trials with a migrant
        parent, and how often a child outscored all its parents, with and without a migrant parent.
    """
    trials = Trials(result, objective)
    islands = 1 + max((record.candidate.island for record in trials.records), default=0)
    if islands == 1:
        return style.notice("Migration needs several islands, and the run has trials from one at most.")
    if not (routes := migrant_routes(trials.records)):
        return style.notice("No migrant has become a parent.")
    figure, (flows, share, success) = style.new_figure(1, 3, height=3.2, width_ratios=[1.15, 1.15, 0.8])
    _draw_routes(flows, routes, islands)
    mixed = np.array([record.candidate.migrant_parents > 0 for record in trials.records])
    _draw_share(share, mixed[trials.finishing_order])
    _draw_success(success, trials, mixed)
    return figure


def migrant_routes(records: Sequence[Record]) -> Counter[tuple[int, int]]:
    """How often a trial of the first island was a parent on the second, having migrated there."""
    known = {record.candidate.trial: record.candidate for record in records}
    routes: Counter[tuple[int, int]] = Counter()
    for child in (candidate for candidate in known.values() if candidate.migrant_parents):
        foreign = [known[trial] for trial in child.parents if trial in known and known[trial].island != child.island]
        # The starting points are shared, so they reach other islands without migrating.
        foreign.sort(key=lambda parent: parent.origin is not Origin.BRED)
        for parent in foreign[: child.migrant_parents]:
            routes[parent.island, child.island] += 1
    return routes


def _count_by(axes: Axes, groups: Indices, rows: Indices, colour: str) -> None:
    """Group -1 is the trials that were not bred."""
    names, members = np.unique(groups, return_inverse=True)
    counts = np.bincount(members[rows], minlength=len(names))
    if len(names) <= MOST_LABELLED_BARS:
        bars = axes.bar(range(len(names)), counts, width=0.7, color=colour)
        axes.set_xticks(range(len(names)), ["none" if name < 0 else str(name) for name in names])
        axes.set_xlim(min(-0.6, len(names) / 2 - 2), max(len(names) - 0.4, len(names) / 2 + 1))
        if len(names) * len(f"{counts.max():,}") <= 24:
            axes.bar_label(bars, fmt="{:,.0f}", padding=2, color=style.INK, fontsize=style.FONT_SIZE - 1)
    else:
        if len(names) <= MOST_BARS:
            axes.bar(names, counts, color=colour)
        else:
            axes.stairs(counts, np.append(names, names[-1] + 1) - 0.5, fill=True, color=colour)
        style.count_ticks(axes.xaxis, 6)
    axes.set_ylim(0, 1.15 * max(1, counts.max()))
    axes.grid(False, axis="x")
    style.count_ticks(axes.yaxis, 5)


def _draw_routes(axes: Axes, routes: Counter[tuple[int, int]], islands: int) -> None:
    per_cell = -(-islands // MOST_CELLS)
    cells = -(-islands // per_cell)
    counts = np.zeros((cells, cells))
    for (source, destination), count in routes.items():
        counts[source // per_cell, destination // per_cell] += count
    edge = cells * per_cell - 0.5
    shown = np.ma.masked_equal(counts, 0)
    image = axes.imshow(shown, _SHADES, aspect="auto", interpolation="nearest", vmin=0, extent=(-0.5, edge, edge, -0.5))
    key = axes.figure.colorbar(image, ax=axes, pad=0.02)
    key.ax.tick_params(labelsize=style.FONT_SIZE, labelcolor=style.INK)
    for axis in (axes.xaxis, axes.yaxis, key.ax.yaxis):
        style.count_ticks(axis, 6)
    axes.set(xlabel="The child's island", ylabel="The migrant's island of birth")
    axes.grid(False)
    style.add_title(axes, "Migrants as parents")


def _percent_ticks(axes: Axes) -> None:
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%" if share <= 1 else "")


def _draw_share(axes: Axes, mixed: Mask) -> None:
    parts = np.array_split(mixed, int(np.clip(len(mixed) // 20, min(3, len(mixed)), 40)))
    axes.stairs([part.mean() for part in parts], np.cumsum([0, *map(len, parts)]), fill=True, color=style.SKY)
    axes.set(xlabel="Trials finished", xlim=(0, len(mixed)))
    _percent_ticks(axes)
    style.count_ticks(axes.xaxis, 3)
    style.add_title(axes, "Trials with a migrant parent")


def _draw_success(axes: Axes, trials: Trials, mixed: Mask) -> None:
    fitness = dict(zip((record.candidate.trial for record in trials.records), trials.fitness.tolist(), strict=True))
    families = ([fitness.get(trial, -np.inf) for trial in record.candidate.parents] for record in trials.records)
    to_beat = np.array([max(parents, default=np.nan) for parents in families])
    groups = [(trials.fitness > to_beat)[kind & ~np.isnan(to_beat)] for kind in (mixed, ~mixed)]
    rates = [group.mean() if len(group) else 0.0 for group in groups]
    bars = axes.bar(["With a\nmigrant", "Without"], rates, width=0.6, color=[style.SKY, style.GREY])
    labels = [f"{group.sum():,} of\n{len(group):,}" for group in groups]
    axes.bar_label(bars, labels, padding=2, color=style.INK, fontsize=style.FONT_SIZE - 1)
    axes.set_ylim(0, 1.25 * max(*rates, 0.04))
    _percent_ticks(axes)
    axes.grid(False, axis="x")
    style.add_title(axes, "Beat all their parents")
