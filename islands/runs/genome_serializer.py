"""How genomes are shown to users and written to journals."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, Protocol

import numpy as np

from islands.runs.literals import format_literal, is_json_scalar, parse_literal
from islands.space import Genome, Params, Space
from islands.space.parameters import Choice, label


class GenomeForm(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    def params(self, genome: Any) -> Params: ...

    def stored_params(self, genome: Any) -> Params:
        """As plain JSON values, which `read_params` can show without the user's code."""

    def store(self, genome: Any) -> Any:
        """As a plain JSON value."""

    def restore(self, stored: Any) -> Any: ...


class SpaceForm:
    def __init__(self, space: Space) -> None:
        self.names = space.names
        self.params = space.decode
        self._space = space
        self._get_labels = cache(format_choice_labels)
        self._stored_value = lru_cache(maxsize=4096)(self._stored_value_uncached)

    def stored_params(self, genome: Genome) -> Params:
        return {
            gene.name: self._stored_value(position, value)
            for position, (gene, value) in enumerate(zip(self._space.genes, self._space.masked(genome), strict=True))
            if value is not None and gene.name is not None
        }

    def store(self, genome: Genome) -> Genome:
        return genome

    def restore(self, stored: list[float]) -> Genome:
        return tuple(stored)

    def _stored_value_uncached(self, position: int, gene: float) -> Any:
        parameter = self._space.genes[position].parameter
        if not isinstance(parameter, Choice):
            return store_value(parameter.value(gene))
        index, is_range = int(gene), isinstance(parameter.options, range)
        text = repr(parameter.value(gene)) if is_range else self._get_labels(parameter)[index]
        return {"index": index, "label": text}


def store_value(value: Any) -> Any:
    """A parameter's value that is no choice, as `read_params` expects it."""
    return value if is_json_scalar(value) else {"label": format_value_label(value)}


def format_value_label(value: Any) -> str:
    """A literal if `value` has one, and otherwise its printed form."""
    try:
        return format_literal(value)
    except (ValueError, RecursionError):
        # `label` would turn a datetime64 into an integer.
        return repr(value) if isinstance(value, np.generic) else label(value)


def format_choice_labels(choice: Choice) -> list[str]:
    """A label per option. A printed form that would be read as the same value as another label ends with its index."""
    labels = [format_value_label(option) for option in choice.options]
    loaded_values = [_parse_label(text) for text in labels]
    counts = Counter(map(format_value_label, loaded_values))
    return [
        f"{text} (choice {index})" if counts[format_value_label(loaded)] > 1 and not _has_literal(option) else text
        for index, (option, text, loaded) in enumerate(zip(choice.options, labels, loaded_values, strict=True))
    ]


def _has_literal(value: Any) -> bool:
    try:
        return bool(format_literal(value))
    except (ValueError, RecursionError):
        return False


def read_params(stored: Params) -> Params:
    """In place: a second dict per result is a good part of the time that a large run takes to load."""
    for name, value in stored.items():
        if type(value) is dict:
            parsed = _parse_label(value["label"])
            # The cache must not hand one mutable object to every trial.
            stored[name] = copy.deepcopy(parsed) if type(parsed) in (list, dict, set, tuple) else parsed
    return stored


class ChoiceResolver:
    """Replaces the values in a loaded run's parameters by the choices of `space` that they stand for."""

    def __init__(self, space: Space) -> None:
        self._options: dict[tuple[str | None, str], Any] = {}
        for gene in space.genes:
            if isinstance(choice := gene.parameter, Choice) and not isinstance(choice.options, range):
                for text, option in zip(format_choice_labels(choice), choice.options, strict=True):
                    self._options.setdefault((gene.name, format_value_label(_parse_label(text))), option)

    def resolve_params(self, params: Params) -> Params:
        return {
            name: self._options.get((name, format_literal(value)), value) if _has_literal(value) else value
            for name, value in params.items()
        }


@lru_cache(maxsize=4096)
def _parse_label(text: str) -> Any:
    """A choice that is no plain literal, such as an estimator, is shown by its label."""
    try:
        return parse_literal(text)
    except ValueError:
        return text
