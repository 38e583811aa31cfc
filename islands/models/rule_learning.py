"""The work of `islands rules`: judge rules on rows that they never saw, then learn from all rows and save."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from islands.exceptions import RunFolderError, format_message
from islands.models import persistence
from islands.models.dataset import Source
from islands.models.scoring import baseline
from islands.models.splits import Rows, Split
from islands.models.target import Choice, Task
from islands.rules.classifier import RuleSetClassifier
from islands.runs.fingerprint import digest
from islands.runs.naming import run_dir_for
from islands.runs.run_directory import RunFolder
from islands.runtime.ranks.backoff import say
from islands.runtime.ranks.rank_group import Team
from islands.runtime.summary import Summary


class RuleLearning:
    """Made on the root, which alone reads the user's file, and then run by every rank."""

    def __init__(
        self,
        source: Source,
        settings: Mapping[str, Any],
        folds: int | None,
        test_size: float | None,
        run_dir: Path | None,
    ) -> None:
        self._dataset = source.read(Choice(Task.CLASSIFICATION, "rules predict classes"))
        self._labels = np.array(self._dataset.target.classes)[self._dataset.target.y]
        self._settings = settings
        self._tests = self._dataset.splitter.tests(folds, test_size, settings["random_state"])
        self._problem = self._dataset.fingerprint() | {"the options or the seed": digest(dict(settings))}
        self._run_dir = run_dir or run_dir_for(f"{source.data.stem}-rules", self._problem)
        persistence.require_room(self._run_dir, self._problem)
        if RunFolder(self._run_dir).manifest():
            raise RunFolderError(
                format_message("The run folder {} holds a search. Choose another {run_dir}.", self._run_dir)
            )
        # Now, so that a folder that cannot be written costs no fit.
        self._run_dir.mkdir(parents=True, exist_ok=True)
        if not os.access(self._run_dir, os.W_OK):
            raise RunFolderError(f"Cannot write to the run folder {self._run_dir}.")

    def run(self, team: Team, quiet: bool) -> Summary:
        dataset = self._dataset
        if team.is_root and not quiet:
            say(f"learning rules from {len(dataset.X):,} rows, and then again without the test rows")
        model = self._fit(np.arange(len(dataset.X)))
        team.on_root(lambda: persistence.save(self._run_dir, model, dataset, self._problem))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the first fit has given them
            scores = [self._accuracies(test) for test in self._tests]
        accuracies, balanced = zip(*scores, strict=True)
        return dataset.facts() | {
            "run_dir": str(self._run_dir),
            "model_file": str(self._run_dir / persistence.RULES),
            "rules": str(model.rules_).splitlines(),
            "scoring": "accuracy",
            "seed": self._settings["random_state"],
            "test_rows": sum(len(test.test) for test in self._tests),
            "test_score": fmean(accuracies),
            "test_scores": accuracies,
            "balanced_test_score": fmean(balanced),
            "majority_test_score": fmean(baseline("accuracy", dataset.target, test) for test in self._tests),
        }

    def _fit(self, rows: Rows) -> RuleSetClassifier:
        return RuleSetClassifier(**self._settings).fit(self._dataset.X.iloc[rows], self._labels[rows])

    def _accuracies(self, split: Split) -> list[float]:
        model, X, y = self._fit(split.train), self._dataset.X.iloc[split.test], self._labels[split.test]
        return [float(get_scorer(name)(model, X, y)) for name in ("accuracy", "balanced_accuracy")]
