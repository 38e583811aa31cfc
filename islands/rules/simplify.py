"""Taking away what a rule set does not need."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from islands.rules.fitness import Fitness
from islands.rules.genome import BitRule, RuleSet
from islands.rules.informed_operators import Moves
from islands.rules.packed_rows import Rows


def delete_idle_rules(rule_set: RuleSet, rows: Rows, least: int) -> RuleSet:
    """Drop the rules that decide no row, from the last one up, while more than `least` are left."""
    idle = np.flatnonzero(~rows.tally(rule_set).decided[:-1].any(axis=1)).tolist()
    for place in idle[::-1][: max(0, len(rule_set.rules) - least)]:
        rule_set = rule_set.spliced(place, place + 1)
    return rule_set


def simplify(rule_set: RuleSet, rows: Rows, fitness: Fitness, moves: Moves) -> RuleSet:
    """Drop rules and conditions, and refit rules and classes, for as long as that lowers the cost."""

    def merit(candidate: RuleSet) -> tuple[float, int]:
        return round(fitness.cost(candidate, rows), 9), len(candidate.rules)

    while merit(better := min(_neighbours(rule_set, rows, moves), key=merit)) < merit(rule_set):
        rule_set = better
    return rule_set


def _neighbours(rule_set: RuleSet, rows: Rows, moves: Moves) -> Iterator[RuleSet]:
    *majorities, default = (int(rows.by_class(decided).argmax()) for decided in rows.tally(rule_set).decided)
    yield rule_set._replace(default=default)
    for place, (allowed, label) in enumerate(rule_set.rules):
        yield rule_set.spliced(place, place + 1)
        yield RuleSet(rule_set.rules[:place], label)
        yield rule_set.spliced(place, place + 1, BitRule(allowed, majorities[place]))
        for attribute, _ in rows.layout.conditions(allowed):
            yield rule_set.spliced(place, place + 1, BitRule(rows.layout.without(allowed, attribute), label))
        yield from moves.refits(rule_set, place)
