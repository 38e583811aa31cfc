"""Finds the user's own code that an object can reach, and the names that this code mentions."""

from __future__ import annotations

import dis
import gc
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import cache, cached_property, partial
from importlib.util import find_spec
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
# Their objects are settings or data, not handles, and can hold the user's code.
_TRANSPARENT = ("sklearn", "lightgbm", "deap", "islands", "argparse", "types", "torch.utils.data")


class Reach:
    """`words` are the names, attributes and strings in that code: what it does not mention, it hardly reads."""

    def __init__(self, root: object) -> None:
        self.words: set[str] = set()
        self.modules: dict[str, ModuleType] = {}
        self.definitions: list[FunctionType | type] = []
        seen: dict[int, object] = {}
        pending = [root]
        while pending:
            value = pending.pop()
            if id(value) not in seen:
                seen[id(value)] = value
                pending += filter(gc.is_tracked, self._neighbours(value))
            if not pending:
                pending = [value for value in self._find_module_values() if id(value) not in seen]

    def is_library(self, module: str | None) -> bool:
        return is_library(module)

    def mentioned(self, holder: object) -> dict[str, Any]:
        return {name: value for name, value in vars(holder).items() if name in self.words and name[:2] != "__"}

    def _find_module_values(self) -> Iterable[object]:
        return [value for module in list(self.modules.values()) for value in self.mentioned(module).values()]

    def _neighbours(self, value: Any) -> Iterable[object]:
        if isinstance(value, ModuleType):
            self._note_module(value.__name__)
        elif isinstance(value, FunctionType):
            yield from self._enter_function(value)
        elif isinstance(value, type):
            if not self.is_library(get_module_name(value)):
                self._note_definition(value)
                yield from (*written_members(value).values(), *value.__bases__)
        elif (wrapped := wrapped_callables(value)) is not None:
            yield from wrapped
        else:
            yield type(value)
            if isinstance(value, dict | list | tuple | set | frozenset):
                yield from value.values() if isinstance(value, dict) else value
            if is_transparent(value):
                yield from attributes(value).values()

    def _enter_function(self, function: FunctionType) -> Iterable[object]:
        if not self.is_library(function.__module__):
            self._note_definition(function)
            self._note_words(function.__code__)
            for name in filter(None, find_operands(function, "IMPORT_NAME")):
                self._note_module(name)
        return captures(function).values()

    def _note_words(self, outer: CodeType) -> None:
        for code in code_objects(outer):
            self.words.update(code.co_names, (c for c in code.co_consts if isinstance(c, str)))

    def _note_definition(self, definition: FunctionType | type) -> None:
        self.definitions.append(definition)
        if definition.__module__ != "__main__":
            self._note_module(definition.__module__)

    def _note_module(self, name: str) -> None:
        if name in sys.modules and not self.is_library(name):
            self.modules[name] = sys.modules[name]


def code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def find_operands(function: FunctionType, *opnames: str) -> list[str]:
    steps = (step for code in code_objects(function.__code__) for step in dis.get_instructions(code))
    return sorted({step.argval for step in steps if step.opname in opnames})


def inner_imports(function: FunctionType) -> list[str]:
    """The user's own modules that the function imports when it runs."""
    return [name for name in find_operands(function, "IMPORT_NAME") if name and not is_library(name)]


def captures(function: FunctionType) -> dict[str, Any]:
    """Its closure and defaults and, unless it is a library's, the globals that it reads."""
    code, scope = function.__code__, function.__globals__
    names = [] if is_library(function.__module__) else find_operands(function, "LOAD_GLOBAL", "LOAD_NAME")
    values = {name: scope[name] for name in names if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    positional = reversed(code.co_varnames[: code.co_argcount])
    defaults = zip(positional, reversed(function.__defaults__ or ()), strict=False)
    return values | dict(defaults) | (function.__kwdefaults__ or {})


def wrapped_callables(value: Any) -> tuple[object, ...] | None:
    """What a method, a partial or a decorator stands for. None for anything else."""
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, property | cached_property):
        return (value.fget if isinstance(value, property) else value.func,)
    if isinstance(value, staticmethod | classmethod):
        return (value.__func__,)
    wrapped = getattr(value, "__dict__", {}).get("__wrapped__") if callable(value) else None
    return None if wrapped is None else (wrapped,)


def attributes(value: object) -> dict[str, Any]:
    """Without cached properties, which one rank may have read and another not."""
    kind = type(value)
    slots = [name for base in kind.__mro__ for name in vars(base).get("__slots__", ()) if name[:2] != "__"]
    stored = {name: getattr(value, name, None) for name in slots} | dict(getattr(value, "__dict__", {}))
    return {name: item for name, item in stored.items() if not isinstance(getattr(kind, name, None), cached_property)}


def written_members(kind: type) -> dict[str, Any]:
    """Those that a class has from its author, not from Python, dataclasses or scikit-learn."""

    def is_written(name: str, member: object) -> bool:
        if isinstance(member, FunctionType):
            return not (is_dataclass(kind) and name in ("__init__", "__repr__", "__eq__", "__replace__"))
        return not re.fullmatch(r"__\w+__|_abc_impl|_sklearn\w+|set_\w+_request", name)

    return {name: member for name, member in vars(kind).items() if is_written(name, member)}


def get_module_name(definition: object) -> str:
    """In the type of a Cython function, `__module__` is the descriptor for its instances."""
    name = getattr(definition, "__module__", None) or "__main__"
    return name if isinstance(name, str) else "builtins"


def is_transparent(value: object) -> bool:
    home = get_module_name(type(value))
    return home.startswith(_TRANSPARENT) or not is_library(home)


def source_file(module: str) -> str | None:
    """Found without importing anything."""
    package, *parts = module.split(".")
    try:
        file = getattr(sys.modules[package], "__file__", None) if package in sys.modules else None
        spec = None if file else find_spec(package)
    except (ImportError, ValueError):
        return None
    file = file or (spec.origin if spec and spec.has_location else None)
    return str(PurePath(file).parent.joinpath(*parts)) + ".py" if file and parts else file


@cache
def is_library(module: str | None) -> bool:
    package = (module or "__main__").partition(".")[0]
    if package == "__main__":
        return False
    # A namespace package has no file, but its modules do.
    file = source_file(package) or getattr(sys.modules.get(module or ""), "__file__", None) or ""
    installed = {"site-packages", "dist-packages"} & set(PurePath(file).parts)
    built_in = package in sys.stdlib_module_names and (not file or file.startswith(_STANDARD_LIBRARY))
    return bool(installed) or built_in or package == "islands"
