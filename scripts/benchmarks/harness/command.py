"""The command line: selects runs, executes the missing ones, and prints the report."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from .. import suites
from .definitions import Benchmark, Results, Run, Task, TunerSpec
from .digests import find_missing_files
from .plots import plot_convergence
from .runner import execute_runs, find_missing_requirement
from .store import ResultStore

RESULTS_DIRECTORY = Path(__file__).parents[1] / "results"
DIRECTORY = {"file_okay": False, "resolve_path": True, "path_type": Path}


@click.command()
@click.argument("action", type=click.Choice(["run", "report"]))
@click.argument("name", type=click.Choice(suites.NAMES))
@click.option("--data", type=click.Path(exists=True, **DIRECTORY), help="Directory that contains data/ and yahpo/.")
@click.option("--tasks", metavar="PATTERN,...", help="Glob patterns for the names or groups of tasks.")
@click.option("--tuners", metavar="PATTERN,...", help="Glob patterns for the names of tuners. Default: all.")
@click.option("--seeds", type=click.IntRange(1), help="Seeds per task and tuner. The default depends on the benchmark.")
@click.option("--toy", is_flag=True, help="Use the toy tasks and one seed, to check that the benchmark works.")
@click.option("--rerun", metavar="PATTERN,...", help="First delete these tuners' results on the selected tasks.")
@click.option("--jobs", type=click.IntRange(1), default=1, help="Concurrent runs, each on its own core. Default: 1.")
@click.option("--python", metavar="TUNER=PATH", multiple=True, help="Interpreter for a tuner in another environment.")
@click.option("--results", type=click.Path(**DIRECTORY), default=RESULTS_DIRECTORY, help="Root of the result stores.")
@click.option("--baseline", metavar="TUNER", help="Print each tuner's speed-up over this one.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Image file for the convergence plot.")
def main(action: str, name: str, **options: Any) -> None:
    """`report` prints a benchmark's tables from its stored results. `run` first executes the runs that are missing."""
    module = import_module(f"{suites.__name__}.{name}")
    benchmark: Benchmark = module.BENCHMARK
    if options["rerun"] and action != "run":
        raise click.UsageError("--rerun requires the action `run`.")
    if (options["plot"] or options["baseline"]) and not benchmark.cost_unit:
        raise click.UsageError(f"--plot and --baseline require convergence curves, which {name} does not record.")

    store = ResultStore(options["results"] / (f"{name}-toy" if options["toy"] else name))
    runs = _list_runs(benchmark, store, options)
    if action == "run":
        _execute_missing_runs(benchmark, runs, store, options)
    metrics = store.load_metrics(runs)
    if len(metrics) < len(runs):
        print(f"{len(runs) - len(metrics)} of {len(runs)} runs are missing or outdated.", file=sys.stderr)
    if not metrics:
        raise click.ClickException(f"{store.directory} has no valid result for this selection. Use the action `run`.")

    results: Results = {}
    for run in metrics:
        results.setdefault(run.task, {}).setdefault(run.tuner.name, []).append(metrics[run])
    print(f"{module.__doc__.strip()}\n\n{benchmark.format_report(results, options['baseline'])}")
    if options["plot"]:
        plot_convergence(results, benchmark.cost_unit, options["plot"])


def _list_runs(benchmark: Benchmark, store: ResultStore, options: Mapping[str, Any]) -> list[Run]:
    if options["toy"]:
        tasks = _select(benchmark.toy_tasks, options["tasks"] or "*")
    else:
        tasks = _select(benchmark.tasks, options["tasks"] or ",".join(benchmark.default_tasks))
    patterns = [options["tuners"] or "*", options["baseline"], options["rerun"]]
    tuners = _select(benchmark.tuners, ",".join(filter(None, patterns)))

    def get_seeds(task: Task, tuner: TunerSpec) -> range:
        seed_count = options["seeds"] or (1 if options["toy"] else tuner.seed_count or benchmark.seed_count)
        return range(seed_count)[: task.max_seed_count]

    return [
        Run(task, tuner, seed, options["data"], store.directory / "work" / tuner.name / task.name / str(seed))
        for task in tasks
        for tuner in filter(task.accepts_tuner, tuners)
        for seed in get_seeds(task, tuner)
    ]


def _select(items: Sequence[Any], patterns: str) -> list[Any]:
    """Return the tasks or tuners whose name or group matches one of the comma-separated `patterns`."""
    labels = {item: [item.name, getattr(item, "group", "")] for item in items}
    selected = set()
    for pattern in patterns.split(","):
        if not (matches := [item for item in items if any(fnmatchcase(label, pattern) for label in labels[item])]):
            raise click.UsageError(f"{pattern!r} matches none of: {', '.join(item.name for item in items)}.")
        selected.update(matches)
    return [item for item in items if item in selected]


def _execute_missing_runs(
    benchmark: Benchmark, runs: list[Run], store: ResultStore, options: Mapping[str, Any]
) -> None:
    interpreters = dict(_parse_interpreter(benchmark, value) for value in options["python"])
    rerun_tuners = _select(benchmark.tuners, options["rerun"]) if options["rerun"] else []
    stored = store.load_metrics(runs)
    missing = [run for run in runs if run not in stored or run.tuner in rerun_tuners]
    # Validate before any result is deleted.
    for run in missing:
        if files := find_missing_files(run.task, run.data_directory):
            raise click.UsageError(f"Task {run.task.name} requires {files[0]} in the --data directory.")
        if run.tuner.name not in interpreters and (requirement := find_missing_requirement(run.task, run.tuner)):
            raise click.UsageError(
                f"Tuner {run.tuner.name} requires {requirement}. Install it, pass --python {run.tuner.name}=PATH, "
                "or select other --tuners."
            )
    for tuner in rerun_tuners:
        store.delete_records(tuner.name, (run.task.name for run in runs))
    # In seed order, an interrupted benchmark covers every task, and a slow period of the machine affects every tuner.
    execute_runs(sorted(missing, key=lambda run: run.seed), store, options["jobs"], interpreters)


def _parse_interpreter(benchmark: Benchmark, value: str) -> tuple[str, str]:
    name, _, path = value.partition("=")
    # Not resolved, because the interpreter of a virtual environment is a symbolic link to a file outside it.
    python = shutil.which(str(Path(path).absolute()))
    if not python or name not in [tuner.name for tuner in benchmark.tuners]:
        raise click.UsageError(f"--python expects a tuner's name and an executable as TUNER=PATH, got {value!r}.")
    return name, python
