"""Objectives that are generators."""

import os
import random
import time

import numpy as np
import pytest

from islands import NoResultError, Optimizer, Real, current_trial, load_run, optimize

SPACE = {"quality": Real(0, 1), "speed": Real(0.2, 0.6)}
EPOCHS = 20


def training(params):
    for epoch in range(1, EPOCHS + 1):
        yield (1 - abs(params["quality"] - 0.7)) * (1 - np.exp(-params["speed"] * epoch))


def run(objective=training, **options):
    usual = {"direction": "maximize", "max_evaluations": 30, "workers": 0, "seed": 0, "progress": False}
    return optimize(objective, SPACE, **usual | options)


@pytest.mark.parametrize(("workers", "sign"), [(0, 1), (2, -1)])
def test_hopeless_trainings_are_closed_and_never_win(tmp_path, workers, sign):
    def objective(params):
        epochs = 0
        try:
            for score in training(params):
                epochs += 1
                yield {"score": sign * score, "epoch": epochs}
        finally:
            (current_trial().folder / "epochs").write_text(str(epochs))

    options = {"direction": "maximize" if sign > 0 else "minimize", "workers": workers, "run_dir": tmp_path}
    run(objective, max_evaluations=10, **options)
    result = run(objective, strategy={"schedule": "random", "racing": True}, max_evaluations=60, **options)
    trials = load_run(tmp_path).trials
    pruned = trials.state == "pruned"
    assert set(trials.state) == {"pruned", "complete"}
    assert trials.steps[pruned].mean() < EPOCHS / 2
    assert trials.steps[10:].mean() < 0.8 * EPOCHS
    assert (trials.steps[pruned] < EPOCHS).all()
    assert trials.score[pruned].isna().all()
    closed_after = [int((tmp_path / f"trials/{trial}/epochs").read_text()) for trial in trials.trial]
    assert closed_after == trials.steps.tolist() == trials.metric_epoch.tolist()
    finals = [list(training(params))[-1] for params in result.params]
    assert sign * result.best_score == finals[result.best_index] > max(finals) - 0.01


def test_without_racing_every_training_runs_to_its_end():
    assert set(run(racing=False).trials.steps) == {EPOCHS}

    def two(params):
        yield from ((score, params["speed"]) for score in training(params))

    assert set(run(two, direction=("maximize", "minimize"), max_evaluations=10).trials.steps) == {EPOCHS}


def test_a_returned_value_is_the_final_score_and_lengths_may_differ():
    def objective(params):
        yield from list(training(params))[: int(params["speed"] * 20)]
        return params["quality"]

    trials = run(objective).trials
    complete = trials[trials.state == "complete"]
    assert complete.score.tolist() == complete.param_quality.tolist()
    assert complete.steps.nunique() > 1


def race(*curves):
    """The state in which the last of these trainings ends."""
    result = run(lambda params: (score for score in curves[current_trial().id]), max_evaluations=len(curves))
    return result.trials.state.iloc[-1]


def curve(final, speed, epochs=40):
    return final * (1 - np.exp(-speed * np.arange(1, epochs + 1)))


def test_the_race_spares_what_may_win():
    assert race(curve(0.8, 0.5), curve(0.7, 0.5)) == "pruned"
    assert race(curve(0.8, 0.5), curve(0.9, 0.15)) == "complete", "a slow starter"
    assert race(curve(0.9, 0.22, 4), curve(0.6, 0.22, 50)) == "complete", "one that outlasts the best"
    assert race([0.5, 0.9, 0.8, 0.7, 0.6], [0.5, 0.6, 0.7]) == "complete", "one that ends early, ahead of the best"
    flat_start = np.r_[np.zeros(6), curve(0.9, 2, 34)]
    assert race(curve(0.8, 0.5), flat_start) == "pruned"
    assert race(curve(0.8, 0.5), *[flat_start] * 9) == "complete", "every fifth finishes after the warm-up"


def test_noise_counts_for_the_candidate():
    rng = np.random.default_rng(0)
    states = [race(*(curve(final, 0.5) + rng.normal(0, 0.02, 40) for final in (0.8, 0.84))) for _ in range(20)]
    assert states.count("complete") >= 16


def test_the_global_generator_runs_on_through_a_training_in_a_worker_and_without():
    def objective(params):
        for _ in range(3):
            yield random.random()

    state = random.getstate()
    inline, forked = (
        run(objective, workers=n, max_evaluations=3, racing=False, recycle_after=n or None) for n in (0, 1)
    )
    curves = [[[step.scores for step in record.outcome.steps] for record in r.records] for r in (inline, forked)]
    assert curves[0] == curves[1]
    assert len({score for curve in curves[0] for score in curve}) == 9
    assert random.getstate() == state


def test_a_training_that_goes_wrong_keeps_its_epochs_and_fails_alone():
    def objective(params):
        yield from (0.1, 0.2)
        match current_trial().id:
            case 0:
                raise KeyError("lost")
            case 1:
                yield float("nan")
            case 2:
                os.abort()
            case 3:
                while True:
                    time.sleep(0.2)
                    yield 0.3

    trials = run(objective, workers=1, timeout=1, max_evaluations=5).trials
    assert trials.state.tolist() == ["failed", "failed", "failed", "timeout", "complete"]
    assert [word in error for word, error in zip(("lost", "NaN", "SIGABRT"), trials.error, strict=False)] == [True] * 3
    assert trials.steps[[0, 1, 2, 4]].tolist() == [2] * 4
    with pytest.raises(NoResultError, match="yielded no score"):
        run(lambda params: (score for score in ()), max_evaluations=2)


def test_max_time_ends_an_endless_training():
    closed = []

    def objective(params):
        try:
            while current_trial().id:
                yield 2.0
            yield 1.0
        finally:
            closed.append(current_trial().id)

    assert len(run(objective, max_time=1.5).trials) == 1
    assert closed == [0, 1]


def test_ask_and_tell_is_told_when_to_stop():
    optimizer = Optimizer(SPACE, direction="maximize", seed=0)
    for _ in range(30):
        trial = optimizer.ask()
        for score in training(trial.params):
            if optimizer.report(trial, score):
                break
        optimizer.tell(trial, score)
    columns = ["state", "score", "steps", "param_quality"]
    assert optimizer.result.trials[columns].equals(run().trials[columns])
    assert "pruned" in set(optimizer.result.trials.state)
