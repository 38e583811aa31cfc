"""The convergence plot."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .definitions import Results
from .speedup import compute_mean_curve, get_score_at
from .tables import list_tuners

COLUMN_COUNT = 3


def plot_convergence(results: Results, cost_unit: str, path: Path) -> None:
    """Plot each tuner's mean best score against cost, with one panel per task."""
    row_count, tuners, lines = math.ceil(len(results) / COLUMN_COUNT), list_tuners(results), {}
    figure = Figure(figsize=(13, 2.8 * row_count + 0.5), layout="constrained")
    for index, (task, runs_by_tuner) in enumerate(results.items(), start=1):
        axes = figure.add_subplot(row_count, COLUMN_COUNT, index)
        axes.set(title=f"{task.name} ({task.group})", xlabel=cost_unit.capitalize(), ylabel="Mean best score")
        for tuner, runs in runs_by_tuner.items():
            curve, budget = compute_mean_curve(runs), runs[0]["budget"]
            # The first scores are so low that they would compress the vertical axis.
            costs = np.linspace(budget / 10, budget, 200)
            style = {"color": f"C{tuners.index(tuner)}", "linewidth": 2.5 if tuner == "islands" else 1}
            [lines[tuner]] = axes.plot(costs, [get_score_at(curve, cost) for cost in costs], **style)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=len(lines))
    figure.savefig(path, dpi=80)
