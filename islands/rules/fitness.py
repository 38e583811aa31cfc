"""What a rule set costs: the bits that describe it, and the bits that describe its mistakes. Less is better."""

from __future__ import annotations

from functools import lru_cache
from math import comb, log2

from islands.rules.genome import Field, Layout, RuleSet
from islands.rules.packed_rows import Rows

# The default fitness. A rule costs more than its conditions, since readers count rules.
RULE_BITS = 10.0
BASE_WEIGHT = 0.48
FEW_ROWS, MANY_ROWS = 100, 1000
GROWTH = 0.4

# GAssist's adaptive weight.
FIRST_SHARE_OF_THEORY = 0.075
RELAXATION = 0.9
RELAXATION_DELAY = 10


class Fitness:
    """Minimum description length: `weight` times the theory's bits, plus the exceptions' bits."""

    def __init__(self, layout: Layout, simplicity: float) -> None:
        self.layout = layout
        self.weight = simplicity
        self._rule_bits = lru_cache(2**13)(self.rule_bits)

    def cost(self, rule_set: RuleSet, rows: Rows) -> float:
        return self.theory_weight(rows) * self.theory_bits(rule_set) + self.exception_bits(rule_set, rows)

    def theory_bits(self, rule_set: RuleSet) -> float:
        return sum([self._rule_bits(rule.allowed) for rule in rule_set.rules])

    def theory_weight(self, rows: Rows) -> float:
        return self.weight

    def rule_bits(self, allowed: int) -> float:
        raise NotImplementedError

    def exception_bits(self, rule_set: RuleSet, rows: Rows) -> float:
        raise NotImplementedError

    def calibrate(self, first: list[RuleSet], rows: Rows) -> None:
        """Sees the first population before it is scored."""

    def relax(self, stalled: int) -> bool:
        """Told for how many generations there has been no new best. Returns whether the costs changed."""
        return False


class EntropyMdl(Fitness):
    """Mistakes are coded by their entropy, so that fitting noise saves almost nothing."""

    def theory_weight(self, rows: Rows) -> float:
        # With a fixed weight a tiny table could afford no rule, and a huge one ever more, for ever smaller gains.
        return self.weight * BASE_WEIGHT * min(1, rows.total / FEW_ROWS) * max(1, rows.total / MANY_ROWS) ** GROWTH

    def rule_bits(self, allowed: int) -> float:
        fields = self.layout.fields
        return RULE_BITS + sum(
            condition_bits(fields[a], mask, len(fields)) for a, mask in self.layout.conditions(allowed)
        )

    def exception_bits(self, rule_set: RuleSet, rows: Rows) -> float:
        wrong, blind = rows.tally(rule_set).wrong / rows.total, 1 - 1 / rows.classes
        if wrong >= blind:  # past blind guessing, the entropy would fall again
            return rows.total * (log2(rows.classes) + wrong - blind)
        return rows.total * (wrong * log2((rows.classes - 1) / wrong) - (1 - wrong) * log2(1 - wrong)) if wrong else 0.0

    def price(self, wrong: float, rows: Rows) -> float:
        """The weight of the mistakes that a bit of theory must save, where `wrong` are being made."""
        odds = (rows.classes - 1) * max(rows.total - wrong, 1) / (wrong + 1)
        return self.theory_weight(rows) / max(1.0, log2(odds))


class AdaptiveMdl(Fitness):
    """GAssist's fitness, whose weight starts high and falls whenever the search stalls."""

    def rule_bits(self, allowed: int) -> float:
        masks = dict(self.layout.conditions(allowed))
        return sum(run_bits(masks.get(a, field.anything), field.width) for a, field in enumerate(self.layout.fields))

    def exception_bits(self, rule_set: RuleSet, rows: Rows) -> float:
        row_bits = log2(max(rows.total, 2))
        return row_bits + _wrong_or_unmatched(rule_set, rows) * (row_bits + log2(rows.classes))

    def calibrate(self, first: list[RuleSet], rows: Rows) -> None:
        best = min(first, key=lambda rule_set: self.exception_bits(rule_set, rows))
        if best.rules:
            theory = self.theory_bits(best) * rows.classes / len(best.rules)
            share = FIRST_SHARE_OF_THEORY
            self.weight *= share * self.exception_bits(best, rows) / ((1 - share) * theory)

    def relax(self, stalled: int) -> bool:
        due = stalled >= RELAXATION_DELAY
        self.weight *= RELAXATION if due else 1
        return due


class SquaredAccuracy(Fitness):
    """GABIL's fitness, which sets no price on rules."""

    def rule_bits(self, allowed: int) -> float:
        return 0.0

    def exception_bits(self, rule_set: RuleSet, rows: Rows) -> float:
        return -((1 - _wrong_or_unmatched(rule_set, rows) / rows.total) ** 2)


FITNESSES: dict[str, type[Fitness]] = {"entropy": EntropyMdl, "mdl": AdaptiveMdl, "accuracy": SquaredAccuracy}


def run_bits(mask: int, width: int) -> float:
    return log2(width) + 1 + (1 + _changes(mask, width)) * log2(width)


@lru_cache(2**14)
def condition_bits(field: Field, mask: int, attributes: int) -> float:
    """Names the attribute, and then its thresholds, or the shorter of the lists of values in and values out."""
    if mask == field.anything:
        return 0.0
    if field.ordered:
        thresholds = _changes(mask, field.ordered)
        return log2(attributes) + 1 + thresholds * log2(field.ordered) + (mask >> field.ordered)
    listed = min(mask.bit_count(), field.width - mask.bit_count())
    return log2(attributes) + log2(comb(field.width, listed)) + listed


def _changes(mask: int, width: int) -> int:
    return ((mask ^ mask >> 1) & (1 << width - 1) - 1).bit_count()


def _wrong_or_unmatched(rule_set: RuleSet, rows: Rows) -> float:
    tally = rows.tally(rule_set)
    return tally.wrong + rows.by_class(tally.decided[-1])[rule_set.default]
