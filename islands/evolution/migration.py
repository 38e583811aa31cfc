"""The migration policy and its topologies."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from islands.validation import check_count, check_name

Topology = Callable[[int, int], Iterable[int]]


def ring(island: int, count: int) -> list[int]:
    return [(island + 1) % count]


def torus(island: int, count: int) -> list[int]:
    """The four neighbours on the squarest grid that holds exactly `count` islands."""
    rows = next(rows for rows in range(math.isqrt(count), 0, -1) if count % rows == 0)
    columns = count // rows
    row, column = divmod(island, columns)
    steps = ((0, 1), (0, -1), (1, 0), (-1, 0))
    return [(row + down) % rows * columns + (column + right) % columns for down, right in steps]


def hypercube(island: int, count: int) -> list[int]:
    corners = (island ^ (1 << bit) for bit in range(count.bit_length()))
    return [corner for corner in corners if corner < count]


def complete(island: int, count: int) -> range:
    return range(count)


FIXED_TOPOLOGIES: dict[str, Topology] = {
    "ring": ring,
    "torus": torus,
    "hypercube": hypercube,
    "complete": complete,
}
REPLACEMENTS = ("compete", "worst", "random")


@dataclass(frozen=True)
class Migration:
    """The migration policy: when an island sends copies of its elites, and to which islands.

    Parameters
    ----------
    topology : {"ring", "torus", "hypercube", "complete", "random"} or callable, default="ring"
        The islands that receive the migrants. ``"random"`` draws one for each migration. A callable takes an
        island's index and the island count, and returns the indices of its neighbours.
    every : int, default=10
        The number of an island's own results between its migrations.
    size : int, default=2
        The number of migrants that are selected for each migration. 0 disables migration.
    replace : {"compete", "worst", "random"}, default="compete"
        How migrants enter a population. With ``"compete"``, the toolbox's ``replace`` selects among members and
        migrants. ``"worst"`` replaces the worst members, and ``"random"`` any members except the best.

    Examples
    --------
    >>> migration = Migration("torus", every=20, size=1)
    """

    topology: str | Topology = "ring"
    every: int = 10
    size: int = 2
    replace: Literal["compete", "worst", "random"] = "compete"

    def __post_init__(self) -> None:
        names = [*FIXED_TOPOLOGIES, "random"]
        if not (callable(self.topology) or (isinstance(self.topology, str) and self.topology in names)):
            raise ValueError(
                f"Unknown topology {self.topology!r} for migration. Use {', '.join(names)}, or a function."
            )
        if not isinstance(self.replace, str) or self.replace not in REPLACEMENTS:
            raise ValueError(f"Unknown replace={self.replace!r}. Use {', '.join(REPLACEMENTS)}.")
        if self.every is None or self.size is None:
            name = "every" if self.every is None else "size"
            raise ValueError(f"Migration's {name} must be an integer, got {name}=None.")
        check_count("Migration's every", self.every)
        check_count("Migration's size", self.size, least=0)

    def neighbours(self, island: int, count: int, rng: np.random.Generator) -> list[int]:
        """Return the islands to which `island` sends migrants.

        Parameters
        ----------
        island : int
            The index of the sending island.
        count : int
            The number of islands over all ranks.
        rng : numpy.random.Generator
            The source of random numbers for the ``"random"`` topology.

        Returns
        -------
        list of int
            Distinct island indices in increasing order, without `island`.

        Raises
        ------
        ValueError
            If a callable topology returns an index outside ``range(count)``.
        """
        if self.topology == "random":
            return [(island + int(rng.integers(1, count))) % count] if count > 1 else []
        topology = self.topology if callable(self.topology) else FIXED_TOPOLOGIES[self.topology]
        neighbours = set(topology(island, count)) - {island}
        if strays := [neighbour for neighbour in neighbours if neighbour not in range(count)]:
            raise ValueError(f"The topology names island {strays[0]!r}, but they run from 0 to {count - 1}.")
        return sorted(map(int, neighbours))


def as_migration(given: Migration | str | Topology | Mapping[str, Any]) -> Migration:
    """A topology alone stands for the default policy along it. A mapping, as from a file, holds the fields."""
    if isinstance(given, Mapping):
        for name in given:
            check_name("option of migration", name, Migration.__dataclass_fields__)
        return Migration(**given)
    return given if isinstance(given, Migration) else Migration(given)
