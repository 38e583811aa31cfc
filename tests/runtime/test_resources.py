import pytest

from islands import LaunchError
from islands.runtime.workers.resources import THREAD_VARIABLES, Resources, Seat, allot, own_seat


@pytest.fixture(autouse=True)
def no_thread_settings(monkeypatch):
    for name in THREAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)


def seat(workers=1, cores=range(16), node="a", gpus=(), most_cores=16):
    return Seat(node, frozenset(cores), most_cores, 16, tuple(gpus), workers)


def dealt(seats, variable, **options):
    return [
        [env.get(variable) for env in allot(Resources(**options), seats, r).environments] for r in range(len(seats))
    ]


@pytest.mark.parametrize(
    ("seats", "threads"),
    [
        ([seat()], [["16"]]),
        ([seat(3)], [["5"] * 3]),
        ([seat(), seat(), seat(node="b")], [["8"], ["8"], ["16"]]),
        ([seat(cores=[0]), seat(cores=[1, 2])], [["1"], ["2"]]),
        ([seat(-1), seat(-1), seat(-1)], [["1"] * 5] * 3),
        ([seat(-2, most_cores=4)], [["1"] * 3]),
        ([seat(-1, cores=[0])] * 3, [["1"]] * 3),
    ],
)
def test_workers_and_threads_fit_the_cores(seats, threads):
    assert dealt(seats, "OMP_NUM_THREADS") == threads


def test_slurms_grant_counts_even_without_binding(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "1")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert dealt([own_seat(Resources(workers=-1))], "OMP_NUM_THREADS") == [["1"]]


@pytest.mark.parametrize(
    ("seats", "wanted", "gpus"),
    [
        ([seat(2, gpus="4567"), seat(2, gpus="4567")], 1, [["4", "5"], ["6", "7"]]),
        ([seat(2, gpus="4567")], None, [["4,5", "6,7"]]),
        ([seat(3, gpus="45")], None, [["4", "5", "4"]]),
        ([seat(gpus="01"), seat(gpus="01", node="b"), seat(gpus="2")], 1, [["0"], ["0"], ["2"]]),
        ([seat(gpus="01")], 0, [[""]]),
        ([seat()], None, [[None]]),
    ],
)
def test_gpus_are_dealt_within_those_given(seats, wanted, gpus):
    assert dealt(seats, "CUDA_VISIBLE_DEVICES", gpus_per_worker=wanted) == gpus


def test_too_few_gpus_is_an_error():
    with pytest.raises(LaunchError, match="gpus_per_worker=2, but rank 0 on a sees 1"):
        dealt([seat(gpus="0")], "CUDA_VISIBLE_DEVICES", gpus_per_worker=2)


@pytest.mark.parametrize(("given", "size"), [("4GB", 2**32), ("1.5 GiB", 3 * 2**29), ("512m", 2**29), (2e9, 2 * 10**9)])
def test_memory_sizes(given, size):
    assert Resources(memory_limit=given).memory_bytes == size
