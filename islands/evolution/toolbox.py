"""The toolbox is the only way to the operators. One that requires `rng` works on batches; any other is DEAP's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from deap import base

from islands.evolution.codec import Batch, Codec
from islands.evolution.deap_adapter import STOCK_ARITY, StockOperator
from islands.evolution.deap_selection import StockSelector, is_truncation, needs_mating_pool
from islands.evolution.signatures import get_parameters, requires_argument
from islands.operators import crossover, mutation, selection
from islands.operators.registry import Operator, unwrapped
from islands.operators.selection import Fitness, Indices
from islands.space import Space, SpaceSpec

OPERATOR_NAMES = ("population", "select", "mate", "mutate", "replace", "emigrate")
DEFAULT_ARITIES = (2, 3, 4, 5, 6)

Selector = Callable[[Batch, Fitness, int, np.random.Generator], Indices]


def default_toolbox(space: SpaceSpec | Space) -> base.Toolbox:
    """Create a DEAP toolbox with the default operators, any of which can be replaced.

    Parameters
    ----------
    space : dict or list of dict
        The search space that the toolbox will be used with.

    Returns
    -------
    deap.base.Toolbox
        A toolbox with ``population``, ``select``, ``mate``, ``mutate``, ``replace`` and ``emigrate``. :doc:`/deap`
        describes their signatures.

    Examples
    --------
    >>> toolbox = default_toolbox(space)
    >>> toolbox.register("mate", deap.tools.cxBlend, alpha=0.5)
    >>> result = optimize(objective, space, direction="maximize", max_evaluations=100, toolbox=toolbox)
    """
    space = space if isinstance(space, Space) else Space(space)
    toolbox = base.Toolbox()
    toolbox.register("population", space.sample)
    toolbox.register("select", selection.tournament, size=2)
    toolbox.register("mate", crossover.diagonal_or_uniform)
    toolbox.register("mutate", mutation.gaussian, space=space)
    toolbox.register("replace", selection.best)
    toolbox.register("emigrate", selection.best)
    return toolbox


class Operators:
    """A toolbox's operators, all in batch form."""

    def __init__(self, toolbox: base.Toolbox, codec: Codec) -> None:
        if missing := [name for name in OPERATOR_NAMES if not callable(getattr(toolbox, name, None))]:
            raise ValueError(f"The toolbox has no {missing[0]!r}. It needs {', '.join(OPERATOR_NAMES)}.")
        self.codec = codec
        self._toolbox = toolbox
        self.population = self._in_batch_form(toolbox.population, StockOperator.populate)
        self.mutate = self._in_batch_form(toolbox.mutate, StockOperator.mutate)
        self.select = self._selector(toolbox.select, overrides_k=False)
        # DEAP's loops select as many parents as there are members. A truncation then returns every member.
        self.select_parents = _select_uniformly if is_truncation(toolbox.select) else self.select
        self.uses_mating_pool = not _takes_rng(toolbox.select) and needs_mating_pool(toolbox.select)
        self.replace = self._selector(toolbox.replace)
        self.emigrate = self._selector(toolbox.emigrate)
        self.select_best: Selector = lambda genomes, fitness, k, rng: selection.best(fitness, k, rng)
        self.keeps_the_best = unwrapped(toolbox.replace)[0] is selection.best
        self._mate = self._in_batch_form(toolbox.mate, StockOperator.mate)
        self._mates_in_pairs = not _takes_rng(toolbox.mate)
        self._mates_by_fitness = self._mates_in_pairs or _awaits(toolbox.mate, "fitness")
        self._try_out()

    def mate(self, parents: Batch, fitness: Fitness, rng: np.random.Generator) -> Batch:
        return self._mate(parents, rng, fitness=fitness) if self._mates_by_fitness else self._mate(parents, rng)

    def arities(self, requested: Sequence[int] | int | None) -> tuple[int, ...]:
        """The arities that islands cycle through. By default, the usual ones that the crossover can take."""
        if requested is None:
            usual = (STOCK_ARITY,) if self._mates_in_pairs else DEFAULT_ARITIES
            objections = {arity: self._objection_to(arity) for arity in usual}
            if all(objections.values()):
                raise ValueError(objections[usual[0]])
            return tuple(arity for arity in usual if not objections[arity])
        arities = tuple(np.atleast_1d(np.array(requested, dtype=object)).tolist())
        if not arities or not all(isinstance(arity, int | np.integer) and arity >= 2 for arity in arities):
            raise ValueError(f"arities must be whole numbers of 2 or more, not {requested!r}.")
        arities = tuple(map(int, arities))
        if self._mates_in_pairs and set(arities) != {STOCK_ARITY}:
            raise ValueError(f"arities={requested!r}, but the toolbox's DEAP-style `mate` takes two parents.")
        if objection := next(filter(None, map(self._objection_to, arities)), None):
            raise ValueError(objection)
        return arities

    def _try_out(self) -> None:
        """Our operators check their options as they run. That must not wait until evaluations have been spent."""
        if space := self.codec.space:
            rng = np.random.default_rng(0)
            genomes = space.sample(2, rng)
            for name in ("select", "replace", "emigrate"):
                if _is_ours(getattr(self._toolbox, name)):
                    getattr(self, name)(genomes, np.ones((2, 1)), 1, rng)
            if _is_ours(self._toolbox.mutate):
                self.mutate(genomes, rng)

    def _objection_to(self, arity: int) -> str | None:
        if self.codec.space and _is_ours(self._toolbox.mate):
            rng = np.random.default_rng(0)
            try:
                self.mate(self.codec.space.sample(arity, rng)[None], np.ones((1, arity, 1)), rng)
            except ValueError as error:
                return str(error)
        return None

    def _in_batch_form(self, operator: Operator, adapter: Callable[..., Batch]) -> Callable[..., Batch]:
        if not _takes_rng(operator):
            return partial(adapter, StockOperator(operator, self.codec))
        if _awaits(operator, "space"):
            if self.codec.space is None:
                raise ValueError(f"{unwrapped(operator)[0].__name__} works only on a space of parameters.")
            operator = partial(operator, space=self.codec.space)
        return lambda given, rng, **extras: operator(given, rng=rng, **extras)

    def _selector(self, operator: Operator, overrides_k: bool = True) -> Selector:
        if _takes_rng(operator):
            return lambda genomes, fitness, k, rng: operator(fitness, k, rng=rng)
        return StockSelector(operator, self.codec, overrides_k)


def _select_uniformly(genomes: Batch, fitness: Fitness, k: int, rng: np.random.Generator) -> Indices:
    return selection.random(fitness, k, rng)


def _takes_rng(operator: Operator) -> bool:
    """DEAP's loops pass no `rng`, so an operator whose `rng` is bound or has a default is a stock one."""
    return requires_argument(operator, "rng")


def _awaits(operator: Operator, name: str) -> bool:
    """Whether it has such an argument, after its first, that registering it has left open."""
    later = get_parameters(operator)[1:]
    return _takes_rng(operator) and any(p.name == name and p.default is p.empty for p in later)


def _is_ours(operator: Operator) -> bool:
    return getattr(unwrapped(operator)[0], "__module__", "").startswith("islands.operators.")
