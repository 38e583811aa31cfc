"""`evolve`: run an existing DEAP program as asynchronous islands."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from deap import base

from islands.evolution.deap_selection import has_default_order
from islands.evolution.host import Host, Observer, Place, Start
from islands.evolution.migration import Migration, Topology, as_migration
from islands.evolution.proposer import PlainProposer
from islands.evolution.stopping import Limits
from islands.runs.fingerprint import Fingerprint, digest, function_fingerprint
from islands.runtime.problem import Callback, Problem, build_options
from islands.runtime.result import Result
from islands.runtime.session import Session
from islands.tuning.deap_program import DeapProgram, assign_fitness
from islands.tuning.individual_evaluator import IndividualEvaluator, replace_unpicklable_map
from islands.tuning.individuals import IndividualForm


@dataclass(frozen=True, eq=False, repr=False)
class EvolutionResult(Result):
    """The `Result` of `evolve`, with DEAP individuals.

    `evolve` creates it. The individuals of all complete, feasible trials have a valid fitness.

    Parameters
    ----------
    records : sequence of Record
        The finished trials. Each ``record.candidate.genome`` is an individual.
    params : sequence of dict
        One empty dict per trial, because individuals have no named parameters.
    names : sequence of str
        Always empty.
    weights : tuple of float
        The weights of the individuals' ``Fitness`` class.
    stop_reason : StopReason
        Why the search stopped, as a string enum such as ``"max_evaluations"`` or ``"target"``.
    population : list, default=[]
        The final members of all islands on all ranks.
    """

    population: list[Any] = field(default_factory=list)

    @cached_property
    def best_index(self) -> int:
        """The row index in `trials` of the best trial, in the order that the ``Fitness`` class defines.

        Raises
        ------
        NoResultError
            If `has_best` is False.
        """
        index = super().best_index
        if has_default_order(self.records[index].candidate.genome.fitness):
            return index
        eligible_rows = [row for row, record in enumerate(self.records) if record.eligible]
        return max(eligible_rows, key=lambda row: assign_fitness(self.records[row]).fitness)

    @property
    def best_individual(self) -> Any:
        """The individual of the best trial, with its fitness.

        Raises
        ------
        NoResultError
            If `has_best` is False.
        """
        return assign_fitness(self.records[self.best_index])


def evolve(
    toolbox: base.Toolbox,
    *,
    population_size: int = 100,
    cxpb: float = 0.5,
    mutpb: float = 0.2,
    max_evaluations: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    comm: Any = None,
    seed: int | None = None,
    problem_id: str | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    islands: int = 1,
    arities: Sequence[int] | None = None,
    migration: Migration | str | Topology = "ring",
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
    **resources: Any,
) -> EvolutionResult:
    """Run the operators of a DEAP toolbox as asynchronous, steady-state islands.

    Set `max_evaluations`, `max_time` or both. Under MPI the call is collective: every rank makes it and receives the
    same result. See :doc:`/deap`.

    Parameters
    ----------
    toolbox : deap.base.Toolbox
        Must have ``individual`` or ``population``, ``evaluate`` and ``select``, and also ``mate`` and ``mutate`` unless
        their probability is 0.
    population_size : int, default=100
        Members per island.
    cxpb : float, default=0.5
        Probability that a group of parents is crossed.
    mutpb : float, default=0.2
        Probability that a child is mutated. A child that is neither crossed nor mutated is not evaluated.
    max_evaluations : int or None, default=None
        Stop at this many trials, counted over all ranks and resumes. Failed trials count.
    max_time : float or None, default=None
        Stop after this many seconds of this call. Evaluations that are still running are discarded.
    target : float or None, default=None
        Stop when the first fitness value is at least this good.
    patience : int or None, default=None
        Stop after this many trials without an improvement.
    comm : mpi4py communicator, "self" or None, default=None
        The ranks that make this call together. None is every launched rank, and ``"self"`` is this rank alone.
    seed : int or None, default=None
        Seed of the search; None draws one. With one rank, one worker and no `max_time`, a seeded run is reproducible.
    problem_id : str or None, default=None
        Identifies the problem in place of the digests of its code and data, when resuming and when comparing ranks.
    run_dir : str, path-like or None, default=None
        Directory in which every trial is stored. If it already holds a run of this problem, the run resumes.
    islands : int, default=1
        Number of islands per rank.
    arities : sequence of int or None, default=None
        Numbers of parents per crossover, assigned to the islands cyclically. None is 2 for a DEAP-style ``mate``, which
        supports no other value.
    migration : Migration, str or callable, default="ring"
        A migration policy, or a topology as a name or a function.
    callbacks : sequence of callable, default=()
        Called with each finished trial, on the rank that evaluated it. Returning True stops the search.
    progress : bool, default=True
        Whether the root rank writes progress to standard error.
    **resources : dict
        ``workers``, ``threads``, ``gpus_per_worker``, ``timeout``, ``memory_limit`` and ``recycle_after``, with the
        meanings and defaults of `optimize`.

    Returns
    -------
    EvolutionResult
        The best individual, the final population and every trial.

    Raises
    ------
    ValueError
        If an argument is invalid, the toolbox lacks an operator, or no limit is set.
    TypeError
        If a keyword argument is unknown.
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
    >>> import random
    >>> from deap import base, creator, tools
    >>> from islands import evolve
    >>> creator.create("FitnessMax", base.Fitness, weights=(1.0,))
    >>> creator.create("Individual", list, fitness=creator.FitnessMax)
    >>> toolbox = base.Toolbox()
    >>> toolbox.register("individual", tools.initRepeat, creator.Individual, lambda: random.randint(0, 1), 8)
    >>> toolbox.register("evaluate", lambda individual: (sum(individual),))
    >>> toolbox.register("mate", tools.cxTwoPoint)
    >>> toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)
    >>> toolbox.register("select", tools.selTournament, tournsize=3)
    >>> evolve(toolbox, population_size=20, max_evaluations=1000, target=8, seed=0).best_individual
    [1, 1, 1, 1, 1, 1, 1, 1]
    """
    options = build_options(locals(), **resources)
    program = DeapProgram(toolbox, population_size=population_size, cxpb=cxpb, mutpb=mutpb)
    settings = program.build_island_settings(arities, as_migration(migration), islands)
    form = IndividualForm(program.examples, program.tree_nodes)
    if run_dir is not None:
        form.check_storable()

    def shape() -> Fingerprint:
        return {
            "the fitness weights": digest(program.weights),
            "the individuals' class": digest(type(program.examples[0]).__bases__),
        }

    def create_host(limits: Limits, start: Start, place: Place, observer: Observer | None) -> Host:
        proposer = PlainProposer([*(record.candidate for record in start.history), *start.unfinished])
        return Host(settings, proposer, limits, start=start, place=place, observer=observer)

    maker = getattr(toolbox, "individual", None) or toolbox.population
    is_remote = options.resources.workers != 0
    problem = Problem(
        evaluator=IndividualEvaluator(toolbox.evaluate, program.weights, is_remote),
        settings=settings,
        host=create_host,
        form=form,
        shape=shape,
        content=lambda: (
            function_fingerprint("`evaluate`", toolbox.evaluate) | {"how individuals are made": digest(maker)}
        ),
    )
    with replace_unpicklable_map(toolbox) if is_remote else nullcontext(), Session(options) as session:
        result = session.run(problem)
        populations = [island.population for island in session.host.islands]
        session.team.everywhere(lambda: [population.remove_surplus() for population in populations])
        members = [member for population in populations for member in population.members]
        individuals = [assign_fitness(member) for part in session.team.allgather(members) for member in part]
    for record in result.records:
        if record.eligible:
            assign_fitness(record)
    return EvolutionResult(**{f.name: getattr(result, f.name) for f in fields(result)}, population=individuals)
