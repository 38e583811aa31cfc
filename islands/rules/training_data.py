"""The training data of one fit: encoded for the search, and at hand to describe the rules that it finds."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from islands.rules import inputs
from islands.rules.attributes import encode
from islands.rules.conditions import Condition
from islands.rules.genome import Layout, RuleSet
from islands.rules.model import Rule, RuleList, deciding_rules, probabilities
from islands.rules.packed_rows import Examples
from islands.rules.settings import Settings
from islands.runs.fingerprint import Fingerprint, digest


class Training:
    def __init__(self, table: pd.DataFrame, y: Any, sample_weight: Any, class_weight: Any, settings: Settings) -> None:
        self.classes, labels = inputs.read_labels(y, len(table))
        weights = inputs.read_weights(sample_weight, len(table))
        counted = weights > 0
        self._columns = inputs.columns(table if counted.all() else table[counted])
        self._weights, labels = weights[counted], labels[counted]
        repeats = inputs.as_repeats(self._weights)
        self.weight_of_class = inputs.class_weights(class_weight, self.classes, labels, repeats)
        self._attributes, codes = [], []
        for name, column in self._columns.items():
            attribute, values = encode(name, column, labels, repeats, settings)
            if values.min() < values.max():
                self._attributes.append(attribute)
                codes.append(values.astype(np.uint8))
        self.layout = Layout([attribute.field for attribute in self._attributes])
        self.examples = Examples(np.array(codes, dtype=np.uint8).reshape(len(codes), len(labels)).T, labels, repeats)
        self.totals = np.bincount(labels, repeats, len(self.classes)) * self.weight_of_class

    @property
    def is_trivial(self) -> bool:
        """With one class, or no column that varies, the default rule is all there is."""
        return not self._attributes or int(np.count_nonzero(self.totals)) < 2

    def fingerprint(self) -> Fingerprint:
        return {
            "X": digest([list(self._columns), repr(self._attributes), self.examples.codes]),
            "y": digest([self.classes.tolist(), self.examples.labels]),
            "the weights": digest([self._weights, self.weight_of_class]),
        }

    def describe(self, rule_set: RuleSet) -> RuleList:
        tests, labels = self._decode(rule_set)
        shape = len(tests), len(self.classes)
        cells = np.ravel_multi_index((deciding_rules(tests, self._columns), self.examples.labels), shape)
        counts, repeats = (
            np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
            for weights in (self._weights, self.examples.weights)
        )
        return RuleList(
            Rule(
                conditions,
                self.classes.tolist()[label],
                float(count.sum()),
                float(count[label] / count.sum()) if count.any() else None,
                probabilities(evidence, self.totals / self.totals.sum(), label),
            )
            for conditions, label, count, evidence in zip(
                tests, labels, counts, repeats * self.weight_of_class, strict=True
            )
        )

    def _decode(self, rule_set: RuleSet) -> tuple[list[tuple[Condition, ...]], list[int]]:
        """Leaves out the rules that no row could ever match or reach."""
        tests, labels, default = [], [], rule_set.default
        for allowed, label in rule_set.rules:
            if not (conditions := self.layout.conditions(allowed)):
                default = label
                break
            if all(mask for _, mask in conditions):
                tests.append(tuple(self._attributes[attribute].condition(mask) for attribute, mask in conditions))
                labels.append(label)
        return [*tests, ()], [*labels, default]
