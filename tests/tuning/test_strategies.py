from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier

from islands import Categorical, Integer, IslandSearchCV, Optimizer, Real, Strategy, default_toolbox, optimize
from islands.evolution.generation_planner import diversity
from islands.evolution.stopping import Limits
from islands.guidance.screening import SurrogateScreen
from islands.operators import crossover, selection
from islands.operators.registry import CATALOGUE
from islands.space import Space
from tests.evolution.simulation import PLANE, simulate

CUBE = {name: Real(0, 1) for name in "abcdef"}
BITS = dict.fromkeys("abcdefghijkl", (0, 1))


def total(params):
    return sum(params.values())


def run(strategy, space=CUBE, objective=total, **options):
    options = {"direction": "maximize", "workers": 0, "seed": 0, "progress": False} | options
    return optimize(objective, space, strategy=strategy, **options)


def points(result):
    return [tuple(params.values()) for params in result.params]


def test_the_thesis_preset_breeds_six_children_from_eight_of_twenty():
    pools, survivals = [], []

    def select(fitness, k, rng):
        pools.append((len(fitness), k))
        return selection.linear_rank(fitness, k, rng, s=1.5)

    def replace(fitness, k, rng):
        survivals.append((len(fitness), k, fitness[:20].max(), fitness.max()))
        return selection.linear_rank(fitness, k, rng, s=2)

    watched = run(Strategy.thesis(select=select, replace=replace, max_generations=40))
    assert points(watched) == points(run(Strategy.thesis(max_generations=40)))
    assert watched.stop_reason == "max_generations"
    assert pools == [(20, 8)] * 40
    assert [sizes[:2] for sizes in survivals] == [(26, 20)] * 40
    assert [after[2] for after in survivals[1:]] == [before[3] for before in survivals[:-1]], "the best survives"
    trials = watched.trials
    assert trials.origin.tolist() == ["random"] * 20 + ["bred"] * (len(trials) - 20)
    assert set(trials.arity) == {5}
    assert len(set(points(watched))) == len(trials) < 20 + 40 * 6, "a cache hit is no evaluation"
    assert watched.best_score > run("random", max_evaluations=len(trials)).best_score + 0.5


@settings(max_examples=15)
@given(st.integers(1, 12), st.integers(1, 3), st.sampled_from([0, 0.3, 30]), st.integers(1, 3))
def test_generations_are_the_same_on_any_number_of_ranks(ranks, workers, delay, islands):
    options = {"strategy": Strategy.thesis(max_generations=5, islands=islands), "fails": lambda genome: genome[0] < 0.2}
    alone, _ = simulate(PLANE, Limits(), 1, **options)
    spread, reason = simulate(PLANE, Limits(), ranks, workers, delay=delay, **options)
    assert reason == "max_generations"
    assert sorted(r.candidate.genome for r in spread) == sorted(r.candidate.genome for r in alone)
    assert len({r.rank for r in spread}) > 1 or ranks == 1 or delay > 1
    ended = {r.candidate.trial: r.finished for r in spread}
    assert all(ended[parent] <= r.started for r in spread for parent in r.candidate.parents)


@settings(max_examples=20)
@given(st.sampled_from(["thesis", "random", "grid"]), st.integers(1, 25), st.integers(1, 9), st.sampled_from([0, 30]))
def test_the_budget_is_exact_on_every_schedule(strategy, budget, ranks, delay):
    records, reason = simulate(PLANE, Limits(max_evaluations=budget), ranks, 2, delay=delay, strategy=strategy)
    assert len({record.candidate.genome for record in records}) == len(records) == budget
    assert reason == "max_evaluations"


@pytest.mark.parametrize("strategy", ["thesis", {"preset": "generational", "screening": False}, "grid"])
def test_a_resumed_run_is_the_run_that_was_never_stopped(tmp_path, strategy):
    space = {name: Real(0, 1) for name in "abc"}
    for budget in (7, 29, 50):
        resumed = run(strategy, space, max_evaluations=budget, run_dir=tmp_path)
    assert points(resumed) == points(run(strategy, space, max_evaluations=50))


def test_a_resumed_run_does_not_screen_its_generations_again(tmp_path, monkeypatch):
    strategy = Strategy("generational", max_generations=5)
    earlier = run(strategy, max_evaluations=44, run_dir=tmp_path)
    order, calls = SurrogateScreen.order, []
    monkeypatch.setattr(SurrogateScreen, "order", lambda *arguments: calls.append(1) or order(*arguments))
    later = run(strategy, run_dir=tmp_path)
    assert (len(calls), len(later.trials), later.stop_reason) == (16, 60, "max_generations")
    assert later.best_score >= earlier.best_score > 5


def test_an_operator_comes_from_the_toolbox_or_from_the_strategy():
    toolbox = default_toolbox(CUBE)
    toolbox.register("mate", crossover.uniform)
    with pytest.raises(ValueError, match="Both the toolbox and the strategy have a `mate`"):
        run("thesis", toolbox=toolbox, max_evaluations=5)


def test_generations_go_on_from_the_best_of_another_strategy(tmp_path):
    earlier = run("default", max_evaluations=40, run_dir=tmp_path)
    later = run("thesis", max_evaluations=120, run_dir=tmp_path)
    assert earlier.best_index in {parent for parents in later.trials.parents[40:] for parent in parents}


def test_given_points_are_the_first_population():
    given = [dict.fromkeys(CUBE, value) for value in (0.1, 0.2, 0.3, 0.3)]
    trials = run(Strategy.thesis(population_size=8, max_generations=1), initial=given).trials
    assert trials.origin.tolist()[:9] == ["given"] * 3 + ["random"] * 5 + ["bred"]


def test_without_overlap_only_children_and_elites_breed():
    strategy = Strategy("generational", population_size=6, overlap=False, elites=0, screening=False, max_generations=3)
    trials = run(strategy).trials
    assert len(trials) == 24
    assert all(parent // 6 == trial // 6 - 1 for trial, parents in enumerate(trials.parents) for parent in parents)


def test_a_population_that_has_lost_its_diversity_stops():
    loose, tight = (run(Strategy.thesis(min_diversity=least), max_evaluations=5000) for least in (0.2, 0.05))
    assert loose.stop_reason == tight.stop_reason == "converged"
    assert 20 < len(loose.trials) < len(tight.trials) < 5000
    only_copies = Strategy.thesis(mutate={"name": "per_gene", "chance": 0}, population_size=8)
    assert run(only_copies, max_evaluations=5000).stop_reason == "converged"
    assert run("thesis", {"a": Integer(1, 6), "b": [0, 1]}, max_evaluations=50).stop_reason == "exhausted"


def test_diversity_is_the_mean_distance_between_two_members():
    space = Space({"x": Real(0, 10), "kind": ["a", "b", "c"], "fixed": [1]})
    assert diversity(space, np.array([[0, 0, 0], [5, 0, 0], [10.0, 2, 0]])) == pytest.approx((2 / 3 + 2 / 3) / 2)


def test_small_gains_count_for_patience_only_once_they_add_up():
    def creeping():
        scores = iter(np.arange(1000) / 8)
        return lambda params: next(scores)

    limits = {"max_evaluations": 40, "patience": 5}
    assert len(run("random", objective=creeping(), min_improvement=1, **limits).trials) == 6
    assert len(run("random", objective=creeping(), min_improvement=0.5, **limits).trials) == 40


def test_a_grid_needs_no_budget_and_covers_every_combination():
    space = {"x": Real(1e-2, 1, log=True), "n": Integer(1, 99), "k": ["a", "b"], "d": Integer(2, 3, when={"k": ["b"]})}
    result = run(Strategy("grid", grid={"x": 3, "n": [5, 7]}), space, lambda params: params["x"])
    expected = [(x, n, *rest) for x, n, rest in product((0.01, 0.1, 1), (5, 7), [("a",), ("b", 2), ("b", 3)])]
    assert sorted((round(x, 9), *rest) for x, *rest in points(result)) == expected
    assert result.stop_reason == "exhausted"


def test_random_search_learns_nothing():
    trials = run("random", max_evaluations=500).trials
    assert set(trials.origin) == {"random"}
    assert trials.score[250:].mean() == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("role", ["select", "mate", "replace"])
def test_every_operator_works_on_steady_state_islands(role):
    for name in CATALOGUE[role]:
        trials = run({role: name, "screening": False}, BITS, max_evaluations=60, islands=2).trials
        assert (trials.origin == "bred").sum() > 40, name


def test_a_crossover_of_one_child_still_fills_a_generation():
    toolbox = default_toolbox(BITS)
    toolbox.register("mate", crossover.majority)
    strategy = Strategy("generational", children=12, arities=3, max_generations=1, screening=False)
    assert (run(strategy, BITS, toolbox=toolbox).trials.origin == "bred").sum() in (11, 12)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("thesys", "Did you mean 'thesis'.*default, generational, random, grid, thesis"),
        ({"mate": "diagonl"}, "Did you mean 'diagonal'.*k_point, diagonal, uniform"),
        ({"mate": {"name": "k_point", "cuts": 2}}, "option of k_point 'cuts'. The valid names are k."),
        ({"population": 5}, "Did you mean 'population_size'"),
        ({"schedule": "batch"}, "steady, generational, random, grid"),
        ({"children": 5}, "steady schedule has no 'children'"),
        ({"preset": "random", "mate": "diagonal"}, "random schedule has no 'mate'"),
        ({"select": {"name": "linear_rank", "s": 3}}, "s must be a number from 1 to 2, not 3"),
        ({"mutate": {"name": "per_gene", "chance": "high"}}, "chance must be a number from 0 to 1"),
        ({"mate": {"name": "k_point", "k": 3}}, "3-point crossover needs 4 genes, but the space has 3"),
        ({"mutate": {"name": "gaussian", "sigmas": [0.1, -1]}}, "Each of sigmas must be"),
        ({"mate": {"name": "global", "blend_ordered": "no"}}, "must be true or false"),
        ({"migration": {"topology": "ring", "evry": 5}}, "Did you mean 'every'"),
        ({"mate": "k_point", "arities": 3}, "takes 2 parents, not 3"),
        ({"mate": "diagonal", "arities": [2, 4]}, "4 parents, 3 genes"),
        ({"mate": "majority"}, "two values each, and 'x' is not one"),
        ({"mate": "simplex_binary"}, "two values each, and 'x' is not one"),
        ({"mate": "simplex_real"}, "numbers or ordered choices, and 'kind' is not one"),
        ({"preset": "thesis", "parents": 3}, "parents=3 must be from the crossover's arity, 5"),
        ({"preset": "thesis", "overlap": False}, "needs 19 children"),
        ({"preset": "grid", "grid": {"x": [2]}}, "value 2 for 'x' is outside the space"),
        ({"preset": "grid", "grid": {"z": 3}}, "parameter in the grid 'z'"),
        ({"preset": "grid", "grid": 10**9}, "more than 200,000 points"),
    ],
)
def test_a_bad_strategy_is_refused_before_any_evaluation(strategy, message):
    calls = []
    with pytest.raises(ValueError, match=message):
        run(strategy, {"x": Real(0, 1), "y": Real(0, 1), "kind": ["a", "b"]}, calls.append, max_evaluations=50)
    assert not calls


@pytest.mark.parametrize("parameter", [Real(0, 1, sigma=0), Real(0, 1, sigma="1"), Categorical(["ab"], sigma=1)])
def test_a_bad_sigma_is_refused_by_name(parameter):
    with pytest.raises(ValueError, match=r"'x'.*sigma"):
        Space({"x": parameter})


def test_ask_and_tell_waits_for_the_generation():
    optimizer = Optimizer(CUBE, direction="maximize", strategy="thesis", seed=0)
    first = [optimizer.ask() for _ in range(20)]
    with pytest.raises(RuntimeError, match="Tell its scores"):
        optimizer.ask()
    for trial in reversed(first):
        optimizer.tell(trial, total(trial.params))
    assert optimizer.ask().id == 20


@pytest.mark.parametrize("defaults", [True, False])
def test_the_thesis_preset_takes_no_shortcut_in_cross_validation(defaults):
    model = ExtraTreesClassifier(3, max_depth=2, random_state=0)
    space = {"n_estimators": Integer(1, 200, log=True), "max_depth": Integer(1, 9)}
    strategy = Strategy.thesis(defaults=defaults, population_size=8)
    initial = [{"n_estimators": size, "max_depth": 1} for size in (1, 2, 4, 5, 6, 7, 8)]
    search = IslandSearchCV(model, space, n_iter=7 + defaults, cv=3, n_jobs=0, strategy=strategy, initial=initial)
    result = search.fit(*load_iris(return_X_y=True)).result_
    assert result.params == initial + [{"n_estimators": 3, "max_depth": 2}] * defaults
    assert all(len(record.outcome.steps) == 3 and not record.outcome.refined for record in result.records)


@pytest.mark.mpi
def test_every_schedule_runs_on_ranks(launch):
    source = """
        from islands import Real, Strategy, optimize
        def search(strategy, **options):
            def objective(params):
                time.sleep(0.01)
                return sum(params.values())
            space = {name: Real(0, 1) for name in "abc"}
            trials = optimize(objective, space, direction="maximize", strategy=strategy, seed=0, **options).trials
            return sorted(trials.score), len(set(trials["rank"]))
        generations = Strategy.thesis(max_generations=8)
        search(generations, max_evaluations=29, run_dir="run")
        report(
            alone=search(generations, comm="self", workers=0),
            resumed=search(generations, run_dir="run", workers=2),
            grid=search(Strategy("grid", grid=4)),
            random=search("random", max_evaluations=60),
        )
    """
    report = launch(source, ranks=3).reports()[0]
    assert report["resumed"] == [report["alone"][0], 3]
    assert [(len(report[name][0]), report[name][1]) for name in ("grid", "random")] == [(64, 3), (60, 3)]
