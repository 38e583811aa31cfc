"""Writes the stored data of a release, which `tests/runtime/test_stored_data.py` opens and resumes.

PYTHONPATH=<checkout of the release> python tests/runtime/stored/write_fixtures.py <new directory>
"""

import json
import os
import pickle
import platform
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import problems

LIBRARIES = ("deap", "numpy", "pandas", "scipy", "sklearn", "xgboost")


def run_command(*arguments):
    return subprocess.run([sys.executable, "-m", "islands", *arguments], check=True, stdout=subprocess.PIPE).stdout


def write_inputs():
    table = problems.X.assign(label=problems.LABELS, rare=["single", *problems.LABELS[1:]])
    table.to_csv("table.csv", index=False)
    Path("xgboost.toml").write_text("n_estimators = [2]\nmax_depth = [1, 2, 3, 4]\n")
    Path("program.toml").write_text("x = { real = [0, 1] }\n")
    Path("program.sh").write_text('#!/bin/sh\necho "$1"\n')
    Path("program.sh").chmod(0o755)


def write_command_runs():
    run_command(*problems.TUNE, "--evaluations", "3")
    run_command(*problems.TUNE_XGBOOST, "--evaluations", "2")
    run_command(*problems.RULES)
    run_command(*problems.RUN, "--evaluations", "2", *problems.PROGRAM)
    for metadata_file in Path().rglob("model.json"):
        predictions = run_command("predict", str(metadata_file.parent), "table.csv")
        metadata_file.with_name("expected-predictions.csv").write_bytes(predictions)


def write_pickles():
    problems.fit_search_clone(3)
    objects = {
        "Result": problems.run_optimize(8),
        "EvolutionResult": problems.run_evolve(5),
        "IslandSearchCV": problems.fit_search(3),
        "IslandFeatureSelector": problems.fit_selector(3),
        "RuleSetClassifier": problems.fit_rules(),
        "Comparison": problems.run_study(2),
    }
    Path("pickles").mkdir()
    for name, value in objects.items():
        Path("pickles", f"{name}.pickle").write_bytes(pickle.dumps(value))


def remove_host_names():
    for path in Path().rglob("call.json"):
        details = json.loads(path.read_text()) | {"host": "example", "machine": "example"}
        path.write_text(json.dumps(details, indent=2) + "\n")


def write_versions():
    versions = {name: import_module(name).__version__ for name in LIBRARIES}
    versions["python"] = ".".join(platform.python_version_tuple()[:2])
    Path("versions.json").write_text(json.dumps(versions, indent=2) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    write_inputs()
    write_command_runs()
    write_pickles()
    remove_host_names()
    write_versions()
