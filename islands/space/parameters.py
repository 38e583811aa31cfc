"""Parameter types. Each becomes one gene: a number's own value, or a choice's index."""

from __future__ import annotations

import math
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real as Number
from typing import Any, ClassVar

import numpy as np

from islands.space.quantiles import DiscreteTable, Quantiles
from islands.validation import is_number

# Genes are floats, and a whole number must survive the trip through the unit interval.
LARGEST_INTEGER = 10**12


def label(value: object) -> str:
    """A value's printed form, the same in every process."""
    if isinstance(value, np.generic):
        value = value.item()
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


@dataclass(frozen=True, eq=False)
class Parameter(ABC):
    """The base class of parameter types. The public subclasses document `when` and `sigma`."""

    _: KW_ONLY
    when: Mapping[str, Any] | None = None
    sigma: float | None = None

    ordered: ClassVar[bool] = True

    @abstractmethod
    def check(self) -> None:
        """Validate the parameter. A search calls this, and adds the parameter's name to the error.

        Raises
        ------
        ValueError
            If the bounds or the choices are invalid.
        """

    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """Return the bounds of the gene, which is a number's value or a choice's index.

        Returns
        -------
        tuple of float
            The lowest and the highest gene, both inclusive.
        """

    @abstractmethod
    def levels(self) -> Sequence[int] | None:
        """Return every value that the gene can take.

        Returns
        -------
        sequence of int or None
            The genes in increasing order, or None if the parameter is continuous.
        """

    @abstractmethod
    def value(self, gene: float) -> Any:
        """Decode a gene.

        Parameters
        ----------
        gene : float
            A gene within `bounds`.

        Returns
        -------
        object
            The value that the objective receives.
        """

    @abstractmethod
    def gene(self, value: Any) -> float:
        """Encode a parameter value as a gene.

        Parameters
        ----------
        value : object
            A value of the parameter.

        Returns
        -------
        float
            The gene that decodes to `value`.

        Raises
        ------
        ValueError
            If `value` is not a value of the parameter.
        """

    @property
    def quantiles(self) -> Quantiles | None:
        """The quantile function for sampling, or None if genes are uniform on the parameter's scale."""
        return None


@dataclass(frozen=True, eq=False)
class Range(Parameter):
    low: float
    high: float
    _: KW_ONLY
    log: bool = False

    def check(self) -> None:
        if not all(is_number(end) and math.isfinite(end) for end in (self.low, self.high)):
            raise ValueError(f"both ends must be finite numbers, not {self.low!r} and {self.high!r}")
        if self.low > self.high:
            raise ValueError(f"the range is inverted: low={self.low} is above high={self.high}")
        if self.log and self.low <= 0:
            raise ValueError(f"a log range must start above 0, not at {self.low}")

    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    def gene(self, value: Any) -> float:
        if not (is_number(value) and self.low <= value <= self.high and self.value(value) == value):
            kind = "number" if self.levels() is None else "whole number"
            raise ValueError(f"{value!r} is not a {kind} from {self.low} to {self.high}")
        return float(value)


class Real(Range):
    """A floating-point parameter.

    Parameters
    ----------
    low : float
        The inclusive lower bound.
    high : float
        The inclusive upper bound, greater than `low`.
    when : dict, optional
        Maps other parameters' names to the values for which this parameter is active. All entries must hold. By
        default it is always active.
    sigma : float, optional
        The standard deviation of a mutation, in the parameter's units, or in decades if `log` is True. By default
        the mutation operator chooses it.
    log : bool, default=False
        Whether to search on a logarithmic scale. It requires ``low > 0``.

    Examples
    --------
    >>> space = {"C": Real(1e-3, 1e3, log=True)}
    """

    def check(self) -> None:
        super().check()
        if self.low == self.high:
            raise ValueError(f"the range is empty; write [{self.low}] to fix the value")

    def levels(self) -> None:
        return None

    def value(self, gene: float) -> float:
        return float(gene)


class Integer(Range):
    """An integer parameter.

    Parameters
    ----------
    low : int
        The inclusive lower bound, at least ``-10**12``.
    high : int
        The inclusive upper bound, from `low` to ``10**12``.
    when : dict, optional
        Maps other parameters' names to the values for which this parameter is active. All entries must hold. By
        default it is always active.
    sigma : float, optional
        The standard deviation of a mutation, in the parameter's units, or in decades if `log` is True. By default
        the mutation operator chooses it.
    log : bool, default=False
        Whether to search on a logarithmic scale. It requires ``low > 0``.

    Examples
    --------
    >>> space = {"kernel": ["rbf", "poly"], "degree": Integer(2, 5, when={"kernel": ["poly"]})}
    """

    def check(self) -> None:
        super().check()
        if self.low % 1 or self.high % 1:
            raise ValueError(f"both ends must be whole numbers, not {self.low} and {self.high}")
        if max(abs(self.low), abs(self.high)) > LARGEST_INTEGER:
            raise ValueError(f"both ends must lie within ±{LARGEST_INTEGER:,}")

    def levels(self) -> range:
        return range(int(self.low), int(self.high) + 1)

    def value(self, gene: float) -> int:
        return int(gene)


@dataclass(frozen=True, eq=False)
class Choice(Parameter):
    choices: Iterable[Any]

    @cached_property
    def options(self) -> Sequence[Any]:
        """The choices without duplicates, which would otherwise be evaluated twice."""
        if isinstance(self.choices, range):
            return self.choices
        return list({_identity(choice): choice for choice in self.list_choices()}.values())

    def get_listed_genes(self) -> Sequence[int]:
        """Return the gene of every entry of `choices`, duplicates included.

        Returns
        -------
        sequence of int
            For each entry, its index in `options`.
        """
        if isinstance(self.choices, range) or len(listed := self.list_choices()) <= len(self.options):
            return self.levels()
        genes: dict[object, int] = {}
        return [genes.setdefault(_identity(choice), len(genes)) for choice in listed]

    def list_choices(self) -> list[Any]:
        """Return `choices` as a list, duplicates included.

        Returns
        -------
        list
            The choices. The elements of a one-dimensional array become Python scalars, except dates and durations.
        """
        # `tolist` makes Python scalars, but of a datetime64 it may make an integer.
        is_flat = (
            isinstance(self.choices, np.ndarray) and self.choices.ndim == 1 and self.choices.dtype.kind not in "mM"
        )
        return np.asarray(self.choices).tolist() if is_flat else list(self.choices)

    @cached_property
    def quantiles(self) -> Quantiles | None:
        """The quantile function that samples a duplicated choice more often, or None if there are no duplicates."""
        genes = self.get_listed_genes()
        return None if isinstance(genes, range) else DiscreteTable(self.levels(), np.bincount(genes))

    def check(self) -> None:
        # A set's order differs from one process to the next, and ranks exchange indices.
        if isinstance(self.choices, str | bytes | set | frozenset | dict) or not isinstance(self.choices, Iterable):
            raise ValueError(f"the choices must be a list, not {self.choices!r}")
        if isinstance(self.options, range) and self.options[sys.maxsize :]:
            raise ValueError(f"a range can have at most {sys.maxsize:,} values")
        if len(self.options) == 0:
            raise ValueError("the list of choices is empty")

    def bounds(self) -> tuple[float, float]:
        return 0, len(self.options) - 1

    def levels(self) -> range:
        return range(len(self.options))

    def value(self, gene: float) -> Any:
        # Above 2**53, the last index may be rounded up as a float.
        return self.options[min(int(gene), len(self.options) - 1)]

    def gene(self, value: Any) -> float:
        if isinstance(self.options, range):
            if is_number(value) and value % 1 == 0 and int(value) in self.options:
                if self.value(gene := float(self.options.index(int(value)))) != value:
                    raise ValueError(f"{value} is between two of the searched values of so long a range")
                return gene
        else:
            # Strictest first: True, 1 and 1.0 are equal in Python, yet mean three things to an estimator.
            for matches in (_is_same, _prints_same, _is_equal_number, _is_labelled):
                for index, option in enumerate(self.options):
                    if matches(option, value):
                        return float(index)
        raise ValueError(f"{label(value)} is not among {label(self.options)}")


class Ordinal(Choice):
    """A parameter with ordered choices, of which adjacent ones behave similarly.

    Parameters
    ----------
    choices : sequence
        The values, of any type, in order. A string, set or dict is rejected.
    when : dict, optional
        Maps other parameters' names to the values for which this parameter is active. All entries must hold. By
        default it is always active.
    sigma : float, optional
        The standard deviation of a mutation, in positions of `choices`. By default the mutation operator chooses
        it.

    Examples
    --------
    >>> space = {"cache_size": Ordinal([100, 200, 400])}
    """


class Categorical(Choice):
    """A parameter with unordered choices.

    Parameters
    ----------
    choices : sequence
        The values, of any type. A string, set or dict is rejected.
    when : dict, optional
        Maps other parameters' names to the values for which this parameter is active. All entries must hold. By
        default it is always active.
    sigma : None
        Must be None, since a mutation samples an unordered parameter again.

    Examples
    --------
    >>> space = {"kernel": Categorical(["rbf", "poly"])}
    """

    ordered = False


def _identity(choice: object) -> object:
    if isinstance(choice, tuple):
        return tuple(map(_identity, choice))
    if isinstance(choice, str):
        return repr(str(choice) if isinstance(choice, np.str_) else choice)  # `label` drops what looks like an address
    return label(choice) if isinstance(choice, Number) else id(choice)


def _is_same(option: object, value: object) -> bool:
    return option is value


def _prints_same(option: object, value: object) -> bool:
    if isinstance(option, str) and isinstance(value, str):
        return _identity(option) == _identity(value)
    return label(option) == label(value)


def _is_labelled(option: object, value: object) -> bool:
    """A run that was read from its folder has only the label of a choice such as an estimator."""
    return isinstance(value, str) and not isinstance(option, Number | str | None) and label(option) == value


def _is_equal_number(option: object, value: object) -> bool:
    return is_number(option) and is_number(value) and option == value
