"""Removes the rules and conditions of a rare class that chance explains.

The fitness discounts the bits of a rule, and one row of a rare class saves many bits, so a few rows that share some
values by chance can pay for a rule. Here a rule's terms are tested at their full description length, which corrects
for the number of rules that the search could have chosen.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import lgamma, log, log2
from operator import and_
from typing import NamedTuple

import numpy as np

from islands.rules.fitness import condition_bits
from islands.rules.genome import BitRule, RuleSet
from islands.rules.packed_rows import Floats, Rows, Words

# Row counts relative to the largest class: in the whole table, and among the rows that reach the rule.
MAX_RARE_RATIO = 0.3
MAX_LOCAL_RARE_RATIO = 0.5
SIGNIFICANCE_BITS = -log2(0.05)
# Nearby thresholds select nearly the same rows, so a column offers only about this many independent ones.
EFFECTIVE_THRESHOLD_COUNT = 8


class _Term(NamedTuple):
    """A condition of a rule, one bound of an interval, or the negation of an earlier rule. `rows` satisfy it."""

    rows: Words
    bits: float
    # The bits of a rule with only this condition. A negation sets them all.
    allowed: int = -1
    negated_rule: BitRule | None = None


class RareRuleFilter:
    """`rows` are the real training rows. `simplicity` below 1 lowers the evidence that a rule needs."""

    def __init__(self, rows: Rows, class_weights: Floats, simplicity: float) -> None:
        self._rows = rows
        self._class_weights = np.where(class_weights > 0, class_weights, 1)
        self._bit_scale = min(1.0, simplicity)

    def remove_insignificant_rules(self, rule_set: RuleSet) -> RuleSet:
        counts = self._count_by_class(self._rows.everyone)
        is_rare = counts < MAX_RARE_RATIO * counts.max()
        index = len(rule_set.rules)
        while index >= 0 and rule_set.rules:
            if is_rare[_get_label(rule_set, index)] and (pruned := self._prune_rule(rule_set, index)) != rule_set:
                rule_set = self._remove_redundant_rules(pruned)
                index = len(rule_set.rules)
            else:
                index -= 1
        return rule_set

    def _prune_rule(self, rule_set: RuleSet, index: int) -> RuleSet:
        """Remove the rule if its class is a minority under its significant terms, or else its unjustified terms."""
        label = _get_label(rule_set, index)
        reaching, terms = self._build_terms(rule_set, index)
        counts = self._count_by_class(reaching)
        if counts[label] >= MAX_LOCAL_RARE_RATIO * counts.max():
            return rule_set
        if not self._is_majority(reaching, self._select_terms(reaching, terms, label, SIGNIFICANCE_BITS), label):
            return _remove_rule(rule_set, index)
        # A term of a real rule only has to pay for its description.
        selected = self._select_terms(reaching, terms, label, 0.0)
        if not self._is_majority(reaching, selected, label):
            return rule_set
        if index < len(rule_set.rules):
            allowed = reduce(and_, (term.allowed for term in selected), self._rows.layout.anything)
            rule_set = rule_set.spliced(index, index + 1, BitRule(allowed, label))
        # Another rule of the class may need the same exceptions.
        if [*(rule.label for rule in rule_set.rules), rule_set.default].count(label) > 1:
            return rule_set
        dropped = {term.negated_rule for term in terms} - {term.negated_rule for term in selected}
        return rule_set._replace(rules=tuple(rule for rule in rule_set.rules if rule not in dropped))

    def _is_majority(self, reaching: Words, terms: list[_Term], label: int) -> bool:
        weights = self._rows.by_class(_intersect_terms(reaching, terms))
        # With class_weight="balanced", the classes tie in the whole table up to rounding.
        return bool(weights[label] > np.delete(weights, label).max() * (1 + 1e-9))

    def _build_terms(self, rule_set: RuleSet, index: int) -> tuple[Words, list[_Term]]:
        """Return the rows that reach the rule, and its terms.

        An earlier rule is a term if it only makes an exception to the rules of this class.
        """
        rows, label = self._rows, _get_label(rule_set, index)
        other_rules = tuple(rule for rule in rule_set.rules if rule.label != label)
        without_class = RuleSet(other_rules, rule_set.default)
        if rule_set.default == label and other_rules:
            without_class = _remove_rule(without_class, len(other_rules))
        necessary_rules = self._remove_redundant_rules(without_class).rules
        reaching, exceptions = rows.everyone, []
        for rule in rule_set.rules[:index]:
            if rule.label == label or rule in necessary_rules:
                reaching = reaching & ~rows.matching(rule.allowed)
            else:
                exceptions.append(rule)
        terms = self._build_condition_terms(rule_set.rules[index].allowed) if index < len(rule_set.rules) else []
        negations = [self._negate_terms(self._build_condition_terms(rule.allowed)) for rule in exceptions]
        for position, exception in enumerate(exceptions):
            matched = _intersect_terms(reaching, [*terms, *negations[:position], *negations[position + 1 :]])
            negations[position] = self._negate_exception(exception, matched, reaching, label)
        return reaching, terms + negations

    def _negate_exception(self, rule: BitRule, matched: Words, reaching: Words, label: int) -> _Term:
        """Negate `rule` without the conditions that cost more bits than they add evidence."""

        def compute_net_bits(terms: list[_Term]) -> float:
            negation = self._negate_terms(terms)
            evidence_bits = self._compute_evidence_bits(matched & negation.rows, reaching, label)
            return evidence_bits - self._bit_scale * negation.bits

        exception = self._build_condition_terms(rule.allowed)
        while len(exception) > 1:
            shorter = max(_list_subsets(exception), key=compute_net_bits)
            if compute_net_bits(shorter) < compute_net_bits(exception):
                break
            exception = shorter
        return self._negate_terms(exception)._replace(negated_rule=rule)

    def _negate_terms(self, terms: list[_Term]) -> _Term:
        return _Term(~_intersect_terms(self._rows.everyone, terms), sum(term.bits for term in terms))

    def _build_condition_terms(self, allowed: int) -> list[_Term]:
        layout, fields, terms = self._rows.layout, self._rows.layout.fields, []
        for attribute, mask in layout.conditions(allowed):
            field = fields[attribute]
            if field.ordered:
                bits = log2(2 * len(fields) * min(field.ordered, EFFECTIVE_THRESHOLD_COUNT))
            else:
                bits = condition_bits(field, mask, len(fields))
            for part in _split_interval(mask, field.ordered):
                term_allowed = layout.with_mask(layout.anything, attribute, part)
                terms.append(_Term(self._rows.meeting(attribute, part), bits, term_allowed))
        return terms

    def _select_terms(self, reaching: Words, terms: list[_Term], label: int, extra_bits: float) -> list[_Term]:
        """Drop each group of terms whose evidence is below its description length plus `extra_bits`.

        The groups come from backward elimination, because terms can be insignificant together but not alone.
        """
        matched, total_bits = _intersect_terms(reaching, terms), sum(term.bits for term in terms)

        def compute_margin(subset: list[_Term]) -> float:
            required_bits = total_bits - sum(term.bits for term in subset) + extra_bits
            evidence_bits = self._compute_evidence_bits(matched, _intersect_terms(reaching, subset), label)
            return evidence_bits - self._bit_scale * required_bits

        subset = terms
        while subset:
            subset = min(_list_subsets(subset), key=compute_margin)
            if compute_margin(subset) < 0:
                return self._select_terms(reaching, subset, label, extra_bits)
        return terms

    def _compute_evidence_bits(self, sample: Words, population: Words, label: int) -> float:
        """Return -log2 of the hypergeometric probability of the excess of `label` in `sample`, or 0 without one."""
        drawn, available = self._count_by_class(sample), self._count_by_class(population)
        if drawn[label] * available.sum() <= available[label] * drawn.sum():
            return 0.0
        return (
            _compute_log2_binomial(available.sum(), drawn.sum())
            - _compute_log2_binomial(available[label], drawn[label])
            - _compute_log2_binomial(available.sum() - available[label], drawn.sum() - drawn[label])
        )

    def _count_by_class(self, rows: Words) -> Floats:
        """Class weights change the cost of an error, and add no evidence."""
        return self._rows.by_class(rows) / self._class_weights

    def _remove_redundant_rules(self, rule_set: RuleSet) -> RuleSet:
        """Remove the rules without which the same training rows are misclassified."""
        misclassified = self._rows.misjudged(rule_set)
        for index in reversed(range(len(rule_set.rules))):
            shorter = _remove_rule(rule_set, index)
            if np.array_equal(self._rows.misjudged(shorter), misclassified):
                rule_set = shorter
        return rule_set


def _get_label(rule_set: RuleSet, index: int) -> int:
    return rule_set.rules[index].label if index < len(rule_set.rules) else rule_set.default


def _remove_rule(rule_set: RuleSet, index: int) -> RuleSet:
    """Without the default rule, the last rule becomes the default."""
    if index < len(rule_set.rules):
        return rule_set.spliced(index, index + 1)
    return RuleSet(rule_set.rules[:-1], rule_set.rules[-1].label)


def _split_interval(mask: int, bin_count: int) -> list[int]:
    """Return a mask for each bound of a two-sided interval, since one of them alone can be due to chance."""
    all_bins = (1 << bin_count) - 1
    if not (bins := mask & all_bins):
        return [mask]
    below, above = (bins & -bins) - 1, all_bins & -(1 << bins.bit_length())
    return [mask | below, mask | above] if below and above else [mask]


def _list_subsets(terms: list[_Term]) -> list[list[_Term]]:
    """Return `terms` without each one in turn."""
    return [[*terms[:index], *terms[index + 1 :]] for index in range(len(terms))]


def _intersect_terms(rows: Words, terms: Sequence[_Term]) -> Words:
    return reduce(np.bitwise_and, (term.rows for term in terms), rows)


def _compute_log2_binomial(total: float, chosen: float) -> float:
    return (lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)) / log(2)
