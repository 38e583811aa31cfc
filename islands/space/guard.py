"""Keeps what user code does to a mutable choice from reaching later trials, the results and the user's space.

User code receives the choice itself, so that `is` and dict lookups work, and its changes are undone afterwards.
It receives a copy only while the choice itself is in a modified state that cannot be undone yet.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from enum import Enum, auto
from typing import Any

from islands.space.snapshot import Snapshot, is_stateless

# A choice with a larger `Snapshot.size` takes over about 0.1 ms to compare.
MAX_SMALL_SIZE = 2000


class Borrower(Enum):
    CALL = auto()
    """An objective or a callback."""
    CONSTRAINT = auto()
    """Called many times per trial, so a large choice is compared after fewer and fewer calls."""
    ASK = auto()
    """The caller of `Optimizer.ask`, which can hold several trials at once, in any threads."""


class _GuardedChoice:
    def __init__(self, choice: object) -> None:
        self._choice = choice
        self._snapshot = Snapshot(choice)
        self._is_small = self._snapshot.size <= MAX_SMALL_SIZE
        self._backup: list[object] | None = None  # an unmodified copy, or empty if none can be made
        self._loan_count = 0
        self._constraint_call_count = 0
        self._was_modified = False
        self._is_check_pending = False

    def acquire(self, borrower: Borrower) -> object:
        """Return the choice, which must be released, or a copy of it."""
        if borrower is Borrower.CONSTRAINT and not self._is_small:
            self._loan_count += 1
            return self._choice
        if self._is_check_pending and not self._loan_count:
            self._undo_changes()
        if self._backup is None and (self._is_small or borrower is Borrower.ASK):
            self._backup = []
            with suppress(Exception):
                self._backup = [self._copy(self._choice)]
        is_plain_data = borrower is Borrower.ASK and self._is_small and self._snapshot.is_plain_data
        if self._backup and (is_plain_data or (self._loan_count and self._was_modified)):
            value = self._copy(self._backup[0])
        else:
            value = self.get_unmodified()
        self._loan_count += value is self._choice
        return value

    def release(self, borrower: Borrower) -> None:
        self._loan_count -= 1
        self._is_check_pending = True
        if borrower is Borrower.CONSTRAINT and not (self._is_small or self._was_modified):
            self._constraint_call_count += 1
            if self._constraint_call_count.bit_count() > 1:  # not a power of two
                return
        if not self._loan_count:
            self._undo_changes()

    def get_unmodified(self) -> object:
        """A change that was made while nobody had borrowed the choice is the user's own, and is not undone."""
        return self._copy(self._backup[0]) if self._backup and self._snapshot.is_modified() else self._choice

    def _undo_changes(self) -> None:
        self._is_check_pending = False
        if self._snapshot.is_modified():
            self._was_modified = True
            self._snapshot.restore()
            self._snapshot = Snapshot(self._choice)  # a restored set or pickle may be in another order

    def _copy(self, value: object) -> object:
        return deepcopy(value, dict(self._snapshot.shared))


class Loan:
    """`params` are for user code. Closing the loan undoes its changes to them."""

    def __init__(self, params: dict[str, Any], borrowed: list[_GuardedChoice], borrower: Borrower) -> None:
        self.params = params
        self._borrowed = borrowed
        self._borrower = borrower

    def close(self) -> None:
        while self._borrowed:
            self._borrowed.pop().release(self._borrower)


class ChoiceGuard:
    """`names` are the parameters that have a choice with state."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._choices: dict[int, _GuardedChoice | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return ChoiceGuard, (self.names,)  # ids mean nothing in another process

    def lend(self, params: Mapping[str, Any], borrower: Borrower = Borrower.CALL) -> Loan:
        """`params` are from `Space.decode`."""
        lent, borrowed = dict(params), []
        for name in self.names:
            if name in params and (guarded := self._get_guarded(params[name])):
                lent[name] = guarded.acquire(borrower)
                if lent[name] is params[name]:
                    borrowed.append(guarded)
        return Loan(lent, borrowed, borrower)

    def replace_modified(self, points: Iterable[dict[str, Any]]) -> None:
        """In place, replace each choice that is now in a modified state by an unmodified copy."""
        replacements: dict[int, object] = {}
        for params in points if self.names else ():
            for name in self.names:
                if name in params and (guarded := self._choices.get(key := id(params[name]))):
                    if key not in replacements:
                        replacements[key] = guarded.get_unmodified()
                    params[name] = replacements[key]

    def _get_guarded(self, choice: object) -> _GuardedChoice | None:
        if is_stateless(choice):
            return None
        if id(choice) not in self._choices:
            self._choices[id(choice)] = None
            with suppress(Exception):  # its state cannot be read, as that of a lazy torch module
                self._choices[id(choice)] = _GuardedChoice(choice)
        return self._choices[id(choice)]
