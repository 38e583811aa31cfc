"""`IslandFeatureSelector`: choose the columns on which an estimator cross-validates best."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import clone, get_config
from sklearn.base import MetaEstimatorMixin, _fit_context, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import GridSearchCV, check_cv
from sklearn.utils import get_tags, indexable
from sklearn.utils._param_validation import Interval
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import _check_method_params, check_is_fitted, validate_data

from islands.runs.fingerprint import Fingerprint, digest
from islands.runs.run_directory import RunFolder
from islands.runtime.problem import Options, build_options
from islands.runtime.session import Session
from islands.space import Integer, Space
from islands.tuning.cv.collective import CollectiveMixin, as_seed
from islands.tuning.cv.fold_race import build_fold_race
from islands.tuning.cv.options import SHARED_CONSTRAINTS, choose_worker_count, reject_boolean_integers
from islands.tuning.cv.validation import Validation, convert_to_indices, split
from islands.tuning.features.breeding import ARITIES, Subsets
from islands.tuning.features.scoring import SubsetEvaluator, relevance_ranking
from islands.tuning.search import Search

MOST_COLUMNS = 5000
SCORE_PARAMS_KEY = "the names of the scorer's parameters"


class IslandFeatureSelector(SelectorMixin, MetaEstimatorMixin, CollectiveMixin):
    """Select the features on which an estimator has the best cross-validated score.

    The search evolves feature subsets and prefers small ones. Under MPI, `fit` is collective. See
    :doc:`/feature-selection`.

    Parameters
    ----------
    estimator : estimator
        The scikit-learn estimator or pipeline that scores each subset. It must not take a precomputed kernel.
    max_features : int or None, default=None
        Maximum number of features in a subset. None allows all.
    parsimony : float, default=0.002
        The fraction by which each doubling of the feature count must raise the score, in [0, 1). 0 maximizes the score
        alone.
    n_iter : int or None, default=1000
        Stop at this many subsets, counted over all ranks and resumes. None requires `max_time`.
    scoring : str, callable or None, default=None
        One metric, as in scikit-learn. None uses the estimator's ``score``.
    cv : int, cross-validation splitter, iterable or None, default=None
        The folds, as in scikit-learn; None is five. They are computed once and shared by all trials.
    n_jobs : int or None, default=None
        Worker processes per rank; -1 is one per available core, and 0 fits in the calling process. None is 1, or 0 if
        the problem cannot be pickled and no option needs a worker.
    random_state : int, RandomState or None, default=None
        Seed of the search, and of the folds if `cv` shuffles without a seed.
    verbose : int, default=0
        If greater than 0, the root rank writes progress to standard error.
    max_time : float or None, default=None
        Stop after this many seconds of this call. Evaluations that are still running are discarded.
    patience : int or None, default=None
        Stop after this many trials without an improvement.
    timeout : float or None, default=None
        Seconds allowed for all the folds of one trial. Past it, the trial's state is ``timeout``.
    threads : int or None, default=None
        Threads per worker. None uses ``OMP_NUM_THREADS`` if it is set, and otherwise divides the rank's cores among its
        workers.
    comm : mpi4py communicator, "self" or None, default=None
        The ranks that make this call together. None is every launched rank, and ``"self"`` is this rank alone.
    problem_id : str or None, default=None
        Identifies the problem in place of the digests of its code and data, when resuming and when comparing ranks.
    run_dir : str, path-like or None, default=None
        Directory in which every trial is stored. If it already holds a run of this problem, the run resumes. A clone
        uses a subdirectory of ``clones/``.
    islands : int, default=1
        Number of islands per rank.
    arities : sequence of int or None, default=None
        Numbers of parents per crossover, assigned to the islands cyclically. None is ``(3, 2, 5)``.
    racing : bool, default=True
        Whether to prune a trial whose first folds show that it is unlikely to beat the best.

    Attributes
    ----------
    support_ : ndarray of bool of shape (n_features,)
        The mask of the selected features.
    n_features_ : int
        The number of selected features.
    best_score_ : float
        The mean test score of the selected features, without the `parsimony` penalty.
    result_ : Result
        The result of the search, with one 0 or 1 parameter per feature. Its scores include the penalty.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of str
        The column names seen in `fit`. Only set if they are all strings.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from sklearn.linear_model import Ridge
    >>> from islands import IslandFeatureSelector
    >>> X, y = make_regression(100, 10, n_informative=3, random_state=0)
    >>> selector = IslandFeatureSelector(Ridge(), max_features=3, n_iter=50, random_state=0).fit(X, y)
    >>> selector.transform(X).shape
    (100, 3)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SHARED_CONSTRAINTS,
        "max_features": [Interval(Integral, 1, None, closed="left"), None],
        "parsimony": [Interval(Real, 0, 1, closed="left")],
        "scoring": [str, callable, None],
    }

    def __init__(
        self,
        estimator: Any,
        *,
        max_features: int | None = None,
        parsimony: float = 0.002,
        n_iter: int | None = 1000,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
        max_time: float | None = None,
        patience: int | None = None,
        timeout: float | None = None,
        threads: int | None = None,
        comm: Any = None,
        problem_id: str | None = None,
        run_dir: str | os.PathLike[str] | None = None,
        islands: int = 1,
        arities: Sequence[int] | None = None,
        racing: bool = True,
    ) -> None:
        self.estimator = estimator
        self.max_features = max_features
        self.parsimony = parsimony
        self.n_iter = n_iter
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.max_time = max_time
        self.patience = patience
        self.timeout = timeout
        self.threads = threads
        self.comm = comm
        self.problem_id = problem_id
        self.run_dir = run_dir
        self.islands = islands
        self.arities = arities
        self.racing = racing

    @_fit_context(prefer_skip_nested_validation=False)  # type: ignore[untyped-decorator]
    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Search for the best subset of the features of `X`.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The training data. The estimator receives a DataFrame as a DataFrame.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, or None for unsupervised learning.
        groups : array-like of shape (n_samples,), default=None
            Group labels for the splitter.
        **params : dict
            Passed to the estimator's ``fit``, the scorer and the splitter, as in ``GridSearchCV``.

        Returns
        -------
        IslandFeatureSelector
            This instance, fitted.

        Raises
        ------
        ValueError
            If a parameter is invalid, no limit is set, or `X` has more than 5,000 features.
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
        """
        reject_boolean_integers(self)
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError(f"estimator={self.estimator!r} takes a precomputed matrix, which has no features.")
        # A table stays a table, as the estimator may tell its columns apart by their types.
        checks = {"accept_sparse": "csc", "dtype": None, "ensure_all_finite": False}
        X, y = indexable(validate_data(self, X, skip_check_array=hasattr(X, "columns"), **checks), y)
        if y is None and get_tags(self).target_tags.required:
            raise ValueError(f"{type(self.estimator).__name__} requires y to be passed, but the target y is None.")
        if self.n_features_in_ > MOST_COLUMNS:
            raise ValueError(
                f"X has {self.n_features_in_:,} columns, and the limit is {MOST_COLUMNS:,}. Put a filter such as "
                "SelectKBest first."
            )
        grid_search = self._build_grid_search()
        scorer, _ = grid_search._get_scorers()
        params |= {} if groups is None else {"groups": groups}
        routed = grid_search._get_routed_params_for_fit(_check_method_params(X, params))
        fit_params, score_params = dict(routed.estimator.fit), dict(routed.scorer.score)
        validation = Validation(
            estimator=clone(self.estimator),
            X=X,
            y=y,
            scorer=scorer,
            fit_params=fit_params,
            score_params=score_params,
            config=get_config(),
        )
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        shape = {name: digest(getattr(self, name)) for name in ("max_features", "parsimony", "n_features_in_")}
        options = self._options(validation, shape)
        with Session(options) as session:
            seed = session.agree_on_seed()
            if bool(score_params) and session.team.on_root(lambda: _has_unweighted_scores(options.run_dir)):
                validation = replace(validation, score_params={})
            elif score_params:
                shape[SCORE_PARAMS_KEY] = digest(sorted(score_params))
            raw_splits = session.team.everywhere(lambda: split(cv, X, y, routed.splitter.split, seed))
            splits = session.team.everywhere(lambda: convert_to_indices(raw_splits, X))
            search = session.team.everywhere(lambda: self._search(validation))
            problem = search.problem(SubsetEvaluator(validation, splits, self.parsimony), dict, build_fold_race(splits))
            # The constraint is our own code, which is free to change between releases.
            problem = replace(problem, shape=lambda: shape, content=lambda: validation.fingerprint(raw_splits))
            self.result_ = session.run(problem, seed)
        best = self.result_.records[self.result_.best_index]
        self.support_ = np.array(best.candidate.genome, dtype=bool)
        self.n_features_ = int(self.support_.sum())
        folds = [step.metrics or {} for step in best.outcome.steps] or [best.outcome.metrics or {}]
        self.best_score_ = float(np.mean([fold["test_score"] for fold in folds]))
        return self

    def get_metadata_routing(self) -> Any:
        """Get the metadata routing of this selector.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
            Routes the keyword arguments of `fit` to the estimator, the scorer and the splitter.
        """
        # A pipeline calls `fit_transform`, whose routing scikit-learn 1.7 does not derive from that of `fit`.
        mapping = MethodMapping().add(caller="fit", callee="fit").add(caller="fit_transform", callee="fit")
        return MetadataRouter(owner=type(self).__name__).add(search=self._build_grid_search(), method_mapping=mapping)

    def _build_grid_search(self) -> GridSearchCV:
        """It is never fitted: it only resolves `scoring` and routes the keywords of `fit`."""
        return GridSearchCV(self.estimator, {}, scoring=self.scoring, cv=self.cv)

    def _search(self, validation: Validation) -> Search:
        names = getattr(self, "feature_names_in_", [f"x{column}" for column in range(self.n_features_in_)])
        space = Space(dict.fromkeys(map(str, names), Integer(0, 1)))
        most = min(self.max_features or len(space), len(space))
        subsets = Subsets(space, most, relevance_ranking(validation))
        return Search(
            space,
            "maximize",
            own_settings=subsets.starts(),
            constraint=subsets.allows,
            toolbox=subsets.toolbox(),
            arities=ARITIES if self.arities is None else self.arities,
            islands=self.islands,
            screening=False,
            racing=self.racing,
        )

    def _options(self, validation: Validation, shape: Fingerprint) -> Options:
        if self.n_iter is None and self.max_time is None:
            raise ValueError("No limit given: set n_iter, max_time or both.")
        seed, budget = as_seed(self.random_state), self.n_iter
        if self.max_features in (1, 2):
            # Finding out by trial that no subset is left takes long in a wide table.
            subsets = sum(math.comb(self.n_features_in_, size + 1) for size in range(self.max_features))
            budget = min(budget or subsets, subsets)
        workers = choose_worker_count(self.n_jobs, validation, worker_options=[self.timeout])
        arguments = {name: getattr(self, name) for name in IslandFeatureSelector._get_param_names()}
        arguments |= {"max_evaluations": budget, "seed": seed, "progress": bool(self.verbose)}
        arguments["run_dir"] = self._own_run_dir(lambda: [validation.fingerprint(), shape, self.cv, seed])
        return build_options(arguments, workers=workers)

    def _get_support_mask(self) -> np.typing.NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.input_tags.allow_nan, inner.input_tags.sparse
        tags.target_tags.required = inner.target_tags.required
        return tags


def _has_unweighted_scores(run_dir: str | os.PathLike[str] | None) -> bool:
    """Release 0.1.0 passed no parameters to the scorer. Its runs resume that way, so that scores stay comparable."""
    manifest = RunFolder(run_dir).manifest() if run_dir else None
    if manifest is None or SCORE_PARAMS_KEY in manifest.shape:
        return False
    warnings.warn(f"The run in {run_dir} has unweighted scores, so the scorer gets no sample_weight.", stacklevel=2)
    return True
