"""A run that is killed again and again, on changing numbers of ranks."""

import random
import signal
import time

import pytest

from islands import load_run
from tests.runtime.test_faults import events
from tests.support import eventually


@pytest.mark.mpi
@pytest.mark.timeout(500)
def test_fifty_kills_at_random_moments_lose_nothing(launch, tmp_path):
    # Workers stall after eight evaluations, so that a kill that comes late cannot let the budget run out.
    source = """
        from islands import Interrupted, Real, current_trial, optimize
        done = []
        def objective(params):
            done.append(params)
            time.sleep(0 if "LAST" in os.environ else 0.01 if len(done) <= 8 else 1000)
            return params["x"]
        options = {"max_evaluations": 1300, "run_dir": "run", "screening": False}
        report(trials=optimize(objective, {"x": Real(0, 1)}, direction="maximize", **options).trials.trial.tolist())
    """
    rng, budget, seen = random.Random(0), 1300, {}
    for number in range(1, 51):
        job = launch(source, ranks=rng.choice([None, 2, 2, 3]))
        eventually((tmp_path / "run" / "calls" / f"{number:04d}").exists)
        ranks = job.ranks()
        # Some die while opening the folder, and most in the middle of their work.
        goal = len(seen) + rng.choice([0, 1, 2, 4])
        eventually(lambda goal=goal: len(events(tmp_path, "result")) >= goal)
        time.sleep(rng.random() * 0.02)
        job.signal_all(signal.SIGKILL, rng.sample(ranks, len(ranks)))
        job.kill()
        results = {event["trial"]: event for event in events(tmp_path, "result")}
        assert seen.items() <= results.items()
        seen = results
    assert 50 < len(seen) < budget
    assert launch(source, ranks=4, env={"LAST": "1"}).reports()[0]["trials"] == list(range(budget))
    journalled = sorted(events(tmp_path, "result"), key=lambda event: event["trial"])
    trials = load_run(tmp_path / "run").trials
    assert [(event["trial"], *event["scores"]) for event in journalled] == list(
        zip(range(budget), trials.score, strict=True)
    )
