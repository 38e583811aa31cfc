"""`IslandSearchCV`: a replacement for `RandomizedSearchCV`."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn import clone, get_config
from sklearn.base import _fit_context, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics._scorer import _BaseScorer
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import indexable
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import _check_method_params

from islands.evolution.constraint import Predicate
from islands.runs.fingerprint import Fingerprint, digest
from islands.runtime.problem import Options, build_options
from islands.runtime.result import Result
from islands.runtime.session import Session
from islands.space import Space, SpaceSpec
from islands.space.grid import grid_points
from islands.tuning.cv.collective import CollectiveMixin, as_seed
from islands.tuning.cv.cv_results import covers_grid, cv_results, example_scores, sort_by_grid
from islands.tuning.cv.fold_race import build_fold_race
from islands.tuning.cv.folds import FoldEvaluator
from islands.tuning.cv.options import SHARED_CONSTRAINTS, choose_worker_count, reject_boolean_integers
from islands.tuning.cv.parameters import (
    add_overriding_aliases,
    apply_params,
    check_names,
    find_overridden_names,
    own_settings,
)
from islands.tuning.cv.staging import Staging
from islands.tuning.cv.validation import Validation, convert_to_indices, split
from islands.tuning.search import Search, encode_points, space_fingerprint
from islands.tuning.strategy import StrategySpec, as_strategy
from islands.tuning.warm_start import WarmStart

OPENING = 30
OPENINGS_IN_A_RUN = 3


class IslandSearchCV(CollectiveMixin, BaseSearchCV):
    """Search an estimator's hyperparameters by evolution and cross-validation.

    It has the parameters, methods and fitted attributes of scikit-learn's ``RandomizedSearchCV``. Under MPI, `fit` is
    collective. See :doc:`/scikit-learn`.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn estimator or pipeline. It is cloned, and not modified.
    param_distributions : dict or list of dict
        Maps each parameter name to a `Real`, `Integer`, `Categorical`, list of choices or SciPy distribution. A list of
        dicts is a union of spaces.
    n_iter : int or None, default=100
        Stop at this many trials, counted over all ranks and resumes. None requires `max_time`, a grid strategy or
        ``max_generations``.
    scoring : str, callable, list, tuple, dict or None, default=None
        The metrics, as in scikit-learn; None uses the estimator's ``score``. Of several, the search maximizes the one
        that `refit` names, or else the first.
    n_jobs : int or None, default=None
        Worker processes per rank; -1 is one per available core, and 0 fits in the calling process. None is 1, or 0 if
        the problem cannot be pickled and no option needs a worker.
    refit : bool, str or callable, default=True
        Whether to fit ``best_estimator_`` on all the data. A string names the metric that selects it. A callable
        receives the complete rows of ``cv_results_`` and returns an index into them.
    cv : int, cross-validation splitter, iterable or None, default=None
        The folds, as in scikit-learn; None is five. They are computed once and shared by all trials.
    verbose : int, default=0
        If greater than 0, the root rank writes progress to standard error.
    pre_dispatch : int or str, default="2*n_jobs"
        Has no effect. It is accepted for compatibility with ``RandomizedSearchCV``.
    random_state : int, RandomState or None, default=None
        Seed of the search, and of the folds if `cv` shuffles without a seed.
    error_score : "raise" or float, default=np.nan
        The score reported for a failed trial, which always ranks last. ``"raise"`` raises the error instead.
    return_train_score : bool, default=False
        Whether ``cv_results_`` includes training scores.
    max_time : float or None, default=None
        Stop after this many seconds of this call. Evaluations that are still running are discarded.
    target : float or None, default=None
        Stop when the score (the first, if there are several) is at least this good.
    patience : int or None, default=None
        Stop after this many trials without an improvement.
    min_improvement : float, default=0.0
        A gain counts as an improvement only if it exceeds this value. Requires `patience`.
    timeout : float or None, default=None
        Seconds allowed for all the folds of one trial. Past it, the trial's state is ``timeout``.
    threads : int or None, default=None
        Threads per worker. None uses ``OMP_NUM_THREADS`` if it is set, and otherwise divides the rank's cores among its
        workers.
    gpus_per_worker : int or None, default=None
        Number of GPUs visible to each worker. None divides the visible GPUs evenly, and 0 hides them all.
    memory_limit : int, str or None, default=None
        Maximum resident memory of a worker and its children, in bytes or as a size such as ``"4GB"``. A trial that
        exceeds it fails.
    recycle_after : int or None, default=None
        Replace a worker process after this many evaluations.
    comm : mpi4py communicator, "self" or None, default=None
        The ranks that make this call together. None is every launched rank, and ``"self"`` is this rank alone.
    problem_id : str or None, default=None
        Identifies the problem in place of the digests of its code and data, when resuming and when comparing ranks.
    run_dir : str, path-like or None, default=None
        Directory in which every trial is stored. If it already holds a run of this problem, the run resumes. A clone
        uses a subdirectory of ``clones/``.
    initial : sequence of dict, default=()
        Points to evaluate first. Each gives a value for every active parameter.
    warm_start : Result, str, path-like, False or None, default=None
        An earlier result or run directory, of which up to five best points are evaluated again at the start. False is
        the same as None.
    constraint : callable or None, default=None
        Takes a dict of parameters and returns True if they are feasible. Infeasible points are not evaluated.
    tradeoff : "predict_time" or None, default=None
        A second objective to minimize: the prediction time per row. ``result_.pareto`` has the Pareto front.
    strategy : Strategy, str, dict or None, default=None
        The search algorithm: a `Strategy`, a preset name or a dict of options. None is steady-state evolution.
    islands : int, default=1
        Number of islands per rank, or in total under the generational schedule.
    arities : sequence of int or None, default=None
        Numbers of parents per crossover, assigned to the islands cyclically. None uses those from 2 to 6 that the
        crossover supports.
    migration : Migration, str, callable or None, default=None
        A migration policy, or a topology as a name or a function. None uses ``Migration("complete", every=1, size=3)``
        for one objective.
    toolbox : deap.base.Toolbox or None, default=None
        The evolutionary operators. None uses ``default_toolbox(space)``.
    screening : bool, default=True
        Whether a surrogate model chooses which offspring are evaluated.
    racing : bool, default=True
        Whether to prune a trial whose first folds show that it is unlikely to beat the best.
    staging : bool, default=True
        Whether to score several sizes of a supported ensemble from one fit, instead of searching the size.

    Attributes
    ----------
    cv_results_ : dict of ndarray
        One row per trial, with scikit-learn's columns and a ``state`` column. The means of pruned rows are estimates.
    best_estimator_ : estimator
        The estimator with ``best_params_``, fitted on all the data. Only set if `refit` is not False.
    best_score_ : float
        The mean test score of ``best_params_``. Not set if `refit` is a callable.
    best_params_ : dict
        The selected parameters. With several metrics and ``refit=False``, no ``best_*`` attribute is set.
    best_index_ : int
        The row index of ``best_params_`` in ``cv_results_``.
    result_ : Result
        The result of the search. Its trials are the rows of ``cv_results_``, in order.
    scorer_ : callable or dict
        The scorer, or a dict of scorers by metric name.
    multimetric_ : bool
        Whether there are several metrics.
    n_splits_ : int
        The number of folds.
    refit_time_ : float
        Seconds spent fitting ``best_estimator_``. Only set if `refit` is not False.
    feature_names_in_ : ndarray of str
        The column names seen in `fit`. Only set if ``best_estimator_`` has this attribute.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from islands import IslandSearchCV, Real
    >>> space = {"C": Real(1e-2, 1e3, log=True), "kernel": ["linear", "rbf"]}
    >>> search = IslandSearchCV(SVC(), space, n_iter=20, random_state=0).fit(*load_iris(return_X_y=True))
    >>> sorted(search.best_params_)
    ['C', 'kernel']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearchCV._parameter_constraints,
        **SHARED_CONSTRAINTS,
        "param_distributions": [dict, list],
        "tradeoff": [StrOptions({"predict_time"}), None],
        "initial": [Iterable],
        "screening": ["boolean"],
        "staging": ["boolean"],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: SpaceSpec,
        *,
        n_iter: int | None = 100,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: int | np.random.RandomState | None = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        max_time: float | None = None,
        target: float | None = None,
        patience: int | None = None,
        min_improvement: float = 0.0,
        timeout: float | None = None,
        threads: int | None = None,
        gpus_per_worker: int | None = None,
        memory_limit: int | str | None = None,
        recycle_after: int | None = None,
        comm: Any = None,
        problem_id: str | None = None,
        run_dir: str | os.PathLike[str] | None = None,
        initial: Sequence[Mapping[str, Any]] = (),
        warm_start: WarmStart | Literal[False] | None = None,
        constraint: Predicate | None = None,
        tradeoff: str | None = None,
        strategy: StrategySpec = None,
        islands: int = 1,
        arities: Sequence[int] | None = None,
        migration: Any = None,
        toolbox: Any = None,
        screening: bool = True,
        racing: bool = True,
        staging: bool = True,
    ) -> None:
        super().__init__(
            estimator=estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.random_state = random_state
        self.max_time = max_time
        self.target = target
        self.patience = patience
        self.min_improvement = min_improvement
        self.timeout = timeout
        self.threads = threads
        self.gpus_per_worker = gpus_per_worker
        self.memory_limit = memory_limit
        self.recycle_after = recycle_after
        self.comm = comm
        self.problem_id = problem_id
        self.run_dir = run_dir
        self.initial = initial
        self.warm_start = warm_start
        self.constraint = constraint
        self.tradeoff = tradeoff
        self.strategy = strategy
        self.islands = islands
        self.arities = arities
        self.migration = migration
        self.toolbox = toolbox
        self.screening = screening
        self.racing = racing
        self.staging = staging

    @_fit_context(prefer_skip_nested_validation=False)  # type: ignore[untyped-decorator]
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search, and refit the best estimator if `refit` is set.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The training data, in any form that the estimator accepts.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, or None for unsupervised learning.
        **params : dict
            Passed to the estimator's ``fit``, the scorer and the splitter (``groups``), as in ``GridSearchCV``.

        Returns
        -------
        IslandSearchCV
            This instance, fitted.

        Raises
        ------
        ValueError
            If a parameter is invalid, or no limit is set.
        NoResultError
            If no trial is complete and feasible.
        ProblemMismatchError
            If the ranks have different problems, or `run_dir` holds a different problem.
        RunFolderError
            If `run_dir` is in use, or cannot be read or written.
        LaunchError
            If MPI or a worker process cannot be started.
        Interrupted
            If a signal or the job's time limit stops the search. Its ``result`` has the finished trials.

        Warns
        -----
        sklearn.exceptions.FitFailedWarning
            If some trials fail.
        """
        reject_boolean_integers(self)
        scorer, metric = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        validation = Validation(
            estimator=clone(self.estimator),
            X=X,
            y=y,
            scorer=scorer,
            metric=self.refit if isinstance(self.refit, str) else None,
            fit_params=dict(routed.estimator.fit),
            score_params=dict(routed.scorer.score),
            train_scores=self.return_train_score,
            config=get_config(),
            times_predictions=self.tradeoff is not None,
            raises_errors=self.error_score == "raise",
        )
        search, staging = self._search(validation)
        overridden_names = find_overridden_names(self.estimator, staging.user_space)
        shape = partial(self._shape, staging, overridden_names)
        with Session(self._options(validation, search, shape)) as session:
            seed = session.agree_on_seed()
            raw_splits = session.team.everywhere(lambda: split(cv, X, y, routed.splitter.split, seed))
            splits = session.team.everywhere(lambda: convert_to_indices(raw_splits, X))
            opening = min(OPENING, self.n_iter // OPENINGS_IN_A_RUN) if self.n_iter else OPENING
            if (settings := search.space.small_settings) and len(settings) <= (self.n_iter or OPENING):
                opening = 0  # Every setting runs once, so no later candidate replaces a pruned winner.
            race = build_fold_race(splits, opening) if self._wants_top_score() else None
            evaluator = FoldEvaluator(validation, staging, splits, race if search.races else None, overridden_names)
            problem = search.problem(evaluator, lambda: validation.fingerprint(raw_splits), race)
            problem = replace(problem, shape=shape, raise_failures=validation.raises_errors)
            result = session.run(problem, seed)
            if search.strategy.schedule == "grid" or covers_grid(result, search.space):
                result = sort_by_grid(result, search.space, grid_points(search.space, search.strategy.grid or {}))
            self._report(result, len(splits), scorer, overridden_names)
            if self.refit or not self.multimetric_:
                self._choose(session.team.on_root(lambda: self._best_row(metric)))
            if self.refit:
                fitted = session.team.on_root(lambda: self._refit(validation))
                self.best_estimator_, self.refit_time_ = fitted
                if hasattr(self.best_estimator_, "feature_names_in_"):
                    self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def _wants_top_score(self) -> bool:
        """Otherwise the user will choose by something else, and may want just what a shortcut would drop."""
        # A function may return several metrics, which is known only once it has been called.
        has_one_metric = isinstance(self.scoring, str | _BaseScorer | None)
        return not callable(self.refit) and (has_one_metric or bool(self.refit))

    def _search(self, validation: Validation) -> tuple[Search, Staging]:
        space = Space([{}] if self.param_distributions == {} else self.param_distributions)
        check_names(self.estimator, space)
        strategy = as_strategy(self.strategy)
        # A user's toolbox breeds in the user's space, sizes included, and a constraint may judge the size.
        wanted = self.staging and strategy.uses("staging") and not self.toolbox and self.constraint is None
        staging = Staging(self.estimator, space, wanted and self._wants_top_score() and validation.allows_shortcuts)
        search = Search(
            staging.space,
            ("maximize", "minimize") if self.tradeoff else "maximize",
            strategy=strategy,
            initial=[staging.space.decode(staging.held(genome)) for genome in encode_points(space, self.initial)],
            own_settings=[staging.held(genome) for genome in own_settings(self.estimator, space)],
            # scikit-learn turns off whatever has this name by setting it to False.
            warm_start=None if self.warm_start is False else self.warm_start,
            constraint=self.constraint,
            islands=self.islands,
            arities=self.arities,
            migration=self.migration,
            toolbox=self.toolbox,
            screening=self.screening,
            racing=self.racing,
            rough=True,
        )
        return search, staging

    def _shape(self, staging: Staging, overridden_names: Sequence[str]) -> Fingerprint:
        pairs = zip(staging.space.genes, staging.user_space.genes, strict=True)
        staged = {"which sizes are staged": digest([gene.name for gene, own in pairs if gene != own])}
        shape = space_fingerprint(staging.user_space) | staged | ({"tradeoff": self.tradeoff} if self.tradeoff else {})
        # A stored run without this key has scores on which these parameters had no effect.
        return shape | {f"whether the alias `{name}` takes effect": "yes" for name in overridden_names}

    def _options(self, validation: Validation, search: Search, shape: Callable[[], Fingerprint]) -> Options:
        if self.n_iter is None and self.max_time is None and not search.strategy.ends_by_itself:
            raise ValueError("No limit given: set n_iter, max_time or both.")
        seed = as_seed(self.random_state)
        worker_options = [self.gpus_per_worker, self.timeout, self.memory_limit, self.recycle_after]
        workers = choose_worker_count(self.n_jobs, validation, search.space, worker_options=worker_options)
        arguments = {name: getattr(self, name) for name in IslandSearchCV._get_param_names()}
        arguments |= {"max_evaluations": self.n_iter, "seed": seed, "progress": bool(self.verbose)}
        arguments["run_dir"] = self._own_run_dir(lambda: [validation.fingerprint(), shape(), self.cv, seed])
        if search.strategy.schedule == "grid":
            # The first points of a grid share their first parameter, so their failure says nothing of the others.
            arguments["failures"] = None
        return build_options(arguments, workers=workers)

    def _report(self, result: Result, n_splits: int, scorer: Any, overridden_names: Sequence[str]) -> None:
        scores = example_scores(result)
        self.multimetric_ = isinstance(scores, dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(scores)
        error_score = np.nan if self.error_score == "raise" else self.error_score
        self.result_ = result
        self.n_splits_ = n_splits
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        params = [add_overriding_aliases(self.estimator, candidate, overridden_names) for candidate in result.params]
        self.cv_results_ = cv_results(result, params, n_splits, error_score, self.return_train_score)
        if errors := [record.outcome.error for record in result.records if record.outcome.error]:
            message = f"{len(errors)} of {len(result.records)} candidates failed, and rank last. The first:"
            warnings.warn(f"{message}\n{errors[0]}", FitFailedWarning, stacklevel=2)

    def _best_row(self, metric: str) -> int:
        if not callable(self.refit):
            # As in scikit-learn, a tie selects the first row.
            scores = [record.outcome.scores for record in self.result_.records]
            return scores.index(scores[self.result_.best_index])
        # It sees only complete rows, so that it cannot choose a NaN or an estimate.
        rows = [row for row, record in enumerate(self.result_.records) if record.eligible]
        table = {k: [v[r] for r in rows] if k == "params" else v[rows] for k, v in self.cv_results_.items()}
        return rows[self._select_best_index(self.refit, metric, table)]

    def _choose(self, row: int) -> None:
        self.best_index_ = row
        self.best_params_ = self.cv_results_["params"][row]
        if not callable(self.refit):
            self.best_score_ = self.cv_results_[f"mean_test_{self.refit if self.multimetric_ else 'score'}"][row]

    def _refit(self, validation: Validation) -> tuple[Any, float]:
        estimator = apply_params(self.estimator, self.best_params_)
        began = time.perf_counter()
        validation.fit(estimator, validation.X, validation.y)
        return estimator, time.perf_counter() - began
