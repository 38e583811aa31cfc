"""The operators by name, as a strategy or a study file gives them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from islands.operators import crossover, mutation, selection
from islands.validation import check_name

Operator = Callable[..., Any]
OperatorSpec = str | Mapping[str, Any] | Operator


def _by_name(*operators: Operator) -> dict[str, Operator]:
    return {operator.__name__.rstrip("_"): operator for operator in operators}


_SELECTIONS = _by_name(
    selection.best,
    selection.random,
    selection.tournament,
    selection.proportional,
    selection.sigma_scaled,
    selection.linear_rank,
    selection.exponential_rank,
)
CATALOGUE = {
    "select": _SELECTIONS,
    "mate": _by_name(
        crossover.k_point,
        crossover.diagonal,
        crossover.uniform,
        crossover.diagonal_or_uniform,
        crossover.global_,
        crossover.weighted_global,
        crossover.simplex_binary,
        crossover.simplex_real,
        crossover.majority,
    ),
    "mutate": _by_name(mutation.gaussian, mutation.per_gene),
    "replace": _SELECTIONS,
}


def operator_for(role: str, spec: OperatorSpec) -> Operator:
    """>>> operator_for("mate", {"name": "k_point", "k": 3})"""
    if callable(spec):
        return spec
    options: dict[str, Any] = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
    name = options.pop("name", "(no name given)")
    check_name(f"`{role}` operator", name, CATALOGUE[role])
    operator = CATALOGUE[role][name]
    defaults = {p.name: p.default for p in inspect.signature(operator).parameters.values() if p.default is not p.empty}
    for option, value in options.items():
        check_name(f"option of {name}", option, defaults)
        if isinstance(defaults[option], bool) and not isinstance(value, bool):
            raise ValueError(f"{option} must be true or false, not {value!r}.")
    return partial(operator, **options)


def unwrapped(operator: Operator) -> tuple[Operator, dict[str, Any]]:
    """The function beneath any partials, such as a toolbox makes, and the options that they bind."""
    if not isinstance(operator, partial):
        return operator, {}
    function, options = unwrapped(operator.func)
    return function, options | operator.keywords
