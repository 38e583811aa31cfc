"""The work of `islands tune`: search, judge the result on rows that the search never saw, and save a model."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning, UndefinedMetricWarning
from sklearn.metrics import get_scorer
from threadpoolctl import threadpool_limits

from islands.models import persistence, scoring
from islands.models.completed_search import CompletedSearch
from islands.models.dataset import Source, format_task
from islands.models.model_choice import Models
from islands.models.model_resolution import Named, read_names
from islands.models.signal_handling import StopAtOnce
from islands.models.splits import Rows, Split
from islands.models.target import Choice, Task, task_of_scoring
from islands.runs.fingerprint import digest
from islands.runs.naming import run_dir_for
from islands.runs.run_directory import RunFolder
from islands.runtime import summary
from islands.runtime.ranks.backoff import say
from islands.runtime.ranks.rank_group import Team
from islands.runtime.result import Result
from islands.space import Space
from islands.tuning.search_cv import IslandSearchCV
from islands.tuning.space_file import read_space

# Below this many cells, threads cost more than they save.
FEWEST_CELLS_FOR_THREADS = 1_000_000


@dataclass(frozen=True)
class Request:
    """`search` holds arguments of `IslandSearchCV`."""

    source: Source
    models: Sequence[str]
    space_file: Path | None
    task: str | None
    scoring: str | None
    folds: int
    nested: bool
    test_size: float | None
    seed: int | None
    run_dir: Path | None
    quiet: bool
    until_perfect: bool
    search: Mapping[str, Any]


@dataclass(frozen=True)
class _Search:
    """`folds` count within `rows`."""

    rows: Rows
    folds: list[Split]

    def splits(self) -> list[Split]:
        return [Split(self.rows[train], self.rows[test]) for train, test in self.folds]


class Tuning:
    """Made on the root, which alone reads the user's files, and then run by every rank."""

    def __init__(self, request: Request) -> None:
        self._request = request
        named = read_names(request.models)
        space = read_space(request.space_file) if request.space_file else None
        if request.scoring:
            scoring.check_name(request.scoring)
        self._dataset = dataset = request.source.read(_chosen_task(request, named))
        self._scoring = request.scoring or scoring.DEFAULT_SCORING[dataset.target.task]
        self._seed = _seed(request)
        self._tests = dataset.splitter.tests(request.folds if request.nested else None, request.test_size, self._seed)
        # The first chooses the saved model. The last ones, one for each test, choose the models that are judged.
        searched = [np.arange(len(dataset.X))] * request.nested + [test.train for test in self._tests]
        self._searches = [_Search(r, dataset.splitter.take(r).folds(request.folds, self._seed)) for r in searched]
        splits = [*self._tests, *(split for search in self._searches for split in search.splits())]
        scoring.check_splits(self._scoring, dataset.target, splits)
        self._models = Models([name for name, _ in named], space, dataset, [s.train for s in splits], self._seed)
        self._problem = dataset.fingerprint() | self._models.fingerprint()
        self._problem |= {"the metric": digest(self._scoring), "the split into folds and test rows": digest(splits)}
        name = f"{request.source.data.stem}-{self._models.name.replace(':', '.').rpartition('.')[2]}"
        self.run_dir = request.run_dir or run_dir_for(name, self._problem)
        persistence.require_room(self.run_dir, self._problem)

    def run(self, team: Team, stop: StopAtOnce) -> summary.Summary:
        if team.is_root and not self._request.quiet:
            say(format_task(self._dataset.facts()))
        with _without_expected_warnings():
            searches = [self._describe_search(index) for index in range(len(self._searches))]
            results = [self._complete_search(team, index, search) for index, search in enumerate(searches)]
            judged = list(zip(results[-len(self._tests) :], self._tests, strict=True))
            models = self._models
            fits: list[Callable[[], Any]] = [
                partial(self._save, stop, results[0]),
                *(partial(self._score, stop, models.configured(result.best_params), test) for result, test in judged),
                *(partial(self._score, stop, models.untuned(result.best_params), test) for result, test in judged),
            ]
            with threadpool_limits(self._threads() or (1 if team.size > 1 else None)):
                _, *scores = _share_out(team, fits)
        for search in searches:
            team.on_root(search.remove_marker)
        tuned, default = scores[: len(judged)], scores[len(judged) :]
        return self.summarize(results[0]) | {
            "test_score": fmean(tuned),
            "default_test_score": fmean(default),
            "test_scores": tuned,
            "default_test_scores": default,
            "model_file": str(self.run_dir / persistence.PICKLE),
        }

    def summarize(self, result: Result) -> summary.Summary:
        """All that is known before the models are judged."""
        values = summary.summarize(result, self.run_dir, self._request.search["n_iter"]) | self._dataset.facts()
        best = values["best_params"]
        return values | {
            "model": None if best is None else self._models.chosen(best).name,
            "best_params": best and self._models.in_own_names(best),
            "scoring": self._scoring,
            "seed": self._seed,
            "folds": len(self._searches[0].folds),
            "nested": self._request.nested,
            "test_rows": sum(len(test.test) for test in self._tests),
            "cv_score": values["best_score"],
            **dict.fromkeys(("test_score", "default_test_score", "test_scores", "default_test_scores", "model_file")),
        }

    def _describe_search(self, index: int) -> CompletedSearch:
        limits = [self._request.until_perfect, *(self._request.search[n] for n in ("n_iter", "max_time", "patience"))]
        run_dir = self.run_dir / "nested" / str(index) if index else self.run_dir
        return CompletedSearch(run_dir, digest([self._problem, limits]))

    def _complete_search(self, team: Team, index: int, search: CompletedSearch) -> Result:
        """`--time` is per call, so without the marker a repeated command would search for as long again."""
        if team.on_root(search.has_marker):
            if team.is_root and not self._request.quiet:
                say(f"the search in {search.run_dir} has already ended")
            return team.everywhere(lambda: search.load_result(Space(self._models.space())))
        aliases = self._models.aliases()
        team.on_root(lambda: aliases.save(search.run_dir))
        result = self._search(team, index, search.run_dir)
        # The run has this problem, so a damaged file can be replaced.
        team.on_root(lambda: aliases.write_file(search.run_dir))
        team.on_root(search.save_marker)
        return result

    def _search(self, team: Team, number: int, run_dir: Path) -> Result:
        request, plan, models = self._request, self._searches[number], self._models
        if team.is_root and not request.quiet:
            say(f"{'resuming' if RunFolder(run_dir).calls() else 'starting'} the run in {run_dir}")
        max_time = request.search["max_time"]
        search = IslandSearchCV(
            models.pipeline,
            models.space(),
            scoring=self._scoring,
            cv=plan.folds,
            refit=False,
            target=scoring.perfect_score(self._scoring) if request.until_perfect else None,
            verbose=not request.quiet,
            random_state=self._seed,
            run_dir=run_dir,
            initial=models.other_defaults(),
            **{**request.search, "threads": self._threads(), "max_time": max_time and max_time / len(self._searches)},
        )
        return search.fit(*self._take(plan.rows)).result_

    def _threads(self) -> int | None:
        return self._request.search["threads"] or (1 if self._dataset.X.size < FEWEST_CELLS_FOR_THREADS else None)

    def _take(self, rows: Rows) -> tuple[Any, Any]:
        return self._dataset.X.iloc[rows], self._dataset.target.y[rows]

    def _fit(self, stop: StopAtOnce, model: Any, rows: Rows) -> Any:
        model.fit(*self._take(rows))
        stop.check()
        return model

    def _score(self, stop: StopAtOnce, model: Any, test: Split) -> float:
        return float(get_scorer(self._scoring)(self._fit(stop, model, test.train), *self._take(test.test)))

    def _save(self, stop: StopAtOnce, result: Result) -> None:
        model = self._fit(stop, self._models.configured(result.best_params), np.arange(len(self._dataset.X)))
        persistence.save(
            self.run_dir, model, self._dataset, self._problem, result.records[result.best_index].candidate.trial
        )


def _chosen_task(request: Request, named: Sequence[Named]) -> Choice | None:
    choices = [Choice(Task(request.task), f"--task {request.task}")] if request.task else []
    choices += [Choice(task, "--model") for _, task in named if task]
    choices += [Choice(task_of_scoring(request.scoring), f"--scoring {request.scoring}")] if request.scoring else []
    if other := next((choice for choice in choices if choice.task is not choices[0].task), None):
        raise ValueError(f"{choices[0].reason} asks for {choices[0].task}, but {other.reason} for {other.task}.")
    return Choice(choices[0].task, f"as {choices[0].reason} asks") if choices else None


def _seed(request: Request) -> int:
    """A fixed default gives every model that is tried on a file the same test rows."""
    manifest = RunFolder(request.run_dir).manifest() if request.run_dir else None
    if manifest and request.seed not in (None, manifest.seed):
        warnings.warn(f"The run in {request.run_dir} keeps its first seed, {manifest.seed}.", stacklevel=2)
    return manifest.seed if manifest else request.seed or 0


def _share_out(team: Team, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """Each job is done by one rank, the first by the root, and every rank gets all results."""
    shares = team.allgather(team.everywhere(lambda: [job() for job in jobs[team.rank :: team.size]]))
    return [shares[number % team.size][number // team.size] for number in range(len(jobs))]


@contextmanager
def _without_expected_warnings() -> Iterator[None]:
    """Poor candidates are part of a search, and the summary reports failed ones. Workers inherit these filters."""
    with warnings.catch_warnings():
        for category in (ConvergenceWarning, FitFailedWarning, UndefinedMetricWarning):
            warnings.simplefilter("ignore", category)
        warnings.filterwarnings("ignore", "X does not have valid feature names|y_pred contains classes not in")
        warnings.filterwarnings("ignore", "The number of unique classes is greater|Training interrupted by user")
        yield
