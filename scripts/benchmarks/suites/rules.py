"""Ten-fold accuracy, rule count and fit time of `RuleSetClassifier`, RIPPER and a pruned decision tree.

A run's seed is the index of its fold.
"""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from ..harness.definitions import Benchmark, Metrics, Results, Run, Task, TunerSpec
from ..harness.tables import format_tuner_table
from ..problems.rule_fold import RuleFold

FOLD_COUNT = 10
TABLES = {
    "tuning": ("tic-tac-toe", "mushroom", "balance-scale", "heart", "adult"),
    "held-out": ("german-credit", "vehicle", "segment", "phoneme"),
}


class RuleTask(Task):
    table: str
    stratum_count: int = 2
    row_multiplier: int = 1
    fold_count: int = FOLD_COUNT

    @property
    def data_files(self) -> list[str]:
        return [f"data/{self.table}.csv"]

    def accepts_tuner(self, tuner: TunerSpec) -> bool:
        # An enlarged table only measures how the fit time of islands grows.
        return self.row_multiplier == 1 or tuner.name == "islands"

    def measure(self, run: Run) -> Metrics:
        table = pd.read_csv(run.data_directory / self.data_files[0])
        splits = list(StratifiedKFold(self.fold_count, shuffle=True, random_state=0).split(table, table.iloc[:, -1]))
        fold = RuleFold(run.seed, table, *splits[run.seed], self.stratum_count)
        return run.tuner.load_function()(self._enlarge_fold(fold) if self.row_multiplier > 1 else fold)

    def _enlarge_fold(self, fold: RuleFold) -> RuleFold:
        """Repeat the training rows of adult. Two columns are perturbed, because exact duplicates would cost nothing."""
        rng = np.random.default_rng(0)
        train = fold.table.iloc[fold.train_rows.repeat(self.row_multiplier)].copy()
        train["age"] += rng.integers(-2, 3, len(train))
        train["fnlwgt"] = rng.permutation(train["fnlwgt"].to_numpy())
        table = pd.concat([train, fold.table.iloc[fold.test_rows]], ignore_index=True)
        return replace(fold, table=table, train_rows=np.arange(len(train)), test_rows=np.arange(len(train), len(table)))


def format_report(results: Results, baseline: str | None) -> str:
    def format_cell(runs: list[Metrics]) -> str:
        accuracy, rule_count, seconds = (
            fmean(run[key] for run in runs) for key in ("accuracy", "rule_count", "seconds")
        )
        suffix = f" ({len(runs)} of {FOLD_COUNT} folds)" if len(runs) < FOLD_COUNT else ""
        return f"{100 * accuracy:.2f} / {rule_count:.1f} / {seconds:.2f}{suffix}"

    return format_tuner_table(results, "Test accuracy in % / rules / seconds per fit", format_cell)


BENCHMARK = Benchmark(
    tasks=[
        *(
            RuleTask(name, name, 4 if name == "mushroom" else 2, group=group, max_seed_count=FOLD_COUNT)
            for group, names in TABLES.items()
            for name in names
        ),
        RuleTask("adult-x10", "adult", row_multiplier=10, group="large", max_seed_count=1),
    ],
    toy_tasks=[RuleTask("toy", "heart", max_seed_count=FOLD_COUNT)],
    tuners=[
        TunerSpec("islands", "islands", "fit_rules", reuses_process=True),
        TunerSpec("slides", "islands", "fit_rules", {"preset": "slides"}, reuses_process=True),
        # Weka reports wall time, which the JVM's compiler threads would inflate on a single core.
        TunerSpec("ripper", "weka", "fit_rules", reuses_process=True, core_count=2),
        TunerSpec("tree", "sklearn", "fit_pruned_tree", reuses_process=True),
    ],
    seed_count=FOLD_COUNT,
    format_report=format_report,
)
