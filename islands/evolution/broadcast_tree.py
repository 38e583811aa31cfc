"""Bulletins spread over a tree of ranks in batches, so a rank talks to a few others however many there are."""

from __future__ import annotations

from islands.evolution.messages import ROOT, Bulletin, Letter, News

BRANCHES = 8


def news_interval(ranks: int) -> float:
    """The least seconds between a rank's batches. More ranks make more news, so they wait for larger ones."""
    return max(0.01, ranks / 4000)


def tree_parent(rank: int) -> int:
    return (rank - 1) // BRANCHES


def tree_children(rank: int, ranks: int) -> range:
    return range(rank * BRANCHES + 1, min((rank + 1) * BRANCHES + 1, ranks))


class Newswire:
    """Each bulletin reaches each rank once, and those from one rank arrive in order."""

    def __init__(self, rank: int, ranks: int) -> None:
        self._up = [] if rank == ROOT else [tree_parent(rank)]
        self._queues: dict[int, list[Bulletin]] = {n: [] for n in (*self._up, *tree_children(rank, ranks))}

    @property
    def pending(self) -> bool:
        return any(self._queues.values())

    def spread(self, bulletin: Bulletin, heard_from: int | None = None) -> None:
        for neighbour, queue in self._queues.items():
            if neighbour != heard_from:
                queue.append(bulletin)

    def report(self, bulletin: Bulletin) -> None:
        """Towards the root only."""
        for parent in self._up:
            self._queues[parent].append(bulletin)

    def flush(self) -> list[Letter]:
        letters: list[Letter] = [(rank, News(queue)) for rank, queue in self._queues.items() if queue]
        self._queues = {rank: [] for rank in self._queues}
        return letters
