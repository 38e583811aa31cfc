"""Rates children by their expected improvement, at a cost that does not grow with the run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import ndtr
from threadpoolctl import ThreadpoolController

from islands.evolution.candidate_filter import SCREENED_CHILDREN, SCREENED_STRANGERS
from islands.evolution.records import Outcome, Record, State
from islands.guidance.expected_improvement import expected_gain
from islands.guidance.features import Features
from islands.guidance.gaussian_process import Array, GaussianProcess
from islands.guidance.racing import EpochRace
from islands.operators.pareto import layers
from islands.operators.selection import Indices
from islands.space import Genes, Genome, Space

KEPT_BEST = 100
KEPT_NEWEST = 20
KEPT_OTHERS = 40
KEPT_RUNNING = 48
GROWTH_BEFORE_REFIT = 1.15
FIT_ITERATIONS = 20
# In a hurry, a full refit would keep the loop from a worker that has finished.
HURRIED_GROWTH_BEFORE_REFIT = 2.5
HURRIED_FIT_ROWS = 56
HURRIED_FIT_ITERATIONS = 6
MOST_PROPOSALS_BEFORE_REFIT = 200
# A share of the typical gap. The smaller it is, the more the model dwells on differences among the very best.
LEAST_GAP = 0.3
FAILURE_PENALTY = 0.5
# A share of a parameter's range. Each proposal draws its own berth up to this, so that small steps still happen.
WIDEST_BERTH = 0.14
CHECKED_FOR_NOVELTY = 100
ROUGH_CHILDREN_PER_GENE = 10
ROUGH_OPTIMISM = 1.3
# Deviations of the targets that a child must promise for each factor e of its time. Each proposal draws its own
# price up to this. Those that draw a low one get most of the time, so slow models are not shut out.
HIGHEST_PRICE = 2.0
COST_RIDGE = 0.3
# Proposing a candidate and handing it over take about this long, however quick its fit.
OVERHEAD_SECONDS = 0.003
# A training that loses is pruned, but one that wins narrowly costs all its epochs. So during the race's warm-up, only
# the improvement beyond this many deviations of the targets counts.
WARMUP_MIN_IMPROVEMENT = 1.5


class SurrogateScreen:
    """It has a model per objective, and one more once an objective reports violations.

    A `rough` score, like a cross-validation's, jumps with every change. The model knows too little of it to be followed
    into the corners of the space, so it chooses from fewer children, and by their upper confidence bound. If it is also
    `timed`, that is, if the budget is seconds, it prefers the quick ones.
    """

    def __init__(self, space: Space, weights: tuple[float, ...], rough: bool = False, timed: bool = False) -> None:
        self._rough = rough and len(weights) == 1
        self._timed = timed
        few = min(SCREENED_CHILDREN, ROUGH_CHILDREN_PER_GENE * len(space))
        self.crowd = (
            (few, min(SCREENED_STRANGERS, few // 2)) if self._rough else (SCREENED_CHILDREN, SCREENED_STRANGERS)
        )
        self._features = Features(space)
        self._weights = weights
        self._genes = len(space)
        self._thread_pools = _thread_pools()
        self.forget()

    def forget(self) -> None:
        self._models = [GaussianProcess(self._features.gene_of) for _ in range(len(self._weights) + 1)]
        self._unread: list[Record] = []
        self._genomes = np.empty((0, self._genes))
        self._fitness = np.empty((0, len(self._weights)))
        self._violations = np.empty(0)
        self._seconds = np.empty(0)
        self._lots = np.empty(0)
        # It sees the same records as the race that prunes trainings. A rough score races on folds instead.
        self._epoch_race = None if self._rough or len(self._weights) > 1 else EpochRace(self._weights[0])
        self._race_revision = 0
        self._pruned_curves: list[Array | None] = []
        self._results = 0
        self._fitted_at = 0
        self._proposals = 0

    def observe(self, record: Record) -> None:
        self._unread.append(record)
        self._results += 1
        if self._epoch_race:
            self._epoch_race.observe(record)

    def order(self, genomes: Genes, running: Sequence[Genome], rng: np.random.Generator, hurried: bool) -> Indices:
        self._read(rng)
        self._revise_estimates()
        targets = [log_gaps(column) for column in self._fitness.T]
        feasible, objectives = self._violations <= 0, len(targets)
        if not feasible.all():
            slack, threshold = _slack(self._violations, self._fitness[:, 0] > -np.inf)
            targets.append(slack)
        worth: Array | float
        # The cores belong to the workers, and threads only slow matrices this small.
        with self._thread_pools.limit(limits=1, user_api="blas"):
            known = self._features(np.vstack([self._genomes, *running[-KEPT_RUNNING:]]))
            self._refit_if_due(known, targets, hurried)
            queries = self._features(genomes)
            if self._rough and feasible.all():
                worth = self._upper_bound(known, targets[0], queries, rng)
            else:
                guesses = [m.predict(known, own, queries) for m, own in zip(self._models, targets, strict=False)]
                mean, deviation = np.array(guesses).transpose(1, 2, 0)
                scored = np.column_stack(targets[:objectives])[
                    feasible & (self._fitness > -np.inf).all(axis=1) | feasible.all()
                ]
                scored = scored + self._get_min_improvement()
                worth = expected_gain(mean[:, :objectives], deviation[:, :objectives], scored) if len(scored) else 1.0
                if not feasible.all():
                    worth = worth * ndtr((mean[:, -1] - threshold) / deviation[:, -1])
        return _novel_first(np.argsort(-worth, kind="stable"), queries, known, WIDEST_BERTH * rng.random())

    def _get_min_improvement(self) -> float:
        if not (race := self._epoch_race) or not race.is_warming_up:
            return 0.0
        is_pruning = any(curve is not None and not race.is_reversed(len(curve)) for curve in self._pruned_curves)
        return WARMUP_MIN_IMPROVEMENT if is_pruning else 0.0

    def _revise_estimates(self) -> None:
        """Estimate the pruned trainings again, and discard those that the race would no longer prune.

        Otherwise an early mistake would keep the search out of a region whose trainings trail until late.
        """
        if not self._epoch_race or self._epoch_race.revision == self._race_revision:
            return
        self._race_revision = self._epoch_race.revision
        keep_mask = np.ones(len(self._genomes), dtype=bool)
        for row, curve in enumerate(self._pruned_curves):
            if curve is not None and (outlook := self._epoch_race.outlook(np.arange(len(curve)), curve[None])):
                self._fitness[row] = outlook.estimates * self._weights[0]
                keep_mask[row] = not outlook.hopeful[0] or self._epoch_race.is_reversed(len(curve))
        self._keep_rows(np.flatnonzero(keep_mask))

    def _upper_bound(self, known: Array, targets: Array, queries: Array, rng: np.random.Generator) -> Array:
        toll: Array | float = 0.0
        if self._timed:
            # A linear fit of the cost is charged directly, as the kernel is blind to a gene that changes only the cost.
            # The Gaussian process models the rest of it, together with the score.
            costs = HIGHEST_PRICE * rng.random() * np.log(self._seconds + OVERHEAD_SECONDS)
            costs, centred = costs - costs.mean(), known[: len(costs)] - known[: len(costs)].mean(axis=0)
            slopes = centred.T @ np.linalg.solve(centred @ centred.T + COST_RIDGE * np.eye(len(costs)), costs)
            targets, toll = targets - (costs - centred @ slopes), queries @ slopes
        mean, deviation = self._models[0].predict(known, targets, queries)
        return mean + ROUGH_OPTIMISM * deviation - toll

    def _refit_if_due(self, known: Array, targets: Sequence[Array], hurried: bool) -> None:
        self._proposals += 1
        growth = HURRIED_GROWTH_BEFORE_REFIT if hurried else GROWTH_BEFORE_REFIT
        if self._results >= self._fitted_at * growth or self._proposals >= MOST_PROPOSALS_BEFORE_REFIT:
            rows = slice(0, len(self._genomes), -(-len(self._genomes) // HURRIED_FIT_ROWS) if hurried else 1)
            for model, own in zip(self._models, targets, strict=False):
                model.fit(known[rows], own[rows], HURRIED_FIT_ITERATIONS if hurried else FIT_ITERATIONS)
            self._fitted_at, self._proposals = self._results, 0

    def _guess(self, record: Record) -> tuple[float, ...]:
        if record.outcome.scores:
            return record.fitness(self._weights)
        estimate = record.outcome.estimate
        return (-np.inf,) * len(self._weights) if estimate is None else (estimate * self._weights[0],)

    def _read(self, rng: np.random.Generator) -> None:
        """Keep the best results, the newest, and a fair sample of the rest."""
        if not self._unread:
            return
        records, self._unread = self._unread, []
        self._pruned_curves += [_get_pruned_curve(record.outcome) for record in records]
        self._genomes = np.concatenate([self._genomes, [record.candidate.genome for record in records]])
        self._fitness = np.concatenate([self._fitness, [self._guess(record) for record in records]])
        self._violations = np.concatenate([self._violations, [record.outcome.violation for record in records]])
        self._seconds = np.concatenate([self._seconds, [_seconds_per_step(record.outcome) for record in records]])
        self._lots = np.concatenate([self._lots, rng.random(len(records))])
        fitness, violations, lots = self._fitness, self._violations, self._lots
        failed = (fitness == -np.inf).all(axis=1)
        # Of a front too large to keep, a fair sample.
        merit = (-fitness[:, 0],) if len(self._weights) == 1 else (lots, layers(fitness))
        priority = lots.copy()
        priority[np.lexsort((*merit, violations.clip(0), failed))[:KEPT_BEST]] = -1
        priority[-KEPT_NEWEST:] = -1
        self._keep_rows(np.sort(np.argsort(priority)[: KEPT_BEST + KEPT_NEWEST + KEPT_OTHERS]))

    def _keep_rows(self, rows: Indices) -> None:
        self._pruned_curves = [self._pruned_curves[row] for row in rows.tolist()]
        self._genomes, self._fitness, self._violations, self._seconds, self._lots = (
            a[rows] for a in (self._genomes, self._fitness, self._violations, self._seconds, self._lots)
        )


def _get_pruned_curve(outcome: Outcome) -> Array | None:
    return np.array([step.scores[0] for step in outcome.steps]) if outcome.state == State.PRUNED else None


def _seconds_per_step(outcome: Outcome) -> float:
    """Where folds differ in size, every candidate has run the first."""
    return outcome.steps[0].cost if outcome.steps and not outcome.failed else outcome.cost


def _novel_first(order: Indices, queries: Array, known: Array, berth: float) -> Indices:
    """Near a lucky point the model expects most, yet a tiny change often gives the very same model and score."""
    leaders = order[:CHECKED_FOR_NOVELTY]
    near = cdist(queries[leaders], known, "chebyshev").min(axis=1) < berth
    return np.concatenate([leaders[~near], leaders[near], order[CHECKED_FOR_NOVELTY:]])


def _slack(violations: Array, scored: NDArray[np.bool_]) -> tuple[Array, float]:
    """Targets for the model of feasibility, and the one that divides feasible from infeasible."""
    typical = np.quantile(abs(violations[violations != 0]), 0.5, method="lower")
    with np.errstate(over="ignore"):
        slack = -np.arcsinh((violations / typical).clip(-1e3, 1e3))
    # Many objectives report 0 for any feasible point, which is not to say that it lies on the border.
    slack[violations == 0] = 1
    slack[~scored] = np.minimum(slack[~scored], 0)
    spread = slack.std() or 1.0
    return (slack - slack.mean()) / spread, -slack.mean() / spread


def log_gaps(fitness: Array) -> Array:
    """Targets for the model: the logarithm of the distance to the best, standardized.

    That keeps outliers from swamping the rest. Unlike ranks, it also keeps a smooth optimum smooth.
    """
    finite = fitness[np.isfinite(fitness)]
    if len(finite) == 0:
        return np.zeros(len(fitness))
    gaps = finite.max() - fitness.clip(finite.min(), finite.max())
    typical = finite.max() - np.median(finite) or gaps.mean() or 1.0
    targets = -np.log(gaps + LEAST_GAP * typical) - FAILURE_PENALTY * (fitness == -np.inf)
    return (targets - targets.mean()) / (targets.std() or 1.0)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
