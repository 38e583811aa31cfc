"""Digests that tell whether two ranks, or two calls on one run folder, face the same problem.

Each digest is computed in the current format and in format 1, with which the data of release 0.1.0 is compared.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import NamedTuple, Self

from islands.exceptions import Argument, join_messages
from islands.runs import reachability
from islands.runs.digests import format_1, format_2
from islands.runs.digests.format_1 import Digest
from islands.runs.digests.usage import Usage

DIGEST_FORMAT = 2


Fingerprint = dict[str, str]
"""A digest per part of the problem, under the name that an error gives it."""


class _Part(NamedTuple):
    """`variable` is the name by which the code refers to `value`."""

    description: str
    value: object
    variable: str | None = None


class InputFileDigest(Digest):
    """The digest of a file that the objective reads. `stat_key` is the file's state just before it was hashed."""

    path: Path
    stat_key: tuple[int, int] | None

    @classmethod
    def from_path(cls, path: Path) -> Self:
        stat_key = _get_stat_key(path)
        instance = cls(digest_file(path))
        instance.path, instance.stat_key = path.absolute(), stat_key
        return instance

    def is_modified(self) -> bool:
        return _get_stat_key(self.path) != self.stat_key


def _get_stat_key(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def find_modified_files(fingerprint: Fingerprint) -> set[str]:
    """The parts whose file was written since `fingerprint` was computed. Such a file is an output of the search."""
    return {part for part, text in fingerprint.items() if isinstance(text, InputFileDigest) and text.is_modified()}


def digest(value: object) -> str:
    base = format_1.Digester(value)
    base_digest = base.digest(value)
    return Digest(format_2.Digester(base).digest(value, Usage.ALL_KEYS), base_digest)


def get_format_1(text: str) -> str | None:
    """The format 1 counterpart of a digest. Any other string, such as a `problem_id`, is its own."""
    return text.format_1 if isinstance(text, Digest) else text


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def function_fingerprint(name: str, function: object) -> Fingerprint:
    """Each captured value and each input file is a part of its own, so that an error can name the one that differs."""
    base = format_1.Digester(function)
    parts, base_digests = list(_named_parts(name, function, base)), []
    for part in parts:
        with _explain_errors(part.description):
            base_digests.append(base.digest(part.value))
    digester = format_2.Digester(base)
    fingerprint: Fingerprint = {}
    for part, base_digest in zip(parts, base_digests, strict=True):
        with _explain_errors(part.description):
            fingerprint[part.description] = Digest(digester.digest_named(part.variable, part.value), base_digest)
    for path in digester.find_input_files():
        with _explain_errors(description := f"the file {path} that {name} reads"):
            fingerprint[description] = InputFileDigest.from_path(Path(path))
    return fingerprint


def differences(ours: Fingerprint, theirs: Fingerprint, digest_format: int = DIGEST_FORMAT) -> str:
    """The parts that differ, in words. Empty if there are none. `digest_format` is that of `theirs`."""
    # An input file that did not exist when `theirs` was made has contributed to no score.
    ours = {part: text for part, text in ours.items() if part in theirs or get_format_1(text) is not None}
    comparable = {part: get_format_1(text) if digest_format == 1 else text for part, text in ours.items()}
    changed = [part for part in ours | theirs if comparable.get(part) != theirs.get(part)]
    return join_messages(", ", [Argument(part) if part == "problem_id" else part for part in changed])


@contextmanager
def _explain_errors(description: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = f"Cannot compare {description} between ranks or calls ({error}). Pass a problem_id instead."
        raise TypeError(message) from error


def _named_parts(name: str, function: object, digester: format_1.Digester) -> Iterator[_Part]:
    if isinstance(function, partial):
        yield from _named_parts(name, function.func, digester)
        yield _Part(f"the arguments of {name}", function.args)
        captured = dict(function.keywords)
    elif isinstance(function, FunctionType):
        yield _Part(f"the code of {name}", (function.__code__, format_1.read_imported_sources(function)))
        captured = reachability.captures(function)
    else:
        yield _Part(name, function)
        return
    for key, value in captured.items():
        fields = digester.fields_in_use(value) or {}
        yield from (_Part(f"the value `{key}.{field}` that {name} uses", item, field) for field, item in fields.items())
        if not fields:
            yield _Part(f"the value `{key}` that {name} uses", value, key)
