"""Carries an exception from a worker or a rank to another process."""

from __future__ import annotations

import pickle
import traceback
from typing import Any, NamedTuple

from islands.exceptions import ProgramError, RemoteError
from islands.runtime.ranks.pickling import rebuild_exception, try_dumps


class Mishap(NamedTuple):
    text: str
    pickled: bytes

    @classmethod
    def of(cls, error: BaseException) -> Mishap:
        text = str(error) if isinstance(error, ProgramError) else "".join(traceback.format_exception(error))
        text = text.encode(errors="backslashreplace").decode()
        return cls(text, try_dumps(error) or try_dumps(_PicklableParts(error)))

    def exception(self, where: str) -> BaseException:
        """The original if it can be rebuilt, so that the same `except` clause works wherever it was raised."""
        try:
            error = pickle.loads(self.pickled)
        except Exception:
            return RemoteError(f"{where}:\n{self.text}")
        error.__cause__ = RemoteError(f"{where}:\n{self.text}")
        return error


class _PicklableParts(NamedTuple):
    """Loads as the exception, without the attributes that cannot be pickled, such as an open connection."""

    error: BaseException

    def __reduce__(self) -> tuple[Any, ...]:
        args = tuple(value if try_dumps(value) else repr(value) for value in self.error.args)
        state = {name: value if try_dumps(value) else None for name, value in vars(self.error).items()}
        return rebuild_exception, (type(self.error), args, args), state
