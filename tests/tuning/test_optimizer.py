import pytest

from islands import NoResultError, Optimizer, Real, SpaceExhaustedError, optimize

SPACE = {"x": Real(-5, 5), "kind": ["a", "b"]}


def loss(params):
    return (params["x"] - 1) ** 2 + (params["kind"] == "a")


def test_it_is_the_same_search_as_optimize():
    optimizer = Optimizer(SPACE, direction="minimize", seed=3)
    for _ in range(40):
        trial = optimizer.ask()
        optimizer.tell(trial, loss(trial.params))
    result = optimize(loss, SPACE, direction="minimize", seed=3, max_evaluations=40, workers=0)
    assert optimizer.result.params == result.params
    assert (optimizer.best_params, optimizer.best_score) == (result.best_params, result.best_score)


def test_many_trials_can_be_outstanding_and_come_back_in_any_order():
    optimizer = Optimizer(SPACE, direction="minimize", seed=0)
    for _ in range(3):
        for trial in reversed([optimizer.ask() for _ in range(70)]):
            optimizer.tell(trial, loss(trial.params))
    assert len(optimizer.result.trials.groupby(["param_x", "param_kind"])) == 210
    assert optimizer.best_score < 1e-3


def test_failures_never_end_it_or_win():
    optimizer = Optimizer(SPACE, direction="minimize", seed=0)
    for score in [None, float("nan")] * 20:
        optimizer.tell(optimizer.ask(), score)
    with pytest.raises(NoResultError):
        _ = optimizer.best_score
    optimizer.tell(optimizer.ask(), 9)
    assert optimizer.best_score == 9


@pytest.mark.parametrize("final_score", [0.0, None, float("nan")])
def test_pruned_trial_stays_pruned_for_any_final_score(final_score):
    optimizer = Optimizer(SPACE, direction="minimize", seed=0)
    for offset, score in [(0, 0.0), (100, final_score)]:
        trial = optimizer.ask()
        is_pruned = any(optimizer.report(trial, offset + 0.5**epoch) for epoch in range(20))
        optimizer.tell(trial, score)
    record = optimizer.result.records[-1]
    assert is_pruned
    assert (record.outcome.state, record.outcome.scores) == ("pruned", ())
    assert record.outcome.cost == record.finished - record.started


def test_a_bad_tell_loses_nothing():
    optimizer = Optimizer(SPACE, direction="minimize")
    trial = optimizer.ask()
    with pytest.raises(TypeError, match="one number"):
        optimizer.tell(trial, "low")
    optimizer.tell(trial, 1)
    with pytest.raises(ValueError, match="told already"):
        optimizer.tell(trial, 0)
    assert optimizer.best_score == 1


def test_an_exhausted_space_says_so():
    optimizer = Optimizer({"kind": ["a", "b"]}, direction="minimize")
    assert {optimizer.ask().params["kind"] for _ in range(2)} == {"a", "b"}
    with pytest.raises(SpaceExhaustedError):
        optimizer.ask()
