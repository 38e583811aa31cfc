import numpy as np
import pytest

from islands import Optimizer, Real, default_toolbox, optimize
from islands.evolution.records import Candidate, Origin, Outcome, Record, State
from islands.evolution.stagnation import Stall

CANDIDATE = Candidate(0, (), 0, 2, Origin.BRED)


def restarts(scores, genes=2, running=1):
    """The results after which it starts again. None stands for a pruned one, and NaN for a failure."""
    stall = Stall(-1.0, genes)
    outcomes = (
        Outcome(State.PRUNED) if s is None else Outcome(State.FAILED) if np.isnan(s) else Outcome(State.COMPLETE, (s,))
        for s in scores
    )
    return [n for n, outcome in enumerate(outcomes, 1) if stall.ends_with(Record(CANDIDATE, outcome), running)]


@pytest.mark.parametrize(
    ("scores", "options", "expected"),
    [
        ([1] * 130, {}, [61, 122]),
        ([1] * 130, {"genes": 20}, [101]),
        ([1] * 130, {"running": 16}, [97]),
        ([*range(100, 0, -1)] + [1] * 110, {}, [200]),
        ([1, None] + [1] * 130, {}, []),
        ([np.nan] * 70, {}, [60]),
        ([1] * 130, {"running": 0}, []),
    ],
)
def test_when_a_search_has_stalled(scores, options, expected):
    assert restarts(scores, **options) == expected


SPACE = {"x": Real(0, 1), "y": Real(0, 1)}


def flat_run(optimizer, count):
    for _ in range(count):
        optimizer.tell(optimizer.ask(), 0.0)
    return [record.candidate for record in optimizer.result.records]


def test_a_stalled_search_breeds_from_a_new_start_and_keeps_its_best():
    optimizer = Optimizer(SPACE, direction="maximize", seed=0, islands=3)
    optimizer.tell(optimizer.ask(), 1.0)
    straggler = optimizer.ask()
    while sum(candidate.origin is Origin.BRED for candidate in flat_run(optimizer, 1)) < 60:
        pass
    first = len(optimizer.result.records) + 1
    optimizer.tell(straggler, 2.0)
    optimizer._host.islands[0].welcome(optimizer.result.records[:1])
    later = flat_run(optimizer, 30)[first:]
    assert [candidate.origin for candidate in later[:7]] == [Origin.RANDOM] * 7
    assert min(parent for candidate in later for parent in candidate.parents) >= first
    assert optimizer.best_score == 2.0


def test_the_best_of_many_given_points_gets_to_breed():
    points = [{"x": x, "y": x} for x in np.linspace(0, 1, 70)]
    optimizer = Optimizer(SPACE, direction="maximize", seed=0, initial=points)
    optimizer.tell(optimizer.ask(), 1.0)
    assert any(0 in candidate.parents for candidate in flat_run(optimizer, 90))


def test_a_large_batch_is_not_a_stall():
    optimizer = Optimizer(SPACE, direction="maximize", seed=0)
    for _ in range(3):
        for trial in [optimizer.ask() for _ in range(70)]:
            optimizer.tell(trial, float(trial.id == 0))
    assert any(0 in record.candidate.parents for record in optimizer.result.records[140:])


def test_a_resumed_search_goes_on_from_its_best(tmp_path):
    options = {"direction": "maximize", "seed": 0, "workers": 0, "run_dir": tmp_path, "initial": {"x": 0, "y": 0}}
    for budget in (100, 120):
        result = optimize(
            lambda params: float(params["x"] + params["y"] == 0), SPACE, max_evaluations=budget, **options
        )
    assert any(0 in record.candidate.parents for record in result.records[100:])


def test_a_toolbox_with_few_starting_points_is_not_exhausted():
    toolbox, starts = default_toolbox(SPACE), np.random.default_rng(0).random((10, 2))
    toolbox.register("population", lambda count, rng: rng.choice(starts, count))
    assert len(flat_run(Optimizer(SPACE, direction="maximize", seed=0, toolbox=toolbox), 120)) == 120
