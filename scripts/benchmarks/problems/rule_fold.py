"""One train and test split of a table, for a rule learner."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..harness.definitions import Metrics


@dataclass(frozen=True)
class RuleFold:
    index: int
    table: pd.DataFrame  # The last column is the target.
    train_rows: np.ndarray
    test_rows: np.ndarray
    stratum_count: int  # For `preset="slides"`.

    def evaluate_model(self, model: Any, count_rules: Callable[[], int]) -> Metrics:
        train, test = self.table.iloc[self.train_rows], self.table.iloc[self.test_rows]
        start_time = time.process_time()
        model.fit(train.iloc[:, :-1], train.iloc[:, -1])
        seconds = time.process_time() - start_time
        accuracy = float(model.score(test.iloc[:, :-1], test.iloc[:, -1]))
        return {"accuracy": accuracy, "rule_count": int(count_rules()), "seconds": seconds}
