from itertools import cycle

import numpy as np
import pytest

from islands import Optimizer, optimize
from islands.evolution.records import Candidate, Origin, Record, State, Step
from islands.guidance.epoch_evaluation import EpochEvaluation
from islands.guidance.racing import EpochRace
from tests.guidance.curves import SHAPES, SPACE, assert_racing_keeps_the_score, compute_regret, make_losses, run_search


def race_curves(curves, race=None, first_trial=0):
    """Return the outcome of each curve. With one gene, the warm-up has four trials."""
    race, outcomes = race or EpochRace(1.0), []
    for trial, curve in enumerate(curves, first_trial):
        evaluation = EpochEvaluation(Candidate(trial, (0.0,), 0, 2, Origin.RANDOM), race)
        for score in curve.tolist():
            if evaluation.add_epoch(Step((score,))):
                break
        outcomes.append(evaluation.record_final_score(Step((score,)), 0.0))
        race.observe(Record(evaluation.candidate, outcomes[-1]))
    return outcomes


def make_accuracies(final_score, epoch_count, speed=10):
    return final_score * (1 - np.exp(-speed * np.arange(1, epoch_count + 1) / epoch_count))


@pytest.mark.parametrize(
    ("shape", "setting"), list(zip(SHAPES, cycle([(30, 0), (100, 0.005), (5, 0), (200, 0), (12, 0.002)])))
)
def test_racing_keeps_the_score(shape, setting):
    assert_racing_keeps_the_score(shape, *setting, seed_count=3)


@pytest.mark.parametrize("noise", [0, 0.005])
def test_racing_saves_epochs_where_curves_do_not_cross(noise):
    assert run_search("parallel", 100, noise, 0, 60, screening=False)[-1, 0] < 0.6 * 60 * 100


def test_optimize_finds_the_optimum_with_1000_epochs():
    def train_model(params):
        yield from make_accuracies(0.95 - compute_regret(**params), 1000).tolist()

    result = optimize(train_model, SPACE, direction="maximize", max_evaluations=25, seed=0, workers=0, progress=False)
    assert result.best_score > 0.945


@pytest.mark.parametrize("epoch_count", [5, 100, 10_000])
def test_decisions_do_not_depend_on_the_number_of_epochs(epoch_count):
    final_scores = [0.5, 0.4, 0.501, 0.1, 0.2, 0.9, 0.3]
    outcomes = race_curves([make_accuracies(score, epoch_count) for score in final_scores])
    pruned = [trial for trial, outcome in enumerate(outcomes) if outcome.state == State.PRUNED]
    assert {3, 6} <= set(pruned) <= {1, 3, 6}
    assert len(outcomes[6].steps) == max(3, epoch_count // 20)


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e200, 0), (1, -1000), (-1, 0), (-100, 7)])
def test_decisions_do_not_depend_on_scale_offset_or_direction(factor, offset):
    rng = np.random.default_rng(0)
    curves = [make_accuracies(rng.random(), 60, rng.uniform(8, 20)) + rng.normal(0, 0.005, 60) for _ in range(30)]
    expected = race_curves(curves)
    actual = race_curves([factor * curve + offset for curve in curves], EpochRace(np.sign(factor)))
    assert [len(outcome.steps) for outcome in actual] == [len(outcome.steps) for outcome in expected]
    estimates = [(outcome.estimate - offset) / factor for outcome in actual if outcome.state == State.PRUNED]
    assert len(estimates) > 10
    assert estimates == pytest.approx([outcome.estimate for outcome in expected if outcome.state == State.PRUNED])


@pytest.mark.parametrize("shape", SHAPES)
def test_trial_that_leads_at_every_epoch_is_never_pruned(shape):
    rng, race = np.random.default_rng(0), EpochRace(-1.0)
    curves = [make_losses(shape, *rng.random(2), 50) for _ in range(10)]
    outcomes = race_curves([curve + rng.normal(0, 0.01, len(curve)) for curve in curves], race)
    best = min((outcome for outcome in outcomes if outcome.scores), key=lambda outcome: outcome.scores)
    losses = np.array([step.scores[0] for step in best.steps])
    lead = 1e-6 + np.geomspace(1, 1e-9, len(losses))
    assert race_curves([losses - lead], race, first_trial=10)[0].state == State.COMPLETE


def test_a_bounded_fraction_of_hopeless_trials_finish():
    outcomes = race_curves([make_accuracies(0.9 - (trial > 0) * (0.5 + trial / 1000), 20) for trial in range(200)])
    finished = np.array([outcome.state == State.COMPLETE for outcome in outcomes])
    assert finished[1:50].sum() == 10
    assert 0 < finished[150:].sum() <= 3


def test_race_learns_that_the_early_ranking_is_reversed():
    progress = np.linspace(0, 1, 40)
    curves = [-quality * (progress < 0.9) + quality * (progress >= 0.9) / 2 for quality in np.arange(10) / 10]
    states = [outcome.state for outcome in race_curves(curves)]
    assert states == [State.COMPLETE] + [State.PRUNED] * 3 + [State.COMPLETE] * 6


def test_reversed_ranking_reverses_the_estimate():
    progress, race = np.linspace(0, 1, 40), EpochRace(1.0)
    curves = [np.where(progress < 0.9, -2 * quality, quality) for quality in (0.3, 0.2, 0.1, 0.5)]
    race_curves(curves[:3], race)
    outlook = race.outlook(np.arange(3), curves[3][None, :3])
    assert race.is_reversed(3)
    assert (outlook.estimates[0], outlook.hopeful[0]) == (pytest.approx(0.5), True)


def test_scores_that_the_race_reads_are_linear_in_the_number_of_epochs(monkeypatch):
    race, score_counts = EpochRace(1.0), []
    race_curves([make_accuracies(0.5, 10_000)], race)
    get_outlook = race.outlook
    monkeypatch.setattr(race, "outlook", lambda *args: score_counts.append(args[1].size) or get_outlook(*args))
    race_curves([make_accuracies(0.6, 10_000)], race, first_trial=1)
    assert 0 < sum(score_counts) < 4 * 10_000


@pytest.mark.parametrize(("epoch_count", "expected_state"), [(8, "pruned"), (40, "complete")])
def test_training_that_goes_on_after_report_is_complete_only_at_full_length(epoch_count, expected_state):
    optimizer = Optimizer(SPACE, direction="maximize", seed=0)
    for curve in (make_accuracies(0.9, 40), make_accuracies(0.1, 40)[:epoch_count]):
        trial = optimizer.ask()
        verdicts = [optimizer.report(trial, score) for score in curve]
        optimizer.tell(trial, curve[-1])
    assert any(verdicts)
    assert optimizer.result.trials.state.iloc[-1] == expected_state
