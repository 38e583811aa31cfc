"""Runs every benchmark at toy size, and checks the committed results.

BENCHMARK_DATA overrides the data directory. PROPULATE_PYTHON is the interpreter of an environment with Propulate.
"""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from scripts.benchmarks.harness.command import RESULTS_DIRECTORY
from scripts.benchmarks.harness.digests import compute_data_digest, compute_settings_digest, find_missing_files
from scripts.benchmarks.harness.runner import find_missing_requirement
from scripts.benchmarks.suites import NAMES
from tests.support import ROOT

DATA_DIRECTORY = Path(os.environ.get("BENCHMARK_DATA", ROOT.parent / "shared"))
# The `benchmarks` extra cannot install these.
OPTIONAL_TUNERS = [
    ("crossval", "propulate"),
    ("throughput", "propulate"),
    ("utilization", "propulate"),
    ("rules", "ripper"),
]
STORED_NAMES = sorted({path.parent.name for path in RESULTS_DIRECTORY.glob("*/*.jsonl")} & set(NAMES))


def load_benchmark(name):
    return import_module(f"scripts.benchmarks.suites.{name}").BENCHMARK


def run_command(*arguments):
    command = [sys.executable, "-m", "scripts.benchmarks", *map(str, arguments)]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def read_records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def check_toy_run(name, tuners, results_directory, *options):
    tasks = load_benchmark(name).toy_tasks
    if missing := [file for task in tasks for file in find_missing_files(task, DATA_DIRECTORY)]:
        pytest.skip(f"The data file {DATA_DIRECTORY / missing[0]} is absent.")
    data = ["--data", DATA_DIRECTORY] if DATA_DIRECTORY.is_dir() else []
    names = ",".join(tuner.name for tuner in tuners)
    output = run_command("run", name, "--toy", "--tuners", names, "--results", results_directory, *data, *options)
    for tuner in tuners:
        records = read_records(results_directory / f"{name}-toy" / f"{tuner.name}.jsonl")
        assert [record["task"] for record in records] == sorted(t.name for t in tasks if t.accepts_tuner(tuner))
        assert all(record["metrics"] and record["metrics"].get("curve") != [] for record in records)
        assert f"| {tuner.name} |" in output or name == "crossovers"
    return output


@pytest.mark.parametrize("name", NAMES)
def test_benchmark_runs_at_toy_size(name, tmp_path):
    benchmark = load_benchmark(name)
    tuners = [tuner for tuner in benchmark.tuners if (name, tuner.name) not in OPTIONAL_TUNERS]
    output = check_toy_run(name, tuners, tmp_path)
    assert ("Speed-up of islands over each tuner" in output) == bool(benchmark.cost_unit)
    assert ("weighted global" in output) == (name == "crossovers")


@pytest.mark.parametrize(("name", "tuner_name"), OPTIONAL_TUNERS)
def test_optional_tuner_runs_at_toy_size(name, tuner_name, tmp_path):
    benchmark = load_benchmark(name)
    [tuner] = [tuner for tuner in benchmark.tuners if tuner.name == tuner_name]
    python = os.environ.get(f"{tuner_name.upper()}_PYTHON")
    if not python and (requirement := find_missing_requirement(benchmark.toy_tasks[0], tuner)):
        pytest.skip(f"{tuner_name} requires {requirement}.")
    check_toy_run(name, [tuner], tmp_path, *(["--python", f"{tuner_name}={python}"] if python else []))


@pytest.mark.parametrize("name", STORED_NAMES)
def test_committed_results_match_their_tasks(name):
    benchmark = load_benchmark(name)
    tasks, tuners = ({item.name: item for item in items} for items in (benchmark.tasks, benchmark.tuners))
    for path in (RESULTS_DIRECTORY / name).glob("*.jsonl"):
        for record in read_records(path):
            task, message = tasks[record["task"]], f"Rerun or delete {record['task']} in {path}."
            assert record["settings_digest"] == compute_settings_digest(task, tuners[path.stem]), message
            assert compute_data_digest(task, DATA_DIRECTORY) in (None, record["data_digest"]), message


def test_report_prints_and_plots_committed_results_without_data(tmp_path):
    output = run_command("report", "epochs", "--plot", tmp_path / "convergence.png")
    assert "| Geometric mean, held-out |" in output
    assert (tmp_path / "convergence.png").read_bytes().startswith(b"\x89PNG")
