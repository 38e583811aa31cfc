"""The search over a space of parameters, as `optimize`, `Optimizer` and `IslandSearchCV` all set it up."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from deap.base import Toolbox

from islands.evolution.archive import Archive, ClosedArchive
from islands.evolution.candidate_filter import Screen
from islands.evolution.constraint import Constraint, Predicate
from islands.evolution.generation_planner import Generational
from islands.evolution.generational_host import GenerationalHost
from islands.evolution.host import Host, Observer, Place, Start
from islands.evolution.stagnation import Stall
from islands.evolution.stopping import Limits
from islands.guidance.racing import Race
from islands.runs.fingerprint import Fingerprint, digest, function_fingerprint
from islands.runs.genome_serializer import SpaceForm
from islands.runtime.problem import Problem
from islands.runtime.workers.evaluator import Evaluator
from islands.space import Genome, Space, SpaceSpec
from islands.space.distributions import Distribution
from islands.space.genes import Gene, reject_ambiguous_pairs
from islands.space.grid import grid_points, shuffle_grid
from islands.space.parameters import Choice
from islands.tuning.settings import generation_schedule, island_settings
from islands.tuning.strategy import StrategySpec, as_strategy
from islands.tuning.warm_start import WarmStart, starts_from
from islands.validation import check_bool, check_count, check_not_none, check_type

Direction = Literal["maximize", "minimize"] | Sequence[Literal["maximize", "minimize"]]
WEIGHTS = {"maximize": 1.0, "minimize": -1.0}


class Search:
    """`options` are a `Strategy`'s, and take precedence over those of `strategy`.

    A `space` that is already a `Space` has scikit-learn's meaning: a tuple of two floats is two choices, and a grid
    evaluates a repeated choice again.
    """

    def __init__(
        self,
        space: SpaceSpec | Space,
        direction: Direction,
        *,
        strategy: StrategySpec = None,
        initial: Sequence[Mapping[str, Any]] | Mapping[str, Any] = (),
        own_settings: Sequence[Genome] = (),
        warm_start: WarmStart | None = None,
        constraint: Predicate | None = None,
        toolbox: Toolbox | None = None,
        screening: bool = True,
        racing: bool = True,
        islands: int = 1,
        rough: bool = False,
        **options: Any,
    ) -> None:
        check_bool("screening", screening)
        check_bool("racing", racing)
        check_not_none("islands", islands)
        check_count("islands", islands)
        check_type("toolbox", toolbox, Toolbox | None, "a DEAP Toolbox")
        if not isinstance(space, Space):
            reject_ambiguous_pairs(space)
        self.weights = _weights(direction)
        self._rough = rough
        # Under a constraint, or from the user's own `population`, new random points may not be had.
        self._restarts = len(self.weights) == 1 and toolbox is None and constraint is None
        self.space = space if isinstance(space, Space) else Space(space)
        self.strategy = as_strategy(
            strategy,
            screening=None if screening else False,
            racing=None if racing else False,
            islands=None if islands == 1 else islands,
            **options,
        )
        self.settings = island_settings(self.strategy, self.space, self.weights, toolbox)
        self.given = encode_points(self.space, initial)
        self.constraint = None if constraint is None else Constraint(constraint, self.space)
        if refused := [genome for genome in self.given if not self.allows(genome)]:
            raise ValueError(f"The constraint refuses the initial point {self.space.decode(refused[0])}.")
        self.given += [] if warm_start is None else starts_from(warm_start, self.space, self.allows)
        self.given += filter(self.allows, own_settings if self.strategy.uses("defaults") else ())
        self._grid: list[Genome] = []
        if self.strategy.schedule == "grid":
            points = grid_points(self.space, {} if self.strategy.grid is None else self.strategy.grid)
            self._grid = list(filter(self.allows, points if isinstance(space, Space) else dict.fromkeys(points)))
            self.given += self._grid
            if not self.given:
                raise ValueError("The grid has no feasible point: the constraint refuses them all.")
        if self.constraint:
            self.constraint.require_feasible(self.given)
        self._generational = None
        if self.strategy.schedule == "generational":
            stops = self.strategy.max_generations, self.strategy.min_diversity
            schedule = generation_schedule(self.strategy, self.settings)
            self._generational = Generational(self.space, schedule, self._screen, *stops, self.constraint)

    @property
    def islands(self) -> int:
        return self.settings.island_count

    def allows(self, genome: Genome) -> bool:
        return self.constraint is None or self.constraint.allows(genome)

    def host(self, limits: Limits, start: Start, place: Place, observer: Observer | None = None) -> Host:
        if self.strategy.schedule == "grid":
            archive: Archive = _GridArchive(self.space, self._grid)
            start = replace(start, given=self._fit_grid_to_budget(start.given, limits.max_evaluations))
        elif self._generational:
            archive = ClosedArchive(self.space, None)
        else:
            stall = Stall(self.weights[0], len(self.space)) if self._restarts else None
            screen = self._screen(timed=limits.max_time is not None and limits.max_evaluations is None)
            archive = Archive(
                self.space,
                screen,
                rank=place.rank,
                ranks=place.ranks,
                breeds=self.strategy.evolves,
                constraint=self.constraint,
                stall=stall,
            )
        create_host = partial(GenerationalHost, self._generational) if self._generational else Host
        return create_host(self.settings, archive, limits, start=start, place=place, observer=observer)

    def _fit_grid_to_budget(self, given: Sequence[Genome], budget: int | None) -> Sequence[Genome]:
        """The first points of a grid share their first parameter, so a smaller `budget` gets a sample instead."""
        if budget is None or budget >= len(given):
            return given
        return [*given[: len(given) - len(self._grid)], *(self._grid[index] for index in shuffle_grid(self._grid))]

    def problem(self, evaluator: Evaluator, content: Callable[[], Fingerprint], race: Race | None = None) -> Problem:
        """`race` is used only where the strategy allows it, and there is one score to race on."""
        return Problem(
            evaluator=evaluator,
            settings=self.settings,
            host=self.host,
            form=SpaceForm(self.space),
            shape=self.shape,
            content=lambda: content() | self.constraint_fingerprint(),
            given=self.given,
            race=race if self.races else None,
            ends_by_itself=self.strategy.ends_by_itself,
        )

    def constraint_fingerprint(self) -> Fingerprint:
        return function_fingerprint("the constraint", self.constraint.predicate) if self.constraint else {}

    @property
    def races(self) -> bool:
        return self.strategy.uses("racing") and len(self.weights) == 1

    def _screen(self, timed: bool = False) -> Screen | None:
        if not self.strategy.uses("screening"):
            return None
        from islands.guidance.screening import SurrogateScreen

        return SurrogateScreen(self.space, self.weights, self._rough, timed)

    def shape(self) -> Fingerprint:
        return {"the direction": digest(self.weights)} | space_fingerprint(self.space)


class _GridArchive(ClosedArchive):
    """Accepts a point as many times as `points` lists it."""

    def __init__(self, space: Space, points: Sequence[Genome]) -> None:
        super().__init__(space, None)
        self._remaining_counts = Counter(map(space.key, points))

    def reserve(self, genome: Genome) -> bool:
        key = self._space.key(genome)
        self._remaining_counts[key] -= 1
        return super().reserve(genome) or self._remaining_counts[key] >= 0


def _weights(direction: Direction) -> tuple[float, ...]:
    directions: Sequence[Any] = direction if isinstance(direction, list | tuple) else [direction]
    if not directions or not all(isinstance(one, str) and one in WEIGHTS for one in directions):
        raise ValueError(f'direction must be "maximize" or "minimize", or a tuple of them, not {direction!r}.')
    return tuple(WEIGHTS[one] for one in directions)


def space_fingerprint(space: Space) -> Fingerprint:
    described: defaultdict[str | None, list[object]] = defaultdict(list)
    for gene in space.genes:
        described[gene.name].append(_describe(gene))
    parts = {f"the space's parameter `{name}`": digest(described[name]) for name in space.names}
    return parts | {"the space's list of parameters": digest([gene.name for gene in space.genes])}


def encode_points(space: Space, points: Sequence[Mapping[str, Any]] | Mapping[str, Any]) -> list[Genome]:
    if isinstance(points, str) or not isinstance(points, Iterable):
        raise TypeError(f"initial must be a list of dicts of parameters, not {points!r}.")
    genomes = []
    for point in [points] if isinstance(points, Mapping) else points:
        if not isinstance(point, Mapping):
            raise TypeError(f"initial must be a list of dicts of parameters, but holds {point!r}.")
        try:
            genomes.append(space.encode(point))
        except ValueError as error:
            raise ValueError(f"The initial point {dict(point)!r} is outside the space: {error}.") from None
    return genomes


def _describe(gene: Gene) -> object:
    """Plain values only, so that the digest outlives changes to our classes."""
    parameter = gene.parameter
    conditions = [(condition.parent, condition.allowed) for condition in gene.conditions]
    if isinstance(parameter, Choice):
        return conditions, parameter.options
    if isinstance(parameter, Distribution):
        return conditions, parameter.frozen
    bounds = [float(end) for end in parameter.bounds()]
    return conditions, bounds, parameter.levels() is None, bool(getattr(parameter, "log", False))
