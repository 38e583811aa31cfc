from islands import Integer
from islands.evolution.candidate_filter import CandidateFilter
from islands.evolution.constraint import Constraint
from islands.evolution.records import NO_TRIAL, Candidate, Origin
from islands.space import Space

SPACE = Space({"kind": ["a", "b"], "n": Integer(1, 9, when={"kind": ["b"]})})


def make_candidates(*values):
    return [Candidate(NO_TRIAL, SPACE.encode({"kind": "b", "n": n}), 0, 2, Origin.RANDOM) for n in values]


def test_genomes_that_differ_in_an_inactive_gene_are_duplicates():
    candidate_filter, (kind, n) = CandidateFilter(SPACE, None), SPACE.encode({"kind": "a"})
    assert [candidate_filter.reserve((kind, n + offset)) for offset in (0, 1)] == [True, False]


def test_filter_new_rejects_genomes_reserved_during_iteration():
    candidate_filter, selected = CandidateFilter(SPACE, None), []
    for candidate in candidate_filter.filter_new(make_candidates(1, 2, 1, 3, 2)):
        candidate_filter.reserve(candidate.genome)
        selected.append(candidate)
    assert selected == make_candidates(1, 2, 3)


def test_filter_feasible_calls_the_constraint_only_until_a_candidate_passes():
    checked_values = []

    def is_even(params):
        checked_values.append(params["n"])
        return params["n"] % 2 == 0

    feasible = CandidateFilter(SPACE, Constraint(is_even, SPACE)).filter_feasible(make_candidates(1, 3, 4, 6))
    assert [next(feasible)] == make_candidates(4)
    assert checked_values == [1, 3, 4]
