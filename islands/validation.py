"""Checks of options, with errors that name the option."""

from __future__ import annotations

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Number
from types import UnionType

import numpy as np


def is_number(value: object) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def check_type(name: str, value: object, expected_type: type | UnionType, description: str) -> None:
    """`description` names `expected_type` in the error, as in "a string"."""
    if not isinstance(value, expected_type):
        raise ValueError(f"{name} must be {description}, not {value!r}.")


def check_bool(name: str, value: object) -> None:
    check_type(name, value, bool | np.bool_, "true or false")


def check_not_none(name: str, value: object) -> None:
    """For an option that is always set, since the checks of numbers let None pass."""
    if value is None:
        raise ValueError(f"{name} must be a number, not None.")


def check_count(name: str, value: object, least: int = 1) -> None:
    """None passes: it means that the option is not set."""
    if value is not None and not (isinstance(value, Integral) and is_number(value) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number of {least} or more, not {value!r}.")


def check_seconds(name: str, value: float | None) -> None:
    if value is not None and not (is_number(value) and 0 < value < float("inf")):
        raise ValueError(f"{name} must be a positive number of seconds, not {value!r}.")


def check_range(name: str, value: float | None, low: float, high: float = float("inf")) -> None:
    if value is not None and not (is_number(value) and low <= value <= high):
        allowed = f"from {low} to {high}" if high < float("inf") else f"of {low} or more"
        raise ValueError(f"{name} must be a number {allowed}, not {value!r}.")


def check_name(kind: str, name: object, valid: Collection[str]) -> None:
    if not isinstance(name, str) or name not in valid:
        close = "".join(f" Did you mean {match!r}?" for match in get_close_matches(str(name), valid, n=1))
        listed = f"The valid names are {', '.join(valid)}." if valid else "There are none."
        raise ValueError(f"Unknown {kind} {name!r}.{close} {listed}")
