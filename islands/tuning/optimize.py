"""`optimize`: tune any function."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from deap.base import Toolbox

from islands.evolution.constraint import Predicate
from islands.evolution.migration import Migration, Topology
from islands.guidance.racing import EpochRace
from islands.runs.fingerprint import function_fingerprint
from islands.runtime.problem import Callback, build_options
from islands.runtime.result import FinishedTrial, Result
from islands.runtime.session import Session
from islands.space import Space, SpaceSpec
from islands.tuning.objective import Objective, ObjectiveEvaluator
from islands.tuning.search import Direction, Search
from islands.tuning.strategy import StrategySpec
from islands.tuning.warm_start import WarmStart


def optimize(
    objective: Objective,
    space: SpaceSpec,
    *,
    direction: Direction,
    max_evaluations: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    min_improvement: float = 0.0,
    timeout: float | None = None,
    workers: int = 1,
    threads: int | None = None,
    gpus_per_worker: int | None = None,
    memory_limit: int | str | None = None,
    recycle_after: int | None = None,
    comm: Any = None,
    seed: int | None = None,
    problem_id: str | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    initial: Sequence[Mapping[str, Any]] = (),
    warm_start: WarmStart | None = None,
    constraint: Predicate | None = None,
    strategy: StrategySpec = None,
    islands: int = 1,
    population_size: int | None = None,
    arities: Sequence[int] | None = None,
    migration: Migration | str | Topology | None = None,
    toolbox: Toolbox | None = None,
    screening: bool = True,
    racing: bool = True,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
) -> Result:
    """Search `space` for the parameters that optimize `objective`.

    Set `max_evaluations`, `max_time` or both, unless the strategy is a grid or has ``max_generations``. Under MPI the
    call is collective: every rank makes it and receives the same result. See :doc:`/getting-started`.

    Parameters
    ----------
    objective : callable
        Takes a dict of parameters. Returns a score, a sequence of scores or a dict with a ``"score"`` key, or yields
        one per epoch. An exception or NaN fails only that trial.
    space : dict or list of dict
        Maps each parameter name to a `Real`, `Integer`, `Categorical`, list of choices or SciPy distribution. A list of
        dicts is a union of spaces.
    direction : {"maximize", "minimize"} or tuple of these
        The direction of optimization. A tuple has one direction per objective.
    max_evaluations : int or None, default=None
        Stop at this many trials, counted over all ranks and resumes. Failed and pruned trials count.
    max_time : float or None, default=None
        Stop after this many seconds of this call. Evaluations that are still running are discarded.
    target : float or None, default=None
        Stop when the score (the first, if there are several) is at least this good.
    patience : int or None, default=None
        Stop after this many trials without an improvement.
    min_improvement : float, default=0.0
        A gain counts as an improvement only if it exceeds this value. Requires `patience`.
    timeout : float or None, default=None
        Seconds allowed for one trial, including all its folds or epochs. Past it, its state is ``timeout``.
    workers : int, default=1
        Worker processes per rank; -1 is one per available core. 0 evaluates in the calling process, and excludes
        `timeout`, `gpus_per_worker`, `memory_limit` and `recycle_after`.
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
    seed : int or None, default=None
        Seed of the search; None draws one. With one rank, one worker and no `max_time`, a seeded run is reproducible.
    problem_id : str or None, default=None
        Identifies the problem in place of the digests of its code and data, when resuming and when comparing ranks.
    run_dir : str, path-like or None, default=None
        Directory in which every trial is stored. If it already holds a run of this problem, the run resumes.
    initial : sequence of dict, default=()
        Points to evaluate first. Each gives a value for every active parameter.
    warm_start : Result, str, path-like or None, default=None
        An earlier result or run directory, of which up to five best points are evaluated again at the start.
    constraint : callable or None, default=None
        Takes a dict of parameters and returns True if they are feasible. Infeasible points are not evaluated.
    strategy : Strategy, str, dict or None, default=None
        The search algorithm: a `Strategy`, a preset name or a dict of options. None is steady-state evolution.
    islands : int, default=1
        Number of islands per rank, or in total under the generational schedule.
    population_size : int or None, default=None
        Members per island. None uses the strategy's size, which defaults to 10, or to 20 without screening or with
        several objectives.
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
        Whether to prune trials whose per-epoch scores are unlikely to beat the best. Applies to one objective only.
    callbacks : sequence of callable, default=()
        Called with each finished trial, on the rank that evaluated it. Returning True stops the search.
    progress : bool, default=True
        Whether the root rank writes progress to standard error.

    Returns
    -------
    Result
        The best parameters and score, every trial, and the stop reason.

    Raises
    ------
    ValueError
        If an argument is invalid, or no limit is set.
    TypeError
        If `objective` is not callable, or `initial` or `warm_start` has the wrong type.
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

    Examples
    --------
    >>> from islands import Real, optimize
    >>> def objective(params):
    ...     return (params["x"] - 1) ** 2
    >>> result = optimize(objective, {"x": Real(-5, 5)}, direction="minimize", max_evaluations=50, seed=0)
    >>> round(result.best_params["x"]), len(result.trials)
    (1, 50)
    """
    if not callable(objective):
        raise TypeError(f"The objective must be a function of a dict of parameters, not {objective!r}.")
    search = Search(
        space,
        direction,
        strategy=strategy,
        initial=initial,
        warm_start=warm_start,
        constraint=constraint,
        islands=islands,
        population_size=population_size,
        arities=arities,
        migration=migration,
        toolbox=toolbox,
        screening=screening,
        racing=racing,
    )
    options = build_options(locals())
    options = replace(options, callbacks=[partial(_call_guarded, callback, search.space) for callback in callbacks])
    evaluator = ObjectiveEvaluator(objective, search.space, len(search.weights))
    content = partial(function_fingerprint, "the objective", objective)
    with Session(options) as session:
        return session.run(search.problem(evaluator, content, EpochRace(search.weights[0])))


def _call_guarded(callback: Callback, space: Space, trial: FinishedTrial) -> object:
    with closing(space.guard.lend(trial.params)) as loan:
        return callback(trial._replace(params=loan.params))
