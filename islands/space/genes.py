"""Reads a space as users write it into a flat list of genes, each after those it depends on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from islands.space.distributions import from_distribution
from islands.space.parameters import Categorical, Ordinal, Parameter, label
from islands.validation import check_bool, is_number

SpaceSpec = Mapping[str, Any] | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Condition:
    parent: int
    allowed: tuple[float, ...]


@dataclass(frozen=True)
class Gene:
    """The gene that picks one of a list of dicts has no name, so the objective never sees it."""

    name: str | None
    parameter: Parameter
    conditions: tuple[Condition, ...] = ()


def read_genes(spec: SpaceSpec) -> list[Gene]:
    genes: list[Gene] = []
    if isinstance(spec, Mapping):
        _add_genes(genes, spec, ())
    elif isinstance(spec, list | tuple) and all(isinstance(branch, Mapping) for branch in spec):
        if spec:
            genes.append(Gene(None, Categorical(range(len(spec)))))
        for index, branch in enumerate(spec):
            _add_genes(genes, branch, (Condition(0, (float(index),)),))
    else:
        raise TypeError(f"A space is a dict of parameters, or a list of such dicts, not {spec!r}.")
    if not genes:
        raise ValueError("The space has no parameters.")
    return genes


def reject_ambiguous_pairs(spec: SpaceSpec) -> None:
    """Raise ValueError for a bare tuple of two numbers with a float, which other tuners read as bounds."""
    for branch in spec if isinstance(spec, list | tuple) else [spec]:
        for name, written in branch.items() if isinstance(branch, Mapping) else ():
            is_pair = isinstance(written, tuple) and len(written) == 2 and all(map(is_number, written))
            if is_pair and not all(isinstance(value, Integral) for value in written):
                first, second = map(label, written)
                low, high = map(label, sorted(written))
                raise ValueError(
                    f"Parameter {name!r}: the tuple ({first}, {second}) is ambiguous. Write Real({low}, {high}) to "
                    f"search the range, or Categorical([{first}, {second}]) to search the two values."
                )


def _add_genes(genes: list[Gene], spec: Mapping[str, Any], inherited: tuple[Condition, ...]) -> None:
    parameters = {name: _read_parameter(name, written) for name, written in spec.items()}
    positions: dict[str, int] = {}
    for name in _parents_first(parameters):
        conditions = [
            _read_condition(name, genes, positions[parent], values)
            for parent, values in (parameters[name].when or {}).items()
        ]
        positions[name] = len(genes)
        # The journal's JSON encoder rejects a subclass of str as a key.
        genes.append(Gene(str.__str__(name), parameters[name], (*inherited, *conditions)))


def _read_parameter(name: str, written: Any) -> Parameter:
    if not isinstance(name, str):
        raise TypeError(f"Parameter names must be strings, not {name!r}.")
    try:
        parameter = _as_parameter(written)
        parameter.check()
        if not isinstance(parameter.when, Mapping | None):
            raise ValueError(f'`when` must look like {{"kernel": ["poly"]}}, not {parameter.when!r}')
        _check_sigma(parameter)
        check_bool("log", getattr(parameter, "log", False))
    except (TypeError, ValueError) as error:
        raise ValueError(f"Parameter {name!r}: {str(error).removesuffix('.')}.") from None
    return parameter


def _check_sigma(parameter: Parameter) -> None:
    if parameter.sigma is None:
        return
    if not parameter.ordered:
        raise ValueError("choices in no order are drawn again when they mutate, so they take no sigma")
    if not (is_number(parameter.sigma) and 0 < parameter.sigma < np.inf):
        raise ValueError(f"sigma must be a positive number, not {parameter.sigma!r}")


def _as_parameter(written: Any) -> Parameter:
    if hasattr(written, "ppf") or hasattr(written, "rvs"):
        written = from_distribution(written)
    if isinstance(written, Parameter):
        return written
    if isinstance(written, range):
        return Ordinal(written)
    if isinstance(written, str | Mapping) or not (isinstance(written, Sequence) or np.ndim(written) > 0):
        raise ValueError(
            f"expected Real, Integer, Ordinal, Categorical, a list or a SciPy distribution, not {written!r}"
            " (a fixed value is a list of one)"
        )
    choices = Categorical(written).list_choices()
    return Ordinal(choices) if _are_sorted_numbers(Categorical(choices).options) else Categorical(choices)


def _are_sorted_numbers(options: Sequence[Any]) -> bool:
    return all(map(is_number, options)) and len({bool(a < b) for a, b in pairwise(options)}) <= 1


def _parents_first(parameters: dict[str, Parameter]) -> list[str]:
    parents = {name: list(parameter.when or ()) for name, parameter in parameters.items()}
    for name, needed in parents.items():
        for parent in needed:
            if parent not in parameters:
                raise ValueError(f"Parameter {name!r} depends on {parent!r}, which is not in the space.")
    try:
        ordered = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        raise ValueError(f"Circular condition: {' -> '.join(map(repr, error.args[1]))}.") from None
    # Crossover cuts between neighbours, so keep the user's order as far as conditions allow.
    position = {name: float(index) for index, name in enumerate(parameters)}
    for name in ordered:
        position[name] = max([position[name], *(position[parent] + 1e-6 for parent in parents[name])])
    return sorted(parameters, key=position.__getitem__)


def _read_condition(name: str, genes: list[Gene], parent: int, values: Any) -> Condition:
    gene = genes[parent]
    listed = values if isinstance(values, list | tuple | set | range | np.ndarray) else [values]
    try:
        if gene.parameter.levels() is None:
            raise ValueError("it is continuous, and a condition needs choices or whole numbers")
        if len(listed) == 0:
            raise ValueError("the list of its values is empty")
        return Condition(parent, tuple(sorted(gene.parameter.gene(value) for value in listed)))
    except ValueError as error:
        raise ValueError(f"Parameter {name!r} depends on {gene.name!r}, but {error}.") from None
