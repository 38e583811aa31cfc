"""The two presets, and the checks on what a user lays over them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from islands.rules.fitness import FITNESSES
from islands.validation import check_count, is_number

# A value's number is held in a byte, and one is kept for "missing".
MOST_BINS = 255


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`informed` picks everything that looks at the data: supervised bins, smoothing, `moves`, simplification."""

    informed: bool
    fitness: str
    population_size: int
    generations: int
    patience: int | None
    bins: int
    strata: int | None
    crossover_rate: float
    mutation_rate: float
    max_rules: int = 100
    simplicity: float = 1.0

    def __post_init__(self) -> None:
        for name in ("generations", "patience", "strata", "max_rules"):
            check_count(name, getattr(self, name))
        check_count("population_size", self.population_size, least=2)
        check_count("bins", self.bins, least=2)
        if self.bins > MOST_BINS:
            raise ValueError(f"bins must be at most {MOST_BINS}, not {self.bins}.")
        if not isinstance(self.fitness, str) or self.fitness not in FITNESSES:
            raise ValueError(f"Unknown fitness={self.fitness!r}. Use {', '.join(map(repr, FITNESSES))}.")
        if not (is_number(self.simplicity) and 0 < self.simplicity < math.inf):
            raise ValueError(f"simplicity must be a positive number, not {self.simplicity!r}.")


PRESETS = {
    "default": Settings(
        informed=True,
        fitness="entropy",
        population_size=24,
        generations=200,
        patience=15,
        bins=48,
        strata=None,
        crossover_rate=0.3,
        mutation_rate=1.0,
    ),
    "slides": Settings(
        informed=False,
        fitness="mdl",
        population_size=300,
        generations=100,
        patience=None,
        bins=5,
        strata=2,
        crossover_rate=0.6,
        mutation_rate=0.6,
    ),
}


def settings_for(preset: str, **given: Any) -> Settings:
    """An option that is None keeps the preset's value."""
    if not isinstance(preset, str) or preset not in PRESETS:
        raise ValueError(f"Unknown preset={preset!r}. Use {' or '.join(map(repr, PRESETS))}.")
    return replace(PRESETS[preset], **{name: value for name, value in given.items() if value is not None})
