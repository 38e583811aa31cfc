"""A user's folder, in which the command is called: in this process, which is quicker, or in one of its own."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest

from islands.cli.main import main
from tests.support import MPIRUN, OPEN_MPI, ROOT

SEARCH = ["run", "--space", "space.toml", "--direction", "minimize"]


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))

    def refused(self, *phrases, status=2):
        assert self.status == status, self
        assert self.err.count("Error: ") == 1, self.err
        assert "Traceback" not in self.err
        assert [phrase for phrase in phrases if phrase not in self.err] == [], self.err


class Shell:
    def __init__(self, folder, monkeypatch, capfd):
        self.folder, self._monkeypatch, self._capfd = folder, monkeypatch, capfd
        self._processes = []
        self.write("space.toml", "x = { real = [0, 1] }\n")
        self.script("train", 'echo "$1"')

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def script(self, name, body):
        self.write(name, f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o755)

    def islands(self, *words):
        self._monkeypatch.setattr(sys, "argv", ["islands", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Done(ending.value.code or 0, *self._capfd.readouterr())

    def tune(self, *options, evaluations=3, command=("./train", "{x}")):
        return self.islands(*SEARCH, "--evaluations", evaluations, "--run-dir", "run", *options, "--", *command)

    def start(self, *words, ranks=None, env=None):
        launcher = [MPIRUN, "-n", str(ranks)] if ranks else []
        process = subprocess.Popen(
            [*launcher, sys.executable, "-m", "islands", *map(str, words)],
            env=os.environ | OPEN_MPI | {"PYTHONPATH": str(ROOT)} | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._processes.append(process)
        return process

    def finish(self, process):
        out, err = process.communicate(timeout=90)
        return Done(process.returncode, out, err)

    def close(self):
        for process in self._processes:
            with process:
                process.kill()
