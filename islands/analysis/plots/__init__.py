"""Plots of a `Result`. Each returns a matplotlib `Figure`, which a notebook displays and `savefig` saves.

Where a run has nothing to show, the figure has no axes, and holds one line of text that says why.
"""

from islands.analysis.plots.breeding import contribution, migration
from islands.analysis.plots.parameters import importance, parameter_scores
from islands.analysis.plots.scores import convergence, pareto_front
from islands.analysis.plots.workers import timeline

__all__ = ["contribution", "convergence", "importance", "migration", "parameter_scores", "pareto_front", "timeline"]
