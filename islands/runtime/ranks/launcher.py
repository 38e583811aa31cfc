"""What `mpirun`, `srun` and other launchers tell a process about itself."""

from __future__ import annotations

import multiprocessing
import os
import re
import sys
import threading
from importlib import metadata
from typing import NamedTuple

from islands.runs.current_trial import inside_trial

RANK_VARIABLE = "ISLANDS_RANK"

_STEP_SIZE = "SLURM_STEP_NUM_TASKS"
# The rank's variable and the world size's, in order of trust: an `mpirun` inside a job starts its daemons with `srun`.
# SLURM_NTASKS is no guide, since a plain `python` in a batch script sees it too.
_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_ID", None),
    ("PALS_RANKID", None),
    ("SLURM_PROCID", _STEP_SIZE),
    ("PMIX_RANK", None),
    ("ALPS_APP_PE", None),
)
_LOCAL_SIZE_VARIABLES = (
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
)
# What identifies a rank or connects it to its launcher. The user's MPI settings share these prefixes.
_IDENTITY_VARIABLE = re.compile(
    r"""PMI_.* | PMIX_(?!MCA_|INSTALL_PREFIX).* | PRTE_LAUNCHED | HYDI_CONTROL_FD | MPI_LOCAL(NRANKS|RANKID)
    | (OMPI|MV2)_COMM_WORLD_.* | OMPI_(WORLD_.*|UNIVERSE_SIZE|APP_CTX_NUM_PROCS|NUM_APP_CTX|FIRST_RANKS)
    | OMPI_(COMMAND|ARGV|FILE_LOCATION) | OMPI_MCA_(ess|ess_.*|pmix|initial_wdir|num_procs|cpu_type)
    | OMPI_MCA_orte_(launch|.*_uri|ess_.*|app_num|num_nodes|precondition_transports|bound_at_launch|.*_session_dir)
    | PALS_(RANKID|LOCAL_RANKID|LOCAL_SIZE|APID|APINFO|FD) | ALPS_APP_PE | JSM_NAMESPACE_.*
    | SLURM_(STEP_?ID|STEP_NUM_TASKS|STEP_TASKS_PER_NODE)""",
    re.VERBOSE,
)
_SLURM_TASK_COUNTS = ("SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE")


class Launch(NamedTuple):
    """`size` is a lower bound unless `is_exact`. `variable` is the one that shows the launcher, if there is one."""

    rank: int
    size: int
    variable: str | None
    is_exact: bool = True

    @property
    def may_have_peers(self) -> bool:
        return self.size > 1 or not self.is_exact

    def format_size(self) -> str:
        return str(self.size) if self.is_exact else f"{self.size} or more"

    def accepts_size(self, world_size: int) -> bool:
        return world_size == self.size if self.variable and self.is_exact else world_size >= self.size


def launch() -> Launch:
    if not _get_mpirun_local_size() and _is_in_interactive_shell():
        return Launch(0, 1, None)
    for rank_name, size_name in _VARIABLES:
        if size_name and size_name in os.environ:
            return Launch(int(os.environ.get(rank_name, 0)), int(os.environ[size_name]), size_name)
        if rank_name in os.environ and size_name != _STEP_SIZE:
            rank = int(os.environ[rank_name])
            return Launch(rank, max(rank + 1, _get_mpirun_local_size()), rank_name, is_exact=False)
    return Launch(0, 1, None)


def is_in_slurm_step() -> bool:
    return _STEP_SIZE in os.environ and not _is_in_interactive_shell()


def get_local_size() -> int:
    """Return the number of ranks that the launcher started on this node."""
    return _get_mpirun_local_size() or (_get_step_local_size() if is_in_slurm_step() else 1)


def _get_mpirun_local_size() -> int:
    return max(int(os.environ.get(name, 0)) for name in _LOCAL_SIZE_VARIABLES)


def _get_step_local_size() -> int:
    # "2(x3),1" means two tasks on each of the first three nodes, and one on the fourth.
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
    counts = [int(count) for count, repeats in groups for _ in range(int(repeats or 1))]
    node_index = int(os.environ.get("SLURM_NODEID", 0))
    return counts[node_index] if node_index < len(counts) else 1


def _is_in_interactive_shell() -> bool:
    """In `srun --ntasks=4 --pty bash` only the shell of task 0 survives, but its commands inherit the step's size."""
    task_pid = int(os.environ.get("SLURM_TASK_PID", 0))
    if "SLURM_PTY_PORT" not in os.environ or os.environ.get("SLURM_PROCID", "0") != "0" or task_pid == os.getpid():
        return False
    import psutil

    # A step that is started from that shell inherits SLURM_PTY_PORT too, but its tasks have no terminal.
    try:
        task = psutil.Process(task_pid)
        return task.terminal() is not None or not psutil.Process(task.ppid()).name().startswith("slurmstepd")
    except psutil.Error:
        return True


def is_nested() -> bool:
    """Whether this code runs beneath a rank, where the other ranks cannot be expected to make the same call."""
    return (
        inside_trial()
        or multiprocessing.current_process().name != "MainProcess"
        or threading.current_thread() is not threading.main_thread()
    )


def suit_mpi_to_launcher() -> None:
    """The `mpich` wheel's default network layer writes addresses too long for `srun --mpi=pmi2`, and then hangs."""
    under_pmi2 = "PMI_JOBID" in os.environ and _STEP_SIZE in os.environ
    if under_pmi2 and "MPI4PY_LIBMPI" not in os.environ and any(metadata.distributions(name="mpich")):
        os.environ.setdefault("MPIR_CVAR_CH4_NETMOD", "ofi")


def mpi_is_running() -> bool:
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi is not None and mpi.Is_initialized() and not mpi.Is_finalized()


def is_root() -> bool:
    """Return whether this process is rank 0 of the MPI world.

    Use it to guard printing and saving, but not the search, which every rank must call.

    Returns
    -------
    bool
        True on rank 0, and in a run without MPI.
    """
    return _get_world_rank() == 0


def _get_world_rank() -> int:
    return (sys.modules["mpi4py.MPI"].COMM_WORLD.rank if mpi_is_running() else 0) or launch().rank


def environment_without_launcher() -> dict[str, str]:
    """With the launcher's variables, a child would pose as its parent's rank: to MPI, and to training libraries."""
    environment = {name: value for name, value in os.environ.items() if not _IDENTITY_VARIABLE.fullmatch(name)}
    if launch().variable or _STEP_SIZE in os.environ or os.environ.get("SLURM_PROCID", "0") != "0":
        # Lightning would wait for the step's other tasks to join its training, and write logs only in task 0.
        environment = {name: value for name, value in environment.items() if name not in _SLURM_TASK_COUNTS}
        if "SLURM_PROCID" in environment:
            environment["SLURM_PROCID"] = "0"
    return environment | {RANK_VARIABLE: str(_get_world_rank())}
