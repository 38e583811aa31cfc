"""The fitted model: an ordered list of rules, which predicts, and prints, with nothing else to go on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from islands.rules.conditions import Condition, show_value
from islands.rules.inputs import Name, Value
from islands.rules.packed_rows import Floats


@dataclass(frozen=True)
class Rule:
    """`coverage` counts the training rows that the rule decides, and `precision` is the share that it gets right.

    `probabilities` follow the order of the classes. The default rule has no conditions.
    """

    conditions: tuple[Condition, ...]
    prediction: Value
    coverage: float
    precision: float | None
    probabilities: tuple[float, ...]

    def __str__(self) -> str:
        test = f"IF {' AND '.join(map(str, self.conditions))} THEN" if self.conditions else "ELSE"
        # Rounded down, so that 100% means no mistake at all.
        precision = "" if self.precision is None else f", precision {math.floor(self.precision * 1000 + 1e-9) / 10:g}%"
        return f"{test} {show_value(self.prediction)}  [coverage {self.coverage:.10g}{precision}]"


class RuleList(tuple[Rule, ...]):
    """The first rule that matches a row decides it. The last is the default rule."""

    def __str__(self) -> str:
        return "\n".join(
            f"{place}: {'ELSE ' * bool(place and rule.conditions)}{rule}" for place, rule in enumerate(self)
        )

    __repr__ = __str__


def deciding_rules(tests: Sequence[Sequence[Condition]], columns: dict[Name, pd.Series]) -> NDArray[np.intp]:
    """For each row, the place of the first of `tests` whose conditions all hold."""
    matches = np.ones((len(tests), len(next(iter(columns.values())))), dtype=bool)
    for matched, conditions in zip(matches, tests, strict=True):
        for condition in conditions:
            matched &= condition.holds(columns[condition.column])
    return matches.argmax(axis=0)


def probabilities(evidence: Floats, prior: Floats, label: int) -> tuple[float, ...]:
    """The classes' shares of a rule's rows, smoothed by one row spread as `prior`. `label` is always likeliest."""
    shares = evidence + prior
    shares[label] = max(shares[label], np.delete(shares, label).max(initial=0) * (1 + 1e-9))
    return tuple((shares / shares.sum()).tolist())
