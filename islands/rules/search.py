"""Sets the engine to work on rule sets, and picks the one that all ranks return."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from deap import base

from islands.evolution.generations import Schedule
from islands.evolution.island import IslandSettings
from islands.evolution.migration import Migration
from islands.evolution.toolbox import OPERATOR_NAMES, Operators
from islands.operators import selection
from islands.rules import crossover, mutation
from islands.rules.augmentation import smoothed
from islands.rules.evaluator import RuleJudge
from islands.rules.fitness import FITNESSES, EntropyMdl
from islands.rules.genome import RuleSet, RuleSetCodec
from islands.rules.informed_operators import Moves
from islands.rules.packed_rows import Rows, stratify
from islands.rules.settings import Settings
from islands.rules.significance import RareRuleFilter
from islands.rules.simplify import delete_idle_rules, simplify
from islands.rules.training_data import Training
from islands.runtime.batches import run_generations
from islands.runtime.ranks.rank_group import Team

ROWS_PER_STRATUM = 40_000
SHARPENING_TRIES = 4
DECISIVE_SAVING = 0.2


@dataclass(frozen=True)
class Engine:
    """The options that go to the engine. `toolbox` holds only the operators that replace ours."""

    arities: Sequence[int] | None
    migration: Migration
    toolbox: base.Toolbox | None
    seed: int

    def __post_init__(self) -> None:
        if not isinstance(self.toolbox, base.Toolbox | None):
            raise ValueError(f"toolbox must be a deap.base.Toolbox, not {self.toolbox!r}.")


class Search:
    def __init__(self, training: Training, settings: Settings, engine: Engine) -> None:
        self._settings = settings
        self._seed = engine.seed
        self._layout = training.layout
        self._rng = np.random.default_rng(engine.seed)
        pack = partial(Rows, layout=training.layout, weight_of_class=training.weight_of_class)
        real = training.examples.take(training.weight_of_class[training.examples.labels] > 0).merged()
        examples = smoothed(real, training.layout, self._rng) if settings.informed else real
        self._real_rows = pack(real)
        self._rare_rule_filter = RareRuleFilter(self._real_rows, training.weight_of_class, settings.simplicity)
        self._rows = self._real_rows if examples is real else pack(examples)
        count = min(settings.strata or -(-len(examples.labels) // ROWS_PER_STRATUM), len(examples.labels))
        strata = list(map(pack, stratify(examples, count, self._rng))) if count > 1 else [self._rows]
        self._fitness = FITNESSES[settings.fitness](training.layout, settings.simplicity)
        self._judge = RuleJudge(self._fitness, strata, settings)
        operators = Operators(self._toolbox(engine.toolbox), RuleSetCodec(self._judge.prune))
        self._island_settings = IslandSettings(
            operators=operators,
            weights=(-1.0,),
            population_size=settings.population_size,
            arities=operators.arities(engine.arities),
            migration=engine.migration,
            crossover_rate=settings.crossover_rate,
            mutation_rate=settings.mutation_rate,
        )

    def run(self, team: Team) -> RuleSet:
        schedule = Schedule(self._settings.population_size, overlap=self._settings.informed, rescore=True)
        population = run_generations(team, self._island_settings, schedule, self._judge, self._seed)
        finalists = team.allgather(self._best([record.candidate.genome for record in population], self._rows))
        # An adaptive weight differs between islands, so one of them judges.
        return team.on_root(lambda: self._finish(self._best(finalists, self._rows)))

    def _finish(self, best: RuleSet) -> RuleSet:
        if not self._settings.informed:
            return best
        best = simplify(best, self._rows, self._fitness, self._moves(lambda: self._rows))
        best = best if self._rows is self._real_rows else self._sharpen(best)
        if (pruned := self._rare_rule_filter.remove_insignificant_rules(best)) == best:
            return best
        # The remaining rules may be able to cover the rows of those that were removed.
        refitted = simplify(pruned, self._real_rows, self._fitness, self._moves(lambda: self._real_rows))
        return self._rare_rule_filter.remove_insignificant_rules(refitted)

    def _sharpen(self, best: RuleSet) -> RuleSet:
        """Where rules explain the real rows far better than the forest could, smoothing only blurred them."""
        rows, moves = self._real_rows, self._moves(lambda: self._real_rows)
        longer = self._best([moves.cover(best, self._rng) for _ in range(SHARPENING_TRIES)], rows)
        sharp = simplify(longer, rows, self._fitness, moves)
        cost = self._fitness.cost(best, rows)
        decisive = cost - self._fitness.cost(sharp, rows) > DECISIVE_SAVING * abs(cost)
        return sharp if decisive else delete_idle_rules(best, rows, least=0)

    def _best(self, rule_sets: list[RuleSet], rows: Rows) -> RuleSet:
        return min(rule_sets, key=lambda rule_set: self._fitness.cost(rule_set, rows))

    def _moves(self, rows: Callable[[], Rows]) -> Moves:
        return Moves(EntropyMdl(self._layout, self._settings.simplicity), rows, self._settings.max_rules - 1)

    def _toolbox(self, given: base.Toolbox | None) -> base.Toolbox:
        toolbox, width = base.Toolbox(), self._layout.width
        toolbox.register("select", selection.tournament, size=3)
        toolbox.register("emigrate", selection.best)
        if self._settings.informed:
            moves = self._moves(self._judge.rows)
            toolbox.register("population", moves.population)
            # Cuts between attributes only: one inside an attribute could split its interval in two.
            toolbox.register("mate", crossover.aligned, offsets=[*self._layout.starts, width])
            toolbox.register("mutate", moves.mutate)
            toolbox.register("replace", selection.best_distinct)
        else:
            totals = self._rows.by_class(self._rows.everyone)
            classes = {"classes": len(totals), "default": int(totals.argmax())}
            toolbox.register("population", mutation.random_rule_sets, width=width, **classes)
            toolbox.register("mate", crossover.aligned, offsets=range(width + 1))
            toolbox.register("mutate", mutation.flip_bit, width=width)
            toolbox.register("replace", selection.best)
        for name in OPERATOR_NAMES:
            if hasattr(given, name):
                setattr(toolbox, name, getattr(given, name))
        return toolbox
