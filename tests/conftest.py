import os

import pytest
from hypothesis import settings

from tests.support import Job

# Threads only spin on data this small, and slow the tests tenfold on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def launch(tmp_path):
    jobs = []

    def start(source, **options):
        jobs.append(Job(tmp_path, source, **options))
        return jobs[-1]

    yield start
    for job in jobs:
        job.kill()
