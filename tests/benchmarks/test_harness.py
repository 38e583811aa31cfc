import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from islands import Real
from scripts.benchmarks import suites
from scripts.benchmarks.harness.command import main
from scripts.benchmarks.harness.definitions import Benchmark, TunerSpec
from scripts.benchmarks.harness.digests import compute_settings_digest
from scripts.benchmarks.harness.runner import reserve_cores
from scripts.benchmarks.harness.tables import build_metrics_formatter, format_speedup_table
from tests.benchmarks import sample_suite
from tests.benchmarks.sample_suite import SampleTask

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The harness sets CPU affinities.")

TASKS = (SampleTask("a"), SampleTask("b"))
TUNER = TunerSpec("islands", "islands", reuses_process=True)


@pytest.fixture(autouse=True)
def private_core_locks(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.fixture
def invoke(monkeypatch, tmp_path):
    """Invoke the command on the sample benchmark, and return its result with the runs that it executed."""
    monkeypatch.setitem(sys.modules, f"{suites.__name__}.{suites.NAMES[0]}", sample_suite)
    (tmp_path / "input.txt").write_text("1")
    format_report = build_metrics_formatter({"budget": ("Budget", ".0f")})

    def invoke_command(action, *options, tasks=TASKS, tuner=TUNER):
        benchmark = Benchmark(tasks=tasks, toy_tasks=tasks, tuners=[tuner], seed_count=1, format_report=format_report)
        monkeypatch.setattr(sample_suite, "BENCHMARK", benchmark, raising=False)
        (tmp_path / "executed.log").write_text("")
        directories = ["--data", str(tmp_path), "--results", str(tmp_path)]
        result = CliRunner().invoke(main, [action, suites.NAMES[0], *directories, *options], catch_exceptions=False)
        return result, (tmp_path / "executed.log").read_text().split()

    return invoke_command


def read_metrics(tmp_path):
    lines = (tmp_path / suites.NAMES[0] / "islands.jsonl").read_text().splitlines()
    return [json.loads(line)["metrics"] for line in lines]


def test_run_resumes_after_a_failure(invoke, tmp_path):
    (tmp_path / "fail-b").touch()
    result, executed = invoke("run")
    assert (result.exit_code, executed) == (1, ["a/0"])
    assert "Task b failed." in result.output
    (tmp_path / "fail-b").unlink()
    assert invoke("run")[1] == ["b/0"]
    assert invoke("run")[1] == []
    assert invoke("run", "--seeds", "2")[1] == ["a/1", "b/1"]


def test_changed_task_invalidates_only_its_results(invoke):
    invoke("run")
    tasks = [TASKS[0], replace(TASKS[1], budget=5)]
    result, executed = invoke("report", tasks=tasks)
    assert executed == []
    assert "1 of 2 runs are missing or outdated" in result.output
    assert "| a |" in result.output
    assert "| b |" not in result.output
    result, executed = invoke("run", tasks=tasks)
    assert executed == ["b/0"]
    assert "| b | islands | 1 | 5 |" in result.output


def test_changed_data_invalidates_results(invoke, tmp_path):
    invoke("run")
    (tmp_path / "input.txt").write_text("2")
    assert invoke("run", tasks=[replace(task) for task in TASKS])[1] == ["a/0", "b/0"]


def test_rerun_deletes_every_seed_of_the_selected_tasks(invoke, tmp_path):
    invoke("run", "--seeds", "2")
    assert invoke("run", "--rerun", "islands", "--tasks", "a")[1] == ["a/0"]
    assert len(read_metrics(tmp_path)) == 3


def test_rerun_without_data_deletes_nothing(invoke, tmp_path):
    invoke("run")
    (tmp_path / "input.txt").unlink()
    result, _ = invoke("run", "--rerun", "islands")
    assert "requires input.txt" in result.output
    assert len(read_metrics(tmp_path)) == 2


def test_toy_run_does_not_replace_full_results(invoke):
    invoke("run", "--toy")
    assert "has no valid result" in invoke("report")[0].output


@pytest.mark.parametrize(
    ("options", "tuner", "expected"),
    [
        (["--tasks", "a,c"], TUNER, "'c' matches none of: a, b"),
        (["--python", "islands=absent"], TUNER, "got 'islands=absent'"),
        ([], replace(TUNER, packages=["absent-package"]), "islands requires absent-package"),
        ([], replace(TUNER, core_count=10**6), "core_count=1000000"),
    ],
)
def test_invalid_selection_is_rejected_before_any_run(invoke, options, tuner, expected):
    result, executed = invoke("run", *options, tuner=tuner)
    assert result.exit_code != 0
    assert expected in result.output
    assert executed == []


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="Requires two cores.")
def test_runs_are_pinned_to_unreserved_cores_in_separate_processes(invoke, tmp_path):
    reserved, locks = reserve_cores(1)
    with locks:
        invoke("run", "--jobs", "2", tuner=replace(TUNER, reuses_process=False))
    first, second = read_metrics(tmp_path)
    assert first["pid"] != second["pid"]
    assert all(len(run["cores"]) == 1 and run["cores"] != reserved for run in (first, second))


def test_reserving_all_cores_waits_for_their_release():
    with ThreadPoolExecutor(1) as executor:
        with reserve_cores(1)[1]:
            future = executor.submit(reserve_cores, None)
            assert wait([future], timeout=0.3).not_done
        cores, locks = future.result()
    locks.close()
    assert set(cores) == os.sched_getaffinity(0)


def test_settings_digest_distinguishes_every_setting(monkeypatch):
    estimators = [None, Real(0, 1), Real(0, 2), make_pipeline(Ridge()), make_pipeline(Ridge(alpha=2))]
    digests = [compute_settings_digest(SampleTask("a", estimator=estimator), TUNER) for estimator in estimators]
    for changes in ({"options": {"sampler": "TPESampler"}}, {"rank_count": 2}, {"core_count": 2}):
        digests.append(compute_settings_digest(SampleTask("a"), replace(TUNER, **changes)))
    monkeypatch.setattr(SampleTask, "revision", 2)
    digests.append(compute_settings_digest(SampleTask("a"), TUNER))
    assert len(set(digests)) == len(digests)


def test_settings_digest_ignores_labels_and_seed_counts():
    expected = compute_settings_digest(SampleTask("a", estimator=Ridge()), TUNER)
    task = SampleTask("b", estimator=Ridge(alpha=1.0), group="held-out", max_seed_count=3)
    assert compute_settings_digest(task, replace(TUNER, name="other", seed_count=2)) == expected


def test_settings_digest_rejects_functions():
    with pytest.raises(TypeError, match="Cannot compute a digest"):
        compute_settings_digest(SampleTask("a", estimator=lambda: 1), TUNER)


def test_speedup_table_compares_costs_to_the_lower_score():
    fast, slow = ({"budget": 16, "curve": [(cost, 0.5), (4 * cost, 0.9)]} for cost in (1, 4))
    results = {TASKS[0]: {"islands": [fast], "tpe": [slow]}, TASKS[1]: {"islands": [fast], "tpe": [fast]}}
    assert "| a | 4.00 | 4.00 |" in format_speedup_table(results, None)
    assert "| Geometric mean, all | 2.00 | 2.00 |" in format_speedup_table(results, None)
    assert "| a | 0.25 |" in format_speedup_table(results, "islands")


def test_speedup_is_nan_if_a_tuner_has_no_early_score():
    runs = {name: [{"budget": 16, "curve": [(cost, 0.5)]}] for name, cost in {"islands": 1, "tpe": 2, "gp": 5}.items()}
    assert "| a | 2.00 | nan | nan |" in format_speedup_table({TASKS[0]: runs}, None)
