"""A space turns genomes into parameters and back, and maps them to the unit cube."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from islands.space.distributions import Distribution
from islands.space.genes import Gene, SpaceSpec, read_genes
from islands.space.guard import ChoiceGuard
from islands.space.parameters import Choice, Parameter
from islands.space.snapshot import is_stateless

__all__ = ["Genes", "Genome", "Params", "Space", "SpaceSpec"]

Params = dict[str, Any]
Genome = tuple[float, ...]
Genes = NDArray[np.float64]
"""A batch of genomes: the last axis runs over the genes."""

SMALL_SPACE = 20_000


class Space:
    """>>> Space({"kernel": ["rbf", "poly"], "depth": range(2, 9)}).decode((1.0, 0.0))
    {'kernel': 'poly', 'depth': 2}

    An inactive gene keeps a value, which is inherited and comes back when the gene is active again.
    """

    def __init__(self, spec: SpaceSpec) -> None:
        self._lay_out(read_genes(spec))

    def replacing(self, parameters: Mapping[int, Parameter]) -> Space:
        """A copy with other parameters at these positions, under the same names and conditions."""
        space = object.__new__(Space)
        space._lay_out([replace(g, parameter=parameters.get(i, g.parameter)) for i, g in enumerate(self.genes)])
        return space

    def _lay_out(self, genes: list[Gene]) -> None:
        self.genes = genes
        self.names = list(dict.fromkeys(gene.name for gene in self.genes if gene.name is not None))
        parameters = [gene.parameter for gene in self.genes]
        self.low, self.high = np.array([parameter.bounds() for parameter in parameters], dtype=float).T
        self.ordered = np.array([parameter.ordered for parameter in parameters])
        self.discrete = np.array([parameter.levels() is not None for parameter in parameters])
        self.conditional = any(gene.conditions for gene in self.genes)
        self.sigmas = np.array([parameter.sigma for parameter in parameters], dtype=float)  # NaN where unset
        self.log = np.array([getattr(parameter, "log", False) for parameter in parameters], dtype=bool)
        self._log = np.flatnonzero(self.log)
        self._distributions = {i: p.quantiles for i, p in enumerate(parameters) if p.quantiles is not None}
        # Half a step beyond each end gives the end values of a discrete gene their full share.
        self._start = self._warp(self.low - self.discrete / 2)
        self._width = self._warp(self.high + self.discrete / 2) - self._start

    def __len__(self) -> int:
        return len(self.genes)

    def sample(self, count: int, rng: np.random.Generator) -> Genes:
        return self.from_unit(rng.random((count, len(self))))

    def to_unit(self, genomes: Genes) -> Genes:
        """Positions from 0 to 1, on each gene's own scale."""
        unit = (self._warp(genomes) - self._start) / self._width
        for index, distribution in self._distributions.items():
            unit[..., index] = distribution.to_unit(genomes[..., index])
        return unit

    def from_unit(self, unit: Genes) -> Genes:
        """Valid genomes, even from positions outside the cube."""
        genomes = self._start + unit.clip(0, 1) * self._width
        genomes[..., self._log] = np.exp(genomes[..., self._log])
        for index, distribution in self._distributions.items():
            genomes[..., index] = distribution.from_unit(unit[..., index])
        return self.repair(np.where(unit <= 0, self.low, np.where(unit >= 1, self.high, genomes)))

    def shifted(self, genomes: Genes, steps: Genes) -> Genes:
        """`steps` are in the units of `sigma`. A discrete gene's move is rounded away from zero."""
        moves = np.where(self.log, genomes * (10 ** steps.clip(-30, 30) - 1), steps)
        moves = np.where(self.discrete, np.sign(moves) * np.ceil(abs(moves)), moves)
        return (genomes + moves).clip(self.low, self.high)

    def repair(self, genomes: Genes) -> Genes:
        if np.isnan(genomes).any():
            raise ValueError("An operator in the toolbox produced a gene that is NaN.")
        genomes = np.where(self.discrete, np.rint(genomes), genomes).clip(self.low, self.high)
        for index, distribution in self._distributions_with_gaps.items():
            genomes[..., index] = distribution.move_to_support(genomes[..., index])
        return genomes

    def active(self, genomes: Genes) -> NDArray[np.bool_]:
        active = np.ones(genomes.shape, dtype=bool)
        for index, gene in enumerate(self.genes):
            for condition in gene.conditions:
                allowed = (genomes[..., condition.parent, None] == condition.allowed).any(axis=-1)
                active[..., index] &= active[..., condition.parent] & allowed
        return active

    def masked(self, genome: Genome) -> list[float | None]:
        """One genome, with None for its inactive genes."""
        masked: list[float | None] = []
        for gene, value in zip(self.genes, genome, strict=True):
            masked.append(value if _is_active(gene, masked) else None)
        return masked

    def key(self, genome: Genome) -> Hashable:
        """Equal for genomes that differ only in inactive genes."""
        return tuple(self.masked(genome)) if self.conditional else genome

    def decode(self, genome: Genome) -> Params:
        values = self.masked(genome) if self.conditional else genome
        return {
            gene.name: gene.parameter.value(value)
            for gene, value in zip(self.genes, values, strict=True)
            if value is not None and gene.name is not None
        }

    def encode(self, params: Mapping[str, Any]) -> Genome:
        """Raises ValueError, naming the parameter, for a point outside the space."""
        if unknown := [name for name in params if name not in self.names]:
            raise ValueError(f"{unknown[0]!r} is not a parameter of the space")
        first = self.genes[0]
        if first.name is not None:
            return self._encode(params, [])
        problems = []
        for branch in first.parameter.levels() or ():
            try:
                return self._encode(params, [float(branch)])
            except ValueError as error:
                problems.append(f"in dict {branch}, {error}")
        raise ValueError("; ".join(problems))

    def settings(self, levels: Sequence[Iterable[float]] | None = None) -> Iterator[Genome]:
        """Every distinct genome of a finite space, or every one that takes its genes from `levels`."""
        levels = levels or [gene.parameter.levels() or () for gene in self.genes]
        partial: list[Iterator[list[float | None]]] = [iter([[]])]
        while partial:
            masked = next(partial[-1], None)
            if masked is None:
                partial.pop()
            elif len(masked) == len(self):
                yield self._filled(masked)
            else:
                partial.append(self._extensions(masked, levels[len(masked)]))

    @cached_property
    def guard(self) -> ChoiceGuard:
        """Decoded parameters go through it on their way to user code."""
        choices = ((g.name, g.parameter.options) for g in self.genes if g.name and isinstance(g.parameter, Choice))
        names = (
            name for name, options in choices if not (isinstance(options, range) or all(map(is_stateless, options)))
        )
        return ChoiceGuard(list(dict.fromkeys(names)))

    @cached_property
    def _distributions_with_gaps(self) -> dict[int, Distribution]:
        return {i: p for i, p in self._distributions.items() if isinstance(p, Distribution) and p.has_gaps}

    @cached_property
    def finite(self) -> bool:
        return bool(self.discrete.all())

    @cached_property
    def small_settings(self) -> list[Genome] | None:
        """Every distinct genome, if there are few enough to list."""
        unconditional = (gene.parameter.levels() or () for gene in self.genes if not gene.conditions)
        if not self.finite or math.prod(map(len, unconditional)) > SMALL_SPACE:
            return None
        settings = list(islice(self.settings(), SMALL_SPACE + 1))
        return settings if len(settings) <= SMALL_SPACE else None

    def _extensions(self, masked: list[float | None], levels: Iterable[float]) -> Iterator[list[float | None]]:
        if _is_active(self.genes[len(masked)], masked):
            return ([*masked, float(level)] for level in levels)
        return iter([[*masked, None]])

    def _encode(self, params: Mapping[str, Any], masked: list[float | None]) -> Genome:
        used = set()
        for gene in self.genes[len(masked) :]:
            if not _is_active(gene, masked):
                masked.append(None)
                continue
            if gene.name is None or gene.name not in params:
                raise ValueError(f"{gene.name!r} is missing")
            try:
                masked.append(gene.parameter.gene(params[gene.name]))
            except ValueError as error:
                raise ValueError(f"for {gene.name!r}, {error}") from None
            used.add(gene.name)
        if inactive := [name for name in params if name not in used]:
            raise ValueError(f"{inactive[0]!r} is given, but is not active at this point")
        return self._filled(masked)

    def _filled(self, masked: list[float | None]) -> Genome:
        return tuple(centre if value is None else value for value, centre in zip(masked, self.centre, strict=True))

    @cached_property
    def centre(self) -> list[float]:
        return self.from_unit(np.full(len(self), 0.5)).tolist()

    def _warp(self, genomes: Genes) -> Genes:
        warped = genomes.astype(float)
        warped[..., self._log] = np.log(warped[..., self._log])
        return warped


def _is_active(gene: Gene, earlier: list[float | None]) -> bool:
    return all(earlier[condition.parent] in condition.allowed for condition in gene.conditions)
