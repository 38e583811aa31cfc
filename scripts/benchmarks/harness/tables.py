"""Markdown tables of results."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, geometric_mean, median, stdev

import numpy as np

from .definitions import Metrics, Results
from .speedup import compute_speedup

Columns = Mapping[str, tuple[str, str]]  # The heading and the format specification, by metric name.
Aggregator = Callable[[Sequence[float], str], str]


def format_mean(values: Sequence[float], spec: str) -> str:
    return format(fmean(values), spec)


def format_mean_and_error(values: Sequence[float], spec: str) -> str:
    error = f" ± {stdev(values) / len(values) ** 0.5:{spec}}" if len(values) > 1 else ""
    return format_mean(values, spec) + error


def format_median_and_range(values: Sequence[float], spec: str) -> str:
    low, middle, high = (format(statistic(values), spec) for statistic in (min, median, max))
    return middle if low == high else f"{middle} ({low} to {high})"


def format_markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def build_metrics_formatter(*tables: Columns, aggregate: Aggregator = format_median_and_range) -> Callable[..., str]:
    """Return a `format_report` function that prints one table per element of `tables`."""
    return lambda results, _: "\n\n".join(_format_metrics_table(results, columns, aggregate) for columns in tables)


def _format_metrics_table(results: Results, columns: Columns, aggregate: Aggregator) -> str:
    """Return a row per task and tuner, and a column per metric. Tasks with none of these metrics are omitted."""

    def format_cell(runs: Sequence[Metrics], metric: str, spec: str) -> str:
        values = [run[metric] for run in runs if run.get(metric) is not None]
        return aggregate(values, spec) if values else "n/a"

    rows = [
        [task.name, tuner, str(len(runs)), *(format_cell(runs, name, spec) for name, (_, spec) in columns.items())]
        for task, runs_by_tuner in results.items()
        for tuner, runs in runs_by_tuner.items()
        if columns.keys() & runs[0].keys()
    ]
    return format_markdown(["Task", "Tuner", "Runs", *(heading for heading, _ in columns.values())], rows)


def format_tuner_table(results: Results, title: str, format_cell: Callable[[list[Metrics]], str]) -> str:
    """Return a row per task and a column per tuner."""
    tuners = list_tuners(results)
    rows = [
        [task.name, *(format_cell(runs_by_tuner[tuner]) if tuner in runs_by_tuner else "" for tuner in tuners)]
        for task, runs_by_tuner in results.items()
    ]
    return f"{title}:\n\n{format_markdown(['Task', *tuners], rows)}"


def format_curve_tables(results: Results, baseline: str | None) -> str:
    """Return the speed-ups, and also the final scores, because a speed-up does not show that a search stagnates."""
    final_scores = format_tuner_table(
        results, "Mean final score", lambda runs: format_mean([run["curve"][-1][1] for run in runs], ".4f")
    )
    return f"{format_speedup_table(results, baseline)}\n\n{final_scores}"


def format_speedup_table(results: Results, baseline: str | None) -> str:
    """Compare every tuner with `baseline` or, if it is None, islands with every other tuner."""
    reference = baseline or "islands"
    tuners = [tuner for tuner in list_tuners(results) if all(tuner in by_tuner for by_tuner in results.values())]
    if reference not in tuners or len(tuners) < 2:
        return f"No speed-up: {reference} and one other tuner must have a result for every selected task."
    pairs = {tuner: (tuner, baseline) if baseline else (reference, tuner) for tuner in tuners if tuner != reference}

    speedups = {
        task: [compute_speedup(runs[tuner], runs[other]) for tuner, other in pairs.values()]
        for task, runs in results.items()
    }
    header = ["Task", *pairs]
    if not baseline:
        header.append("Best peer")
        speedups = {task: [*values, np.min(values)] for task, values in speedups.items()}
    rows = [[task.name, *(f"{value:.2f}" for value in values)] for task, values in speedups.items()]
    groups = {task.group: [other for other in results if other.group == task.group] for task in results}
    for group, tasks in ((groups if len(groups) > 1 else {}) | {"all": list(results)}).items():
        means = map(geometric_mean, zip(*(speedups[task] for task in tasks), strict=True))
        rows.append([f"Geometric mean, {group}", *(f"{mean:.2f}" for mean in means)])
    seed_counts = [min(len(runs[tuner]) for runs in results.values() for tuner in pair) for pair in pairs.values()]
    rows.append(["Minimum seed count", *map(str, seed_counts), *([] if baseline else [""])])
    title = f"Speed-up of each tuner over {baseline}" if baseline else "Speed-up of islands over each tuner"
    return f"{title}:\n\n{format_markdown(header, rows)}"


def list_tuners(results: Results) -> list[str]:
    return list(dict.fromkeys(tuner for runs_by_tuner in results.values() for tuner in runs_by_tuner))
