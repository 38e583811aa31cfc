import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from islands import Optimizer, Real
from islands.evolution.host import Place, Start
from islands.evolution.records import Outcome, Record, State, Step
from islands.evolution.stopping import Limits
from islands.guidance.gaussian_process import PRIOR_MEANS, GaussianProcess
from islands.tuning.search import Search

rng = np.random.default_rng(0)
FEATURES, TARGETS, QUERIES = rng.random((30, 4)), rng.standard_normal(30), rng.random((8, 4))


def test_the_posterior_equals_scikit_learns():
    length, signal, noise = np.exp(PRIOR_MEANS)
    reference = GaussianProcessRegressor(signal * Matern(length, nu=2.5), alpha=noise, optimizer=None)
    model = GaussianProcess(np.arange(4))
    mean, deviation = model.predict(FEATURES, TARGETS[:20], QUERIES)
    assert mean == pytest.approx(reference.fit(FEATURES[:20], TARGETS[:20]).predict(QUERIES), abs=1e-4)
    assert deviation == pytest.approx(reference.fit(FEATURES, TARGETS).predict(QUERIES, return_std=True)[1], abs=1e-4)


def test_the_gradient_matches_the_loss():
    model, logs = GaussianProcess(np.array([0, 1, 1, 2])), np.array([-0.3, 0.2, 0.5, 0.1, -2.0])
    numeric = approx_fprime(logs, lambda at: model._loss(at, FEATURES, TARGETS)[0], 1e-6)
    assert model._loss(logs, FEATURES, TARGETS)[1] == pytest.approx(numeric, abs=1e-3)


def search(objective, seed, screening, evaluations=60):
    space = {name: Real(0, 1) for name in "abcde"}
    optimizer = Optimizer(space, direction="minimize", seed=seed, screening=screening)
    for _ in range(evaluations):
        trial = optimizer.ask()
        optimizer.tell(trial, objective(trial.params))
    return optimizer.result


def test_screening_finds_better_points_than_breeding_alone():
    def bowl(params):
        return sum((value - 0.3) ** 2 for value in params.values())

    screened, plain = (np.mean([search(bowl, seed, on).best_score for seed in range(5)]) for on in (True, False))
    assert screened < plain / 3


def test_the_search_does_not_dwell_on_a_lucky_plateau():
    luck, repeats = np.random.default_rng(0).normal(size=(19, 19)), []
    for seed in range(4):
        optimizer = Optimizer({"a": Real(0, 1), "b": Real(0, 1)}, direction="maximize", seed=seed)
        for _ in range(50):
            trial = optimizer.ask()
            optimizer.tell(trial, luck[int(18 * trial.params["a"]), int(18 * trial.params["b"])])
        repeats.append(optimizer.result.trials.score.duplicated().mean())
    assert np.mean(repeats) < 0.25


def test_the_search_learns_to_avoid_failures():
    def cliff(params):
        return float("nan") if params["a"] > 0.5 else (params["b"] - 0.3) ** 2 + (params["c"] - 0.6) ** 2

    late = [search(cliff, seed, True).trials.state[20:] == "failed" for seed in range(3)]
    assert np.mean(late) < 0.2


@pytest.mark.parametrize(
    ("limits", "weighs"), [({"max_time": 9}, True), ({"max_time": 9, "max_evaluations": 99}, False)]
)
def test_quick_candidates_are_preferred_only_when_the_budget_is_time(limits, weighs):
    def search(slowness):
        return seconds_search(lambda x, y: (-((x - 0.3) ** 2), slowness**y), limits)

    assert (search(100) != search(1)) == weighs
    assert (np.median([y for _, y in search(100)[10:]]) < 0.25) == weighs


def test_a_far_slower_but_better_region_is_still_found():
    for seed in range(5):
        tried = seconds_search(lambda x, y: (y - (x - 0.3) ** 2, 1000**y), {"max_time": 9}, seed)
        assert max(y for _, y in tried) > 0.95


def seconds_search(score_and_seconds, limits, seed=0):
    search = Search({"x": Real(0, 1), "y": Real(0, 1)}, "maximize", rough=True)
    host, tried = search.host(Limits(**limits), Start(seed), Place()), []
    for _ in range(40):
        candidate = host.ask()
        score, seconds = score_and_seconds(*candidate.genome)
        host.tell(Record(candidate, Outcome(State.COMPLETE, (score,), 9.0, (Step((score,), seconds),))))
        tried.append(candidate.genome)
    return tried
