"""Reads a study from a TOML file, as the arguments of `compare`."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from islands.analysis.comparison.problems import CrossValidation
from islands.exceptions import build_value_error
from islands.tables import TableOptions, read_table, split_target
from islands.tuning.space_file import read_toml, space_from
from islands.validation import check_count, check_name

_PROTOCOL = ("repeats", "threshold", "checkpoints", "first_populations", "seed")
_TABLES = ("problem", "space", "strategies")
_PROBLEM_KEYS = {
    "objective": ("objective", "direction", "settings"),
    "estimator": ("estimator", "settings", "data", "target", "table", "cv", "scoring"),
}


def read_study(
    path: Path, data: Path | None, only: Sequence[str], repeats: int | None, evaluations: int | None
) -> dict[str, Any]:
    """The other arguments take precedence over the file."""
    study = read_toml(path, "study", "A study has [problem], [space] and [strategies.NAME], and evaluations = 200.")
    try:
        for key in study:
            check_name("key", key, ("evaluations", *_PROTOCOL, *_TABLES))
        for name in _TABLES:
            if not isinstance(study.get(name), dict):
                raise ValueError(f"It needs a [{name}] table.")
        for name in only:
            check_name("strategy", name, study["strategies"])
        arguments = {key: study[key] for key in _PROTOCOL if key in study} | ({"repeats": repeats} if repeats else {})
        if (budget := evaluations or study.get("evaluations")) is None:
            raise ValueError("It needs the budget of a run, such as evaluations = 200, above its first table.")
        check_count("evaluations", budget)
        if evaluations and isinstance(checkpoints := study.get("checkpoints"), list):
            arguments["checkpoints"] = [n for n in checkpoints if not isinstance(n, int) or n <= evaluations]
        return arguments | {
            "max_evaluations": budget,
            "space": space_from(study["space"]),
            "strategies": {name: spec for name, spec in study["strategies"].items() if name in only or not only},
            "direction": study["problem"].get("direction"),
            "problem": _problem(study["problem"], path.parent, data),
        }
    except ValueError as error:
        raise build_value_error("{}: {}", path, error) from None


def _problem(entries: dict[str, Any], folder: Path, data: Path | None) -> Any:
    kinds = [kind for kind in _PROBLEM_KEYS if kind in entries]
    if len(kinds) != 1:
        raise ValueError('[problem] needs either objective = "module:function" or estimator = "module.Class".')
    for key in entries:
        check_name("key of [problem]", key, _PROBLEM_KEYS[kinds[0]])
    target, settings = _imported(entries[kinds[0]], folder), entries.get("settings", {})
    try:
        if kinds == ["objective"]:
            if data:
                raise build_value_error("{data} is for a study of an estimator.")
            return partial(target, **settings)
        return _cross_validation(target(**settings), entries, data or folder / entries["data"])
    except KeyError as missing:
        raise ValueError(f"[problem] needs {missing}.") from None
    except TypeError as error:
        raise ValueError(f"In [problem]: {error}") from None


def _cross_validation(estimator: Any, entries: dict[str, Any], data: Path) -> CrossValidation:
    options = entries.get("table", {})
    for key in options:
        check_name("key of [problem.table]", key, [field.name for field in fields(TableOptions)])
    X, y, rows_without_target = split_target(read_table(data, TableOptions(**options)), entries["target"])
    if rows_without_target:
        warnings.warn(f"{rows_without_target} rows of {data} have no target, and are left out.", stacklevel=1)
    # Names cost every fit time, and only columns of text, for a pipeline's encoder, need them.
    numeric = all(kind.kind in "biuf" for kind in X.dtypes)
    return CrossValidation(
        estimator, X.to_numpy() if numeric else X, y.to_numpy(), entries.get("cv"), entries.get("scoring")
    )


def _imported(name: Any, folder: Path) -> Any:
    """A module may lie beside the study, or in the current folder."""
    sys.path += [place for place in map(str, (folder.absolute(), Path.cwd())) if place not in sys.path]
    try:
        return resolve_name(str(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"Cannot import {name!r}: {error}.") from None
