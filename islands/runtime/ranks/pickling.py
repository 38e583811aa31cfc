"""Pickles for workers and other ranks, which may hold lambdas, closures and DEAP's `creator` classes."""

from __future__ import annotations

import dataclasses
import functools
import io
import os
import pickle
import random
import sys
from collections.abc import Callable
from importlib import import_module
from pkgutil import resolve_name
from types import CellType, CodeType, FunctionType
from typing import Any

import cloudpickle
import numpy as np

from islands.runs.reachability import is_library

_MESSAGE_MODULES = ("islands.evolution.messages", "islands.evolution.records")
_CACHE_WRAPPER: Any = type(functools.cache(len))
# `from random import gauss` binds a method of one of these. A copy would not follow the worker's seed.
_PROCESS_OBJECTS = {
    id(random.seed.__self__): "random:seed.__self__",  # type: ignore[attr-defined]
    id(np.random.rand.__self__): "numpy.random:rand.__self__",  # type: ignore[attr-defined]
    id(os.environ): "os:environ",
    id(dataclasses._HAS_DEFAULT_FACTORY): "dataclasses:_HAS_DEFAULT_FACTORY",  # type: ignore[attr-defined]
}


class Pickler(cloudpickle.Pickler):
    """For a process that has not run the script: what the script defines is pickled by value."""

    def reducer_override(self, obj: Any) -> Any:
        if (obj if isinstance(obj, type) else type(obj)).__module__ in _MESSAGE_MODULES:
            return NotImplemented  # by name, without cloudpickle's slow check that they can be imported
        if isinstance(obj, type) and type(obj).__module__ in ("deap.creator", "deap.gp"):
            metaclass: Any = type(obj)
            maker, arguments = metaclass.__reduce__(obj)
            return (_created if hasattr(obj, "reduce_args") else maker), arguments
        if isinstance(obj, _CACHE_WRAPPER) and obj.__module__ == "__main__":
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        if id(obj) in _PROCESS_OBJECTS:
            return resolve_name, (_PROCESS_OBJECTS[id(obj)],)
        if isinstance(obj, FunctionType) and is_defined_in_script(obj):
            return self._dynamic_function_reduce(obj)  # `functools.wraps` may have given it an importable name
        if isinstance(obj, BaseException) and not isinstance(type(obj).__reduce__, FunctionType):
            reduced: Any = obj.__reduce__()
            return rebuild_exception, (type(obj), reduced[1], obj.args), *reduced[2:]
        return super().reducer_override(obj)


class JobPickler(Pickler):
    """A closure or lambda of the user's module uses that module's globals in the worker, instead of a copy of them."""

    def reducer_override(self, obj: Any) -> Any:
        reduced = super().reducer_override(obj)
        if reduced is NotImplemented or not isinstance(obj, FunctionType) or is_library(obj.__module__):
            return reduced
        name = obj.__globals__.get("__name__", "__main__")
        if name == "__main__" or is_library(name) or name not in sys.modules:
            return reduced
        if vars(sys.modules[name]) is not obj.__globals__:  # made by `exec`
            return reduced
        _, (code, _, _, _, closure), (attributes, slots), *rest = reduced
        return _build_function, (code, name, closure), (attributes, slots | {"__globals__": {}}), *rest


class _MessagePickler(Pickler):
    """The receiver has the script's definitions too. `except` and `isinstance` would not accept a copy of a class.

    A copy is still sent, for a receiver that lacks the definition.
    """

    def reducer_override(self, obj: Any) -> Any:
        in_script = isinstance(obj, type | FunctionType) and obj.__module__ == "__main__"
        if in_script and _find_in_script(obj.__qualname__) is obj:
            return _load_definition, (obj.__qualname__, try_dumps(obj, Pickler))
        if isinstance(obj, type) and issubclass(obj, BaseException) and "<locals>" in obj.__qualname__:
            return _load_local_exception_class, (
                obj.__base__,
                obj.__module__,
                obj.__qualname__,
                try_dumps(obj, Pickler),
            )
        return super().reducer_override(obj)


def dumps(value: object, pickler: type[Pickler] = _MessagePickler) -> bytes:
    stream = io.BytesIO()
    pickler(stream, protocol=5).dump(value)
    return stream.getvalue()


def is_defined_in_script(function: FunctionType) -> bool:
    return function.__globals__.get("__name__") == "__main__"


def try_dumps(value: object, pickler: type[Pickler] = _MessagePickler) -> bytes:
    """Like `dumps`, but empty if `value` cannot be pickled."""
    try:
        return dumps(value, pickler)
    except Exception:
        return b""


def _find_in_script(qualname: str) -> Any:
    value: Any = sys.modules["__main__"]
    for name in qualname.split("."):
        value = getattr(value, name, None)
    return value


def _load_definition(qualname: str, copy: bytes) -> Any:
    return _find_in_script(qualname) or _load_copy(qualname, copy)


def _load_local_exception_class(base: Any, module: str, qualname: str, copy: bytes) -> Any:
    matches = [cls for cls in base.__subclasses__() if (cls.__module__, cls.__qualname__) == (module, qualname)]
    return matches[-1] if matches else _load_copy(qualname, copy)


def _load_copy(qualname: str, copy: bytes) -> Any:
    if not copy:
        raise pickle.UnpicklingError(f"{qualname} is not defined in this process, and cannot be pickled.")
    return pickle.loads(copy)


def rebuild_exception(cls: Any, builtin_arguments: tuple[Any, ...], args: tuple[Any, ...]) -> BaseException:
    """`pickle` would call `cls(*args)`, although a class's own `__init__` seldom takes its message."""
    base: Any = next(base for base in cls.__mro__ if issubclass(base, BaseException) and base.__module__ == "builtins")
    if not isinstance(cls.__init__, FunctionType):
        return cls(*builtin_arguments)
    error = base.__new__(cls, *builtin_arguments)
    base.__init__(error, *builtin_arguments)
    error.args = args
    return error


def _build_function(code: CodeType, module: str, closure: tuple[CellType, ...] | None) -> FunctionType:
    return FunctionType(code, vars(import_module(module)), closure=closure)


def _cached(function: Callable[..., Any], settings: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**settings)(function)


def _created(name: str, base: type, attributes: dict[str, Any]) -> type:
    """DEAP would make a new class at every load, so that a migrant was no `creator.Individual`."""
    from deap import creator

    return getattr(creator, name, None) or creator.meta_create(name, base, attributes)
