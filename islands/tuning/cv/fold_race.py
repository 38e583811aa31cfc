"""Builds the racing rule for a list of cross-validation splits."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from islands.guidance.racing import FoldRace
from islands.tuning.cv.validation import Split

# Folds are homogeneous if the smallest has this fraction of the largest's rows, both to train on and to test on.
MIN_SIZE_RATIO = 0.75
MIN_TEST_ROWS = 15
# Heterogeneous folds must have tested about this many rows before a candidate is pruned.
MIN_SCORED_ROWS = 30
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def build_fold_race(splits: Sequence[Split], opening: int = 0) -> FoldRace | None:
    """Return the race for `splits`, or None if there is only one."""
    if len(splits) < 2:
        return None
    train_sizes, test_sizes = np.array([[len(train), len(test)] for train, test in splits]).T
    has_equal_sizes = all(sizes.min() >= MIN_SIZE_RATIO * sizes.max() for sizes in (train_sizes, test_sizes))
    if has_equal_sizes and test_sizes.min() >= MIN_TEST_ROWS and not all(map(_is_chronological, splits)):
        return FoldRace(len(splits), 1.0, opening)
    min_steps = min(math.ceil(MIN_SCORED_ROWS / max(1, test_sizes.mean())), math.ceil(len(splits) / 2))
    return FoldRace(len(splits), 1.0, order=_order_folds(np.lexsort((-test_sizes, train_sizes))), min_steps=min_steps)


def _is_chronological(split: Split) -> bool:
    """Whether all training rows precede the test rows. A rolling window has equal sizes, but its data drift."""
    train, test = split
    return bool(len(train) and len(test) and np.max(train) < np.min(test))


def _order_folds(indices_by_size: np.ndarray) -> list[int]:
    """The fold with the fewest training rows, which is the cheapest and the likeliest to fail, then that with the most.

    The others follow in a low-discrepancy sequence, so that every prefix is representative, even of sorted rows.
    """
    first, *middle, last = indices_by_size.tolist()
    positions = np.argsort(np.argsort((0.5 + GOLDEN_RATIO * np.arange(len(middle))) % 1))
    return [first, last, *(middle[position] for position in positions)]
