"""Search spaces: parameter types, conditions, and their encoding as genomes."""

from islands.space.parameters import Categorical, Integer, Ordinal, Real
from islands.space.space import Genes, Genome, Params, Space, SpaceSpec

__all__ = ["Categorical", "Genes", "Genome", "Integer", "Ordinal", "Params", "Real", "Space", "SpaceSpec"]
