"""Genomes as a surrogate sees them."""

from __future__ import annotations

import numpy as np

from islands.space import Genes, Space

# Past this many choices, some share a column: the cost must not grow with the length of a list.
COLUMNS_PER_GENE = 64


class Features:
    """An ordered gene is its position from 0 to 1, and an unordered one is one-hot. Inactive ones are level."""

    def __init__(self, space: Space) -> None:
        self._space = space
        widths = np.where(space.ordered, 1, np.minimum(space.high + 1, COLUMNS_PER_GENE)).astype(np.intp)
        self.gene_of = np.arange(len(space)).repeat(widths)
        self._choice_of = np.concatenate([np.arange(width) for width in widths])
        self._is_ordered = space.ordered[self.gene_of]

    def __call__(self, genomes: Genes) -> Genes:
        active = self._space.active(genomes)
        positions = np.where(active, self._space.to_unit(genomes), 0.5)
        choices = np.where(active & ~self._space.ordered, genomes, -1).astype(np.intp)
        choices[choices > 0] %= COLUMNS_PER_GENE
        one_hot = (choices[:, self.gene_of] == self._choice_of) * np.sqrt(0.5)
        return np.where(self._is_ordered, positions[:, self.gene_of], one_hot)
