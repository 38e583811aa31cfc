"""Staged scoring: one fit of an ensemble scores every smaller one exactly, so its size is not searched."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from islands.space import Categorical, Genome, Params, Space
from islands.space.genes import Gene
from islands.space.parameters import Choice
from islands.tuning.cv.ensembles import family_of
from islands.tuning.cv.parameters import get_siblings, get_values

# Each size costs a prediction and a metric. Scores change slowly with size, so a geometric ladder is enough.
RUNGS = 12
LARGEST_TO_SMALLEST = 40
# A small grid gets a row per setting, as in scikit-learn.
SMALL_GRID = 100


class Staging:
    """`space` is the one to search: the user's, with each staged size held at its largest."""

    def __init__(self, estimator: Any, space: Space, enabled: bool) -> None:
        self.user_space = space
        self._sizes: dict[int, list[int]] = {}
        if enabled and not (space.small_settings and len(space.small_settings) <= SMALL_GRID):
            staged = (i for i, gene in enumerate(space.genes) if _can_stage(estimator, space, i, gene))
            self._sizes = {position: _ladder(space.genes[position]) for position in staged}
        self.space = space.replacing({i: Categorical(sizes[-1:]) for i, sizes in self._sizes.items()})

    def variants(self, genome: Genome) -> list[Params]:
        """The sizes to score, smallest first. Empty if this candidate is not staged."""
        active = self.space.masked(genome)
        return [
            {self.space.genes[position].name or "": size}
            for position, sizes in self._sizes.items()
            for size in sizes
            if active[position] is not None
        ]

    def held(self, genome: Genome) -> Genome:
        """A genome of the user's space, as one of `space`."""
        return tuple(0.0 if position in self._sizes else gene for position, gene in enumerate(genome))


def _ladder(gene: Gene) -> list[int]:
    parameter = gene.parameter
    levels = parameter.levels() or ()
    sizes: Sequence[int] = levels
    if isinstance(parameter, Choice):
        options = parameter.options
        sizes = options if isinstance(options, range) and options.step > 0 else sorted(map(int, options))
    if len(sizes) <= RUNGS:
        return list(sizes)
    rungs = np.geomspace(max(sizes[0], sizes[-1] / LARGEST_TO_SMALLEST), sizes[-1], RUNGS).round()
    return sorted({sizes[bisect_left(sizes, rung)] for rung in rungs})


def _can_stage(estimator: Any, space: Space, position: int, gene: Gene) -> bool:
    path, _, size_name = (gene.name or "").rpartition("__")
    if size_name not in ("n_estimators", "max_iter") or not _holds_sizes(gene):
        return False
    if any(condition.parent == position for other in space.genes for condition in other.conditions):
        return False
    siblings = get_siblings(space, gene)
    models = [
        m for m in _final_steps(estimator, path.split("__") if path else [], "", siblings) if _fits(m, gene, space)
    ]
    prefix = f"{path}__" if path else ""
    return bool(models) and all(_is_staged(model, size_name, prefix, siblings) for model in models)


def _holds_sizes(gene: Gene) -> bool:
    values = get_values(gene.parameter)
    return all(isinstance(value, int | np.integer) and value >= 1 for value in values)


def _final_steps(estimator: Any, path: list[str], prefix: str, siblings: Mapping[str, Gene]) -> Iterator[Any]:
    """What can stand at `path`. None stands for anything but the very end of a pipeline."""
    if not path:
        yield estimator
    elif type(estimator) is not Pipeline or estimator.steps[-1][0] != path[0] or f"{prefix}steps" in siblings:
        yield None
    else:
        name = prefix + path[0]
        for step in _possible(name, estimator.steps[-1][1], siblings):
            yield from _final_steps(step, path[1:], f"{name}__", siblings)


def _fits(model: Any, gene: Gene, space: Space) -> bool:
    """Whether the gene's conditions on a choice of model allow this one."""
    for condition in gene.conditions:
        options = get_values(space.genes[condition.parent].parameter)
        places = {place for place, option in enumerate(options) if option is model and model is not None}
        if places and not places & set(condition.allowed):
            return False
    return True


def _is_staged(model: Any, size_name: str, prefix: str, siblings: Mapping[str, Gene]) -> bool:
    family = family_of(model)
    if family is None or family.size != size_name:
        return False
    settings = model.get_params()
    return all(
        value in allowed
        for name, allowed in family.required.items()
        for value in _possible(prefix + name, settings.get(name), siblings)
    )


def _possible(name: str, own: Any, siblings: Mapping[str, Gene]) -> list[Any]:
    """What a parameter can be: the space's values, and the estimator's own where the space may not set it."""
    if (gene := siblings.get(name)) is None:
        return [own]
    return get_values(gene.parameter) + ([own] if gene.parameter.when else [])
