"""Groups a run's failed trials by their cause."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache

from islands.runtime.result import Result
from islands.space import Params

_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):", flags=re.MULTILINE)
_FRAME = re.compile(r'^  File ".*', flags=re.MULTILINE)
_NUMBER = re.compile(r"0x[0-9a-f]+|[-+]?\d+\.?\d*(?:e[-+]?\d+)?")


@dataclass
class FailureGroup:
    """`headline`, `text` and `params` are those of the first of its `trials`."""

    headline: str
    text: str
    params: Params
    trials: list[int] = field(default_factory=list)


def group_failures(result: Result) -> list[FailureGroup]:
    """The commonest first. Failures are alike if they were raised at one place, and differ in numbers alone."""
    groups: dict[tuple[str, str], FailureGroup] = {}
    read = lru_cache(maxsize=1024)(_read)
    for record, params in zip(result.records, result.params, strict=True):
        if record.outcome.failed:
            text = (record.outcome.error or "").strip() or "No message was recorded."
            headline, cause = read(text)
            if cause not in groups:
                groups[cause] = FailureGroup(headline, text, params)
            groups[cause].trials.append(record.candidate.trial)
    return sorted(groups.values(), key=lambda group: -len(group.trials))


def _read(text: str) -> tuple[str, tuple[str, str]]:
    """The line that names the error, and what is the same for all errors of its kind."""
    if not _TRACEBACK.search(text):
        # A `ProgramError` quotes the program's error output in indented lines, the last of which has the cause.
        first, *rest = text.splitlines()
        headline = " ".join([first, *(line.strip() for line in rest[-1:] if line.startswith(" "))])
        return headline, ("", _NUMBER.sub("#", headline))
    # Of chained exceptions, the last is the one that ended the trial.
    last = _TRACEBACK.split(text)[-1]
    headline = next((line for line in last.splitlines() if line[:1].strip()), text.splitlines()[0])
    place = "".join(_FRAME.findall(last)[-1:])
    return headline, (place, _NUMBER.sub("#", headline))
