"""Digests that detect a change to a task, a tuner or a data file."""

import hashlib
import inspect
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .definitions import Task, TunerSpec

DIGEST_LENGTH = 12


@cache
def compute_settings_digest(task: Task, tuner: TunerSpec) -> str:
    settings = [task.revision, task.uses_all_cores, _serialize_fields(task), _serialize_fields(tuner)]
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:DIGEST_LENGTH]


@cache
def compute_data_digest(task: Task, data_directory: Path | None) -> str | None:
    """Return None if the task has no data files, or if one of them is unavailable."""
    if not task.data_files or find_missing_files(task, data_directory):
        return None
    content = b"".join((data_directory / name).read_bytes() for name in task.data_files)
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


def find_missing_files(task: Task, data_directory: Path | None) -> list[str]:
    return [name for name in task.data_files if data_directory is None or not (data_directory / name).is_file()]


def _serialize(value: Any) -> Any:
    """Return JSON values that depend neither on memory addresses nor on module names."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        # Not sorted: the order of a space's parameters changes a seeded search.
        return {key: _serialize(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_serialize(item) for item in value]
    if inspect.isroutine(value) or inspect.isclass(value) or not hasattr(value, "__dict__"):
        raise TypeError(f"Cannot compute a digest of {value!r}. Use numbers, strings, dataclasses or estimators.")
    return [type(value).__name__, _serialize_fields(value) if is_dataclass(value) else _serialize_arguments(value)]


def _serialize_fields(instance: Any) -> dict[str, Any]:
    # None is omitted, so that adding an optional field does not invalidate stored results.
    values = {field.name: getattr(instance, field.name) for field in fields(instance) if field.compare}
    return {name: _serialize(values[name]) for name in sorted(values) if values[name] is not None}


def _serialize_arguments(instance: Any) -> dict[str, Any]:
    """Omit default arguments, because a new version of a library may add some."""
    defaults = {
        name: repr(parameter.default)
        for base in reversed(type(instance).__mro__)
        for name, parameter in inspect.signature(base.__init__).parameters.items()
    }
    arguments = instance.get_params(deep=False) if hasattr(instance, "get_params") else vars(instance)
    return {name: _serialize(value) for name, value in sorted(arguments.items()) if repr(value) != defaults.get(name)}
