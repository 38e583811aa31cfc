import pytest

from tests.slurm.cluster import Project


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    for job in project.jobs:
        job.cancel("--quiet")
        print(job.output)
