"""Calls a function in new processes, so that a measurement inherits no imports, caches or heap."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).parents[3]
SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
TIMEOUT_SECONDS = 1200


def call_in_subprocess(
    function: Callable[[], Any], rank_count: int = 1, python: str = sys.executable, timeout: float = TIMEOUT_SECONDS
) -> list[Any]:
    """Return the result of `function` on each rank, unordered. It must be picklable and return JSON values."""
    launcher = [_find_mpirun(python), "-n", str(rank_count)] if rank_count > 1 else []
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "function.pickle").write_bytes(pickle.dumps(function))
        _run_command([*launcher, python, "-m", __name__, directory], timeout)
        return [json.loads(path.read_text()) for path in Path(directory).glob("*.json")]


def _find_mpirun(python: str) -> str:
    # The mpich wheel installs its launcher next to the interpreter. The launcher of another MPI is incompatible.
    if mpirun := shutil.which("mpirun", path=Path(python).parent) or shutil.which("mpirun"):
        return mpirun
    raise SystemExit(f"mpirun is neither next to {python} nor on PATH. Run `pip install mpich`.")


def _run_command(command: list[str], timeout: float) -> None:
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=REPOSITORY, env=os.environ | SINGLE_THREADED, text=True, **streams) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        finally:
            # SIGTERM, unlike SIGKILL, lets mpirun terminate its ranks.
            process.terminate()
    if process.returncode:
        raise SystemExit(f"{output}\n`{' '.join(command)}` exited with status {process.returncode}.")


def _call_pickled_function(directory: Path) -> None:
    function = pickle.loads((directory / "function.pickle").read_bytes())
    (directory / f"{os.getpid()}.json").write_text(json.dumps(function()))


if __name__ == "__main__":
    _call_pickled_function(Path(sys.argv[1]))
