import os

import pytest

from islands.runtime.ranks.launcher import Launch, environment_without_launcher, get_local_size, launch

STEP = {"SLURM_STEP_NUM_TASKS": 4, "SLURM_NTASKS": 4, "SLURM_PROCID": 0, "SLURM_STEP_TASKS_PER_NODE": 4}
SHELL = STEP | {"SLURM_PTY_PORT": 1, "SLURM_TASK_PID": os.getppid()}
HYDRA = {"PMI_RANK": 1, "PMI_SIZE": 2, "MPI_LOCALNRANKS": 2}


@pytest.fixture
def set_variables(monkeypatch):
    def update_environment(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return update_environment


@pytest.mark.parametrize(
    ("variables", "expected", "local_size"),
    [
        ({"SLURM_NTASKS": 4, "SLURM_PROCID": 0}, Launch(0, 1, None), 1),
        (STEP, Launch(0, 4, "SLURM_STEP_NUM_TASKS"), 4),
        (STEP | {"SLURM_STEP_TASKS_PER_NODE": "2(x3),5", "SLURM_NODEID": 2}, Launch(0, 4, "SLURM_STEP_NUM_TASKS"), 2),
        (STEP | {"SLURM_STEP_TASKS_PER_NODE": "2(x3),5", "SLURM_NODEID": 3}, Launch(0, 4, "SLURM_STEP_NUM_TASKS"), 5),
        (SHELL, Launch(0, 1, None), 1),
        (SHELL | {"PMI_RANK": 0, "PMI_SIZE": 4}, Launch(0, 1, None), 1),
        (SHELL | HYDRA, Launch(1, 2, "PMI_SIZE"), 2),
        (SHELL | {"SLURM_TASK_PID": os.getpid()}, Launch(0, 4, "SLURM_STEP_NUM_TASKS"), 4),
        (SHELL | {"SLURM_PROCID": 3}, Launch(3, 4, "SLURM_STEP_NUM_TASKS"), 4),
        ({"PALS_RANKID": 0, "PALS_LOCAL_SIZE": 2}, Launch(0, 2, "PALS_RANKID", is_exact=False), 2),
        ({"PMIX_RANK": 5}, Launch(5, 6, "PMIX_RANK", is_exact=False), 1),
        (STEP | {"PMI_ID": 7, "MPI_LOCALNRANKS": 2}, Launch(7, 8, "PMI_ID", is_exact=False), 2),
    ],
)
def test_launcher_is_read_from_the_environment(set_variables, variables, expected, local_size):
    set_variables(variables)
    assert (launch(), get_local_size()) == (expected, local_size)


def test_worker_environment_keeps_settings_and_drops_the_identity_of_the_rank(set_variables):
    settings = ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_MCA_btl", "OMPI_MCA_orte_tmpdir_base", "PMIX_MCA_gds", "HYDRA_IFACE"]
    settings += ["HYDRA_FULL_ERROR", "PRTE_MCA_rmaps_default_mapping_policy", "SLURM_JOB_ID"]
    identity = ["PMI_FD", "PMIX_NAMESPACE", "OMPI_MCA_ess", "OMPI_MCA_orte_hnp_uri", "SLURM_STEP_ID"]
    set_variables(STEP | {"SLURM_PROCID": 3} | dict.fromkeys(settings + identity, "value"))
    environment = environment_without_launcher()
    assert [name for name in [*settings, *identity, "SLURM_NTASKS"] if name in environment] == settings
    assert (environment["SLURM_PROCID"], environment["ISLANDS_RANK"]) == ("0", "3")


def test_worker_of_a_plain_batch_script_keeps_the_task_count_for_its_own_srun(set_variables):
    set_variables({"SLURM_NTASKS": 4, "SLURM_PROCID": 0})
    assert environment_without_launcher()["SLURM_NTASKS"] == "4"
