"""`IslandFeatureSelector` and sklearn-genetic-opt's `GAFeatureSelectionCV`, both with their default settings.

Both use the same three folds of three quarters of a table. The other rows are the test set.
"""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn import clone
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from ..harness.definitions import Benchmark, Metrics, Run, Task, TunerSpec
from ..harness.tables import build_metrics_formatter, format_mean

COLUMNS = {
    "seconds": ("Seconds", ".0f"),
    "score": ("Score", ".3f"),
    "feature_count": ("Features", ".1f"),
    "test_score": ("Test score", ".3f"),
}


class FeatureTask(Task):
    source: str | Mapping[str, int]  # A CSV file, "breast-cancer", or the arguments of `make_classification`.
    estimator: Any
    scoring: str
    fold_count: int = 3

    @property
    def data_files(self) -> list[str]:
        return [self.source] if str(self.source).endswith(".csv") else []

    def measure(self, run: Run) -> Metrics:
        create_selector, (X, y) = run.tuner.load_function(), self._load_data(run)
        X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=run.seed)
        X, X_test = map(StandardScaler().fit(X).transform, (X, X_test))
        options = {"cv": StratifiedKFold(self.fold_count, shuffle=True, random_state=run.seed), "scoring": self.scoring}
        start_time = time.perf_counter()
        mask = create_selector(self.estimator, run.seed, **options).fit(X, y).get_support()
        return {
            "seconds": time.perf_counter() - start_time,
            "score": cross_val_score(self.estimator, X[:, mask], y, **options).mean(),
            "feature_count": int(mask.sum()),
            "test_score": get_scorer(self.scoring)(clone(self.estimator).fit(X[:, mask], y), X_test[:, mask], y_test),
        }

    def _load_data(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        if self.data_files:
            table = pd.read_csv(run.data_directory / self.source)
            return pd.get_dummies(table.iloc[:, :-1]).to_numpy(float), pd.factorize(table.iloc[:, -1])[0]
        if self.source == "breast-cancer":
            return load_breast_cancer(return_X_y=True)
        return make_classification(**self.source, n_redundant=0, random_state=0)


BENCHMARK = Benchmark(
    tasks=[
        FeatureTask(
            "10-in-200", {"n_samples": 800, "n_features": 200, "n_informative": 10}, KNeighborsClassifier(), "accuracy"
        ),
        FeatureTask("german-credit", "data/german-credit.csv", RidgeClassifier(), "roc_auc"),
        FeatureTask("breast-cancer", "breast-cancer", LogisticRegression(), "accuracy"),
    ],
    toy_tasks=[FeatureTask("toy", {"n_samples": 80, "n_features": 4}, RidgeClassifier(), "accuracy")],
    tuners=[
        TunerSpec("islands", "islands", "create_selector", preload=["islands:IslandFeatureSelector"]),
        TunerSpec("genetic", "genetic", "create_selector"),
    ],
    seed_count=3,
    format_report=build_metrics_formatter(COLUMNS, aggregate=format_mean),
)
