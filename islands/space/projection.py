"""Finds the place in a space for settings that were made without regard to it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from islands.space.parameters import Choice, Parameter
from islands.space.space import Genome, Space
from islands.validation import is_number


class Projection(NamedTuple):
    """Of the genome's active parameters, `kept` have their setting, and `moved` could not keep it."""

    genome: Genome
    kept: int
    moved: int


def project(space: Space, settings: Mapping[str, Any], *, nearest: bool) -> Projection:
    """A setting that is missing or outside the space goes to the middle or, with `nearest`, a number to the nearest.

    Of a list of dicts it takes the one that keeps most.
    """
    genome, kept, moved = space.centre.copy(), [], []
    for position, gene in enumerate(space.genes):
        if gene.name is None or gene.name not in settings:
            continue
        try:
            genome[position] = gene.parameter.gene(settings[gene.name])
            kept.append(position)
        except ValueError:
            # A parameter that is now fixed has moved every point alike.
            moved += [position] * bool(space.low[position] < space.high[position])
            if nearest and is_number(settings[gene.name]):
                with suppress(ValueError):
                    genome[position] = _nearest(gene.parameter, settings[gene.name])
    first = space.genes[0]
    branches = [genome[0]] if first.name else map(float, first.parameter.levels() or ())
    projections = []
    for option in ((branch, *genome[1:]) for branch in branches):
        active = space.masked(option)
        projections.append(Projection(option, *(sum(active[p] is not None for p in group) for group in (kept, moved))))
    return max(projections, key=lambda projection: projection.kept)


def _nearest(parameter: Parameter, value: float) -> float:
    options = parameter.options if isinstance(parameter, Choice) else None
    if options is None or isinstance(options, range):
        low, high = parameter.bounds()
        gene = value if options is None else (value - options.start) / options.step
        gene = min(max(low, gene), high)
        return float(gene if parameter.levels() is None else round(gene))
    distances = ((abs(option - value), index) for index, option in enumerate(options) if is_number(option))
    return float(min((distance, index) for distance, index in distances if not math.isnan(distance))[1])
