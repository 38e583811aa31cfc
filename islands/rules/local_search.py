"""Local search on one rule: of all the ways to set, change or drop one condition, take the best."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from islands.rules.fitness import condition_bits
from islands.rules.genome import Field, Layout, RuleSet
from islands.rules.packed_rows import Floats, Rows, Words

MOST_STEPS = 12
NEGLIGIBLE = 1e-6


class Stakes(NamedTuple):
    """The rows whose outcome depends on whether a rule matches them, and for each word what a match gains."""

    rows: Words
    worth: Floats

    @classmethod
    def of(cls, others: RuleSet, place: int, label: int, rows: Rows, *, pure: bool = False) -> Stakes:
        """For a rule of class `label` that would be put at `place` among `others`.

        Taking a third class's rows that are misjudged anyway costs nothing now, but hides them from later
        rules. With `pure` they count as lost.
        """
        reaching = np.bitwise_or.reduce(rows.tally(others).decided[place:])
        wrong, own = rows.misjudged(others), rows.labels == label
        return cls(
            reaching & np.where(own, wrong, reaching if pure else ~wrong), np.where(own, rows.weights, -rows.weights)
        )

    def wary(self, caution: float) -> Stakes:
        """Losses count `caution` times."""
        return Stakes(self.rows, np.where(self.worth < 0, self.worth * caution, self.worth))

    def won_and_lost(self, matched: Words) -> tuple[float, float]:
        worth = np.bitwise_count(self.rows & matched) * self.worth
        won = float(np.maximum(worth, 0).sum())
        return won, won - float(worth.sum())


class Climber:
    """Searches the conditions on `attributes`. `price` is the gain that a bit of description must bring."""

    def __init__(self, layout: Layout, attributes: list[int]) -> None:
        self._layout = layout
        spans = [layout.span(attribute) for attribute in attributes]
        bits = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        self._bits = slice(None) if len(bits) == layout.width else bits
        self._searched = set(attributes)
        ordered = [a for a in attributes if layout.fields[a].ordered]
        unordered = [a for a in attributes if not layout.fields[a].ordered]
        self._kinds = [kind(layout, own) for kind, own in ((_Intervals, ordered), (_Subsets, unordered)) if own]

    def climb(self, allowed: int, stakes: Stakes, price: float, rows: Rows) -> int:
        for _ in range(MOST_STEPS):
            if (better := self.step(allowed, stakes, price, rows)) == allowed:
                break
            allowed = better
        return allowed

    def step(
        self, allowed: int, stakes: Stakes, price: float, rows: Rows, keep: NDArray[np.uint8] | None = None
    ) -> int:
        """The best neighbour, or `allowed` if none is better. It goes on matching the row whose codes are `keep`."""
        layout = self._layout
        conditions = [condition for condition in layout.conditions(allowed) if condition[0] in self._searched]
        matched = stakes.rows & rows.matching(allowed)
        # For each value, the gain from its rows that meet the conditions on all the other attributes.
        gains = np.zeros(layout.width + 1)
        gains[:-1][self._bits] = np.bitwise_count(rows.with_value[self._bits] & matched) @ stakes.worth
        present = np.full(len(layout.fields), np.bitwise_count(matched) @ stakes.worth)
        for attribute, mask in conditions:
            span, others = layout.span(attribute), rows.matching(layout.without(allowed, attribute))
            gains[span] = np.bitwise_count(rows.with_value[span] & (others & stakes.rows)) @ stakes.worth
            present[attribute] -= price * condition_bits(layout.fields[attribute], mask, len(layout.fields))
        if keep is not None:
            bonus = 2 * np.abs(gains).sum()
            gains[np.add(layout.starts, keep)] += bonus
            present += bonus
        gain, attribute, mask = max(kind.best(gains, present, price) for kind in self._kinds)
        return layout.with_mask(allowed, attribute, mask) if gain > NEGLIGIBLE else allowed


def _padded_bits(layout: Layout, attributes: list[int], widths: list[int]) -> NDArray[np.intp]:
    """A row of bit numbers for each attribute, padded with the one past the last, whose gain is zero."""
    steps = np.arange(max(widths))
    starts = np.array([layout.starts[attribute] for attribute in attributes])
    return np.where(steps < np.array(widths)[:, None], starts[:, None] + steps, layout.width)


def _lowest(count: int) -> int:
    return (1 << count) - 1


class _Subsets:
    """The best condition on an unordered attribute allows its `k` most gainful values, for some `k`."""

    def __init__(self, layout: Layout, attributes: list[int]) -> None:
        fields = [layout.fields[attribute] for attribute in attributes]
        self._attributes = np.array(attributes)
        self._bits = _padded_bits(layout, attributes, [field.width for field in fields])
        self._padding = np.where(self._bits == layout.width, np.inf, 0)
        self._costs = np.zeros(self._bits.shape)
        for costs, field in zip(self._costs, fields, strict=True):
            costs[: field.width] = [
                condition_bits(field, _lowest(k + 1), len(layout.fields)) for k in range(field.width)
            ]

    def best(self, gains: Floats, present: Floats, price: float) -> tuple[float, int, int]:
        losses = self._padding - gains[self._bits]
        net = np.sort(losses).cumsum(axis=1) + price * self._costs + present[self._attributes, None]
        row, last = divmod(int(net.argmin()), net.shape[1])
        mask = sum(1 << value for value in losses[row].argsort()[: last + 1].tolist())
        return -net[row, last], int(self._attributes[row]), mask


class _Intervals:
    """The best condition on an ordered attribute allows one stretch of values, and perhaps the missing ones."""

    def __init__(self, layout: Layout, attributes: list[int]) -> None:
        self._fields = fields = [layout.fields[attribute] for attribute in attributes]
        self._attributes = np.array(attributes)
        self._bits = _padded_bits(layout, attributes, [field.ordered for field in fields])
        self._missing = np.array(
            [
                layout.starts[a] + f.ordered if f.width > f.ordered else layout.width
                for a, f in zip(attributes, fields, strict=True)
            ]
        )
        self._naming = condition_bits(Field(2, 2), 0, len(layout.fields))
        # The cost of an end at each edge between values. The outer edges are free.
        edges, ordered = np.arange(self._bits.shape[1] + 1), np.array([field.ordered for field in fields])[:, None]
        self._ends = np.where((edges > 0) & (edges < ordered), np.log2(ordered), 0)

    def best(self, gains: Floats, present: Floats, price: float) -> tuple[float, int, int]:
        below = np.zeros(self._ends.shape)
        gains[self._bits].cumsum(axis=1, out=below[:, 1:])
        ends, missing = price * self._ends, gains[self._missing]
        starting = below + ends
        stretches = below - ends - np.minimum.accumulate(starting, axis=1)
        restricted = stretches.max(axis=1) + np.maximum(missing - price, 0) - price * self._naming
        unrestricted = below[:, -1] + missing
        net = np.maximum(restricted, unrestricted) - present[self._attributes]
        row = int(net.argmax())
        mask = self._fields[row].anything
        if restricted[row] > unrestricted[row]:
            stop = int(stretches[row].argmax())
            start = int(starting[row, : stop + 1].argmin())
            mask = _lowest(stop) - _lowest(start) | int(missing[row] > price) << self._fields[row].ordered
        return net[row], int(self._attributes[row]), mask
