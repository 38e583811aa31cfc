"""Finds the user's code that a job can run in a worker.

It looks further than the `Reach` of the problem's digests, which run directories store and which cannot change.
"""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterable
from functools import partialmethod, singledispatchmethod
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from islands.runs.reachability import Reach, get_module_name, inner_imports, is_library, wrapped_callables
from islands.runtime.ranks.pickling import JobPickler, is_defined_in_script
from islands.runtime.workers.lazy_imports import find_imports

_COMPUTED_ACCESS = {"getattr", "vars", "__dict__", "globals", "eval", "getmembers", "attrgetter"}
_COMPUTED_IMPORT = {"import_module", "__import__"}
_DEPENDENCIES = {"islands", "deap", "numpy", "pandas", "scipy", "sklearn", *sys.stdlib_module_names}


class StateReach(Reach):
    """The package that defines one of `entry_points` is the user's own, even if it is installed."""

    def __init__(self, job: object, entry_points: Iterable[object]) -> None:
        self.roots: dict[int, object] = {id(job): job}
        self._own_packages = {_get_package(_unwrap(value)) for value in entry_points if callable(value)} - _DEPENDENCIES
        self._pickled_packages: set[str] = set()
        self._probed: dict[int, tuple[object, bool]] = {}
        self.is_picklable(job)
        self.update()

    def update(self) -> None:
        """Search again, from the definitions that `is_picklable` has found since."""
        self._imported_names: set[str] = set()
        super().__init__(list(self.roots.values()))

    def is_library(self, module: str | None) -> bool:
        return is_library(module) and (module or "").partition(".")[0] not in self._own_packages

    def is_mentioned(self, name: str) -> bool:
        return name in self.words or not _COMPUTED_ACCESS.isdisjoint(self.words)

    def mentioned(self, holder: object) -> dict[str, Any]:
        return {name: value for name, value in vars(holder).items() if name[:2] != "__" and self.is_mentioned(name)}

    def is_picklable(self, value: object) -> bool:
        """Also adds the user's definitions inside `value` to `roots`, wherever a library's object holds them."""
        if type(value) in (int, float, str):
            return True
        if id(value) not in self._probed:
            probe = _Probe()
            try:
                probe.dump(value)
                self._probed[id(value)] = value, True
            except Exception:
                self._probed[id(value)] = value, False
            self.roots |= {id(d): d for d in probe.definitions if not self.is_library(get_module_name(d))}
            self._pickled_packages.update(map(_get_package, probe.definitions))
        return self._probed[id(value)][1]

    def find_required_packages(self) -> set[str]:
        """Return the packages that the job needs, including those that it imports only once it runs."""
        loaded = {name.partition(".")[0] for name in list(sys.modules)}
        functions = (definition for definition in self.definitions if isinstance(definition, FunctionType))
        if any(name not in sys.modules for function in functions for name in inner_imports(function)):
            return loaded  # what that module imports is unknown
        return loaded & (self._pickled_packages | {word.partition(".")[0] for word in self.words})

    def _neighbours(self, value: Any) -> Iterable[object]:
        yield from super()._neighbours(value)
        if isinstance(value, FunctionType) and not self.is_library(value.__module__):
            self._note_imports(value)
        elif isinstance(value, property):
            yield from (value.fset, value.fdel)
        elif isinstance(value, partialmethod | singledispatchmethod):
            yield vars(value)

    def _note_imports(self, function: FunctionType) -> None:
        if not is_defined_in_script(function):
            self._note_module(function.__globals__.get("__name__", ""))  # `functools.wraps` changes `__module__`
        for name, module_code in find_imports(
            function.__code__, function.__globals__.get("__package__"), self._imported_names
        ):
            self._note_module(name)
            if module_code:
                self._note_words(module_code)

    def _find_module_values(self) -> Iterable[object]:
        """Adds the modules that are imported by a computed name, or reached as attributes of their package."""
        own_packages = {name.partition(".")[0] for name in self.modules}
        last_words = {word.rpartition(".")[2] for word in self.words}
        named = {word.partition(".")[0] for word in self.words} if _COMPUTED_IMPORT & self.words else set()
        for name in list(sys.modules):
            package = name.partition(".")[0]
            if package in named or (package in own_packages and name.rpartition(".")[2] in last_words):
                self._note_module(name)
        hooks = (vars(module).get("__getattr__") for module in self.modules.values())
        return [*super()._find_module_values(), *hooks]


class _Probe(JobPickler):
    """Pickles to nowhere, and lists the functions and classes that it meets."""

    def __init__(self) -> None:
        self.definitions: list[FunctionType | type] = []
        self._checked_types: set[type] = set()
        super().__init__(SimpleNamespace(write=lambda _: None), protocol=5, buffer_callback=lambda _: None)

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, FunctionType | type):
            self.definitions.append(obj)
        elif isinstance(obj, np.ndarray) and not obj.dtype.hasobject:
            return int, ()  # pickling a slice would copy it
        elif isinstance(obj, ModuleType) and sys.modules.get(obj.__name__) is obj:
            return int, ()
        elif type(obj) not in self._checked_types:
            self._checked_types.add(type(obj))
            hooks = (getattr(type(obj), name, None) for name in ("__new__", "__getattr__"))
            if any(isinstance(hook, FunctionType) and not is_library(hook.__module__) for hook in hooks):
                copy.copy(obj)  # these often fail only in unpickling, whose protocol `copy` shares
        return super().reducer_override(obj)


def _unwrap(value: Any) -> Any:
    return _unwrap(wrapped[0]) if (wrapped := wrapped_callables(value)) else value


def _get_package(value: object) -> str:
    return str(getattr(value, "__module__", None) or "builtins").partition(".")[0]
