"""The aligned crossover of rule lists, for two parents or more."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from islands.evolution.codec import Batch
from islands.rules.genome import BitRule, RuleSet, as_batch

Cut = tuple[int, int]
"""A rule's place in its list, and how many of its condition bits lie before the cut."""


def aligned(parents: Batch, rng: np.random.Generator, offsets: Sequence[int]) -> Batch:
    """Cut each of `a` parents `a` times, at the same `offsets` within rules, but in any of its rules.

    Child `j` takes segment `i` from parent `(i + j) mod a`, which for two parents is two-point crossover.
    Children differ in length, and stay well formed.
    """
    children = (child for group in parents.tolist() for child in _cross(group, rng, offsets))
    return as_batch(children).reshape(parents.shape)


def exchange(parents: Sequence[RuleSet], cuts: Sequence[Sequence[Cut]]) -> list[RuleSet]:
    """`cuts` are each parent's, in order. A class comes after its rule's bits, and the default after all rules."""
    bounds = [[(0, 0), *own, (len(parent.rules), 0)] for parent, own in zip(parents, cuts, strict=True)]
    children = []
    for first in range(len(parents)):
        rules, begun = [], 0
        for segment in range(len(cuts[0]) + 1):
            donor = (first + segment) % len(parents)
            (place, offset), (last_place, last_offset) = bounds[donor][segment : segment + 2]
            for rule in parents[donor].rules[place:last_place]:
                rules.append(BitRule(begun | rule.allowed >> offset << offset, rule.label) if offset else rule)
                begun = offset = 0
            if last_offset:
                begun |= parents[donor].rules[last_place].allowed & (1 << last_offset) - (1 << offset)
        children.append(RuleSet(tuple(rules), parents[donor].default))
    return children


def _cross(parents: list[RuleSet], rng: np.random.Generator, offsets: Sequence[int]) -> list[RuleSet]:
    lengths = [len(parent.rules) for parent in parents]
    if not all(lengths):
        return parents
    draws = rng.random((len(parents) + 1, len(parents))).tolist()
    leading = sorted(
        (int(place * lengths[0]), offsets[int(offset * len(offsets))]) for place, offset in zip(*draws[:2], strict=True)
    )
    chosen = [offset for _, offset in leading]
    # Where an offset is smaller than the one before, the cut must lie in a later rule.
    skips = np.cumsum([0, *(later < earlier for earlier, later in pairwise(chosen))]).tolist()
    if skips[-1] >= min(lengths):
        chosen, skips = sorted(chosen), [0] * len(parents)
    places = [[place for place, _ in leading]]
    for length, own in zip(lengths[1:], draws[2:], strict=True):
        places.append([int(draw * (length - skips[-1])) + skip for draw, skip in zip(sorted(own), skips, strict=True)])
    return exchange(parents, [list(zip(own, chosen, strict=True)) for own in places])
