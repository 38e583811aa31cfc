from concurrent.futures import ThreadPoolExecutor

import pytest

from islands import Real, optimize
from islands.runtime.ranks.rank_group import Team
from islands.runtime.ranks.transport import MemoryTransport
from tests.runtime.conformance import CHECKS


def on_memory_ranks(work, size):
    with ThreadPoolExecutor(size) as threads:
        return list(threads.map(work, MemoryTransport.network(size)))


@pytest.mark.parametrize("size", [3, 11])
@pytest.mark.parametrize("check", CHECKS)
def test_the_memory_transport_conforms(check, size):
    assert len(on_memory_ranks(check, size)) == size


@pytest.mark.mpi
def test_the_mpi_transport_conforms(launch):
    source = """
        from mpi4py import MPI
        from islands.runtime.ranks import mpi_transport
        from islands.runtime.ranks.connect import connect
        from tests.runtime.conformance import CHECKS

        mpi_transport.LARGEST_PIECE = 1_000_000
        report(passed=[check(connect(None)) or check.__name__ for check in CHECKS])
    """
    assert launch(source, ranks=3).reports() == [{"passed": [check.__name__ for check in CHECKS]}] * 3


class Unloadable:
    def __reduce__(self):
        return int, ("no number",)


def test_a_result_that_another_rank_cannot_load_raises_on_the_root_too():
    def share(transport):
        with Team(transport) as team, pytest.raises(ValueError, match="no number"):
            team.on_root(Unloadable)
        return True

    assert on_memory_ranks(share, 3) == [True] * 3


def test_a_whole_search_runs_over_the_memory_transport():
    def search(transport):
        space = {"x": Real(0, 1)}
        return optimize(lambda p: p["x"], space, direction="maximize", max_evaluations=60, comm=transport)

    first, *others = on_memory_ranks(search, 3)
    assert first.trials.trial.tolist() == list(range(60))
    assert all(first.trials.equals(other.trials) for other in others)


@pytest.mark.mpi
def test_a_letter_is_not_held_up_by_the_receivers_own_sending(launch):
    source = """
        from islands.runtime.ranks.connect import connect
        from tests.runtime.conformance import collect, finish
        from tests.support import eventually

        transport = connect(None)
        if rank() == 0:
            for number in range(20):
                transport.send(1, number)
            eventually(lambda: os.path.exists("answered"))
            polls = next(count for count in range(1, 99) if transport.receive())
            report(polls=polls)
        else:
            collect(transport, 20)
            transport.send(0, "answer")
            open("answered", "w").close()
        finish(transport)
    """
    assert launch(source, ranks=2).reports()[0]["polls"] <= 2
