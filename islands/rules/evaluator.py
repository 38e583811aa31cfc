"""The fitness as it changes over one island's generations: alternating strata (ILAS), and an adaptive weight."""

from __future__ import annotations

from collections.abc import Sequence

from islands.evolution.records import Record
from islands.rules.fitness import Fitness
from islands.rules.genome import RuleSet
from islands.rules.packed_rows import Rows
from islands.rules.settings import Settings
from islands.rules.simplify import delete_idle_rules

DELETION_DELAY = 5
SPARE_RULES = 3
RULES_PER_PATIENCE = 5
# On a large table, local search finds some tiny gain in nearly every generation.
LEAST_PROGRESS = 0.003


class RuleJudge:
    def __init__(self, fitness: Fitness, strata: Sequence[Rows], settings: Settings) -> None:
        self._fitness = fitness
        self._strata = strata
        self._settings = settings
        self._generation = 0
        self._stalled = 0
        # Costs on different strata cannot be compared, so each stratum has a record of its own.
        self._records: dict[Rows, float] = {}

    def rows(self) -> Rows:
        return self._strata[self._generation % len(self._strata)]

    def score(self, genomes: Sequence[RuleSet]) -> list[tuple[float]]:
        rows = self.rows()
        if self._generation == 0:
            self._fitness.calibrate(list(genomes), rows)
        # Rounded, so that the order in which a sum was taken never passes for progress.
        return [(round(self._fitness.cost(genome, rows), 9),) for genome in genomes]

    def advance(self, best: Record) -> bool:
        (cost,), rows = best.outcome.scores, self.rows()
        record = self._records.setdefault(rows, cost)
        self._stalled += 1
        if cost < record - abs(record) * (LEAST_PROGRESS if self._settings.informed else 0):
            self._records[rows], self._stalled = cost, 0
        # A longer list has more places at which to improve, and takes longer to try them.
        length = max(1, len(best.candidate.genome.rules) / RULES_PER_PATIENCE)
        # No record can fall until every stratum has one.
        idle = self._stalled - (len(self._strata) - 1)
        patient = self._settings.patience is None or idle < self._settings.patience * length
        if self._fitness.relax(self._stalled):
            self._records, self._stalled = {}, 0
        self._generation += 1
        return patient and self._generation < self._settings.generations

    def prune(self, rule_set: RuleSet) -> RuleSet:
        rows = self.rows()
        if self._settings.informed:
            rule_set = delete_idle_rules(rule_set, rows, least=0)
        elif self._generation >= DELETION_DELAY:
            rule_set = delete_idle_rules(rule_set, rows, least=rows.classes + SPARE_RULES)
        return rule_set.spliced(self._settings.max_rules - 1, len(rule_set.rules))
