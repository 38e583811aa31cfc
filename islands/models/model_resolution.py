"""Finds what `--model` names: a built-in model, or any estimator by its import path."""

from __future__ import annotations

import pkgutil
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.base import is_classifier, is_regressor

from islands.models.model_registry import ALIASES, AUTO, DEFAULT_MODEL, class_path, entries
from islands.models.target import Task


class Named(NamedTuple):
    """`name` is the catalogue's if the model is in it, and otherwise an import path. `task` is None for either."""

    name: str
    task: Task | None = None


def read_names(words: Sequence[str]) -> list[Named]:
    names = [name.strip() for word in words for name in word.split(",")] or [DEFAULT_MODEL]
    return list(dict.fromkeys(map(_identify, names)))


def allow_own_modules() -> None:
    """As under `python -m islands`, a module in the current folder can be imported."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def make(path: str, **settings: Any) -> Any:
    allow_own_modules()
    try:
        maker = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name in ("lightgbm", "xgboost")
        advice = f" Install it with `pip install {path.partition('.')[0]}`." if missing else ""
        raise ValueError(f"Cannot import the model {path}: {error}.{advice}") from None
    try:
        estimator = maker(**settings) if callable(maker) else maker
    except TypeError as error:
        raise ValueError(f"Cannot make {path} without arguments ({error}). Name a function that returns it.") from None
    if not (hasattr(estimator, "__sklearn_tags__") and (is_classifier(estimator) or is_regressor(estimator))):
        raise ValueError(f"{path} gives neither a scikit-learn classifier nor a regressor.")
    return estimator


def _identify(word: str) -> Named:
    spelling = _loose(word)
    known = {name: None for task in Task for name in entries(task)}
    for spelt, name in ({name: name for name in (AUTO, *known)} | ALIASES).items():
        if spelling == _loose(spelt):
            tasks = [task for task in Task if name in entries(task)]
            return Named(name, tasks[0] if len(tasks) == 1 else None)
    for task in Task:
        for name, entry in entries(task).items():
            path = class_path(entry, task)
            if word.replace(":", ".") == path or spelling == _loose(path.rpartition(".")[2]):
                return Named(name, task)
    if not re.search("[.:]", word):
        raise ValueError(
            f"There is no model {word!r}. Give {AUTO}, one of {', '.join(known)}, "
            "or an import path such as sklearn.naive_bayes.GaussianNB."
        )
    return Named(word, Task.CLASSIFICATION if is_classifier(make(word)) else Task.REGRESSION)


def _loose(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()
