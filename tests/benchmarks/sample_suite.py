"""A benchmark whose runs log their execution and record their process."""

import os

from scripts.benchmarks.harness.definitions import Task


class SampleTask(Task):
    budget: int = 4
    estimator: object = None

    data_files = ("input.txt",)

    def measure(self, run):
        if (run.data_directory / f"fail-{self.name}").exists():
            raise RuntimeError(f"Task {self.name} failed.")
        assert not any(run.work_directory.iterdir())
        (run.work_directory / "journal").touch()
        with (run.data_directory / "executed.log").open("a") as log:
            log.write(f"{self.name}/{run.seed}\n")
        return {"budget": self.budget, "cores": sorted(os.sched_getaffinity(0)), "pid": os.getpid()}
