"""`compare`: run every strategy many times, spread over all the ranks' workers."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from inspect import signature
from pathlib import Path
from typing import Any

from islands.analysis.comparison.comparison import Comparison, cut_points
from islands.analysis.comparison.problems import CrossValidation, as_subject
from islands.analysis.comparison.runs import Populations, Run, RunEvaluator, claim_study, enter, exclude_output_files
from islands.evolution.constraint import Predicate
from islands.runs.fingerprint import digest
from islands.runtime.problem import build_options
from islands.runtime.ranks.backoff import say
from islands.runtime.session import Session
from islands.runtime.workers.resources import Resources
from islands.space import Categorical, Integer, Space, SpaceSpec
from islands.space.genes import reject_ambiguous_pairs
from islands.tuning.objective import Objective
from islands.tuning.search import Direction, Search
from islands.tuning.strategy import PRESETS, StrategySpec
from islands.validation import check_count, check_name, check_range

_PER_EVALUATION = ("timeout", "memory_limit", "recycle_after")


def compare(
    problem: Objective | CrossValidation,
    space: SpaceSpec,
    strategies: Mapping[str, StrategySpec] | Sequence[str],
    *,
    max_evaluations: int,
    direction: Direction | None = None,
    repeats: int = 10,
    threshold: float | None = None,
    checkpoints: Sequence[int] = (),
    first_populations: int | Populations | None = None,
    constraint: Predicate | None = None,
    seed: int = 0,
    run_dir: str | os.PathLike[str] | None = None,
    problem_id: str | None = None,
    comm: Any = None,
    progress: bool = True,
    **resources: Any,
) -> Comparison:
    """Run several strategies repeatedly on one problem, and compare their scores.

    Each worker executes one whole run at a time, so the results do not depend on the number of workers or ranks. Under
    MPI the call is collective. See :doc:`/comparing`.

    Parameters
    ----------
    problem : callable or CrossValidation
        An objective with one score, as in `optimize`, or the cross-validation of an estimator.
    space : dict or list of dict
        Maps each parameter name to a `Real`, `Integer`, `Categorical`, list of choices or SciPy distribution. A list of
        dicts is a union of spaces.
    strategies : dict or sequence of str
        Maps a label to a `Strategy`, a preset name or a dict of options. A sequence lists preset names.
    max_evaluations : int
        Trials per run. A grid strategy ignores it and `repeats`: the whole grid is evaluated once.
    direction : {"maximize", "minimize"} or None, default=None
        Required for an objective. A `CrossValidation` is always maximized.
    repeats : int, default=10
        Runs per strategy.
    threshold : float or None, default=None
        The score at which a run counts as a success.
    checkpoints : sequence of int, default=()
        Trial counts at which the runs are summarized, in addition to `max_evaluations`.
    first_populations : int, list of list of dict or None, default=None
        The initial populations that the repeats cycle through: a number of random ones, or their points. None is one
        random population per repeat.
    constraint : callable or None, default=None
        Takes a dict of parameters and returns True if they are feasible. Infeasible points are not evaluated.
    seed : int, default=0
        Seed of the study. A given repeat has the same seed and initial points in every strategy.
    run_dir : str, path-like or None, default=None
        Directory in which every run is stored. A later call resumes the study, and may add strategies, repeats or
        trials.
    problem_id : str or None, default=None
        Identifies the problem in place of the digests of its code and data, when resuming and when comparing ranks.
    comm : mpi4py communicator, "self" or None, default=None
        The ranks that make this call together. None is every launched rank, and ``"self"`` is this rank alone.
    progress : bool, default=True
        Whether the root rank writes progress to standard error.
    **resources : dict
        ``workers``, ``threads``, ``gpus_per_worker``, ``timeout``, ``memory_limit`` and ``recycle_after``, as in
        `optimize`. ``workers`` is the number of concurrent runs per rank.

    Returns
    -------
    Comparison
        The runs, their summary statistics and the pairwise significance tests.

    Raises
    ------
    ValueError
        If an argument or a strategy is invalid, or a keyword argument is unknown.
    TypeError
        If `problem` is neither callable nor a `CrossValidation`.
    NoResultError
        If every evaluation in the first run of a strategy fails.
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
    >>> from islands import Real, compare
    >>> def objective(params):
    ...     return params["x"] ** 2
    >>> space = {"x": Real(-5, 5)}
    >>> strategies = ["default", "random"]
    >>> comparison = compare(objective, space, strategies, direction="minimize", max_evaluations=20, repeats=3)
    >>> len(comparison.runs)
    6
    """
    subject = as_subject(problem, direction)
    if not isinstance(subject, CrossValidation):
        reject_ambiguous_pairs(space)
    populations = repeats if first_populations is None else first_populations
    _check_protocol(max_evaluations, repeats, threshold, checkpoints, populations, seed)
    searches = _searches(Space(space), subject.direction, strategies, constraint)
    defaults = subject.count_defaults(Space(space))
    entries = [enter(name, search, defaults, populations, seed) for name, search in searches.items()]
    names, first = list(searches), next(iter(searches.values()))
    shape = first.shape()
    for name in resources:
        check_name("option", name, [*signature(compare).parameters][3:-1] + [field.name for field in fields(Resources)])
    Resources(**resources)
    own = {name: resources.pop(name) for name in _PER_EVALUATION if name in resources}
    own |= {"constraint": constraint, "workers": int(resources.get("workers") != 0)}
    folder = None if run_dir is None else Path(run_dir).expanduser().absolute()

    # A grid is the same every time, so it runs once. It is also the longest, so it starts first.
    grids = [number for number, entry in enumerate(entries) if entry.strategy.schedule == "grid"]
    order = [(number, 1) for number in grids]
    order += [(number, r) for r in range(1, repeats + 1) for number in range(len(entries)) if number not in grids]
    study = Search({"strategy": Categorical(names), "repeat": Integer(1, repeats)}, subject.direction, strategy="grid")
    study.given = [(float(number), float(repeat)) for number, repeat in order]

    options = build_options(
        {"max_evaluations": len(order), "comm": comm, "seed": seed, "progress": progress}, **resources
    )
    with Session(options) as session, ExitStack() as stack:
        team, needed = session.team, folder is not None or session.team.size > 1
        named = {"problem_id": str(problem_id)}
        content = (
            team.everywhere(lambda: subject.fingerprint() | first.constraint_fingerprint())
            if needed and problem_id is None
            else named
        )
        if folder:
            team.on_root(lambda: claim_study(folder, shape, content))
            if team.is_root:
                stack.callback(exclude_output_files, folder, content)
        if progress and team.is_root:
            say(f"{len(order)} runs of {len(names)} strategies. Below, each run counts as one trial.")
        evaluator = RunEvaluator(subject, space, entries, budget=max_evaluations, seed=seed, folder=folder, options=own)
        agreed = shape | content | {"the strategies": digest([entry.identity for entry in entries])}
        result = session.run(replace(study.problem(evaluator, lambda: agreed), raise_failures=True))

    runs = [
        Run(point["strategy"], point["repeat"], **(record.outcome.metrics or {}))
        for point, record in zip(result.params, result.records, strict=True)
    ]
    runs.sort(key=lambda run: (names.index(run.strategy), run.repeat))
    cuts = {name: found for name, search in searches.items() if (found := cut_points(search))}
    return Comparison(runs, study.weights[0], sorted({*checkpoints, max_evaluations}), threshold, cuts)


def _searches(
    space: Space, direction: Any, strategies: Mapping[str, StrategySpec] | Sequence[str], constraint: Predicate | None
) -> dict[str, Search]:
    """Setting one up is what checks a strategy against the space."""
    named = strategies if isinstance(strategies, Mapping) else {name: name for name in strategies}
    if isinstance(strategies, str) or not named or not all(isinstance(name, str) for name in named):
        raise ValueError(f'strategies must look like ["thesis", "random"] or {{"mine": Strategy(...)}}: {strategies!r}')
    Search(space, direction, constraint=constraint)
    searches = {}
    for name, strategy in named.items():
        try:
            if isinstance(strategy, Mapping) and name in PRESETS and not {"preset", "schedule"} & strategy.keys():
                raise ValueError(f"A name alone chooses nothing. Add preset = {name!r}, or the one that is meant.")
            searches[name] = Search(space, direction, strategy=strategy, constraint=constraint)
        except (TypeError, ValueError) as error:
            raise ValueError(f"In the strategy {name!r}: {error}") from None
    return searches


def _check_protocol(
    budget: int,
    repeats: int,
    threshold: float | None,
    checkpoints: Sequence[int],
    populations: int | Populations,
    seed: int,
) -> None:
    for name, count in {"max_evaluations": budget, "repeats": repeats}.items():
        check_count(name, 0 if count is None else count)
    check_count("seed", -1 if seed is None else seed, least=0)
    check_range("threshold", threshold, -math.inf)
    if not isinstance(checkpoints, Sequence):
        raise ValueError(f"checkpoints must be a list of numbers of evaluations, not {checkpoints!r}.")
    for checkpoint in checkpoints:
        check_count("A checkpoint", checkpoint)
        if checkpoint > budget:
            raise ValueError(f"The checkpoint {checkpoint} lies past the budget of {budget} evaluations.")
    check_count("first_populations", len(populations) if isinstance(populations, list | tuple) else populations)
