"""Racing: stop a candidate once its first steps make it unlikely to beat the best.

Steps differ far more than good candidates do, so a candidate is paired with the elites step by step. How far it may
trail is learnt from how the finished candidates differ among themselves. A harsh rule locks the search in early, so
doubt counts for the candidate.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from bisect import insort
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from islands.evolution.records import Record
from islands.guidance import learning_curves

Array = NDArray[np.float64]

ELITES = 8
PACEMAKERS = 3
# How many deviations a candidate must trail by. 1.3 leaves a one-in-ten chance of having been wrong.
BENEFIT_OF_THE_DOUBT = 1.3

# Shares of the spread between folds: the noise before elites can show it, and the least it is taken to be.
FIRST_NOISE = 0.7
LEAST_NOISE = 0.15
# The elites' noise weighs as much as this many of the candidate's own folds.
ELITE_WEIGHT = 3
# On heterogeneous folds: the folds that run before any decision, and the deviations that a candidate must trail by.
MIN_HETEROGENEOUS_FOLDS = 3
HETEROGENEOUS_Z_SCORE = 2.5
OUTLIER_SIGNIFICANCE = 0.01
# Accuracies often tie on all folds but one, so an outlier must also differ by this fraction of the others' mean.
MIN_OUTLIER_DISTANCE = 0.1

MIN_EPOCHS = 3
# Checkpoints are fractions of the training's length, in a geometric series from 5%. The 11th is at 50%.
CHECKPOINT_FRACTIONS = 0.05 * 10 ** (np.arange(31) / 10)
FIXED_LENGTH_CHECKPOINTS = 11
RECENT_CURVES = 8
# How much of what its lead has grown since halfway is expected to come again.
TREND = 0.5
# The margin, as a multiple of the largest deficit that an elite made up, and of the best curve's late change.
REVERSAL_FACTOR = 2.0
LATE_CHANGE_FACTOR = 2.0
# Nothing is pruned at a checkpoint whose scores correlate less than this with the final scores.
MIN_CORRELATION = 0.7
WARMUP_TRIALS_PER_GENE = 4
MAX_WARMUP_TRIALS = 16
# Calibration trials are never pruned. Their interval grows by its minimum every `TRIALS_PER_INTERVAL` trials.
MIN_CALIBRATION_INTERVAL = 5
MAX_CALIBRATION_INTERVAL = 20
TRIALS_PER_INTERVAL = 50


class Outlook(NamedTuple):
    """For each entrant: its expected final score, and whether it may still win."""

    estimates: Array
    hopeful: NDArray[np.bool_]


class _Finished(NamedTuple):
    """The final score and the score of each step, both multiplied by the race's weight."""

    fitness: float
    steps: Array


class _Calibration(NamedTuple):
    """At one checkpoint: the deficit that may still be made up, the noise, and the final lead per unit of lead.

    `scale` is negative if the ranking at this checkpoint is the reverse of the final one.
    """

    margin: float
    noise: float
    scale: float


class Race(ABC):
    def __init__(self, weight: float) -> None:
        self._weight = weight
        self._elites: list[_Finished] = []
        self._results = 0

    def observe(self, record: Record) -> None:
        self._results += 1
        if record.outcome.steps and record.eligible:
            steps = np.array([step.scores[0] for step in record.outcome.steps]) * self._weight
            finished = _Finished(record.outcome.scores[0] * self._weight, steps)
            # Twins would make the elites look free of noise.
            is_twin = any(e.fitness == finished.fitness and np.array_equal(e.steps, steps) for e in self._elites)
            if math.isfinite(finished.fitness) and np.isfinite(steps).all() and not is_twin:
                insort(self._elites, finished, key=lambda elite: -elite.fitness)
                del self._elites[ELITES:]
                self._recalibrate(finished)

    def first_step(self, trial: int) -> int:
        return 0

    def order_steps(self, trial: int, step_count: int) -> list[int]:
        """The step indices in the order in which `trial` runs them. It begins with `first_step`."""
        first = self.first_step(trial)
        return [*range(first, step_count), *range(first)]

    def outlook(self, steps: Sequence[int] | NDArray[np.intp], scores: Array) -> Outlook | None:
        """`scores` has a row per entrant, and a column for each of `steps`. None while nothing can be said."""
        if not self._elites or not np.isfinite(scores).all():
            return None
        lead, margin = self._predict_lead(np.asarray(steps), scores * self._weight)
        return Outlook((lead + self._elites[0].fitness) * self._weight, lead + margin >= 0)

    @abstractmethod
    def is_checkpoint(self, trial: int, steps: Sequence[int]) -> bool:
        """Whether `trial` is compared with the best once it has finished `steps`."""

    @abstractmethod
    def _recalibrate(self, finished: _Finished) -> None:
        """Update what depends on the finished candidates, which now include `finished`."""

    @abstractmethod
    def _predict_lead(self, steps: NDArray[np.intp], fitness: Array) -> tuple[Array, Array | float]:
        """The lead that each entrant is expected to end with, and the largest deficit with which it may still win."""


class FoldRace(Race):
    """The final score is the mean of all steps.

    An early best is soon beaten, so a near tie with it is not worth finishing. The benefit of the doubt therefore grows
    from none to all over the first `opening` results. If every race began on the same fold, the search would learn what
    suits that fold, so the folds take turns.

    One fold says little about the others if they are heterogeneous: if the caller gives a fixed `order`, or if one fold
    is an outlier for the best candidate. Then `min_steps` folds and the outlier run first, and the rule is lenient.
    """

    def __init__(
        self,
        steps: int,
        weight: float,
        opening: int = 0,
        order: Sequence[int] | None = None,
        min_steps: int = MIN_HETEROGENEOUS_FOLDS,
    ) -> None:
        super().__init__(weight)
        self._steps = steps
        self._opening = opening
        self._order = order
        self._min_steps = min(max(min_steps, MIN_HETEROGENEOUS_FOLDS), steps - 1)
        self._outlier: int | None = None
        self._pace: tuple[Array, float] | None = None

    def first_step(self, trial: int) -> int:
        return self._order[0] if self._order else trial % self._steps

    def order_steps(self, trial: int, step_count: int) -> list[int]:
        # The first trial has nothing to race against, so it runs the folds in the splitter's order.
        first, *others = (self._order if trial else None) or super().order_steps(trial, step_count)
        return [first, *sorted(others, key=lambda index: index != self._outlier)]

    def is_checkpoint(self, trial: int, steps: Sequence[int]) -> bool:
        if not self._is_heterogeneous:
            return True
        # Every comparison can err, so from 8 folds on there are only four each time that the count doubles.
        interval = 2 ** max(0, len(steps).bit_length() - 3)
        return len(steps) >= self._min_steps and len(steps) % interval == 0 and self._outlier in (None, *steps)

    @property
    def _is_heterogeneous(self) -> bool:
        return self._order is not None or self._outlier is not None

    def _recalibrate(self, finished: _Finished) -> None:
        self._pace = None
        self._outlier = _find_outlier(self._elites[0].steps)

    def _predict_lead(self, steps: NDArray[np.intp], fitness: Array) -> tuple[Array, Array]:
        pace, noise = self._pace = self._pace or self._set_pace()
        leads = fitness - pace[steps]
        lead, seen = leads.mean(axis=1), len(steps)
        own_squares = ((leads - lead[:, None]) ** 2).sum(axis=1)
        if self._is_heterogeneous:
            variance, z_score = np.maximum(noise**2, own_squares / max(1, seen - 1)), HETEROGENEOUS_Z_SCORE
        else:
            variance = (ELITE_WEIGHT * noise**2 + own_squares) / (ELITE_WEIGHT + seen - 1)
            z_score = BENEFIT_OF_THE_DOUBT * self._results / max(self._results, self._opening)
        # The error of a mean of `seen` steps, drawn without replacement from all of them.
        return lead, z_score * np.sqrt(variance * (self._steps - seen) / (self._steps * seen))

    def _set_pace(self) -> tuple[Array, float]:
        """What the best would score on each step without its luck there, and the noise around that."""
        elites = np.array([elite.steps for elite in self._elites])
        shapes = elites - elites.mean(axis=1, keepdims=True)
        # While there are few, the later ones are poor, and their scores are on another scale altogether.
        leaders = shapes[: min(PACEMAKERS, (len(elites) + 1) // 2)]
        spread = float(shapes[0].std(ddof=1))
        if len(elites) < PACEMAKERS:
            noise = FIRST_NOISE * spread
        else:
            pairwise = (shapes[1:] - shapes[0]).std(axis=1, ddof=1)
            noise = max(float(np.median(pairwise)) * np.sqrt((1 + 1 / len(leaders)) / 2), LEAST_NOISE * spread)
        if self._is_heterogeneous:
            # The elites may all be of one model type, which says nothing of how another type varies over the folds.
            return elites[0], max(noise, FIRST_NOISE * spread)
        return elites[0].mean() + leaders.mean(axis=0), noise


def _find_outlier(scores: Array) -> int | None:
    """The index of the score that Grubbs's test rejects, if any."""
    if (count := len(scores)) < 3:
        return None
    index = int(abs(scores - scores.mean()).argmax())
    others = np.delete(scores, index)
    t_score = stdtrit(count - 2, 1 - OUTLIER_SIGNIFICANCE / (2 * count))
    threshold = max(
        t_score * others.std(ddof=1) * math.sqrt(count / (count - 1)), MIN_OUTLIER_DISTANCE * abs(others.mean())
    )
    return index if abs(scores[index] - others.mean()) > threshold else None


class EpochRace(Race):
    """The final score is that of the last step. `steps` must be all the epochs so far.

    A training is compared with the best one at fixed fractions of its length. The finished trainings show what a
    deficit at each of those means, and a bounded fraction of the trials always finish, so that they include trailing
    ones. During the warm-up, when any best is soon beaten, no epochs are spent on that.
    """

    def __init__(self, weight: float) -> None:
        super().__init__(weight)
        # Counts the changes after which `outlook` may differ for the same curve.
        self.revision = 0
        self._warmup_trial_count = 0
        self._finished_count = 0
        self._recent: deque[_Finished] = deque(maxlen=RECENT_CURVES)
        self._lengths: set[int] = set()
        self._checkpoints: set[int] = set()
        self._calibrations: dict[int, _Calibration] = {}

    @property
    def is_warming_up(self) -> bool:
        """Whether there are fewer results than the number of parameters calls for."""
        return self._results < self._warmup_trial_count

    def observe(self, record: Record) -> None:
        # Other ranks' records may come without their genomes.
        if record.candidate.genome is not None:
            self._warmup_trial_count = min(MAX_WARMUP_TRIALS, WARMUP_TRIALS_PER_GENE * len(record.candidate.genome))
        super().observe(record)
        if self._results == self._warmup_trial_count:
            self._clear_calibrations()

    def is_checkpoint(self, trial: int, steps: Sequence[int]) -> bool:
        if len(steps) not in self._checkpoints:
            return False
        interval = min(MAX_CALIBRATION_INTERVAL, MIN_CALIBRATION_INTERVAL * (1 + trial // TRIALS_PER_INTERVAL))
        return trial < self._warmup_trial_count or (trial + 1) % interval != 0

    def is_reversed(self, epoch_count: int) -> bool:
        """Whether the finished trainings that trailed after `epoch_count` epochs ended best."""
        return self._get_calibration(epoch_count).scale < 0

    def _recalibrate(self, finished: _Finished) -> None:
        self._finished_count += 1
        self._recent.append(finished)
        self._lengths = {len(curve.steps) for curve in (*self._elites, *self._recent)}
        fractions = CHECKPOINT_FRACTIONS[: FIXED_LENGTH_CHECKPOINTS if len(self._lengths) == 1 else None]
        epoch_counts = np.ceil((fractions * max(self._lengths)).round(6)).clip(MIN_EPOCHS).astype(int)
        # At the last one, a training that went on despite being pruned becomes a complete one.
        self._checkpoints = {*epoch_counts.tolist(), *(length - 1 for length in self._lengths)}
        self._clear_calibrations()

    def _clear_calibrations(self) -> None:
        self._calibrations.clear()
        self.revision += 1

    def _predict_lead(self, steps: NDArray[np.intp], fitness: Array) -> tuple[Array, float]:
        (curve,), best, epoch_count = fitness, self._elites[0], len(steps)
        margin, noise, scale = self._get_calibration(epoch_count)
        if scale < 0:
            level, best_level = (learning_curves.compute_level(c, epoch_count) for c in (curve, best.steps))
            return np.array([scale * (level - best_level)]), margin
        # If lengths vary, this training may be longer than any so far, and its schedule slower by that factor.
        length = max(epoch_count, *self._lengths) * (1 if len(self._lengths) == 1 else 2)
        reference = np.minimum(best.steps.take(steps, mode="clip"), best.steps[steps * len(best.steps) // length])
        # It need not match a peak from which the best declined.
        leads = curve - reference.clip(max=best.fitness)
        latest, halfway = (learning_curves.compute_level(leads, n) for n in (epoch_count, math.ceil(epoch_count / 2)))
        extrapolated = learning_curves.extrapolate_curve(curve, length - epoch_count, noise)
        lead = max(latest + TREND * max(0.0, latest - halfway), extrapolated - best.fitness)
        # One that may be over but for its returned value is never thrown away.
        return np.array([scale * lead]), math.inf if {epoch_count, epoch_count + 1} & self._lengths else scale * margin

    def _get_calibration(self, epoch_count: int) -> _Calibration:
        if epoch_count not in self._calibrations:
            self._calibrations[epoch_count] = self._calibrate_checkpoint(epoch_count)
        return self._calibrations[epoch_count]

    def _calibrate_checkpoint(self, epoch_count: int) -> _Calibration:
        noise = learning_curves.estimate_noise([elite.steps for elite in self._elites[:PACEMAKERS]], epoch_count)
        # The elites alone soon differ only by noise, and would then show no correlation.
        curves = self._elites + [curve for curve in self._recent if all(curve is not e for e in self._elites)]
        levels = np.array([learning_curves.compute_level(curve.steps, epoch_count) for curve in curves])
        final_scores = np.array([curve.fitness for curve in curves])
        correlation = learning_curves.compute_correlation(levels, final_scores)
        scale = 1.0 if math.isnan(correlation) else min(1.0, float(np.ptp(final_scores) / np.ptp(levels)))
        if (len(curves) > 2 and correlation < 0) if self.is_warming_up else correlation < MIN_CORRELATION:
            return _Calibration(math.inf, noise, -scale if correlation < -MIN_CORRELATION else scale)
        reversal = learning_curves.find_largest_reversal(levels[: len(self._elites)])
        # A prior, which fades as trainings finish: what changes late in one curve may reorder several.
        late_change = learning_curves.compute_late_change(self._elites[0].steps) / math.sqrt(self._finished_count)
        prior = 0.0 if self.is_warming_up else LATE_CHANGE_FACTOR * late_change
        return _Calibration(max(BENEFIT_OF_THE_DOUBT * noise, REVERSAL_FACTOR * reversal, prior), noise, scale)
