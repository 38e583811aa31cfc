"""A program in any language, as an objective."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from islands.exceptions import ProgramError
from islands.programs.template import Template
from islands.runs.current_trial import current_trial
from islands.space import Params

TAIL_BYTES = 65536
# A process that the program leaves running can hold its output open for ever.
LATE_OUTPUT_SECONDS = 2.0
QUOTED_LINES = 10
QUOTED_WIDTH = 300


@dataclass(frozen=True)
class Program:
    template: Template

    def __call__(self, params: Params) -> float:
        trial = current_trial()
        arguments = self.template.fill(params, trial)
        (trial.folder / "command.txt").write_bytes(os.fsencode(shlex.join(arguments) + "\n"))
        output, errors = trial.folder / "stdout.txt", trial.folder / "stderr.txt"
        status = _run(arguments, output, errors)
        last = _last_lines(output, 1)
        if status == 0 and last and (score := _number(last[0])) is not None:
            return score
        quoted = "".join(f"\n  {line[:QUOTED_WIDTH]}" for line in _last_lines(errors, QUOTED_LINES))
        ending = f" Its error output ends with:{quoted}" if quoted else ""
        raise ProgramError(f"{_fault(status, last)}\nIts output is in {trial.folder}.{ending}")


def _run(arguments: list[str], output: Path, errors: Path) -> int:
    """Through pipes: a program that opens /dev/stdout would truncate a file, and `tee` writes after it has exited."""
    try:
        process = subprocess.Popen(
            arguments, bufsize=0, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
    except OSError as error:
        reason = f"{error.strerror}. If it is a script, check its #! line."
        raise ProgramError(f"{arguments[0]} could not be started: {reason}") from None
    threads = ThreadPoolExecutor(2)
    copies = [threads.submit(_keep, process.stdout, output), threads.submit(_keep, process.stderr, errors)]
    threads.shutdown(wait=False)
    status = process.wait()
    for copy in wait(copies, LATE_OUTPUT_SECONDS).done:
        copy.result()
    return status


def _keep(pipe: Any, path: Path) -> None:
    with pipe, path.open("wb") as file:
        while block := pipe.read(TAIL_BYTES):
            file.write(block)
            file.flush()


def locate(program: str) -> Path:
    if found := shutil.which(program):
        return Path(found)
    if not Path(program).is_file():
        raise ValueError(f"The program {program!r} was not found. Give it and each argument as a word of its own.")
    if os.access(program, os.X_OK):
        raise ValueError(f"The program {program!r} is not on PATH. For the one in this folder, write ./{program}")
    raise ValueError(f"{program} is not executable. Run `chmod +x {program}`, or put its interpreter before it.")


def _last_lines(path: Path, count: int) -> list[str]:
    """Without blank ones, and without reading a file that may be huge."""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        tail = file.read(TAIL_BYTES).decode(errors="replace")
    # The mark keeps the end of a line that was cut from passing for a number.
    lines = (line.strip() for line in (f"[...]{tail}" if start else tail).splitlines())
    return [line for line in lines if line][-count:]


def _number(line: str) -> float | None:
    try:
        return None if "_" in line else float(line)
    except ValueError:
        return None


def _fault(status: int, last: list[str]) -> str:
    if status < 0:
        return f"The program was killed by signal {-status} ({signal.strsignal(-status)})."
    if status > 0:
        return f"The program exited with status {status}."
    printed = f"was {last[0][:QUOTED_WIDTH]!r}" if last else "printed nothing"
    return f"The last line that the program prints must be its score alone, such as 0.25, but it {printed}."
