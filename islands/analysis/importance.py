"""How much of the score's variation over the space each parameter accounts for.

The search's kind of Gaussian process learns the score from the trials. It is asked about points spread evenly over
the space, not about those where the search spent its time. A share is the parameter's total effect, by Jansen's
estimator: half the mean squared change in the score when that parameter alone is drawn again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from islands.analysis.columns import Array, Column, build_columns, check_objective
from islands.analysis.preselection import select_parameters
from islands.guidance.gaussian_process import GaussianProcess
from islands.runtime.result import Result

if TYPE_CHECKING:
    import pandas as pd

# From a block of features per parameter to the scores.
Model = Callable[[Sequence[Array]], Array]

FEWEST_TRIALS = 10
MOST_TRIALS = 400
ITERATIONS = 30
FOLDS = 4
PROBES = 2048
CROWDING_BINS = 16
# In interquartile ranges. One diverged training must not be all the variation there is.
OUTLIER_FENCE = 3.0


class TooLittleDataError(ValueError):
    """The trials cannot tell which parameters matter."""


def importance(result: Result, objective: int = 0) -> pd.Series:
    """Estimate the fraction of the score's variation that each parameter accounts for.

    A fraction is the parameter's normalized total Sobol effect on a Gaussian process that is fitted to the trials.

    Parameters
    ----------
    result : Result
        The trials of a search.
    objective : int, default=0
        The index of the objective, for a search with several.

    Returns
    -------
    pandas.Series
        The fractions by parameter name, in decreasing order. They sum to 1. ``attrs["explained"]`` is the cross-
        validated fraction of the score variance that the model predicts. Near 0, the estimate is unreliable.

    Raises
    ------
    ValueError
        If `objective` is out of range, fewer than 10 trials have a score, or the scores or the parameters do not
        vary.

    Examples
    --------
    >>> importance(result)
    learning_rate    0.81
    depth            0.19
    Name: importance, dtype: float64
    """
    import pandas as pd

    scores = _scores_to_learn(result, objective)
    columns = build_columns(result, result.names)
    columns = {name: column for name, column in columns.items() if _varies(column.values[~np.isnan(scores)])}
    if not columns:
        raise TooLittleDataError("No parameter differs between the trials that have a score.")
    rng = np.random.default_rng(0)
    positions = np.column_stack([column.positions() for column in columns.values()])[~np.isnan(scores)]
    rarity = _rarity(positions)
    rows = rng.choice(len(rarity), min(len(rarity), MOST_TRIALS), replace=False, p=rarity)
    targets = _standardized(_tamed(scores[~np.isnan(scores)], rarity)[rows])
    if not targets.any():
        raise TooLittleDataError("The trials have the same score.")
    blocks = _blocks(list(columns.values()), _filled(positions[rows], rng))
    varying_names = list(columns)
    with threadpool_limits(1):
        selected = select_parameters(blocks, targets)
        names = [varying_names[index] for index in selected]
        model = _learn([blocks[index] for index in selected], targets)
        effects = _total_effects(model, [columns[name] for name in names], rng)
        explained = _explained(blocks, targets, rng)
    shares = pd.Series(effects / effects.sum(), names, name="importance").reindex(result.names, fill_value=0.0)
    shares = shares.sort_values(ascending=False, kind="stable")
    shares.attrs["explained"] = explained
    return shares


def _scores_to_learn(result: Result, objective: int) -> Array:
    """Higher is better, and a failure is NaN. Without the pruned trials' estimates, poor settings would be missing."""
    check_objective(result, objective)
    if not result.names:
        raise TooLittleDataError("The run has no named parameters.")
    outcomes = (record.outcome for record in result.records)
    known = [o.scores[objective] if o.scores else o.estimate if objective == 0 else None for o in outcomes]
    scores = np.array(known, dtype=float) * result.weights[objective]
    if (count := np.isfinite(scores).sum()) < FEWEST_TRIALS:
        raise TooLittleDataError(f"Importance needs {FEWEST_TRIALS} trials with a score, and the run has {count}.")
    return scores


def _varies(values: Array) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1


def _rarity(positions: Array) -> Array:
    """Weights that sum to 1, and are small for a trial that has crowded values of every parameter."""
    rarity = np.zeros(len(positions))
    for column in positions.T:
        bins = (np.nan_to_num(column, nan=2.0) * CROWDING_BINS).astype(int)
        rarity += 1 / np.bincount(bins)[bins]
    return rarity / rarity.sum()


def _tamed(scores: Array, rarity: Array) -> Array:
    """With infinite scores, and those far worse than the rest, pulled in."""
    finite = scores[np.isfinite(scores)]
    scores = scores.clip(finite.min(), finite.max())
    low, high = np.quantile(scores, [0.25, 0.75], weights=rarity, method="inverted_cdf")
    return scores.clip(min=low - OUTLIER_FENCE * (high - low)) if high > low else scores


def _standardized(scores: Array) -> Array:
    # Scaled first, as the square of a huge score overflows.
    scores = (scores - scores.min()) / (np.ptp(scores) or 1.0)
    return (scores - scores.mean()) / (scores.std() or 1.0)


def _filled(positions: Array, rng: np.random.Generator) -> Array:
    """An inactive parameter borrows other trials' values. A gap would let it take the credit for its condition."""
    for column in positions.T:
        gaps = np.isnan(column)
        column[gaps] = 0.5 if gaps.all() else rng.choice(column[~gaps], gaps.sum())
    return positions


def _blocks(columns: Sequence[Column], positions: Array) -> list[Array]:
    return [column.features(places) for column, places in zip(columns, positions.T, strict=True)]


def _learn(blocks: Sequence[Array], targets: Array) -> Model:
    features = np.hstack(blocks)
    process = GaussianProcess(np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks]))
    process.fit(features, targets, ITERATIONS)
    return lambda queries: process.predict(features, targets, np.hstack(queries))[0]


def _total_effects(model: Model, columns: Sequence[Column], rng: np.random.Generator) -> Array:
    first, second = (_blocks(columns, rng.random((PROBES, len(columns)))) for _ in range(2))
    before = model(first)
    redrawn = ([*first[:index], block, *first[index + 1 :]] for index, block in enumerate(second))
    return np.array([np.mean((model(points) - before) ** 2) / 2 for points in redrawn])


def _explained(blocks: Sequence[Array], targets: Array, rng: np.random.Generator) -> float:
    folds, guesses = rng.permutation(len(targets)) % FOLDS, np.empty(len(targets))
    for unseen in (folds == fold for fold in range(FOLDS)):
        # Selected again without the fold, or the best of thousands of irrelevant parameters would seem to predict it.
        selected = [blocks[index] for index in select_parameters([b[~unseen] for b in blocks], targets[~unseen])]
        model = _learn([block[~unseen] for block in selected], targets[~unseen])
        guesses[unseen] = model([block[unseen] for block in selected])
    return max(0.0, float(1 - np.mean((guesses - targets) ** 2)))
