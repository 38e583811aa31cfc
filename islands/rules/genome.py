"""Rules as bits: a bit per value of each attribute, set if the rule allows that value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from deap import base
from numpy.typing import NDArray

from islands.evolution.codec import Batch, ObjectCodec


class BitRule(NamedTuple):
    allowed: int
    label: int


class RuleSet(NamedTuple):
    """The first rule that matches a row decides it, and `default` is the class of the rows left over."""

    rules: tuple[BitRule, ...]
    default: int

    def spliced(self, start: int, stop: int, *rules: BitRule) -> RuleSet:
        return RuleSet((*self.rules[:start], *rules, *self.rules[stop:]), self.default)


class Field(NamedTuple):
    """One attribute's bits. The first `ordered` stand for intervals, and one more after them for "missing"."""

    width: int
    ordered: int = 0

    @property
    def anything(self) -> int:
        return (1 << self.width) - 1


class Layout:
    """Where each attribute's bits lie in a rule. A mask is one attribute's bits, shifted down to bit 0."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = fields
        *self.starts, self.width = accumulate((field.width for field in fields), initial=0)
        self.anything = (1 << self.width) - 1
        self.attribute_of = [attribute for attribute, field in enumerate(fields) for _ in range(field.width)]
        self.conditions = lru_cache(2**13)(self._conditions)

    def with_mask(self, allowed: int, attribute: int, mask: int) -> int:
        start = self.starts[attribute]
        return allowed & ~(self.fields[attribute].anything << start) | mask << start

    def without(self, allowed: int, attribute: int) -> int:
        return self.with_mask(allowed, attribute, self.fields[attribute].anything)

    def span(self, attribute: int) -> slice:
        return slice(self.starts[attribute], self.starts[attribute] + self.fields[attribute].width)

    def _conditions(self, allowed: int) -> tuple[tuple[int, int], ...]:
        """The attributes that a rule restricts, each with its mask."""
        found = []
        barred = allowed ^ self.anything
        while barred:
            attribute = self.attribute_of[barred.bit_length() - 1]
            start = self.starts[attribute]
            found.append((attribute, barred >> start ^ self.fields[attribute].anything))
            barred &= (1 << start) - 1
        return tuple(reversed(found))


def as_flags(mask: int, width: int) -> NDArray[np.bool_]:
    octets = np.frombuffer(mask.to_bytes(-(-width // 8), "little"), dtype=np.uint8)
    return np.unpackbits(octets, count=width, bitorder="little").view(bool)


def as_mask(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def as_batch(rule_sets: Iterable[RuleSet]) -> Batch:
    return np.fromiter(rule_sets, dtype=object)


class _Cost(base.Fitness):
    weights = (-1.0,)


class _Individual(list[BitRule]):
    def __init__(self, rule_set: RuleSet) -> None:
        super().__init__(rule_set.rules)
        self.default = rule_set.default
        self.fitness = _Cost()


class RuleSetCodec(ObjectCodec):
    """Stock DEAP operators see a list of rules. `prune` is applied to every new rule set."""

    def __init__(self, prune: Callable[[RuleSet], RuleSet]) -> None:
        super().__init__(_Individual)
        self._prune = prune

    def repair(self, batch: Batch) -> Batch:
        return as_batch(map(self._prune, batch))

    def individuals(self, batch: Batch, *, copy: bool) -> list[Any]:
        return super().individuals(batch, copy=True)

    def from_individuals(self, individuals: Sequence[Any], sources: Sequence[Batch]) -> Batch:
        return as_batch(RuleSet(tuple(individual), individual.default) for individual in individuals)
