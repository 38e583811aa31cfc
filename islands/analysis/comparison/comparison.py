"""The result of a study: its tables and its plots."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from islands.analysis.comparison import statistics
from islands.analysis.comparison.runs import Run
from islands.analysis.comparison.statistics import Array
from islands.files import explain_write_errors
from islands.operators import crossover
from islands.operators.registry import unwrapped
from islands.tables import write_table
from islands.tuning.search import Search

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNIFICANCE = 0.05


class Cuts(NamedTuple):
    family: str
    number: int


def cut_points(search: Search) -> Cuts | None:
    """None unless every island of the strategy cuts at the same number of points."""
    mate, options = unwrapped(search.strategy.operators().get("mate", crossover.diagonal_or_uniform))
    arity, *others = set(search.settings.arities[: search.islands])
    if mate is crossover.k_point:
        return Cuts("k-point", options.get("k", 1))
    chosen = search.strategy.mate is not None or search.strategy.arities is not None
    if chosen and mate in (crossover.diagonal, crossover.diagonal_or_uniform) and not others:
        return Cuts("diagonal", arity - 1) if arity <= len(search.space) else None
    return None


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `~islands.compare`: the tables and plots of a study.

    :doc:`/comparing` describes the columns of the tables.

    Parameters
    ----------
    runs : sequence of Run
        The scores and costs of each strategy and repeat.
    weight : float
        1 if the score is maximized, -1 if it is minimized.
    checkpoints : sequence of int
        The evaluation counts at which strategies are measured. The last is the budget.
    threshold : float or None
        The score that counts as success.
    cuts : mapping of str to Cuts
        By strategy name, the crossover family and the number of cut points, where a strategy fixes them.
    """

    runs: Sequence[Run] = field(repr=False)
    weight: float
    checkpoints: Sequence[int]
    threshold: float | None
    cuts: Mapping[str, Cuts] = field(repr=False)

    @cached_property
    def curves(self) -> dict[str, Array]:
        """By strategy name, an array of shape (repeats, evaluations) of the best score so far.

        A run that stopped early keeps its best score until the budget.
        """
        rows: dict[str, list[Array]] = {}
        for run in self.runs:
            scores = np.pad(run.scores, (0, max(0, self.checkpoints[-1] - len(run.scores))), constant_values=np.nan)
            rows.setdefault(run.strategy, []).append(np.fmax.accumulate(scores * self.weight) * self.weight)
        return {name: np.array(curves) for name, curves in rows.items()}

    @cached_property
    def best_so_far(self) -> pd.DataFrame:
        """A DataFrame of the best score so far, with one row per strategy, repeat and evaluation."""
        parts = []
        for name, curves in self.curves.items():
            repeat, evaluation = np.indices(curves.shape).reshape(2, -1) + 1
            parts.append({"strategy": name, "repeat": repeat, "evaluations": evaluation, "best": curves.ravel()})
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A DataFrame with one row per strategy and checkpoint. A grid that exceeds the budget has one more."""
        return pd.DataFrame(
            {
                "strategy": name,
                "evaluations": evaluations,
                "runs": len(curves),
                **self._measures(curves[:, :evaluations]),
            }
            for name, curves in self.curves.items()
            for evaluations in sorted({*self.checkpoints, curves.shape[1]})
        )

    @cached_property
    def costs(self) -> pd.DataFrame:
        """A DataFrame of each strategy's mean evaluations, steps (fits, epochs or calls) and seconds per run."""
        rows = [(run.strategy, len(run.scores), run.steps, run.seconds) for run in self.runs]
        table = pd.DataFrame(rows, columns=["strategy", "evaluations", "steps", "seconds"])
        return table.groupby("strategy", sort=False, as_index=False).mean()

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A DataFrame of Wilcoxon tests of the best scores at the budget, with one row per pair of strategies."""
        finals = {name: curves[:, self.checkpoints[-1] - 1] for name, curves in self.curves.items()}
        rows = []
        for pair in combinations(finals, 2):
            # A run without a score loses to any run with one, by more than any score does.
            first, second = (np.where(np.isnan(finals[name]), -np.inf, finals[name] * self.weight) for name in pair)
            with np.errstate(invalid="ignore"):
                lead = first - second
            (ahead, behind), lead = (pair[::-1], -lead) if statistics.signed_ranks(lead).sum() < 0 else (pair, lead)
            counts = (lead > 0).sum(), (lead < 0).sum()
            rows.append((ahead, behind, *statistics.mean(lead[np.isfinite(lead)]), *counts, statistics.wilcoxon(lead)))
        table = pd.DataFrame(rows, columns=["ahead", "behind", "lead", "lead_low", "lead_high", "wins", "losses", "p"])
        table["p_corrected"] = statistics.holm(table["p"].to_numpy(dtype=float))
        table["significant"] = table["p_corrected"] < SIGNIFICANCE
        return table.sort_values("p", kind="stable", ignore_index=True)

    def plot_convergence(self) -> Figure:
        """Plot each strategy's mean best score against the number of evaluations.

        Returns
        -------
        matplotlib.figure.Figure
            One line per strategy, with 95% confidence bands if there are at most six strategies.
        """
        from islands.analysis.comparison.plots import plot_convergence

        return plot_convergence(self.curves, self.checkpoints[-1], self.threshold)

    def plot_cut_points(self) -> Figure:
        """Plot the strategies' results against their number of crossover cut points.

        Returns
        -------
        matplotlib.figure.Figure
            One panel per checkpoint, and one for the evaluations needed to reach `threshold`, if it is set.
        """
        from islands.analysis.comparison.plots import plot_cut_points

        return plot_cut_points(self.summary, self.cuts, self.checkpoints, self.threshold)

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the tables as CSV files and the plots as PNG files.

        Parameters
        ----------
        folder : str or path-like
            The output directory. It is created if it is missing, and existing files are replaced.

        Returns
        -------
        list of pathlib.Path
            The paths of the written files.
        """
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        tables = {"summary": self.summary, "tests": self.tests, "costs": self.costs, "best-so-far": self.best_so_far}
        figures = {"convergence": self.plot_convergence(), "cut-points": self.plot_cut_points()}
        for name, table in tables.items():
            write_table(table, folder / f"{name}.csv")
        for name, figure in figures.items():
            with explain_write_errors(path := folder / f"{name}.png"):
                figure.savefig(path, dpi=120)
        return [folder / f"{name}.{'csv' if name in tables else 'png'}" for name in (*tables, *figures)]

    def _measures(self, curves: Array) -> dict[str, float]:
        best = curves[~np.isnan(curves[:, -1]), -1]
        worst = float((best * self.weight).min() * self.weight) if len(best) else np.nan
        measures = {"scored": len(best), **statistics.mean(best).columns("effectiveness"), "worst": worst}
        if self.threshold is None:
            return measures
        reached = curves * self.weight >= self.threshold * self.weight
        successes, spent = int(reached[:, -1].sum()), curves.shape[1]
        # A run that never gets there counts with all that it has spent, so the mean is a lower bound.
        needed = np.where(reached[:, -1], reached.argmax(axis=1) + 1.0, spent)
        measures |= {"reached": successes, **statistics.share(successes, len(curves)).columns("success_rate")}
        return measures | statistics.mean(needed, 1, spent).columns("efficiency")
