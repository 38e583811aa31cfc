"""Training rows as bit-packed columns, and the matching of rules against them.

A set of rows is an array of 64-bit words. All the rows of a word have one class and one weight, so any
weighted count is a population count and a dot product.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from islands.rules.genome import Layout, RuleSet, as_flags

Words = NDArray[np.uint64]
Floats = NDArray[np.float64]

WORD = 64
CACHE_BYTES = 2**25
MOST_EXACT_WEIGHTS = 32
WEIGHTS_PER_DOUBLING = 8


class Examples(NamedTuple):
    """`codes` has a row per example: for each attribute, the number of its value."""

    codes: NDArray[np.uint8]
    labels: NDArray[np.intp]
    weights: Floats

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Examples:
        return Examples(self.codes[rows], self.labels[rows], self.weights[rows])

    def merged(self) -> Examples:
        """Equal rows become one. The result is sorted, so the order of the user's rows cannot matter."""
        table = np.ascontiguousarray(np.hstack([self.labels.astype("<u4")[:, None].view(np.uint8), self.codes]))
        _, firsts, groups = np.unique(table.view(f"V{table.shape[1]}").ravel(), return_index=True, return_inverse=True)
        return self.take(firsts)._replace(weights=sums(groups, self.weights))


class Tally(NamedTuple):
    """The rows that each rule decides, with the default last, and the weight of those decided wrongly."""

    decided: Words
    wrong: float


class Rows:
    def __init__(self, examples: Examples, layout: Layout, weight_of_class: Floats) -> None:
        self.layout = layout
        self.classes = len(weight_of_class)
        slots, self.labels, weights = _seat(examples)
        self.weights = weights * weight_of_class[self.labels]
        self._codes = np.zeros((len(layout.fields), len(self.labels) * WORD), dtype=np.uint8)
        self._codes[:, slots] = examples.codes.T
        self.everyone = _pack(np.bincount(slots, minlength=len(self.labels) * WORD) > 0)
        self.with_value = self.everyone & np.vstack(
            [_pack(codes == np.arange(f.width)[:, None]) for codes, f in zip(self._codes, layout.fields, strict=True)]
        )
        self.total = self.weigh(self.everyone)
        entries = min(2**13, CACHE_BYTES // self.everyone.nbytes)
        self.meeting = lru_cache(entries)(self._meeting)
        self.matching = lru_cache(entries)(self._matching)
        self.tally = lru_cache(entries // 16)(self._tally)

    def weigh(self, rows: Words) -> float:
        return float(np.bitwise_count(rows) @ self.weights)

    def by_class(self, rows: Words) -> Floats:
        return sums(self.labels, np.bitwise_count(rows) * self.weights, self.classes)

    def misjudged(self, rule_set: RuleSet) -> Words:
        return np.bitwise_or.reduce(self.tally(rule_set).decided * self._disagreement(rule_set))

    def draw(self, rows: Words, rng: np.random.Generator) -> tuple[NDArray[np.uint8], int]:
        """The codes and the class of one of `rows`, drawn by weight."""
        running = (np.bitwise_count(rows) * self.weights).cumsum()
        word = int(running.searchsorted(rng.random() * running[-1], side="right"))
        seats = as_flags(int(rows[word]), WORD).nonzero()[0]
        return self._codes[:, word * WORD + seats[rng.integers(len(seats))]], int(self.labels[word])

    def _meeting(self, attribute: int, mask: int) -> Words:
        values = self.with_value[self.layout.span(attribute)]
        return np.bitwise_or.reduce(values[as_flags(mask, len(values))])

    def _matching(self, allowed: int) -> Words:
        rows = self.everyone
        for condition in self.layout.conditions(allowed):
            rows = rows & self.meeting(*condition)
        return rows

    def _tally(self, rule_set: RuleSet) -> Tally:
        matches = np.array([*(self.matching(rule.allowed) for rule in rule_set.rules), self.everyone])
        decided = np.bitwise_or.accumulate(matches)
        decided[1:] = decided[1:] ^ decided[:-1]
        return Tally(decided, self.weigh(np.bitwise_or.reduce(decided * self._disagreement(rule_set))))

    def _disagreement(self, rule_set: RuleSet) -> NDArray[np.bool_]:
        return np.array([*(rule.label for rule in rule_set.rules), rule_set.default])[:, None] != self.labels


def sums(groups: NDArray[np.intp], weights: Floats, count: int = 0) -> Floats:
    return np.bincount(groups, weights, count).astype(float, copy=False)


def stratify(examples: Examples, count: int, rng: np.random.Generator) -> list[Examples]:
    """Deal the examples out into `count` strata, each with the same share of every class."""
    # A row that stands for many repeats has a share in every stratum.
    shared = examples.weights >= count
    order = np.lexsort((rng.random(len(shared)), examples.labels, shared))
    turns = np.argsort(order) % count
    divided = examples._replace(weights=np.where(shared, examples.weights / count, examples.weights))
    return [divided.take(shared | (turns == stratum)) for stratum in range(count)]


def _seat(examples: Examples) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Each row's bit, and each word's class and weight."""
    weights = examples.weights
    if len(np.unique(weights)) > MOST_EXACT_WEIGHTS:
        # Each weight needs words of its own. Rounding changes none by more than 4.5%.
        weights = np.exp2(np.round(np.log2(weights) * WEIGHTS_PER_DOUBLING) / WEIGHTS_PER_DOUBLING)
    order = np.lexsort((weights, examples.labels))
    labels, weights = examples.labels[order], weights[order]
    firsts = np.flatnonzero(np.r_[True, (labels[1:] != labels[:-1]) | (weights[1:] != weights[:-1])])
    sizes = np.diff(firsts, append=len(order))
    words = -(-sizes // WORD)
    slots = np.empty_like(order)
    slots[order] = np.arange(len(order)) + np.repeat((words.cumsum() - words) * WORD - firsts, sizes)
    return slots, labels[firsts].repeat(words), weights[firsts].repeat(words)


def _pack(flags: NDArray[np.bool_]) -> Words:
    return np.packbits(flags, axis=-1, bitorder="little").view("<u8")
