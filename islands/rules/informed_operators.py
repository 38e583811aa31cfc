"""The operators that look at the data: rules grown around rows, and mutations that end in local search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from islands.evolution.codec import Batch
from islands.rules.fitness import EntropyMdl
from islands.rules.genome import BitRule, RuleSet, as_batch
from islands.rules.local_search import Climber, Stakes
from islands.rules.packed_rows import Rows

T = TypeVar("T")

# How many times a wrongly matched row counts. Caution finds pure rules, which pay only in company.
CAUTIONS = (1.0, 1.0, 2.0, 4.0, 16.0)
DEEPEST_GROWTH = 6
FAILED_SEEDS = 3
FEW_CLASSES = 3
ATTRIBUTES_AT_ONCE = 48


class Moves:
    """`rows` returns the rows in use just now."""

    def __init__(self, fitness: EntropyMdl, rows: Callable[[], Rows], most_rules: int) -> None:
        self._fitness = fitness
        self._layout = layout = fitness.layout
        self._rows = rows
        self._most_rules = most_rules
        # A wide table is searched a share at a time, which bounds the cost of a step.
        attributes, shares = range(len(layout.fields)), -(-len(layout.fields) // ATTRIBUTES_AT_ONCE)
        self._climbers = [Climber(layout, list(attributes[share::shares])) for share in range(shares)]
        self._odds = {
            self._add: 0.3,
            self._shake: 0.3,
            self._regrow: 0.15,
            self._remove: 0.15,
            self._reorder: 0.07,
            self._change_default: 0.03,
        }

    def population(self, n: int, rng: np.random.Generator) -> Batch:
        """Each rule set covers rows one rule after another. The classes take turns as the default."""
        defaults = np.argsort(-self._rows().by_class(self._rows().everyone), kind="stable").tolist()
        return as_batch(self.cover(RuleSet((), defaults[turn % len(defaults)]), rng) for turn in range(n))

    def mutate(self, rule_sets: Batch, rng: np.random.Generator) -> Batch:
        moves = list(self._odds)
        picks = rng.choice(len(moves), len(rule_sets), p=list(self._odds.values()))
        pairs = zip(picks, rule_sets, strict=True)
        return as_batch((moves[pick] if rule_set.rules else self._add)(rule_set, rng) for pick, rule_set in pairs)

    def refits(self, rule_set: RuleSet, place: int) -> list[RuleSet]:
        """The rule at `place` after local search, once for each share of the attributes."""
        others, rule = rule_set.spliced(place, place + 1), rule_set.rules[place]
        return [self._insert(others, place, rule, climber, self._price(rule_set)) for climber in self._climbers]

    def cover(self, rule_set: RuleSet, rng: np.random.Generator) -> RuleSet:
        """Append rules for as long as they pay."""
        caution, failures = _one_of(CAUTIONS, rng), 0
        while failures < max(FAILED_SEEDS, self._rows().classes) and len(rule_set.rules) < self._most_rules:
            longer = self._grow(rule_set, len(rule_set.rules), caution, rng)
            # By price, not by cost: the first rules for a rare default class leave it no better than guessing.
            bits = self._fitness.theory_bits(longer) - self._fitness.theory_bits(rule_set)
            saved = self._rows().tally(rule_set).wrong - self._rows().tally(longer).wrong
            rule_set, failures = (
                (longer, failures) if saved > bits * self._price(rule_set) else (rule_set, failures + 1)
            )
        return rule_set

    def _add(self, rule_set: RuleSet, rng: np.random.Generator) -> RuleSet:
        place = int(rng.integers(len(rule_set.rules) + 1))
        longer = self._grow(rule_set, place, _one_of(CAUTIONS, rng), rng)
        return self._refit_any(longer, rng) if rng.random() < 0.5 else longer

    def _regrow(self, rule_set: RuleSet, rng: np.random.Generator) -> RuleSet:
        place = int(rng.integers(len(rule_set.rules)))
        return self._grow(rule_set.spliced(place, place + 1), place, _one_of(CAUTIONS, rng), rng)

    def _shake(self, rule_set: RuleSet, rng: np.random.Generator) -> RuleSet:
        """Drop a condition and climb with some other caution, to leave a local optimum; then climb plainly."""
        place = int(rng.integers(len(rule_set.rules)))
        (allowed, label), others = rule_set.rules[place], rule_set.spliced(place, place + 1)
        rows, climber, price = self._rows(), _one_of(self._climbers, rng), self._price(rule_set)
        if conditions := self._layout.conditions(allowed):
            allowed = self._layout.without(allowed, _one_of(conditions, rng)[0])
        stakes = Stakes.of(others, place, label, rows)
        allowed = climber.step(allowed, stakes.wary(float(np.exp(rng.normal()))), price, rows)
        return others.spliced(place, place, BitRule(climber.climb(allowed, stakes, price, rows), label))

    def _remove(self, rule_set: RuleSet, rng: np.random.Generator) -> RuleSet:
        place = int(rng.integers(len(rule_set.rules)))
        return self._refit_any(rule_set.spliced(place, place + 1), rng)

    def _reorder(self, rule_set: RuleSet, rng: np.random.Generator) -> RuleSet:
        old, new = rng.integers(len(rule_set.rules), size=2).tolist()
        others, climber = rule_set.spliced(old, old + 1), _one_of(self._climbers, rng)
        return self._refit_any(self._insert(others, new, rule_set.rules[old], climber, self._price(rule_set)), rng)

    def _change_default(self, rule_set: RuleSet, rng: np.random.Generator) -> RuleSet:
        default = (rule_set.default + int(rng.integers(1, self._rows().classes))) % self._rows().classes
        rule_set = RuleSet(tuple(rule for rule in rule_set.rules if rule.label != default), default)
        return self._grow(rule_set, len(rule_set.rules), 1.0, rng)

    def _refit_any(self, rule_set: RuleSet, rng: np.random.Generator) -> RuleSet:
        if not rule_set.rules:
            return rule_set
        place = int(rng.integers(len(rule_set.rules)))
        others, climber = rule_set.spliced(place, place + 1), _one_of(self._climbers, rng)
        return self._insert(others, place, rule_set.rules[place], climber, self._price(rule_set))

    def _insert(self, others: RuleSet, place: int, rule: BitRule, climber: Climber, price: float) -> RuleSet:
        stakes = Stakes.of(others, place, rule.label, self._rows())
        allowed = climber.climb(rule.allowed, stakes, price, self._rows())
        return others.spliced(place, place, BitRule(allowed, rule.label))

    def _grow(self, others: RuleSet, place: int, caution: float, rng: np.random.Generator) -> RuleSet:
        """Add a rule at `place`, grown around a row that gets that far and is then misjudged."""
        rows, price = self._rows(), self._price(others)
        misjudged = rows.misjudged(others) & np.bitwise_or.reduce(rows.tally(others).decided[place:])
        if not misjudged.any():
            return others
        seed, label = rows.draw(misjudged, rng)
        # The more classes there are, the more rules are still to come.
        pure = rows.classes > FEW_CLASSES and rng.random() > FEW_CLASSES / rows.classes
        stakes, allowed = Stakes.of(others, place, label, rows, pure=pure), self._layout.anything
        for _ in range(rng.integers(2, DEEPEST_GROWTH + 1)):
            won, lost = stakes.won_and_lost(rows.matching(allowed))
            if not won or lost < won * 1e-9:
                break
            # With wins and losses in balance, any gain in precision is a step up, however rare the class.
            climber = _one_of(self._climbers, rng)
            narrower = climber.step(allowed, stakes.wary(won / lost), min(price, won / 100), rows, keep=seed)
            if not allowed & ~narrower:
                # No single condition helps, as with XOR. Half of the rows, drawn at random, break the tie.
                half = stakes._replace(rows=stakes.rows & rng.bit_generator.random_raw(len(stakes.rows)))
                narrower = climber.step(allowed, half.wary(2 * won / lost), min(price, won / 100), rows, keep=seed)
            allowed = narrower
        allowed = _one_of(self._climbers, rng).climb(allowed, stakes.wary(caution), price, rows)
        return others.spliced(place, place, BitRule(allowed, label))

    def _price(self, rule_set: RuleSet) -> float:
        return self._fitness.price(self._rows().tally(rule_set).wrong, self._rows())


def _one_of(options: Sequence[T], rng: np.random.Generator) -> T:
    return options[int(rng.random() * len(options))]
