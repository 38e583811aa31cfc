"""SciPy distributions as parameters, searched through their quantiles, and other objects with `rvs` as their draws."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from islands.space.parameters import LARGEST_INTEGER, Integer, Ordinal, Parameter, Real
from islands.space.quantiles import ContinuousTable, DiscreteTable, ExactQuantiles, Floats, Quantiles
from islands.validation import is_number

# Mutation clips to the ends, so they must be usable values: never infinite, nor expon's 0.
TAIL = 1e-4
# scikit-learn accepts any object that has `rvs`. One without usable quantiles is searched through this many draws.
SAMPLED_CHOICES = 1000
KNOT_COUNT = 129
PMF_TABLE_SIZES = (100, 1000, 10_000, 100_000)
EMPIRICAL_DRAW_COUNT = 20_000


@dataclass(frozen=True, eq=False)
class Distribution(Parameter):
    frozen: Any

    @cached_property
    def discrete(self) -> bool:
        return hasattr(self.frozen, "pmf")

    def check(self) -> None:
        low, high = self.bounds()
        is_valid = low % 1 == 0 and 0 <= high - low < sys.maxsize if self.discrete else 0 < high - low < np.inf
        if not is_valid:
            raise ValueError("the distribution's arguments are invalid, or its range is empty")

    def bounds(self) -> tuple[float, float]:
        return self._bounds

    def levels(self) -> Sequence[int] | None:
        low, high = self.bounds()
        return (self._sparse_levels or range(int(low), int(high) + 1)) if self.discrete else None

    def value(self, gene: float) -> float:
        return int(gene) if self.discrete else float(gene)

    def gene(self, value: Any) -> float:
        low, high = self.bounds()
        if not (is_number(value) and low <= value <= high and self.value(value) == value):
            raise ValueError(f"{value!r} is outside the distribution's searched range, {low:g} to {high:g}")
        if self._sparse_levels and value not in self._sparse_levels:
            raise ValueError(f"{value!r} has probability 0 in the distribution")
        return float(value)

    @property
    def quantiles(self) -> Quantiles:
        return self

    def to_unit(self, genes: Floats) -> Floats:
        return self._unclipped.to_unit(genes)

    def from_unit(self, quantiles: Floats) -> Floats:
        return self._unclipped.from_unit(np.clip(quantiles, TAIL, 1 - TAIL))

    @cached_property
    def has_gaps(self) -> bool:
        """Whether some values between the bounds may have probability 0."""
        return bool(self._sparse_levels) or isinstance(_get_family(self.frozen), _get_scipy_class("rv_histogram"))

    def move_to_support(self, genes: Floats) -> Floats:
        """Replace each gene in a gap by a neighbouring value that the distribution can draw."""
        density = self.frozen.pmf(genes) if self.discrete else self.frozen.pdf(genes)
        return np.where(density > 0, genes, self.from_unit(self.to_unit(genes)))

    @cached_property
    def _bounds(self) -> tuple[float, float]:
        low, high = self.from_unit(np.array([0.0, 1.0]))
        return float(low), float(high)

    @cached_property
    def _pmf_table(self) -> DiscreteTable | None:
        return _tabulate_pmf(self.frozen) if self.discrete else None

    @cached_property
    def _sparse_levels(self) -> list[int] | None:
        """The support between the bounds, if it leaves out some integers."""
        if self._pmf_table is None:
            return None
        (low, high), genes = self.bounds(), self._pmf_table.genes
        levels = [int(gene) for gene in genes[(low <= genes) & (genes <= high)]]
        return levels if len(levels) <= high - low else None

    @cached_property
    def _unclipped(self) -> Quantiles:
        """SciPy's default `ppf` is a root search per value: seconds per proposal, and hours for a heavy tail."""
        if self._pmf_table:
            return self._pmf_table
        if _inherits_method(self.frozen, "_ppf") and not self.discrete:
            # Evenly spaced in log-odds, to resolve the tails.
            knots = 1 / (1 + np.geomspace((1 - TAIL) / TAIL, TAIL / (1 - TAIL), KNOT_COUNT))
            return ContinuousTable(self.frozen.ppf(knots), knots)
        if _inherits_method(self.frozen, "_ppf") and not _inherits_method(self.frozen, "_rvs"):
            draws = self.frozen.rvs(size=EMPIRICAL_DRAW_COUNT, random_state=0)
            return DiscreteTable(*np.unique(draws[abs(draws.astype(float)) < sys.maxsize / 2], return_counts=True))
        return ExactQuantiles(self.frozen)


class Uniform(Real):
    """SciPy never draws the ends of `uniform(0, 1)`, and many estimators refuse them."""

    def bounds(self) -> tuple[float, float]:
        margin = (self.high - self.low) * TAIL
        return self.low + margin, self.high - margin


@dataclass(frozen=True, eq=False)
class WeightedOrdinal(Ordinal):
    """Distinct, ascending `choices` with their `probabilities`."""

    probabilities: Floats

    @cached_property
    def quantiles(self) -> Quantiles:
        return DiscreteTable(self.levels(), self.probabilities)


def from_distribution(distribution: Any) -> Parameter | list[Any]:
    """Return a parameter if `ppf` describes what `rvs` draws, and otherwise a list of draws."""
    if not hasattr(distribution, "rvs"):
        return _convert_quantiles(distribution, None)
    if hasattr(distribution, "ppf") and hasattr(distribution, "cdf"):
        # scikit-learn calls only `rvs`, so any failure of the other methods is no error of the user's.
        with suppress(Exception), np.errstate(over="ignore", invalid="ignore"):
            parameter = _convert_quantiles(distribution, _try_draw(distribution))
            parameter.check()
            return parameter
    generator = np.random.RandomState(0)
    try:
        draws = [distribution.rvs(random_state=generator) for _ in range(SAMPLED_CHOICES)]
    except (TypeError, ValueError) as error:
        raise ValueError(f"the distribution is invalid: rvs(random_state=...) raised {error!r}") from None
    return sorted(draws) if all(map(is_number, draws)) else draws


def _try_draw(distribution: Any) -> Any:
    with suppress(TypeError):  # an `rvs` without `random_state`
        return distribution.rvs(random_state=np.random.RandomState(0))
    return None


def _convert_quantiles(frozen: Any, draw: Any) -> Parameter:
    """The common distributions are plain ranges, which are much faster. `draw` is None if there is no example."""
    if hasattr(frozen, "xk") or (hasattr(_get_family(frozen), "xk") and not isinstance(draw, Integral)):
        return WeightedOrdinal(*_get_listed_values(frozen))
    if draw is not None and (np.ndim(draw) > 0 or (isinstance(draw, Integral) and not hasattr(frozen, "pmf"))):
        raise ValueError(f"its draw {draw!r} is not a value of its ppf")
    family = getattr(getattr(frozen, "dist", None), "name", None)
    if family == "randint":
        first, last = map(int, frozen.support())
        return Integer(first, last) if max(-first, last) <= LARGEST_INTEGER else Ordinal(range(first, last + 1))
    if family in ("uniform", "loguniform", "reciprocal"):
        low, high = (float(end) for end in frozen.support())
        if family == "uniform" and low < high:
            return Uniform(low, high)
        if 0 < low < high and np.isclose(frozen.median(), np.sqrt(low * high), atol=0):
            return Real(low, high, log=True)
    return Distribution(frozen)


def _get_family(distribution: Any) -> Any:
    return getattr(distribution, "dist", distribution)


def _get_scipy_class(name: str) -> Any:
    from scipy import stats  # imported late, because it takes half a second

    return getattr(stats, name)


def _inherits_method(distribution: Any, name: str) -> bool:
    """Whether it uses SciPy's generic version of a method that subclasses can override."""
    base = _get_scipy_class("rv_discrete" if hasattr(distribution, "pmf") else "rv_continuous")
    return getattr(type(_get_family(distribution)), name, None) is getattr(base, name)


def _get_listed_values(distribution: Any) -> tuple[Floats, Floats]:
    """Return the values of `rv_discrete(values=...)`, shifted by any `loc`, and their positive probabilities."""
    family = _get_family(distribution)
    arguments = (*getattr(distribution, "args", ()), *getattr(distribution, "kwds", {}).values())
    return family.xk[family.pk > 0] + sum(arguments), family.pk[family.pk > 0]


def _tabulate_pmf(distribution: Any) -> DiscreteTable | None:
    """None if the distribution has a `ppf` of its own, or its mass is spread over too many integers."""
    if hasattr(_get_family(distribution), "xk"):
        return DiscreteTable(*_get_listed_values(distribution))
    first, last = distribution.support() if _inherits_method(distribution, "_ppf") else (np.nan, np.nan)
    for size in PMF_TABLE_SIZES if np.isfinite(first) else ():
        genes = np.arange(first, min(first + size, last + 1))
        masses = distribution.pmf(genes)
        if (remainder := 1 - masses.sum()) < TAIL:
            # The last entry stands for the tail beyond the table, which is never searched.
            genes, masses = np.append(genes, genes[-1] + 1), np.append(masses, remainder)
            return DiscreteTable(genes[masses > 0], masses[masses > 0])
    return None
