"""The digests of release 0.1.0. Stored runs are compared with them, so their values must never change.

A digest covers the user's own code and the data that it reaches. Libraries' functions count by name, and
their other objects (loggers, locks, generators, open files) by type, since those differ in every process.
"""

from __future__ import annotations

import ast
import dis
import hashlib
import inspect
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from enum import Enum
from numbers import Number
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, Self

import numpy as np
from deap.base import Toolbox

from islands.runs import reachability
from islands.space.parameters import Parameter, label

PLAIN_TYPES = (type(None), Number, str, bytes, range, slice, Enum, PurePath, date, timedelta, np.generic)
_ESTIMATOR_RESOURCES = ("n_jobs", "verbose", "verbosity", "memory")
# A script's settings often hold the search's own. Those are no part of the problem, unless the code reads them.
_SEARCH_OPTION = re.compile(
    r"(n_|num_|max_)?(trials|evals|evaluations|budget|workers|jobs|run_dir|timeout|resume|verbose)|max_time", re.I
)
_READS_EVERYTHING = {"vars", "__dict__", "getattr"}


class Digest(str):
    """A digest in the current format. `format_1` is the digest of the same value in format 1, if it had one."""

    format_1: str | None

    def __new__(cls, text: str, format_1: str | None = None) -> Self:
        instance = super().__new__(cls, text)
        instance.format_1 = format_1
        return instance


class Digester:
    def __init__(self, root: object) -> None:
        self.reach = reachability.Reach(root)
        # Holding the object keeps its id from being reused.
        self._seen: dict[int, tuple[object, str]] = {}

    def digest(self, value: object) -> str:
        if isinstance(value, Digest):
            value = value.format_1
        if isinstance(value, PLAIN_TYPES):
            return hash_blocks([label(value).encode()])
        if id(value) not in self._seen:
            self._seen[id(value)] = (value, "cycle")
            parts = (p if isinstance(p, memoryview) else self.digest(p).encode() for p in self.get_parts(value))
            self._seen[id(value)] = (value, hash_blocks(parts))
        return self._seen[id(value)][1]

    def fields_in_use(self, value: object) -> dict[str, Any] | None:
        """Of a module, a toolbox or parsed arguments, only what the code mentions. None for anything else."""
        own_module = isinstance(value, ModuleType) and not reachability.is_library(value.__name__)
        arguments = isinstance(value, Namespace) and not _READS_EVERYTHING & self.reach.words
        return self.reach.mentioned(value) if own_module or arguments or isinstance(value, Toolbox) else None

    def get_parts(self, value: Any) -> Iterable[object]:
        if isinstance(value, Mapping) and value is not os.environ:
            kept = ((key, item) for key, item in value.items() if not self.is_search_option(key, item))
            return sorted(self.digest(key) + self.digest(item) for key, item in kept)
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, list | tuple):
            return value
        if (fields := self.fields_in_use(value)) is not None:
            return [fields]
        if isinstance(value, CodeType | FunctionType | type | ModuleType):
            return _code_parts(value)
        return reachability.wrapped_callables(value) or get_data_parts(value) or (type(value), _state(value))

    def is_search_option(self, key: object, value: object) -> bool:
        named_like_one = isinstance(key, str) and bool(_SEARCH_OPTION.fullmatch(key))
        return named_like_one and isinstance(value, PLAIN_TYPES) and key not in self.reach.words


def hash_blocks(blocks: Iterable[bytes | memoryview]) -> str:
    hasher = hashlib.sha256()
    for block in blocks:
        hasher.update(block)
    return hasher.hexdigest()[:20]


def get_data_parts(value: Any) -> Iterable[object] | None:
    pandas, sparse = sys.modules.get("pandas"), sys.modules.get("scipy.sparse")
    if pandas and isinstance(value, pandas.DataFrame):
        return [value.index, *(part for name, column in value.items() for part in (name, column.array))]
    if pandas and isinstance(value, pandas.Series):
        return [value.index, value.array]
    if sparse and sparse.issparse(value):
        rows = value.tocsr()
        return [rows.shape, rows.indptr, rows.indices, rows.data]
    if type(value).__name__.endswith("DMatrix"):
        return [value.get_data(), value.get_label(), value.get_weight()]
    if hasattr(type(value), "__array__"):
        on_host = value.detach().cpu() if hasattr(value, "detach") else value
        return _array_parts(np.asarray(on_host.get() if hasattr(on_host, "__cuda_array_interface__") else on_host))
    return None


def _array_parts(array: np.ndarray[Any, Any]) -> Iterator[object]:
    yield from (array.shape, array.dtype.str)
    # In slices, so that a large array in column order is never copied whole.
    for rows in np.array_split(np.atleast_1d(array), 1 + array.nbytes // 2**24) if array.size else ():
        if not array.dtype.hasobject:
            yield np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data
        elif {type(cell) for cell in rows.flat} <= {str, float, type(None)}:
            yield memoryview(ascii(rows.tolist()).encode())
        else:
            yield from rows.flat


def _code_parts(value: Any) -> Iterable[object]:
    if isinstance(value, CodeType):
        # Without line numbers and the docstring, so that comments and layout are free to change.
        steps = (step for step in dis.get_instructions(value) if step.opname not in ("NOP", "EXTENDED_ARG"))
        return [(step.opname, _operand(value, step)) for step in steps]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if reachability.is_library(module := reachability.get_module_name(value)):
        return module.partition(".")[0], value.__qualname__, vars(value).get("__wrapped__")
    if isinstance(value, type):
        return value.__name__, value.__bases__, reachability.written_members(value)
    return value.__code__, reachability.captures(value), read_imported_sources(value)


def _operand(code: CodeType, step: dis.Instruction) -> object:
    if step.opcode in dis.hasconst and step.arg is not None:
        return code.co_consts[step.arg]
    return step.arg if step.opcode in dis.hasjrel else step.argval


def read_imported_sources(function: FunctionType) -> list[str]:
    files = (reachability.source_file(name) for name in reachability.inner_imports(function))
    return [ast.dump(ast.parse(Path(f).read_bytes())) for f in files if f and f.endswith(".py") and Path(f).exists()]


def _state(value: Any) -> object:
    if hasattr(value, "get_params") and hasattr(value, "set_params"):
        return _estimator_state(value)
    if hasattr(value, "dist") and hasattr(value, "kwds"):
        return getattr(value.dist, "name", None), value.args, value.kwds
    if isinstance(value, Parameter):
        # How a parameter mutates cannot affect a score.
        return {name: item for name, item in reachability.attributes(value).items() if name != "sigma"}
    if reachability.is_transparent(value):
        return reachability.attributes(value)
    if isinstance(value, np.dtype) or reachability.get_module_name(type(value)).startswith("torch"):
        # Layers and losses print their sizes, and keep their other settings as plain attributes.
        return label(value), {
            name: v for name, v in reachability.attributes(value).items() if isinstance(v, PLAIN_TYPES)
        }
    return getattr(value, "__name__", None) if callable(value) else None


def _estimator_state(estimator: Any) -> Mapping[str, object]:
    """Defaults are left out, so that a library's new options do not make it another problem."""
    signature = (
        inspect.signature(type(estimator)).parameters if reachability.is_library(type(estimator).__module__) else {}
    )
    defaults = {name: label(parameter.default) for name, parameter in signature.items()}
    chosen = {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in _ESTIMATOR_RESOURCES and not _is_default(value, defaults.get(name, "None"))
    }
    fitted = {name: v for name, v in reachability.attributes(estimator).items() if name[-1] == "_" and name[0] != "_"}
    return chosen | fitted


def _is_default(value: object, default: str) -> bool:
    return isinstance(value, (*PLAIN_TYPES, tuple)) and label(value) == default
