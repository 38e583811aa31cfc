"""Reads from an operator's signature how it is to be called."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from typing import Any

from islands.operators.registry import Operator

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def get_parameters(operator: Operator) -> list[Parameter]:
    """The parameters that remain after registration. One that is bound by keyword has that value as its default."""
    try:
        return list(inspect.signature(_strip_metadata(operator), follow_wrapped=False).parameters.values())
    except ValueError:  # compiled functions need not have a signature
        return [Parameter("args", Parameter.VAR_POSITIONAL)]


def requires_argument(operator: Operator, name: str) -> bool:
    return any(parameter.name == name and _is_required(parameter) for parameter in get_parameters(operator))


def bind_count(operator: Operator, count_name: str, leading_count: int) -> Callable[..., Any]:
    """Return a function of `leading_count` arguments and a count, which passes the count as `operator` accepts it.

    `count_name` is DEAP's name for the count. An operator without a parameter for it does not receive it.
    """
    parameters = get_parameters(operator)
    positional = [p for p in parameters if p.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)]
    remaining = [p for p in parameters if p not in positional[:leading_count]]
    kinds = {parameter.kind for parameter in remaining}
    matches = [p for p in remaining if p.name == count_name] or list(filter(_is_required, remaining))
    # DEAP's loops call select(individuals, k), whatever the name and the default of the second parameter.
    if leading_count and (len(positional) > leading_count or Parameter.VAR_POSITIONAL in kinds):
        return operator
    if matches and matches[0].kind is Parameter.POSITIONAL_ONLY:
        return operator
    if matches or Parameter.VAR_KEYWORD in kinds:
        keyword = matches[0].name if matches else count_name
        return lambda *arguments: operator(*arguments[:-1], **{keyword: arguments[-1]})
    return operator if Parameter.VAR_POSITIONAL in kinds else lambda *arguments: operator(*arguments[:-1])


def _is_required(parameter: Parameter) -> bool:
    return parameter.default is parameter.empty and parameter.kind not in _VARIADIC


def _strip_metadata(operator: Operator) -> Operator:
    """`Toolbox.register` copies `__wrapped__` to its partial, and following that would lose the bound arguments."""
    if isinstance(operator, partial):
        return partial(_strip_metadata(operator.func), *operator.args, **operator.keywords)
    if inspect.isfunction(operator) and operator.__code__.co_flags & inspect.CO_VARKEYWORDS:
        # A decorator that forwards its keyword arguments accepts those of the function that it wraps.
        return _strip_metadata(operator.__wrapped__) if hasattr(operator, "__wrapped__") else operator
    return operator
