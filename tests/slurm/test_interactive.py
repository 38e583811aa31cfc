"""Commands that are typed into `srun --pty bash`, and objectives that use MPI under srun."""

import os
import pty
import subprocess

from tests.slurm.cluster import quick

pytestmark = quick

SEARCH = """
import sys
from islands import Real, is_root, optimize

def get_world_size(params):
    from mpi4py import MPI
    return MPI.COMM_WORLD.allreduce(1)

result = optimize(get_world_size, {"x": Real(0, 1)}, direction="maximize", max_evaluations=4, run_dir=sys.argv[1])
if is_root():
    with open("results.txt", "a") as file:
        print(sys.argv[1], result.best_score, file=file)
"""


def test_interactive_shell_runs_one_rank_unless_it_starts_a_launcher(project):
    (project.folder / "search.py").write_text(SEARCH)
    plugin = f"--mpi={os.environ.get('SLURM_MPI_TYPE', 'pmi2')}"
    commands = [
        "python search.py alone",
        f"srun --overlap {plugin} python search.py step",
        f"srun --overlap {plugin} bash -c 'python search.py wrapped; exit $?'",
    ]
    # As for a user who types, the shell is a terminal's only in task 0, and ends at once in the other task.
    shell = f"if [ -t 0 ]; then {' && '.join(commands)}; exit $?; fi"
    controller, terminal = pty.openpty()
    try:
        srun = ["srun", "--nodes=2", "--ntasks=2", plugin, "--pty", "bash", "-c", shell]
        subprocess.run(srun, cwd=project.folder, stdin=terminal, stdout=terminal, timeout=150, check=True)
    finally:
        os.close(controller)
        os.close(terminal)
    assert (project.folder / "results.txt").read_text().splitlines() == ["alone 1.0", "step 1.0", "wrapped 1.0"]
    journals = {name: len(list(project.folder.glob(f"{name}/calls/*/rank-*"))) for name in ("alone", "step", "wrapped")}
    assert journals == {"alone": 1, "step": 2, "wrapped": 2}
