"""A trial's values and errors as text of a readable length."""

from __future__ import annotations

from islands.space import Params
from islands.space.parameters import label

MOST_LISTED_SWITCHES = 20


def shortened(text: str, limit: int = 80) -> str:
    """Cut in the middle: names, paths and tracebacks differ at both ends."""
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[len(text) - (limit - 1) // 2 :]}"


def value_text(value: object, limit: int = 200) -> str:
    return shortened(f"{value:.6g}" if isinstance(value, float) else label(value), limit)


def switches_text(params: Params) -> str | None:
    """For many parameters that are all 0 or 1, such as a choice of columns, the names of those that are 1."""
    if len(params) <= MOST_LISTED_SWITCHES or any(type(v) is not int or v not in (0, 1) for v in params.values()):
        return None
    chosen = [name for name, value in params.items() if value]
    return f"{len(chosen):,} of {len(params):,} are 1" + (f": {', '.join(chosen)}" if chosen else "")


def gist(error: str) -> str:
    error = error.rstrip()
    return error.splitlines()[-1] if error.startswith("Traceback") else error
