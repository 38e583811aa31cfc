"""What an objective can know of the trial that it is evaluating."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

# Not a context variable: the objective's own threads must see it too.
_running: list[CurrentTrial] = []


@dataclass(frozen=True)
class CurrentTrial:
    """The trial that an objective is evaluating. Its attributes are the same after a resume.

    Attributes
    ----------
    id : int
        The trial's id.
    seed : int
        A 32-bit seed that differs between trials.
    """

    id: int
    seed: int
    _folders: str = field(repr=False)

    @property
    def folder(self) -> Path:
        """The trial's own directory, created on first use.

        It is inside the run directory. Without ``run_dir`` it is temporary, and is removed when the search ends.
        """
        # A run folder has its own already. A temporary one is among other users' files.
        Path(self._folders).mkdir(mode=0o700, exist_ok=True)
        folder = Path(self._folders, str(self.id))
        folder.mkdir(exist_ok=True)
        return folder


def current_trial() -> CurrentTrial:
    """Return the trial that the calling objective is evaluating.

    Returns
    -------
    CurrentTrial
        The trial's ``id``, its 32-bit ``seed``, and ``folder``, a directory for its files.

    Raises
    ------
    RuntimeError
        If it is called outside an objective.

    Examples
    --------
    >>> def objective(params):
    ...     trial = current_trial()
    ...     return train(params, seed=trial.seed, checkpoints=trial.folder)
    """
    if not _running:
        raise RuntimeError("current_trial() works only inside an objective, while it is being evaluated.")
    return _running[-1]


def inside_trial() -> bool:
    return bool(_running)


def enter_trial(trial: CurrentTrial) -> None:
    _running.append(trial)


@contextmanager
def running(trial: CurrentTrial) -> Iterator[None]:
    enter_trial(trial)
    try:
        yield
    finally:
        _running.remove(trial)
