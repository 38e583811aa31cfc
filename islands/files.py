"""Writes files atomically, and reads JSON files against a schema."""

from __future__ import annotations

import json
import math
import os
import secrets
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from islands.exceptions import DamagedFileError, RunFolderError

Schema = Mapping[str, Any]
"""The type annotation of each key of a JSON object."""


@contextmanager
def explain_write_errors(target: Path | str) -> Iterator[None]:
    """The error of a full disk has no file name."""
    try:
        yield
    except RunFolderError:
        raise
    except OSError as error:
        raise RunFolderError(f"Cannot write to {target}: {error.strerror or error}.") from None


def write_files(
    contents: Mapping[Path, bytes | Callable[[Path], None]],
    explain_errors: Callable[[Path], AbstractContextManager[object]] = explain_write_errors,
) -> None:
    """No file is replaced until all are written, so a full disk leaves the earlier ones intact.

    A content is bytes, or a function that writes to the path that it is given. `explain_errors` wraps each file's I/O.
    """
    temporary_paths = {path: path.with_name(f".islands-{secrets.token_hex(8)}.tmp") for path in contents}
    try:
        for path, content in contents.items():
            with explain_errors(path), temporary_paths[path].open("xb") as file:
                if callable(content):
                    content(temporary_paths[path])
                else:
                    file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, temporary_path in temporary_paths.items():
            with explain_errors(path):
                temporary_path.replace(path)
    finally:
        for temporary_path in temporary_paths.values():
            with suppress(OSError):
                temporary_path.unlink()


def encode_json(value: object) -> bytes:
    return (json.dumps(value, indent=2) + "\n").encode()


def write_json(path: Path, value: object) -> None:
    write_files({path: encode_json(value)})


def read_json(path: Path, schema: Schema) -> dict[str, Any] | None:
    """The JSON object in `path`, or None if there is no such file. Raises `DamagedFileError`."""
    try:
        fields = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, RecursionError, IsADirectoryError) as error:
        raise DamagedFileError(f"{path} is damaged: {error}.") from None
    return select_fields(path, fields, schema) | fields


def read_optional_json(path: Path, schema: Schema) -> dict[str, Any] | None:
    """Like `read_json`, for a file that a run can do without: a damaged one is skipped with a warning."""
    try:
        return read_json(path, schema)
    except DamagedFileError as error:
        warnings.warn(f"{error} It is skipped.", stacklevel=2)
        return None


def read_versioned_json(path: Path, schemas: Mapping[int, Schema]) -> tuple[int, dict[str, Any]] | None:
    """The file's `format`, which selects the schema, and the fields of that schema."""
    if (fields := read_json(path, {"format": int})) is None:
        return None
    version = fields["format"]
    if version > max(schemas):
        raise RunFolderError(f"{path} has format {version}, which needs a later release of islands.")
    if version not in schemas:
        raise DamagedFileError(f"{path} is damaged: there is no format {version}.")
    return version, select_fields(path, fields, schemas[version])


def select_fields(path: Path, fields: object, schema: Schema) -> dict[str, Any]:
    """The keys of `schema` with their values. Raises `DamagedFileError`, which names `path`."""
    message = f"{path} is damaged, or was not written by islands"
    if not isinstance(fields, dict):
        raise DamagedFileError(f"{message}: it holds no JSON object.")
    for key, annotation in schema.items():
        if key not in fields or not _has_type(fields[key], annotation):
            raise DamagedFileError(f"{message}: {key!r} is {'invalid' if key in fields else 'missing'}.")
    return {key: fields[key] for key in schema}


def _has_type(value: Any, annotation: Any) -> bool:
    """`annotation` is a type annotation, or a tuple of the valid values."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, tuple):
        return value in annotation
    if origin is UnionType:
        return any(_has_type(value, argument) for argument in arguments)
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return type(value) is origin and all(_has_type(item, arguments[-1]) for item in items)
    if annotation is float:
        return type(value) is int or (type(value) is float and math.isfinite(value))
    return annotation is Any or type(value) is annotation
