"""Real mpirun jobs."""

import os

import pytest

pytestmark = pytest.mark.mpi

SEARCH = """
        from islands import Integer, ProblemMismatchError, Real, is_root, optimize
        def objective(params):
            time.sleep(0.03)
            return -sum((params[name] - 0.3) ** 2 for name in "xyz")
        def search(objective=objective, **options):
            options = {"direction": "maximize", "max_evaluations": 20, "seed": 0} | options
            return optimize(objective, {name: Real(0, 1) for name in "xyz"}, **options)
"""


@pytest.mark.parametrize("ranks", [None, 1, 6])
def test_one_unguarded_script_gives_every_rank_the_same_result(launch, ranks):
    source = """
        result = search(max_evaluations=int(sys.argv[1]))
        report(best=result.best_params, best_score=result.best_score, root=is_root(), **result.trials.to_dict("list"))
    """
    budget = 400 if ranks == 6 else 70
    job = launch(SEARCH + source, ranks=ranks, args=[budget])
    reports = job.reports()
    assert [report.pop("root") for report in reports] == [True] + [False] * ((ranks or 1) - 1)
    first = reports[0]
    assert all(report == first for report in reports)
    assert first["trial"] == list(range(budget))
    assert first["best_score"] == max(first["score"]) > -0.005
    assert job.output.count("the budget is spent") == 1
    if ranks == 6:
        assert dict(zip(first["island"], first["arity"], strict=True)) == {0: 2, 1: 3, 2: 4, 3: 5, 4: 6, 5: 2}
        island, origin = first["island"], first["origin"]
        foreign = [
            t for t, ps in enumerate(first["parents"]) for p in ps if origin[p] == "bred" and island[p] != island[t]
        ]
        assert foreign
        assert all(first["migrant_parents"][trial] for trial in foreign)
        assert len({x for x, how in zip(first["param_x"], origin, strict=True) if how == "random"}) == origin.count(
            "random"
        )


def test_ranks_with_different_data_are_refused_by_name(launch):
    source = """
        import numpy as np
        X_train = np.random.default_rng().permutation(100)[:80]
        try:
            search(lambda params: X_train.mean(), run_dir="run")
        except ProblemMismatchError as error:
            vouched = search(lambda params: X_train.mean(), problem_id="same")
            report(error=str(error), written=os.path.exists("run"), vouched=len(vouched.trials))
    """
    first, second = launch(SEARCH + source, ranks=2).reports()
    assert first == second
    assert "`X_train`" in first["error"]
    assert "train_test_split" in first["error"]
    assert (first["written"], first["vouched"]) == (False, 20)


def test_a_slow_rank_takes_less_of_the_budget(launch):
    source = """
        pause = 0.5 if rank() == 1 else 0.05
        trials = search(lambda p: time.sleep(pause) or 0, max_evaluations=120, screening=False, problem_id="a").trials
        report(shares=[int((trials["rank"] == n).sum()) for n in range(3)])
    """
    first, slow, last = launch(SEARCH + source, ranks=3).reports()[0]["shares"]
    assert first + slow + last == 120
    assert 0 < 3 * slow < min(first, last)


def test_a_small_space_is_covered_once_across_ranks(launch):
    source = """
        space = {"a": Integer(1, 4), "b": [(1,), None, {"k": 1}]}
        result = optimize(lambda p: p["a"], space, direction="maximize", max_evaluations=50, workers=2)
        report(points=sorted(map(repr, result.params)), reason=result.stop_reason)
    """
    report = launch(SEARCH + source, ranks=4).reports()[3]
    assert (len(report["points"]), len(set(report["points"])), report["reason"]) == (12, 12, "exhausted")


def test_every_limit_stops_every_rank_and_calls_can_follow_each_other(launch):
    source = """
        limits = [{"target": -0.05}, {"max_time": 1}, {"patience": 5}, {"callbacks": [lambda trial: rank() == 2]}]
        report(reasons=[search(max_evaluations=10**6, **limit).stop_reason for limit in limits])
    """
    expected = {"reasons": ["target", "max_time", "patience", "callback"]}
    assert launch(SEARCH + source, ranks=3).reports() == [expected] * 3


@pytest.mark.slow
def test_a_waiting_rank_says_whom_it_awaits_and_leaves_its_core_free(launch):
    source = """
        from islands.runtime.ranks import backoff
        backoff.FIRST_NOTICE = 1
        search(max_evaluations=2)
        time.sleep(5 * rank())
        began = time.process_time()
        search(max_evaluations=2)
        report(cpu=time.process_time() - began)
    """
    job = launch(SEARCH + source, ranks=2)
    assert job.reports()[0]["cpu"] < 0.05 * 5
    assert "rank 0 is waiting for rank 1" in job.output


@pytest.mark.parametrize(
    "source",
    [
        "search(max_evaluations=10**6, callbacks=[lambda trial: 1 / (rank() - 1)])",
        "1 / (rank() - 1); search()",
        "search(); 1 / (rank() - 1); search()",
    ],
)
def test_an_exception_on_one_rank_ends_the_job_with_its_traceback(launch, source):
    job = launch(f"{SEARCH}        {source}", ranks=3)
    assert job.wait(60) != 0
    assert "ZeroDivisionError" in job.output
    assert "Traceback" in job.output


@pytest.mark.parametrize(
    "source",
    [
        "search(max_evaluations=10**6, callbacks=[lambda trial: rank() == 1 and sys.exit('gave ' + 'up')])",
        "is_root() and sys.exit('gave ' + 'up'); search()",
        "search(); rank() == 1 and sys.exit('gave ' + 'up'); search()",
    ],
)
def test_a_rank_that_exits_does_not_leave_the_others_waiting(launch, source):
    job = launch(f"{SEARCH}        {source}", ranks=2)
    assert job.wait(60) != 0
    assert "gave up" in job.output


def test_comm_picks_the_ranks_that_take_part(launch):
    source = """
        from mpi4py import MPI
        half = search(comm=MPI.COMM_WORLD.Split(rank() % 2), seed=rank() % 2, max_evaluations=60)
        alone = search(comm="self", max_evaluations=3 + rank())
        report(half=half.best_params, islands=int(half.trials.island.max()) + 1, alone=len(alone.trials))
    """
    reports = launch(SEARCH + source, ranks=3).reports()
    assert reports[0]["half"] == reports[2]["half"] != reports[1]["half"]
    assert [(report["islands"], report["alone"]) for report in reports] == [(2, 3), (1, 4), (2, 5)]


def test_a_launcher_that_mpi_does_not_match_is_refused_before_anything_is_written(launch, tmp_path):
    job = launch(SEARCH + "        search(run_dir='run')", env={"SLURM_STEP_NUM_TASKS": "4"})
    assert job.wait() == 1
    assert "started 4 tasks" in job.output
    assert "--mpi=pmi2" in job.output
    assert not (tmp_path / "run").exists()


def test_two_ranks_on_two_cores_get_one_thread_each_unless_the_user_chose(launch):
    source = f"""
        os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[:2]})
        def blas_threads(params):
            import threadpoolctl
            time.sleep(0.02)
            return max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
        def seen(**options):
            return sorted(set(search(blas_threads, **options).trials.score))
        default, inline, asked = seen(), seen(workers=0), seen(threads=2)
        os.environ["OMP_NUM_THREADS"] = "2"
        report(threads=[default, inline, asked, seen()])
    """
    assert launch(SEARCH + source, ranks=2).reports()[0]["threads"] == [[1], [1], [2], [2]]


@pytest.mark.slow
def test_the_model_is_refitted_once_and_all_ranks_use_the_same_unseeded_folds(launch):
    source = """
        from sklearn.datasets import load_iris
        from sklearn.ensemble import ExtraTreesClassifier
        from sklearn.model_selection import KFold, cross_val_score
        from islands import IslandSearchCV, Real

        X, y = load_iris(return_X_y=True)
        def fold_identity(model, X, y):
            time.sleep(0.02)
            return X.sum()
        def searcher(n_iter):
            cv = KFold(3, shuffle=True)
            space = {"ccp_alpha": Real(0, 0.1)}
            return IslandSearchCV(ExtraTreesClassifier(2), space, n_iter=n_iter, cv=cv, scoring=fold_identity)
        search = searcher(30).fit(X, y)
        nested = cross_val_score(searcher(2).set_params(run_dir="run"), X, y, cv=2, n_jobs=2, error_score="raise")
        report(
            folds=len(set(search.cv_results_["split0_test_score"])),
            ranks=search.result_.trials["rank"].nunique(),
            model=search.best_estimator_.feature_importances_.tolist(),
            nested=len(nested),
        )
    """
    first, second = launch(source, ranks=2).reports()
    assert first == second
    assert (first["folds"], first["ranks"], first["nested"]) == (1, 2, 2)


def test_fronts_epochs_constraints_warm_starts_and_selection_on_ranks(launch):
    source = """
        def both(params):
            time.sleep(0.02)
            x, y, z = params.values()
            return {"score": (x, x + y), "violation": z - 0.7, "twice": 2 * x}
        def training(params):
            for epoch in range(1, 11):
                time.sleep(0.003)
                yield params["x"] * epoch / (epoch + 1)
        for budget in (15, 45):
            options = {"direction": ("maximize", "minimize"), "constraint": lambda params: params["x"] < 0.8}
            front = search(both, max_evaluations=budget, run_dir="front", **options)
        raced = search(training, max_evaluations=50, warm_start="front", strategy={"preset": "random", "racing": True})

        import numpy as np
        from sklearn.linear_model import LinearRegression
        from islands import IslandFeatureSelector
        X = np.random.default_rng(0).normal(size=(60, 12))
        selector = IslandFeatureSelector(LinearRegression(), n_iter=40, n_jobs=0).fit(X, X[:, 2] + X[:, 5])
        report(
            front=front.pareto[["score_0", "violation", "metric_twice"]].to_numpy().tolist(),
            widest=front.trials.param_x.max(),
            ranks=[sorted(set(t["rank"])) for t in (front.trials, raced.trials[raced.trials.state == "pruned"])],
            warm=raced.params[0] in front.params,
            support=selector.get_support(indices=True).tolist(),
        )
    """
    first, second = launch(SEARCH + source, ranks=2).reports()
    assert first == second
    assert len(first["front"]) > 5
    assert all(violation <= 0 and twice == 2 * score for score, violation, twice in first["front"])
    assert first["widest"] < 0.8
    assert (first["ranks"], first["warm"], first["support"]) == ([[0, 1], [0, 1]], True, [2, 5])
