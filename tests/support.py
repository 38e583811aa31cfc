"""Runs scripts as users do: in a process of their own, or under a real mpirun."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
import uuid
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
MPIRUN = shutil.which("mpirun", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
# MPICH ignores these.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
PRELUDE = """
import json, os, sys, time
def rank():
    return int(os.environ.get("PMI_RANK") or os.environ.get("PMI_ID") or os.environ.get("OMPI_COMM_WORLD_RANK") or 0)
def report(**values):
    with open(f"report-{rank()}.json", "w") as file:
        json.dump(values, file)
"""


class Job:
    """A script that has `rank()` and `report(**values)`. Every process that it starts carries a mark."""

    def __init__(self, folder, source, ranks=None, args=(), env=None, launcher_options=()):
        self.folder = folder
        self._mark = uuid.uuid4().hex
        script = folder / f"script_{self._mark}.py"
        script.write_text(PRELUDE + textwrap.dedent(source))
        for report in folder.glob("report-*.json"):
            report.unlink()
        self._log = folder / f"{self._mark}.log"
        launcher = [MPIRUN, *launcher_options, "-n", str(ranks)] if ranks else []
        variables = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*launcher, sys.executable, str(script), *map(str, args)],
                cwd=folder,
                env=variables | OPEN_MPI | {"TEST_JOB": self._mark, "PYTHONPATH": str(ROOT)} | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait(self, timeout=120):
        return self.process.wait(timeout)

    def reports(self):
        """Each rank's report, once the job has succeeded."""
        assert self.wait() == 0, self.output
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("report-*.json"))]

    def processes(self):
        return [
            process
            for process in psutil.process_iter(["environ", "status"])
            if (process.info["environ"] or {}).get("TEST_JOB") == self._mark
            and process.info["status"] != psutil.STATUS_ZOMBIE
        ]

    def ranks(self):
        return [p for p in self.processes() if any(self._mark in word for word in _command(p)[1:2])]

    def signal_all(self, number, processes):
        for process in processes:
            try:
                process.send_signal(number)
            except psutil.NoSuchProcess:
                continue

    def kill(self):
        self.signal_all(9, self.processes())
        self.process.wait()


def _command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
