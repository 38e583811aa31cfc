"""`Strategy`: how to search, as one value that can be named, written in a file and compared with others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from inspect import Signature, signature
from numbers import Integral
from typing import Any, Literal

import numpy as np

from islands.evolution.migration import Migration, Topology, as_migration
from islands.operators import crossover
from islands.operators.registry import CATALOGUE, Operator, OperatorSpec, operator_for, unwrapped
from islands.space.grid import GridSpec
from islands.validation import check_bool, check_count, check_name, check_range, check_type

_EVOLUTION = ("population_size", "select", "mate", "mutate", "replace", "arities", "migration", "screening")
_GENERATIONS = ("parents", "children", "elites", "overlap", "max_generations", "min_diversity")
_SHORTCUTS = ("racing", "staging", "defaults")
_OPTIONS_OF = {
    "steady": (*_EVOLUTION, *_SHORTCUTS),
    "generational": (*_EVOLUTION, *_GENERATIONS, *_SHORTCUTS),
    "random": _SHORTCUTS,
    "grid": ("grid", "racing", "defaults"),
}
_THESIS_ARITY = 5
_THESIS = {
    "schedule": "generational",
    "population_size": 20,
    "parents": 8,
    "children": 6,
    "select": {"name": "linear_rank", "s": 1.5},
    "mate": "diagonal_or_uniform",
    "mutate": "per_gene",
    "replace": {"name": "linear_rank", "s": 2},
    "screening": False,
    "racing": False,
    "staging": False,
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    **{schedule: {"schedule": schedule} for schedule in ("generational", "random", "grid")},
    "thesis": _THESIS,
}


class _ChecksOptionNames(type):
    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        for name in options:
            check_name("strategy option", name, [field.name for field in fields(Strategy)])
        return super().__call__(*arguments, **options)

    @property
    def __signature__(cls) -> Signature:
        """Without it, `help` and Sphinx show the signature of `__call__` instead of the fields."""
        return Signature(list(signature(cls.__init__).parameters.values())[1:])  # type: ignore[misc]


@dataclass(frozen=True)
class Strategy(metaclass=_ChecksOptionNames):
    """An immutable specification of a search algorithm.

    Pass it as ``strategy`` to `optimize`, `Optimizer` or `IslandSearchCV`, or list it in `compare`. Arguments of the
    search that differ from their defaults take precedence. An operator is a name, a dict of its ``"name"`` and options,
    or a function. :doc:`/strategies` lists the operators.

    Parameters
    ----------
    schedule : {"steady", "generational", "random", "grid"}, default="steady"
        Steady-state evolution, generational evolution, random search or grid search.
    population_size : int or None, default=None
        Members per island. None is 10, or 20 without screening or with several objectives.
    select : str, dict, callable or None, default=None
        The parent selection. None uses the toolbox's, by default tournaments of two.
    mate : str, dict, callable or None, default=None
        The crossover. None uses the toolbox's, by default ``"diagonal_or_uniform"``.
    mutate : str, dict, callable or None, default=None
        The mutation. None uses the toolbox's, by default ``"gaussian"``.
    replace : str, dict, callable or None, default=None
        The survivor selection. None uses the toolbox's, by default ``"best"``.
    arities : int, sequence of int or None, default=None
        Numbers of parents per crossover, assigned to the islands cyclically. None uses those from 2 to 6 that the
        crossover supports.
    migration : Migration, str, callable or None, default=None
        A migration policy, or a topology as a name or a function. None uses ``Migration("complete", every=1, size=3)``
        for one objective.
    islands : int or None, default=None
        Number of islands per rank, or in total under the generational schedule. None is 1.
    parents : int or None, default=None
        Generational only: the size of the mating pool. None selects each group of parents from the population.
    children : int or None, default=None
        Generational only: children per generation. None is `population_size`.
    elites : int or None, default=None
        Generational only: the number of best members that always survive. None is 1.
    overlap : bool or None, default=None
        Generational only: whether members other than the elites can survive a generation. None is True.
    max_generations : int or None, default=None
        Generational only: stop after this many generations, not counting the initial population.
    min_diversity : float or None, default=None
        Generational only: stop when the mean distance per gene between two members, from 0 to 1, is below this.
    grid : int, dict or None, default=None
        Grid only: points per range, or a dict from parameter names to a count or a list of values. None is 5.
    screening : bool or None, default=None
        Whether a surrogate model chooses which offspring are evaluated. None is True for the evolutionary schedules.
    racing : bool or None, default=None
        Whether to prune trials after some of their folds or epochs. None is True for the evolutionary schedules.
    staging : bool or None, default=None
        Whether `IslandSearchCV` scores several ensemble sizes from one fit. None is True for the evolutionary
        schedules.
    defaults : bool or None, default=None
        Whether the estimator's own parameters are among the initial points. None is True, except for a grid.

    Raises
    ------
    ValueError
        If an option is unknown or invalid, or does not apply to `schedule`.

    Examples
    --------
    >>> from islands import Strategy
    >>> Strategy(mate={"name": "k_point", "k": 3}, screening=False)
    Strategy(schedule='steady', mate={'name': 'k_point', 'k': 3}, screening=False)
    >>> Strategy("generational", children=10, max_generations=50).ends_by_itself
    True
    """

    schedule: Literal["steady", "generational", "random", "grid"] = "steady"
    population_size: int | None = None
    select: OperatorSpec | None = None
    mate: OperatorSpec | None = None
    mutate: OperatorSpec | None = None
    replace: OperatorSpec | None = None
    arities: Sequence[int] | int | None = None
    migration: Migration | str | Topology | None = None
    islands: int | None = None
    parents: int | None = None
    children: int | None = None
    elites: int | None = None
    overlap: bool | None = None
    max_generations: int | None = None
    min_diversity: float | None = None
    grid: GridSpec | None = None
    screening: bool | None = None
    racing: bool | None = None
    staging: bool | None = None
    defaults: bool | None = None

    def __post_init__(self) -> None:
        check_name("schedule", self.schedule, _OPTIONS_OF)
        for name in ("overlap", "screening", *_SHORTCUTS):
            if (value := getattr(self, name)) is not None:
                check_bool(name, value)
                object.__setattr__(self, name, bool(value))  # they are compared with `is`
        valid = _OPTIONS_OF[self.schedule]
        for name, value in self.options().items():
            if name not in ("schedule", "islands") and name not in valid and value is not False:
                raise ValueError(f"The {self.schedule} schedule has no {name!r}. Its options are {', '.join(valid)}.")
        for name in ("islands", "parents", "children", "max_generations"):
            check_count(name, getattr(self, name))
        check_count("population_size", self.population_size, least=2)
        check_count("elites", self.elites, least=0)
        check_range("min_diversity", self.min_diversity, 0, 1)
        if self.arities is not None:
            for arity in np.array(self.arities, dtype=object, ndmin=1):
                check_type("Each of arities", arity, Integral, "an integer")
        if not isinstance(self.grid, Mapping):
            check_count("grid", self.grid, least=2)
        if self.migration is not None:
            if not callable(self.migration):
                check_type("migration", self.migration, Migration | str | Mapping, "a Migration or a topology")
            as_migration(self.migration)
        self.operators()

    @classmethod
    def named(cls, name: str, /, **changes: Any) -> Strategy:
        """Create a strategy from a preset.

        Parameters
        ----------
        name : {"default", "generational", "random", "grid", "thesis"}
            The name of the preset.
        **changes : dict
            Options of `Strategy` that override those of the preset.

        Returns
        -------
        Strategy
            The preset with `changes` applied.

        Raises
        ------
        ValueError
            If `name` is unknown, or an option is unknown or invalid.
        """
        check_name("strategy", name, PRESETS)
        options = PRESETS[name] | changes
        if name == "thesis" and "arities" not in options:
            # Its global crossovers draw on the whole pool of parents.
            mate = unwrapped(operator_for("mate", options["mate"]))[0]
            if mate in (crossover.global_, crossover.weighted_global):
                options["arities"] = options["parents"]
            elif mate in (crossover.diagonal, crossover.diagonal_or_uniform):
                options["arities"] = _THESIS_ARITY
        return cls(**options)

    @classmethod
    def thesis(cls, **changes: Any) -> Strategy:
        """Create the generational strategy of Petkovšek's thesis.

        It uses diagonal crossover of five parents, and no screening, racing or staging.

        Parameters
        ----------
        **changes : dict
            Options of `Strategy` that override those of the preset.

        Returns
        -------
        Strategy
            The ``"thesis"`` preset with `changes` applied.

        Raises
        ------
        ValueError
            If an option is unknown or invalid.
        """
        return cls.named("thesis", **changes)

    @property
    def evolves(self) -> bool:
        """Whether the schedule is evolutionary: ``"steady"`` or ``"generational"``."""
        return self.schedule in ("steady", "generational")

    @property
    def ends_by_itself(self) -> bool:
        """Whether the search needs no other limit, because it is a grid or has `max_generations`."""
        return self.schedule == "grid" or self.max_generations is not None

    def uses(self, shortcut: Literal["screening", "racing", "staging", "defaults"]) -> bool:
        """Check whether an optional feature is enabled.

        Parameters
        ----------
        shortcut : {"screening", "racing", "staging", "defaults"}
            The name of the option.

        Returns
        -------
        bool
            The value of that option, or the schedule's default if it is None.
        """
        usual = self.schedule != "grid" if shortcut == "defaults" else self.evolves
        return usual if getattr(self, shortcut) is None else getattr(self, shortcut)

    def options(self) -> dict[str, Any]:
        """Get the options that are not None.

        Returns
        -------
        dict
            The values by option name, including ``schedule``.
        """
        return {name: value for name, value in vars(self).items() if value is not None}

    def operators(self) -> dict[str, Operator]:
        """Resolve the operator options that are not None to functions.

        Returns
        -------
        dict
            The functions by toolbox key: ``select``, ``mate``, ``mutate`` or ``replace``.
        """
        return {role: operator_for(role, spec) for role, spec in self.options().items() if role in CATALOGUE}

    def __repr__(self) -> str:
        return f"Strategy({', '.join(f'{name}={value!r}' for name, value in self.options().items())})"


StrategySpec = Strategy | str | Mapping[str, Any] | None


def as_strategy(given: StrategySpec, **changes: Any) -> Strategy:
    """A mapping holds options, and may name a `preset` to start from. Of `changes`, None changes nothing."""
    changes = {name: value for name, value in changes.items() if value is not None}
    if isinstance(given, Strategy):
        return Strategy(**given.options() | changes)
    options = dict(given) if isinstance(given, Mapping) else {"preset": "default" if given is None else given}
    return Strategy.named(options.pop("preset", "default"), **options | changes)
