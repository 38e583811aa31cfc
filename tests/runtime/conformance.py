"""What every transport must do. Each check runs on all ranks at once."""

import numpy as np
import pytest

from islands.runtime.ranks.backoff import wait_until
from islands.runtime.ranks.rank_group import Team


def collect(transport, count):
    letters = []
    wait_until(lambda: letters.extend(transport.receive()) or len(letters) >= count)
    return letters


def finish(transport):
    letters = []
    wait_until(lambda: letters.extend(transport.receive()) or transport.finish())
    return letters


def keeps_each_senders_order_whatever_the_size(transport):
    sizes = [3_000_000, 0, 40_000, 1] * 3
    for destination in range(transport.size):
        for size in sizes:
            transport.send(destination, bytes([transport.rank]) * size)
    letters = collect(transport, len(sizes) * transport.size)
    for source in range(transport.size):
        assert [data for sender, data in letters if sender == source] == [bytes([source]) * n for n in sizes]
    assert finish(transport) == []


def delivers_a_copy_as_of_sending(transport):
    message = {"genes": np.arange(3), "function": lambda: 7}
    transport.send((transport.rank + 1) % transport.size, message)
    message["genes"][:] = 0
    ((_, arrived),) = finish(transport)
    assert (arrived["genes"].tolist(), arrived["function"]()) == ([0, 1, 2], 7)


def finishes_with_nothing_lost(transport):
    for number in range(200 * transport.rank):
        transport.send(0, number)
    expected = 200 * sum(range(transport.size)) if transport.rank == 0 else 0
    assert len(finish(transport)) == expected


def carries_a_team(transport):
    team = Team(transport)
    transport.send(0, "early")
    assert team.allgather(team.rank) == list(range(team.size))
    assert team.on_root(lambda: team.rank + 5) == 5
    with pytest.raises(ZeroDivisionError):
        team.everywhere(lambda: 1 / (team.rank - 1))
    assert [text for _, text in team.letters()] == ["early"] * team.size * team.is_root
    team.close()


CHECKS = [
    keeps_each_senders_order_whatever_the_size,
    delivers_a_copy_as_of_sending,
    finishes_with_nothing_lost,
    carries_a_team,
]
