"""The points of a grid search."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

import numpy as np

from islands.space.parameters import Choice
from islands.space.space import Genome, Space
from islands.validation import check_count, check_name

GridSpec = int | Mapping[str, int | Sequence[Any]]

POINTS_PER_RANGE = 5
LARGEST_GRID = 200_000


def grid_points(space: Space, spec: GridSpec) -> list[Genome]:
    """Return the points in the order of scikit-learn's `ParameterGrid`, where a repeated choice repeats its points."""
    named = spec if isinstance(spec, Mapping) else {}
    for name, wanted in named.items():
        check_name("parameter in the grid", name, space.names)
        _check_values(space, name, wanted)
    usual = POINTS_PER_RANGE if isinstance(spec, Mapping) else spec
    levels = [_levels(space, i, named.get(gene.name or ""), usual) for i, gene in enumerate(space.genes)]
    at_least = math.prod(len(own) for own, gene in zip(levels, space.genes, strict=True) if not gene.conditions)
    points = [] if at_least > LARGEST_GRID else list(islice(_index_points(space, levels), LARGEST_GRID + 1))
    if max(at_least, len(points)) > LARGEST_GRID:
        raise ValueError(f"The grid has more than {LARGEST_GRID:,} points. Give `grid` fewer values.")
    return [genome for _, genome in sorted(points)]


def shuffle_grid(points: Sequence[Genome]) -> list[int]:
    """Return the indices of `points` in a fixed pseudorandom order, so that every prefix is a uniform sample."""
    indices = sorted(range(len(points)), key=points.__getitem__)
    return [indices[row] for row in np.random.default_rng(0).permutation(len(points))]


def _index_points(space: Space, levels: list[Sequence[float]]) -> Iterator[tuple[tuple[int, ...], Genome]]:
    """Yield each point after its sort key: the index of its dict, then its index in `levels` for each sorted name."""
    positions = sorted(range(len(space)), key=lambda position: space.genes[position].name or "")
    indices: list[defaultdict[float | None, list[int]]] = [defaultdict(list) for _ in levels]
    for gene_indices, gene_levels in zip(indices, levels, strict=True):
        for index, level in enumerate([None, *islice(gene_levels, LARGEST_GRID + 1)]):  # None: the gene is inactive
            gene_indices[level].append(index)
    for genome in space.settings([[level for level in own if level is not None] for own in indices]):
        masked = space.masked(genome)
        for key in product(*(indices[position][masked[position]] for position in positions)):
            yield key, genome


def _check_values(space: Space, name: str, wanted: object) -> None:
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        return check_count(f"The grid's number of points for {name!r}", wanted, least=2)
    values = list(wanted)
    if not values:
        raise ValueError(f"The grid has no values for {name!r}.")
    for value in values:
        if not any(_genes_of(space, i, [value]) for i, gene in enumerate(space.genes) if gene.name == name):
            raise ValueError(f"The grid's value {value!r} for {name!r} is outside the space.")
    return None


def _levels(space: Space, position: int, wanted: int | Sequence[Any] | None, usual: int) -> Sequence[float]:
    parameter = space.genes[position].parameter
    if isinstance(wanted, Iterable):
        return _genes_of(space, position, wanted)
    count, levels = wanted or usual, parameter.levels()
    if wanted is None and isinstance(parameter, Choice):
        return parameter.get_listed_genes()
    if levels and len(levels) <= count:
        return levels
    steps = np.linspace(0, 1, min(count, LARGEST_GRID + 1))
    return np.unique(space.from_unit(steps[:, None].repeat(len(space), axis=1))[:, position]).tolist()


def _genes_of(space: Space, position: int, values: Iterable[Any]) -> list[float]:
    """In a list of dicts, a value may belong to only one of the parameters of its name."""
    genes = []
    for value in values:
        with suppress(ValueError):
            genes.append(space.genes[position].parameter.gene(value))
    return list(dict.fromkeys(genes))
