"""The speed-up of one tuner over another, from their best-so-far curves.

Each tuner's curve is averaged over its seeds. At a quarter, a half and all of the budget, take the lower of the two
scores, and divide the cost at which the baseline first reached it by the cost at which the tuner did. The speed-up is
the geometric mean of the three ratios. Higher scores are better. Cost is positive, such as evaluations or seconds.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import geometric_mean

from .definitions import Metrics

Curve = list[tuple[float, float]]  # (cost, best score so far) at each improvement.

BUDGET_FRACTIONS = (0.25, 0.5, 1.0)


def build_curve(points: Iterable[tuple[float, float]]) -> Curve:
    """Return the (cost, score) points, given in order of cost, that exceed all earlier scores. NaN never does."""
    curve = []
    best_score = -math.inf
    for cost, score in points:
        if score > best_score:
            best_score = score
            curve.append((cost, score))
    return curve


def get_score_at(curve: Curve, max_cost: float) -> float:
    return max((score for cost, score in curve if cost <= max_cost), default=-math.inf)


def get_cost_to_reach(curve: Curve, min_score: float) -> float:
    return next((cost for cost, score in curve if score >= min_score), math.inf)


def compute_mean_curve(runs: Sequence[Metrics]) -> Curve:
    """Average over seeds. The mean starts when every seed has a score."""
    costs = sorted({cost for run in runs for cost, _ in run["curve"]})
    return build_curve(
        (cost, math.fsum(get_score_at(run["curve"], cost) for run in runs) / len(runs)) for cost in costs
    )


def compute_speedup(runs: Sequence[Metrics], baseline_runs: Sequence[Metrics]) -> float:
    """Return the speed-up on one task, or NaN if a run has no score at a quarter of the budget."""
    # A run is a prefix of any longer one, so the smaller budget applies to both tuners.
    budget = min(run["budget"] for run in [*runs, *baseline_runs])
    curve, baseline_curve = compute_mean_curve(runs), compute_mean_curve(baseline_runs)
    ratios = []
    for cost in (fraction * budget for fraction in BUDGET_FRACTIONS):
        score = min(get_score_at(curve, cost), get_score_at(baseline_curve, cost))
        if score == -math.inf:
            return math.nan
        ratios.append(get_cost_to_reach(baseline_curve, score) / get_cost_to_reach(curve, score))
    return geometric_mean(ratios)
