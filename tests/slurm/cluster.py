"""Submits the job scripts to the throwaway cluster of .ci/slurm, and checks what they leave behind."""

import json
import os
import re
import subprocess
import time
from collections import Counter
from typing import NamedTuple

import pytest

from islands import load_run
from tests.support import ROOT, eventually

# Set by .ci/slurm. Finding sbatch is not enough: these tests must never queue jobs on somebody's real cluster.
SCOPE = os.environ.get("ISLANDS_SLURM_TESTS")
quick = pytest.mark.skipif(not SCOPE, reason="needs the SLURM that .ci/slurm starts")
slow = pytest.mark.skipif(SCOPE != "all", reason="run by .ci/slurm --all")

TWO_RANKS = "--ntasks-per-node=1"
# Keeps a record of its own of every start, against which the journals are checked.
TRAIN = """#!/bin/sh
echo "$1 $SLURM_JOB_ID.${SLURM_RESTART_COUNT:-0} $(hostname) $ISLANDS_RANK ${CUDA_VISIBLE_DEVICES:--}" >> starts.txt
sleep "$3"
echo "$2"
"""


class Start(NamedTuple):
    trial: str
    attempt: str
    node: str
    rank: str
    gpus: str


def slurm(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


class Batch:
    def __init__(self, folder, script, command, options):
        self._folder = folder
        submit = ["sbatch", "--parsable", f"--chdir={folder}", *options, ROOT / "slurm" / f"{script}.sbatch"]
        self.id = slurm(*submit, *command).strip()

    def __getitem__(self, field):
        return re.search(rf"\b{field}=(\S+)", slurm("scontrol", "show", "job", self.id))[1]

    @property
    def output(self):
        return (self._folder / f"slurm-{self.id}.out").read_text()

    def wait(self, seconds=150):
        """The final state and the exit status."""
        eventually(self._has_ended, seconds)
        return self["JobState"], int(self["ExitCode"].partition(":")[0])

    def cancel(self, *options):
        slurm("scancel", *options, self.id)

    def _has_ended(self):
        time.sleep(0.3)  # asking without pause would take a core from the job
        return self["JobState"] in ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")


class Project:
    """A user's folder, with a program to tune and the run folder `run`."""

    def __init__(self, folder):
        self.folder = folder
        self.jobs = []
        (folder / "space.toml").write_text("x = { real = [0, 1] }\n")
        (folder / "train").write_text(TRAIN)
        (folder / "train").chmod(0o755)

    def tune(self, budget, *options, seconds=0.2):
        search = ["--space", "space.toml", "--direction", "minimize", "--evaluations", budget, "--run-dir", "run"]
        return ["islands", "run", *search, *options, "--", "./train", "{trial.id}", "{x}", seconds]

    def submit(self, script, command, *options):
        self.jobs.append(Batch(self.folder, script, ["run", *command] if script == "requeue" else command, options))
        return self.jobs[-1]

    def starts(self):
        return [Start(*line.split()) for line in (self.folder / "starts.txt").read_text().splitlines()]

    def events(self, kind):
        """Straight from the journals, since loading a run would hide a result that is there twice."""
        journals = sorted(self.folder.glob("run/calls/*/rank-*.jsonl"))
        lines = [(path.parent, line) for path in journals for line in path.read_text().split("\n")[:-1]]
        return [json.loads(line) | {"call": call} for call, line in lines if f'"event":"{kind}"' in line]

    def await_results(self, count):
        eventually(lambda: len(self.events("result")) >= count)

    @property
    def stop_reason(self):
        return load_run(self.folder / "run").stop_reason

    def assert_exactly_spent(self, budget):
        results = self.events("result")
        assert sorted(result["trial"] for result in results) == list(range(budget))
        assert all(result["scores"] == [result["params"]["x"]] for result in results)
        assert self.stop_reason == "max_evaluations"
        # A trial's last start is the one that gave its result: nothing finished was run again.
        last_attempt = {int(start.trial): start.attempt for start in self.starts()}
        assert last_attempt == {result["trial"]: _attempt(result["call"]) for result in results}
        # Only the trial that a worker had in hand may be started again, so nothing finished was lost.
        cut_short = Counter((s.attempt, s.rank) for s in self.starts() if s.attempt != last_attempt[int(s.trial)])
        assert set(cut_short.values()) <= {1}


def _attempt(call):
    details = json.loads((call / "call.json").read_text())
    return f"{details['slurm_job']}.{details['slurm_restarts']}"
