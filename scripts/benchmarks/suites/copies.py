"""Copies of a table of floats that `IslandSearchCV` holds at its peak, in addition to the script's own.

The folds are so small that the fits use almost no memory.
"""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.linear_model import Ridge

from islands import IslandSearchCV, Real

from ..harness.definitions import Benchmark, Metrics, Run, Task, TunerSpec
from ..harness.processes import call_in_subprocess
from ..harness.tables import build_metrics_formatter

CONVERTERS = {
    "array": lambda table: table[:, :-1].copy(),
    "array-columns": lambda table: table[:, :-1],
    "dataframe": lambda table: pd.DataFrame(table[:, :-1]),
    "dataframe-columns": lambda table: pd.DataFrame(table, copy=False).iloc[:, :-1],
}


class CopyTask(Task):
    converter: str
    row_count: int = 1_000_000
    column_count: int = 50
    n_iter: int = 40

    uses_all_cores = True

    def measure(self, run: Run) -> Metrics:
        peak_bytes = 0
        with ThreadPoolExecutor(1) as executor:
            search = executor.submit(call_in_subprocess, partial(self._run_search, run))
            while not search.done():
                if (run.work_directory / "ready").exists():
                    peak_bytes = max(peak_bytes, _measure_memory(psutil.Process().children(recursive=True)))
                time.sleep(0.01)
        return {"copies": (peak_bytes - search.result()[0]) / (8 * self.row_count * self.column_count)}

    def _run_search(self, run: Run) -> int:
        """Return the bytes that the script used before the search."""
        table = np.random.default_rng(0).random((self.row_count, self.column_count + 1))
        X, y = CONVERTERS[self.converter](table), table[:, -1]
        folds = [(np.arange(i, self.row_count, 500), np.arange(i + 5, self.row_count, 500)) for i in range(5)]
        initial_bytes = _measure_memory([psutil.Process()])
        (run.work_directory / "ready").touch()
        options = {"n_iter": self.n_iter, "cv": folds, "refit": False, "run_dir": run.work_directory / "run"}
        IslandSearchCV(Ridge(), {"alpha": Real(0.1, 10)}, **options, **run.tuner.options).fit(X, y)
        return initial_bytes


def _measure_memory(processes: list[psutil.Process]) -> int:
    """Return the bytes of anonymous memory, with shared pages counted once, and of memfd files, mapped or not."""
    anonymous_bytes, file_sizes = 0, {}
    for process in processes:
        with suppress(OSError, TypeError):  # The process has exited.
            rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            anonymous_bytes += 1024 * int(re.search(r"Pss_Anon: +(\d+)", rollup)[1])
            for link in Path(f"/proc/{process.pid}/fd").iterdir():
                if str(link.readlink()).startswith("/memfd:"):
                    file_sizes[link.stat().st_ino] = link.stat().st_size
    return anonymous_bytes + sum(file_sizes.values())


BENCHMARK = Benchmark(
    tasks=[CopyTask(name, name) for name in CONVERTERS],
    toy_tasks=[CopyTask("toy", "dataframe-columns", row_count=20_000, n_iter=4)],
    tuners=[TunerSpec(f"workers-{count}", "islands", options={"n_jobs": count}) for count in (1, 8)],
    seed_count=1,
    format_report=build_metrics_formatter({"copies": ("Copies", ".2f")}),
)
