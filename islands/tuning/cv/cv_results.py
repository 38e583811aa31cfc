"""Lays a run's records out as scikit-learn's `cv_results_`."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.model_selection._search import _yield_masked_array_for_each_param

from islands.evolution.records import Outcome, State
from islands.runtime.result import Result
from islands.space import Genome, Params, Space
from islands.space.parameters import Choice


def example_scores(result: Result) -> Any:
    """A float, or a dict for several metrics. A scorer that is a function tells only by being called."""
    best = result.records[result.best_index].outcome
    metrics = best.steps[0].metrics if best.steps else best.metrics
    return (metrics or {})["test_scores"]


def covers_grid(result: Result, space: Space) -> bool:
    """Whether `space` has only lists, and `result` all their combinations. RandomizedSearchCV then has grid order."""
    has_only_lists = all(isinstance(gene.parameter, Choice) for gene in space.genes)
    return has_only_lists and 0 < len(space.small_settings or ()) <= len(result.records)


def sort_by_grid(result: Result, space: Space, points: Sequence[Genome]) -> Result:
    """Return `result` with its rows in the order of `points`, followed by any rows that are not on the grid."""
    rows_by_key: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for row, record in enumerate(result.records):
        rows_by_key[space.key(record.candidate.genome)].append(row)
    order = [rows.popleft() for point in points if (rows := rows_by_key[space.key(point)])]
    order += sorted(row for rows in rows_by_key.values() for row in rows)
    records, params = [result.records[row] for row in order], [result.params[row] for row in order]
    sorted_result = replace(result, records=records, params=params)
    # Of equal scores the lowest trial number stays the result's best, as it is for `load_run`.
    vars(sorted_result)["best_index"] = order.index(result.best_index)
    return sorted_result


def cv_results(
    result: Result, params: Sequence[Params], n_splits: int, error_score: float, train_scores: bool
) -> dict[str, Any]:
    """Complete rows rank first, then pruned rows, then failed rows, whatever mean they show."""
    outcomes = [record.outcome for record in result.records]
    folds = [_by_fold(outcome) for outcome in outcomes]
    complete = np.array([outcome.state is State.COMPLETE for outcome in outcomes])
    pruned = np.array([outcome.state is State.PRUNED for outcome in outcomes])
    missing = [error_score if o.failed else np.nan for o in outcomes]
    table: dict[str, Any] = {}
    for name in ("fit_time", "score_time"):
        times = np.ma.masked_invalid(_grid(folds, n_splits, [np.nan] * len(folds), name, None))
        table[f"mean_{name}"], table[f"std_{name}"] = times.mean(1).filled(0.0), times.std(1).filled(0.0)
    if len(result.weights) > 1:
        seconds = _grid(folds, n_splits, [np.nan] * len(folds), "predict_time", None)
        table["mean_predict_time"], table["std_predict_time"] = seconds.mean(1), seconds.std(1)
    table |= _yield_masked_array_for_each_param(params)
    table["params"] = [dict(candidate) for candidate in params]
    table["state"] = np.array([outcome.state.value for outcome in outcomes], dtype=object)
    example = example_scores(result)
    for metric in example if isinstance(example, dict) else [None]:
        for side in ("test", "train") if train_scores else ("test",):
            name = f"{side}_{metric or 'score'}"
            scores = _grid(folds, n_splits, missing, f"{side}_scores", metric)
            table |= {f"split{split}_{name}": scores[:, split] for split in range(n_splits)}
            means, deviations = np.where(complete, scores.mean(axis=1), missing), scores.std(axis=1)
            if side == "test":
                best_row = _find_best_finite_row(means, complete)
            if best_row is not None:
                imputed = _impute_scores(scores[pruned], scores[best_row])
                maximum = np.nextafter(means[best_row], -np.inf) if side == "test" else np.inf
                means[pruned], deviations[pruned] = np.minimum(imputed.mean(axis=1), maximum), imputed.std(axis=1)
            table[f"mean_{name}"], table[f"std_{name}"] = means, deviations
            if side == "test":
                table[f"rank_{name}"] = _rank_rows(means, complete, pruned)
    return table


def _find_best_finite_row(means: NDArray[np.float64], complete: NDArray[np.bool_]) -> int | None:
    rows = np.flatnonzero(complete & np.isfinite(means))
    return int(rows[means[rows].argmax()]) if len(rows) else None


def _impute_scores(scores: NDArray[np.float64], reference: NDArray[np.float64]) -> NDArray[np.float64]:
    """Fill each missing split with its `reference` score plus the row's mean difference from `reference`.

    Splits differ in difficulty, so the plain mean of the splits that ran would be biased.
    """
    differences = np.ma.masked_invalid(scores - reference).mean(axis=1, keepdims=True).filled(np.nan)
    return np.where(np.isfinite(scores), scores, reference + differences)


def _rank_rows(means: NDArray[np.float64], complete: NDArray[np.bool_], pruned: NDArray[np.bool_]) -> NDArray[np.int32]:
    ranks, ranked_count = np.zeros(len(means), dtype=np.int32), 0
    for group in (complete, pruned):
        rows = np.flatnonzero(group & ~np.isnan(means))
        ranks[rows] = ranked_count + rankdata(-means[rows], method="min")
        ranked_count += len(rows)
    ranks[ranks == 0] = ranked_count + 1
    return ranks


def _by_fold(outcome: Outcome) -> dict[int, Mapping[str, Any]]:
    steps = enumerate(outcome.steps)
    return {place if s.fold is None else s.fold: s.metrics or {} for place, s in steps} or {0: outcome.metrics or {}}


def _grid(
    folds: list[dict[int, Mapping[str, Any]]], n_splits: int, missing: list[float], key: str, metric: str | None
) -> NDArray[np.float64]:
    grid = np.repeat(np.array(missing, dtype=float)[:, None], n_splits, axis=1)
    for row, finished in enumerate(folds):
        for split, fold in finished.items():
            value = fold.get(key)
            if fold:
                grid[row, split] = value[metric] if isinstance(value, dict) else value  # None becomes NaN
    return grid
