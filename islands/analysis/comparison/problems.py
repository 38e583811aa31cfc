"""What strategies are compared on: a function, or the cross-validation of an estimator."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from islands.runs.fingerprint import Fingerprint, digest, function_fingerprint
from islands.runtime.result import Result
from islands.space import Space, SpaceSpec
from islands.tuning.objective import Objective
from islands.tuning.optimize import optimize
from islands.tuning.search import Direction


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The cross-validation of an estimator, as the problem for `compare`. Its score is maximized.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn estimator, whose parameters the search space names.
    X : array-like of shape (n_samples, n_features)
        The training data.
    y : array-like, optional
        The target.
    cv : int, cross-validation generator or iterable, optional
        The splits, as in `IslandSearchCV`.
    scoring : str or callable, optional
        One metric. The default is the estimator's ``score`` method.
    params : dict, optional
        Keyword arguments for `IslandSearchCV.fit`, such as ``groups`` and ``sample_weight``.

    Examples
    --------
    >>> comparison = compare(CrossValidation(SVC(), X, y, cv=5), space, strategies, max_evaluations=100)
    """

    estimator: Any
    X: Any = field(repr=False)
    y: Any = field(default=None, repr=False)
    cv: Any = None
    scoring: Any = None
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)

    direction: ClassVar[Direction] = "maximize"

    def search(self, space: SpaceSpec, max_evaluations: int | None, seed: int, **options: Any) -> Result:
        """Run one search without refitting. `compare` calls this for each strategy and repeat.

        Parameters
        ----------
        space : dict or list of dict
            The search space.
        max_evaluations : int or None
            The number of trials, passed as ``n_iter``.
        seed : int
            The seed, passed as ``random_state``.
        **options : dict
            Other arguments of `IslandSearchCV`. ``workers`` is required, and is passed as ``n_jobs``.

        Returns
        -------
        Result
            The trials of the search.
        """
        from islands.tuning.search_cv import IslandSearchCV

        options["n_jobs"] = options.pop("workers")
        scoring = {"cv": self.cv, "scoring": self.scoring, "refit": False}
        search = IslandSearchCV(self.estimator, space, n_iter=max_evaluations, random_state=seed, **scoring, **options)
        return search.fit(self.X, self.y, **self.params).result_

    def count_defaults(self, space: Space) -> int:
        """Count the initial points that the estimator's current parameters provide.

        Parameters
        ----------
        space : Space
            The search space.

        Returns
        -------
        int
            The number of initial points.

        Raises
        ------
        ValueError
            If `space` names a parameter that the estimator does not have, or `scoring` has several metrics.
        """
        from islands.tuning.cv.parameters import check_names, own_settings

        check_names(self.estimator, space)
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ValueError(f"Strategies are compared on one score, but scoring is {self.scoring!r}.")
        return len(own_settings(self.estimator, space))

    def fingerprint(self) -> Fingerprint:
        """Compute the digests that identify this problem when a study resumes.

        Returns
        -------
        dict of str to str
            One digest per field.
        """
        return {f"the cross-validation's {name}": digest(value) for name, value in vars(self).items()}


@dataclass(frozen=True)
class Function:
    objective: Objective
    direction: Direction

    def search(self, space: SpaceSpec, max_evaluations: int | None, seed: int, **options: Any) -> Result:
        options |= {"direction": self.direction, "max_evaluations": max_evaluations, "seed": seed}
        return optimize(self.objective, space, progress=False, **options)

    def count_defaults(self, space: Space) -> int:
        return 0

    def fingerprint(self) -> Fingerprint:
        return function_fingerprint("the objective", self.objective)


Subject = CrossValidation | Function


def as_subject(problem: Objective | CrossValidation, direction: Direction | None) -> Subject:
    if isinstance(problem, CrossValidation):
        if direction not in (None, problem.direction):
            raise ValueError(f"scikit-learn's scores are always maximized, but direction is {direction!r}.")
        return problem
    if not callable(problem):
        raise TypeError(
            f"The problem must be a function of a dict of parameters or a CrossValidation, not {problem!r}."
        )
    if not isinstance(direction, str):
        raise ValueError('Strategies are compared on one score: give direction="maximize" or "minimize".')
    return Function(problem, direction)
