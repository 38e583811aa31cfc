import asyncio
import math
import os
import pickle
import random
import threading
import time

import numpy as np
import pytest
from sklearn.svm import SVC

from islands import Integer, NoResultError, Real, current_trial, optimize

LINE = {"x": Real(0, 1)}
SEARCH_COLUMNS = ["trial", "state", "score", "param_x", "island", "arity", "parents"]


def maximize(objective, space=LINE, **options):
    return optimize(objective, space, **{"direction": "maximize", "max_evaluations": 30, "seed": 0} | options)


def height(params):
    return -((params["x"] - 0.3) ** 2)


@pytest.mark.parametrize(("direction", "expected"), [("maximize", 1), ("minimize", 0)])
def test_it_follows_the_direction(direction, expected):
    result = maximize(lambda params: params["x"], direction=direction)
    assert result.best_params["x"] == result.best_score == pytest.approx(expected, abs=0.01)
    assert result.trials.trial.tolist() == list(range(30))
    assert (result.trials.started <= result.trials.finished).all()
    assert result.stop_reason == "max_evaluations"
    assert pickle.loads(pickle.dumps(result)).trials.equals(result.trials)


@pytest.mark.parametrize("options", [{}, {"screening": False}, {"islands": 3}])
def test_a_seeded_run_repeats_exactly(options):
    def noisy(params):
        time.sleep(random.SystemRandom().random() / 200)
        return height(params) + np.random.random() / 100

    first, second, other = (maximize(noisy, seed=s, **options).trials[SEARCH_COLUMNS] for s in (1, 1, 2))
    assert first.equals(second)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_evaluations": None}, "No limit given"),
        ({"max_evaluations": None, "target": 1}, "No limit given"),
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"max_evaluations": 2.5}, "max_evaluations"),
        ({"max_time": "10m"}, "max_time"),
        ({"direction": "max"}, "direction"),
        ({"workers": 1.5}, "workers"),
        ({"timeout": 1, "workers": 0}, "timeout needs a worker process"),
        ({"memory_limit": "lots"}, "memory_limit"),
        ({"arities": [1]}, "arities"),
        ({"migration": "star"}, "topology"),
        ({"migration": lambda island, count: [7], "islands": 2}, "topology names island 7"),
        ({"comm": "world"}, "comm"),
        ({"seed": -1}, "seed"),
        ({"initial": [{"x": 0.5}, {"x": 7}]}, r"\{'x': 7\} is outside the space"),
    ],
)
def test_bad_options_are_refused_before_any_evaluation(options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        maximize(lambda params: (tmp_path / "evaluated").touch() or 0, **options)
    assert not (tmp_path / "evaluated").exists()


def test_initial_points_run_first_and_exactly():
    result = maximize(height, {"x": Real(0.01, 1, log=True)}, initial=[{"x": 0.3}, {"x": 0.1}])
    assert result.trials.param_x[:2].tolist() == [0.3, 0.1]
    assert result.best_params == {"x": 0.3}


def test_it_stops_at_the_target():
    result = maximize(lambda params: params["x"], direction="minimize", target=0.05, max_evaluations=500)
    assert result.stop_reason == "target"
    assert (result.trials.score <= 0.05).tolist() == [False] * (len(result.trials) - 1) + [True]


def test_it_stops_when_patience_runs_out():
    result = maximize(lambda params: 1.0, patience=7)
    assert (result.stop_reason, len(result.trials)) == ("patience", 8)


def test_max_time_ends_a_running_evaluation_without_counting_it():
    def objective(params):
        time.sleep(1000 if current_trial().id == 3 else 0)
        return 0

    maximize(height, max_evaluations=1)  # so that no start-up eats the time
    result = maximize(objective, max_evaluations=None, max_time=2)
    assert (result.stop_reason, result.trials.state.tolist()) == ("max_time", ["complete"] * 3)


def test_callbacks_see_each_trial_and_can_stop_the_run():
    seen = []
    result = maximize(height, callbacks=[seen.append, lambda trial: trial.id == 4])
    assert result.stop_reason == "callback"
    assert [(t.params["x"], t.score) for t in seen] == list(
        zip(result.trials.param_x, result.trials.score, strict=True)
    )
    assert len(seen) == 5


def test_nan_never_wins_or_breeds():
    result = maximize(lambda p: math.nan if p["x"] > 0.4 else p["x"], initial=[{"x": 0.9}], islands=3)
    failed = result.trials[result.trials.state == "failed"]
    assert failed.error[0] == "The score is NaN."
    assert 0.3 < result.best_score <= 0.4
    assert not set(failed.trial) & {parent for parents in result.trials.parents for parent in parents}


@pytest.mark.parametrize(
    ("misbehave", "recorded"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: __import__("sys").exit(3), "SystemExit: 3"),
        (lambda: os._exit(4), "exited with status 4"),
        (lambda: os.kill(os.getpid(), 9), "killed by SIGKILL"),
        (lambda: None, "must be one number, not None"),
        (lambda: "0.5", "must be one number"),
        (lambda: np.ones(3), "must be one number"),
    ],
)
def test_a_bad_evaluation_fails_only_its_candidate(misbehave, recorded):
    trials = maximize(lambda p: misbehave() if p["x"] > 0.8 else 0.0, workers=2, initial=[{"x": 0.9}]).trials
    assert ((trials.state == "failed") == (trials.param_x > 0.8)).all()
    assert recorded in trials.error[0]
    assert len(trials) == 30


def test_when_everything_fails_it_stops_early_with_the_first_traceback():
    with pytest.raises(NoResultError, match=r"(?s)All the evaluations failed, 30 of them.*Traceback.*KeyError: 'typo'"):
        maximize(lambda params: params["typo"], max_evaluations=100_000)


def test_twelve_settings_take_twelve_evaluations(capsys):
    result = maximize(lambda p: p["a"], {"a": Integer(1, 4), "b": ["x", "y", "z"]}, max_evaluations=50, workers=2)
    assert len(result.trials) == len(result.trials.groupby(["param_a", "param_b"])) == 12
    assert result.stop_reason == "exhausted"
    assert "every setting in the space has been tried" in capsys.readouterr().err


def test_an_inactive_parameter_is_unseen_and_costs_no_evaluation():
    space = {"kernel": ["rbf", "poly"], "gamma": Real(0, 1, when={"kernel": ["poly"]})}
    trials = maximize(len, space, direction="minimize").trials
    assert trials[trials.param_kernel == "rbf"].score.tolist() == [1]


def test_odd_choices_arrive_as_themselves_even_after_a_resume(tmp_path):
    choices = [(1,), (1, 2), None, {"a": 1}, SVC(C=3), True, 1]
    printed = [repr(choice) for choice in choices]

    def objective(params):
        return printed.index(repr(params["choice"]))

    for budget in (20, 60):
        result = maximize(objective, LINE | {"choice": choices}, max_evaluations=budget, islands=3, run_dir=tmp_path)
    trials = result.trials
    assert all(choice is choices[int(score)] for choice, score in zip(trials.param_choice, trials.score, strict=True))
    assert trials.score.nunique() > 4
    assert trials.migrant_parents.any()


@pytest.mark.parametrize("workers", [0, 1])
def test_the_global_generators_and_the_search_leave_each_other_alone(workers):
    def reseeding(params):
        random.seed(0)
        np.random.seed(0)
        return height(params)

    before = random.getstate(), np.random.get_state()[1].tolist()
    assert maximize(reseeding, workers=workers).trials[SEARCH_COLUMNS].equals(maximize(height).trials[SEARCH_COLUMNS])
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_an_objective_that_holds_a_lock_is_refused_with_the_way_out():
    lock = threading.Lock()

    def objective(params):
        with lock:
            return params["x"]

    with pytest.raises(TypeError, match=r"lock.*workers=0"):
        maximize(objective)
    assert len(maximize(objective, workers=0).trials) == 30


def test_an_objective_without_a_source_file_works():
    cell = {"__name__": "__main__"}
    exec("offset = 2\ndef objective(params): return offset", cell)
    assert maximize(cell["objective"], max_evaluations=2).best_score == 2


def test_it_works_inside_a_running_event_loop():
    async def cell():
        return maximize(height)

    assert len(asyncio.run(cell()).trials) == 30


@pytest.mark.parametrize("workers", [0, 1])
def test_a_search_can_run_inside_an_objective(workers):
    def outer(params):
        return maximize(lambda inner: params["x"], max_evaluations=2, progress=False).best_score

    trials = maximize(outer, max_evaluations=2, workers=workers).trials
    assert trials.score.equals(trials.param_x)


def test_current_trial_has_an_id_a_seed_and_a_folder(tmp_path):
    def objective(params):
        trial = current_trial()
        (trial.folder / "seed").write_text(str(trial.seed))
        return trial.id

    assert maximize(objective, max_evaluations=5, workers=2, run_dir=tmp_path).trials.score.tolist() == [0, 1, 2, 3, 4]
    assert len({(tmp_path / "trials" / str(n) / "seed").read_text() for n in range(5)}) == 5
    with pytest.raises(RuntimeError, match="only inside an objective"):
        current_trial()


def test_a_plain_run_needs_no_mpi_library(launch):
    source = """
        from islands import Real, is_root, optimize
        result = optimize(lambda p: p["x"], {"x": Real(0, 1)}, direction="maximize", max_evaluations=5)
        report(trials=len(result.trials), root=is_root(), mpi="mpi4py.MPI" in sys.modules)
    """
    job = launch(source, env={"MPI4PY_LIBMPI": "/nowhere/libmpi.so", "SLURM_NTASKS": "4"})
    assert job.reports() == [{"trials": 5, "root": True, "mpi": False}]
