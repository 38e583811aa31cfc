import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import MPIRUN, OPEN_MPI, ROOT

SCRIPT = """
import time
from islands import Real, optimize
optimize(lambda p: time.sleep(0.05) or 1, {"x": Real(0, 1)}, direction="maximize", max_evaluations=30)
"""


@pytest.mark.parametrize("launcher", [[], pytest.param([MPIRUN, "-n", "2"], marks=pytest.mark.mpi)])
def test_a_terminal_gets_a_bar(launcher):
    screen, terminal = pty.openpty()
    command, shown = [*launcher, sys.executable, "-c", SCRIPT], b""
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | OPEN_MPI, stdin=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while text := os.read(screen, 4096):
                shown += text
    os.close(screen)
    assert b"/30 [" in shown
    assert b"best 1]" in shown
    assert shown.count(b"the budget is spent") == 1
