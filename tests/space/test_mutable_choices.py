import copy
import enum
import logging
import os
import pickle
import queue
import random
import threading
from collections import Counter, deque
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from islands import Optimizer, Real, load_run, optimize
from islands.space.snapshot import Snapshot


@dataclass(slots=True, eq=False)
class Slotted:
    count: int = 0


def increment_slot(choice):
    choice.count += 1
    return choice.count


def increment_array(choice):
    choice += 1
    return float(choice.sum())


def increment_frame(choice):
    choice.loc[0, "a"] += 1
    choice[f"column {choice.shape[1]}"] = 0
    return int(choice.a.sum()) + choice.shape[1]


def fit_pipeline(choice):
    was_fitted = hasattr(choice[-1], "coef_")
    choice.set_params(ridge__alpha=choice[-1].alpha + 1).fit(np.eye(2), [0, 1])
    return choice[-1].alpha + was_fitted


# Each function modifies its choice, and returns a number that would differ on a second call.
CASES = {
    "list": ([1], lambda choice: choice.append(1) or len(choice)),
    "dict": ({"a": {"b": 1}, "c": 2}, lambda choice: choice["a"].pop("b", 0)),
    "tuple": ((1, [{2}]), lambda choice: choice[1][0].add(len(choice[1][0]) + 2) or len(choice[1][0])),
    "counter": (Counter(a=2), lambda choice: choice.update("a") or choice["a"]),
    "deque": (deque([1, 2, 3]), lambda choice: choice.rotate() or choice[0]),
    "bytearray": (bytearray(2), lambda choice: choice.append(1) or len(choice)),
    "array": (np.zeros((2, 3), order="F"), increment_array),
    "strided array": (np.arange(6.0)[::2], increment_array),
    "object array": (np.array([None, [1]], dtype=object), lambda choice: choice[1].append(1) or len(choice[1])),
    "large array": (np.zeros(200_000), increment_array),
    "sparse matrix": (sparse.eye(2, format="csr"), lambda choice: increment_array(choice.data)),
    "frame": (pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), increment_frame),
    "estimator": (make_pipeline(Ridge()), fit_pipeline),
    "slots": (Slotted(), increment_slot),
    "namespace": (SimpleNamespace(count=0), increment_slot),
    "partial": (partial(increment_slot, Slotted()), lambda choice: choice()),
    "generator": (np.random.default_rng(0), lambda choice: choice.random()),
    "random state": (np.random.RandomState(0), lambda choice: choice.rand()),
    "random": (random.Random(0), lambda choice: choice.random()),
}


@pytest.fixture(params=CASES)
def case(request):
    choice, modify = CASES[request.param]
    expected = modify(modified := copy.deepcopy(choice))
    assert modify(modified) != expected
    choice = copy.deepcopy(choice)
    return SimpleNamespace(choice=choice, modify=modify, expected=expected, space={"c": [choice], "x": Real(0, 1)})


def run_search(objective, space, **options):
    defaults = {"max_evaluations": 4, "workers": 0, "progress": False, "screening": False, "seed": 0}
    return optimize(objective, space, direction="minimize", **defaults | options)


def test_changes_by_objective_constraint_and_callback_are_undone(case):
    seen = []

    def modify_choice(params):
        assert params["c"] is case.choice
        seen.append(case.modify(params["c"]))
        return 0

    hooks = {
        "constraint": lambda params: not modify_choice(params),
        "callbacks": [lambda t: modify_choice(t.params)] * 2,
    }
    result = run_search(modify_choice, case.space, **hooks)
    assert result.trials.state.tolist() == ["complete"] * 4
    assert set(seen) == {case.expected}
    assert result.best_params["c"] is case.choice
    assert case.modify(case.choice) == case.expected


def test_changes_in_a_worker_do_not_reach_later_trials():
    space = {name: [copy.deepcopy(choice)] for name, (choice, _) in CASES.items()} | {"x": Real(0, 1)}

    def objective(params):
        return sum(modify(params[name]) for name, (_, modify) in CASES.items())

    scores = run_search(objective, space, workers=1).trials.score.tolist()
    assert scores == [objective({name: copy.deepcopy(choice) for name, (choice, _) in CASES.items()})] * 4


@pytest.mark.parametrize("batch_size", [1, 3])
def test_changes_by_the_caller_of_ask_are_undone(case, batch_size):
    optimizer = Optimizer(case.space, direction="minimize", screening=False)
    for _ in range(2):
        trials = [optimizer.ask() for _ in range(batch_size)]
        assert [case.modify(trial.params["c"]) for trial in trials] == [case.expected] * batch_size
        for trial in reversed(trials):
            optimizer.tell(trial, 0)
            assert case.modify(copy.deepcopy(optimizer.best_params["c"])) == case.expected
    assert case.modify(case.choice) == case.expected


def test_change_after_tell_is_kept_and_does_not_reach_later_trials():
    optimizer = Optimizer({"c": [Slotted()], "x": Real(0, 1)}, direction="minimize")
    optimizer.tell(trial := optimizer.ask(), trial.params["x"])
    increment_slot(best := optimizer.best_params["c"])
    assert optimizer.ask().params["c"].count == 0
    assert best.count == 1


def test_ask_returns_a_private_copy_of_a_list():
    space = {"c": [[1]], "x": Real(0, 1)}
    optimizer = Optimizer(space, direction="minimize")
    first, second = optimizer.ask().params, pickle.loads(pickle.dumps(optimizer.ask())).params
    first["c"].append(2)
    assert [first["c"], second["c"], *space["c"]] == [[1, 2], [1], [1]]


def test_changes_by_failed_and_pruned_trials_do_not_reach_the_journal(tmp_path):
    def train(params):
        assert len(params["c"]) == 1
        params["c"].append(0)
        for epoch in range(1, 20):
            yield params["x"] + 1 / epoch
            if params["x"] > 0.8:
                raise RuntimeError("diverged")

    space = {"c": [[size] for size in range(30)], "x": Real(0, 1)}
    options = {"max_evaluations": 30, "run_dir": tmp_path, "constraint": lambda params: len(params["c"]) == 1}
    result = run_search(train, space, **options)
    assert set(result.trials.state) == {"complete", "pruned", "failed"}
    assert all("diverged" in error for error in result.trials.error.dropna())
    assert load_run(tmp_path).params == result.params
    assert space["c"] == [[size] for size in range(30)]


class Color(enum.Enum):
    RED = 1


def test_unmodified_choices_keep_their_identity():
    choices = [object(), Color.RED, len, lambda: 0, Ridge, Ridge(), Slotted(), (Slotted(),), threading.Lock()]
    indices = {choice: index for index, choice in enumerate(choices)}
    space = {"c": choices, "x": Real(0, 1)}
    result = run_search(lambda params: indices[params["c"]], {"c": choices}, max_evaluations=20)
    assert sorted(result.trials.score) == list(range(len(choices)))
    optimizer = Optimizer(space, direction="minimize", seed=0)
    assert {optimizer.ask().params["c"] for _ in range(80)} == set(choices)


def test_object_that_holds_a_lock_is_shared():
    choice = {"queue": queue.Queue(), "sizes": []}

    def objective(params):
        params["c"]["sizes"].append(1)
        params["c"]["queue"].put(len(params["c"]["sizes"]))
        return 0

    run_search(objective, {"c": [choice], "x": Real(0, 1)})
    assert list(choice["queue"].queue) == [1] * 4


def test_paths_loggers_and_the_environment_are_not_state(monkeypatch, tmp_path):
    snapshot = Snapshot([tmp_path / "data", logging.getLogger("choices"), os.environ])
    monkeypatch.setenv("ISLANDS_TEST_VARIABLE", "1")
    logging.getLogger("choices.child")
    assert snapshot.is_plain_data
    assert not snapshot.is_modified()


def test_optimizer_and_global_generator_held_by_a_choice_are_not_rewound():
    choice = SimpleNamespace(rng=np.random.mtrand._rand)
    choice.optimizer = optimizer = Optimizer({"c": [choice], "x": Real(0, 1)}, direction="minimize")
    for _ in range(3):
        optimizer.tell(trial := optimizer.ask(), trial.params["c"].rng.rand())
    assert optimizer.result.trials.score.nunique() == 3


def test_constraint_calls_do_not_each_compare_a_large_choice(monkeypatch):
    comparisons, is_modified = [], Snapshot.is_modified
    monkeypatch.setattr(Snapshot, "is_modified", lambda self: comparisons.append(1) or is_modified(self))
    calls = []
    space = {"c": [np.zeros(200_000)], "x": Real(0, 1)}
    run_search(lambda _: 0, space, constraint=lambda params: calls.append(1) or params["x"] < 0.002)
    assert len(comparisons) < 30 < 300 < len(calls)
