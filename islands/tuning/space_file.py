"""Reads a search space from a TOML file."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

from islands.space import Categorical, Integer, Ordinal, Real, Space
from islands.space.parameters import Parameter, Range

_KINDS: dict[str, Any] = {"real": Real, "integer": Integer, "ordinal": Ordinal, "categorical": Categorical}
_KEYS = (*_KINDS, "log", "sigma", "when")
_EXAMPLE = "lr = { real = [1e-4, 1e-1], log = true }"


def read_space(path: Path) -> dict[str, Parameter | list[Any]]:
    entries = read_toml(path, "space", f"A parameter looks like this: {_EXAMPLE}")
    try:
        return space_from(entries)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_toml(path: Path, kind: str, hint: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ValueError(f"Cannot read the {kind} file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}. {hint}") from None


def space_from(entries: dict[str, Any]) -> dict[str, Parameter | list[Any]]:
    spec = {name: _parameter(name, entry) for name, entry in entries.items()}
    Space(spec)  # checked here, so that the error names the file
    return spec


def _parameter(name: str, entry: Any) -> Parameter | list[Any]:
    if isinstance(entry, list):
        return entry
    if problem := _problem_with(entry):
        raise ValueError(f"Parameter {name!r}: {problem}")
    (kind,) = entry.keys() & _KINDS
    settings = {key: value for key, value in entry.items() if key != kind}
    return _KINDS[kind](*(entry[kind] if issubclass(_KINDS[kind], Range) else [entry[kind]]), **settings)


def _problem_with(entry: Any) -> str | None:
    if not isinstance(entry, dict):
        return f"{entry!r} is neither a table nor a list. A fixed value is a list of one, and a range is {_EXAMPLE}"
    if unknown := [key for key in entry if key not in _KEYS]:
        nested = " A name with a dot in it needs quotes." if isinstance(entry[unknown[0]], dict) else ""
        return f"unknown key {unknown[0]!r}. The valid keys are {', '.join(_KEYS)}.{nested}"
    kinds = [key for key in entry if key in _KINDS]
    if len(kinds) != 1:
        return f"it needs exactly one of the keys {', '.join(_KINDS)}."
    kind, values = kinds[0], entry[kinds[0]]
    if not isinstance(entry.get("when", {}), dict):
        return '`when` must look like { kernel = ["poly"] }.'
    if not issubclass(_KINDS[kind], Range):
        return "`log` applies only to real and integer." if "log" in entry else None
    if not isinstance(values, list) or len(values) != 2:
        return f"`{kind}` takes two numbers, [low, high], not {values!r}."
    if not isinstance(entry.get("log", False), bool):
        return f"`log` must be true or false, without quotes, not {entry['log']!r}."
    return None
