"""The operators that never look at the data: random rule sets, and the flip of a bit."""

from __future__ import annotations

import numpy as np

from islands.evolution.codec import Batch
from islands.rules.genome import BitRule, RuleSet, as_batch, as_mask

FIRST_RULES = 15
# With even odds, a rule over more than a few attributes would match no row.
CHANCE_OF_ONE = 0.9


def random_rule_sets(n: int, rng: np.random.Generator, width: int, classes: int, default: int) -> Batch:
    def rule() -> BitRule:
        return BitRule(as_mask(rng.random(width) < CHANCE_OF_ONE), int(rng.integers(classes)))

    return as_batch(RuleSet(tuple(rule() for _ in range(FIRST_RULES)), default) for _ in range(n))


def flip_bit(rule_sets: Batch, rng: np.random.Generator, width: int) -> Batch:
    """Flip one condition bit in each rule set, and never a class."""

    def flipped(rule_set: RuleSet) -> RuleSet:
        if not rule_set.rules:
            return rule_set
        place, bit = divmod(int(rng.integers(len(rule_set.rules) * width)), width)
        allowed, label = rule_set.rules[place]
        return rule_set.spliced(place, place + 1, BitRule(allowed ^ 1 << bit, label))

    return as_batch(map(flipped, rule_sets))
