"""Bits, operators and fitness, against worked examples and plain loops."""

from collections import Counter
from itertools import product
from math import log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from islands.evolution.records import Candidate, Outcome, Record, State
from islands.rules import crossover, mutation
from islands.rules.evaluator import RuleJudge
from islands.rules.fitness import AdaptiveMdl, EntropyMdl, SquaredAccuracy, run_bits
from islands.rules.genome import BitRule, Field, Layout, RuleSet, as_batch
from islands.rules.local_search import Climber, Stakes
from islands.rules.packed_rows import Examples, Rows, stratify
from islands.rules.settings import PRESETS
from islands.rules.simplify import delete_idle_rules

LAYOUT = Layout([Field(3), Field(5, ordered=4), Field(2), Field(3, ordered=3)])
generators = st.integers(0, 2**32).map(np.random.default_rng)


def examples(rng, count=150):
    codes = np.array([rng.integers(field.width, size=count) for field in LAYOUT.fields], dtype=np.uint8).T
    return Examples(codes, rng.integers(3, size=count), rng.choice([0.5, 1.0, 3.0], count))


def pack(table):
    return Rows(table, LAYOUT, np.ones(3))


def rule_set(rng, length=4):
    (drawn,) = mutation.random_rule_sets(1, rng, LAYOUT.width, classes=3, default=1)
    return drawn._replace(rules=drawn.rules[:length])


def decide(rules, codes):
    for place, (allowed, label) in enumerate(rules.rules):
        if all(allowed >> start + int(code) & 1 for start, code in zip(LAYOUT.starts, codes, strict=True)):
            return place, label
    return len(rules.rules), rules.default


def parse(bits):
    return RuleSet(tuple(BitRule(int(bits[i : i + 5][::-1], 2), int(bits[i + 5])) for i in range(0, len(bits), 6)), 0)


def test_the_worked_two_point_crossover():
    children = crossover.exchange([parse("100110111001"), parse("011101100101")], [[(0, 1), (1, 3)], [(0, 1), (0, 3)]])
    assert children == [parse("111001"), parse("000110111101100101")]


@given(generators, st.integers(2, 6))
def test_crossover_of_any_arity_keeps_every_bit_in_its_column_and_every_class(rng, arity):
    def genes(rule_sets):
        rules = [rule for one in rule_sets for rule in one.rules]
        assert all(rule.allowed <= LAYOUT.anything for rule in rules)
        bits = [sum(rule.allowed >> bit & 1 for rule in rules) for bit in range(LAYOUT.width)]
        return bits, Counter(rule.label for rule in rules)

    parents = as_batch(rule_set(rng, rng.integers(1, 6)) for _ in range(20 * arity)).reshape(20, arity)
    children = crossover.aligned(parents, rng, range(LAYOUT.width + 1))
    assert list(map(genes, children)) == list(map(genes, parents))
    assert [len(child.rules) for child in children.flat] != [len(parent.rules) for parent in parents.flat]


@given(generators)
def test_mutation_flips_one_bit_and_no_class(rng):
    before = rule_set(rng)
    (after,) = mutation.flip_bit(as_batch([before]), rng, LAYOUT.width)
    pairs = list(zip(before.rules, after.rules, strict=True))
    assert sum((old.allowed ^ new.allowed).bit_count() for old, new in pairs) == 1
    assert all(old.label == new.label and new.allowed <= LAYOUT.anything for old, new in pairs)


@given(generators)
def test_packed_matching_and_the_fitnesses_agree_with_a_loop_over_rows(rng):
    table, rules = examples(rng), rule_set(rng)
    rows, total = pack(table), table.weights.sum()
    places, labels = np.array([decide(rules, codes) for codes in table.codes]).T
    assert list(map(rows.weigh, rows.tally(rules).decided)) == np.bincount(places, table.weights, 5).tolist()
    assert rows.tally(rules).wrong == table.weights[labels != table.labels].sum()
    failed = table.weights[(labels != table.labels) | (places == 4)].sum()
    assert AdaptiveMdl(LAYOUT, 1).exception_bits(rules, rows) == pytest.approx(log2(total) + failed * log2(3 * total))
    assert SquaredAccuracy(LAYOUT, 1).cost(rules, rows) == pytest.approx(-((1 - failed / total) ** 2))


def test_many_distinct_weights_are_rounded_only_slightly():
    rng = np.random.default_rng(0)
    table = examples(rng, 3000)._replace(weights=rng.lognormal(size=3000))
    rows = pack(table)
    assert rows.by_class(rows.everyone) == pytest.approx(np.bincount(table.labels, table.weights), rel=0.01)
    assert len(rows.everyone) < 300


def test_the_worked_theory_length():
    assert run_bits(0b1111100001, 10) == pytest.approx(14.29, abs=0.005)


def test_the_weight_starts_from_the_most_accurate_and_falls_after_ten_idle_generations():
    rng = np.random.default_rng(0)
    rows, fitness, first = pack(examples(rng)), AdaptiveMdl(LAYOUT, 1), [rule_set(rng, 6) for _ in range(5)]
    judge = RuleJudge(fitness, [rows], PRESETS["slides"])
    judge.score(first)
    best = min(first, key=lambda one: fitness.exception_bits(one, rows))
    theory = fitness.weight * fitness.theory_bits(best) * 3 / 6
    assert theory / (theory + fitness.exception_bits(best, rows)) == pytest.approx(0.075)
    weights = [fitness.weight]
    for cost in [9.0] * 4 + [8.0] * 11:
        judge.advance(Record(Candidate(0, best, 0, 2, "bred"), Outcome(State.COMPLETE, (cost,))))
        weights.append(fitness.weight)
    assert weights == [weights[0]] * 15 + [weights[0] * 0.9]


def test_deletion_drops_idle_rules_down_to_a_floor():
    rows = pack(examples(np.random.default_rng(0)))
    useful, empty = BitRule(LAYOUT.anything - 1, 0), BitRule(0, 1)
    rules = RuleSet((empty, useful, useful, empty), 2)
    assert delete_idle_rules(rules, rows, least=0).rules == (useful,)
    assert delete_idle_rules(rules, rows, least=2).rules == (empty, useful)


@given(generators, st.integers(2, 5))
def test_strata_share_every_class_evenly(rng, count):
    table = examples(rng)._replace(weights=rng.choice([1.0, 1.0, 40.0], 150))
    shares = np.array([np.bincount(part.labels, part.weights, 3) for part in stratify(table, count, rng)])
    assert shares.sum(axis=0) == pytest.approx(np.bincount(table.labels, table.weights))
    assert np.ptp(shares, axis=0).max() <= 1 + 1e-9


@given(generators, st.sampled_from([0.01, 0.3, 2.0]))
def test_a_step_of_local_search_is_the_best_change_to_one_condition(rng, price):
    rows, others, bits = pack(examples(rng)), rule_set(rng, 2), EntropyMdl(LAYOUT, 1).rule_bits

    def masks(field):
        if not field.ordered:
            return range(1, field.anything + 1)
        ends = product(range(field.ordered + 1), range(field.ordered + 1), range(1 + field.width - field.ordered))
        return [(1 << high) - (1 << low) | gap << field.ordered for low, high, gap in ends if low <= high]

    def loss(allowed):
        return rows.tally(others.spliced(1, 1, BitRule(allowed, 0))).wrong + price * bits(allowed)

    allowed = LAYOUT.anything
    for _ in range(3):
        neighbours = [LAYOUT.with_mask(allowed, a, mask) for a, f in enumerate(LAYOUT.fields) for mask in masks(f)]
        allowed = Climber(LAYOUT, [0, 1, 2, 3]).step(allowed, Stakes.of(others, 1, 0, rows), price, rows)
        assert loss(allowed) == pytest.approx(min(map(loss, neighbours)))
