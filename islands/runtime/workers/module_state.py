"""A worker imports the user's modules afresh. This gives them the state that they have in the rank.

Otherwise `Config.epochs = args.epochs` would never arrive, and a module that splits its data at random
would give each worker other rows.
"""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import CellType, FunctionType, ModuleType
from typing import Any

from islands.runs.reachability import attributes, find_operands, is_library, is_transparent
from islands.runtime.ranks.pickling import is_defined_in_script
from islands.runtime.workers.assignments import AccessPath, find_assigned_paths, find_worker_specific_names
from islands.runtime.workers.library_state import is_assignment_sent, read_path
from islands.runtime.workers.patches import Patch, apply_patch, get_signature
from islands.runtime.workers.state_reach import StateReach

_RESERVED_NAME = re.compile(r"_\w+_|_abc_impl")
_FUNCTION_ATTRIBUTES = ("__wrapped__", "fget")
_NOT_SENT = object()


@dataclass(frozen=True)
class ModuleState:
    """It is pickled together with the job, so that an object which both hold is one object in the worker too."""

    script_names: dict[str, Any]
    script_globals: list[tuple[FunctionType, dict[str, Any]]]
    modules: dict[str, Patch]
    classes: list[tuple[type, Patch]]
    library_values: dict[AccessPath, Any]

    def restore(self) -> None:
        vars(sys.modules["__main__"]).update(self.script_names)
        for function, values in self.script_globals:
            function.__globals__.update(values)
        modules = {name: importlib.import_module(name) for name in self.modules}
        for name, patch in self.modules.items():
            apply_patch(modules[name], patch, name)
        for cls, patch in self.classes:
            apply_patch(cls, patch, f"{cls.__module__}.{cls.__qualname__}")


def capture_module_state(reach: StateReach, has_own_gpus: bool) -> ModuleState:
    """Collect the state that the code in `reach` can read. This extends `reach` by the code in that state."""
    while True:
        root_count = len(reach.roots)
        state = _StateCapture(reach, has_own_gpus).build_state()
        if len(reach.roots) == root_count:
            return state
        reach.update()


class _StateCapture:
    def __init__(self, reach: StateReach, has_own_gpus: bool) -> None:
        self._reach = reach
        self._has_own_gpus = has_own_gpus
        self._in_progress: set[int] = set()

    def build_state(self) -> ModuleState:
        reach = self._reach
        script = [d for d in reach.definitions if d.__module__ == "__main__"]
        # The script's classes and functions are sent by value, but the objective's own pickles need them by name.
        names = {d.__name__: d for d in script if d.__qualname__ == d.__name__}
        modules = {name: self._patch_module(module) for name, module in reach.modules.items() if name != "__main__"}
        if "__main__" in reach.modules:
            names |= self._keep_picklable(reach.mentioned(sys.modules["__main__"]))
        readers = [d for d in script if isinstance(d, FunctionType) and {"globals", "eval"} & {*d.__code__.co_names}]
        classes = [d for d in reach.definitions if isinstance(d, type) and _is_imported(d)]
        paths = sorted(filter(is_assignment_sent, self._assigned_paths), key=len)
        return ModuleState(
            names,
            [(function, self._keep_picklable(_drop_reserved(function.__globals__))) for function in readers],
            modules,
            [(cls, self._patch_class(cls)) for cls in classes],
            self._keep_picklable({path: value for path in paths for value in read_path(path)}),
        )

    @cached_property
    def _assigned_paths(self) -> set[AccessPath]:
        script = sys.modules["__main__"]
        values = [value for value in vars(script).values() if isinstance(value, ModuleType | FunctionType | type)]
        imported = {value.__name__ if isinstance(value, ModuleType) else value.__module__ for value in values}
        names = {name for name in imported if name in sys.modules and not is_library(name)}
        modules = [sys.modules[name] for name in {"__main__", *names, *self._reach.modules}]
        return {path for module in modules for path in find_assigned_paths(module)}

    def _keep_picklable(self, values: Mapping[Any, Any]) -> dict[Any, Any]:
        return {key: value for key, value in values.items() if self._reach.is_picklable(value)}

    def _drop_worker_specific(self, module_name: str, values: Mapping[str, Any]) -> dict[str, Any]:
        names = find_worker_specific_names(sys.modules[module_name], self._has_own_gpus)
        names -= {path[-1] for path in self._assigned_paths}
        return {name: value for name, value in values.items() if name not in names}

    def _patch_module(self, module: ModuleType) -> Patch:
        values = self._drop_worker_specific(module.__name__, self._reach.mentioned(module))
        captured = {name: self._capture_member(module.__name__, name, value) for name, value in values.items()}
        for name, value in values.items():
            if captured[name] is _NOT_SENT and self._is_replaced(module, name):
                captured[name] = Patch(f"another {type(value).__qualname__}", {}, {})  # matches nothing, and so raises
        return _build_patch(module, self._drop_initialization_flags(captured))

    def _is_replaced(self, module: ModuleType, name: str) -> bool:
        """Whether the script assigns the variable, and no code that runs in the worker does."""
        if hasattr(vars(module)[name], "__setitem__"):
            return False  # `module.name[key] = value` has the same path
        if (*module.__name__.split("."), name) not in find_assigned_paths(sys.modules["__main__"]):
            return False
        functions = (d for d in self._reach.definitions if isinstance(d, FunctionType))
        return not any(name in find_operands(function, "STORE_ATTR", "STORE_GLOBAL") for function in functions)

    def _patch_class(self, cls: type) -> Patch:
        captured = {}
        for name, value in self._drop_worker_specific(cls.__module__, vars(cls)).items():
            qualname = f"{cls.__qualname__}.{name}"
            if _get_function(value):
                captured[name] = self._capture_member(cls.__module__, qualname, value)
            elif not _RESERVED_NAME.fullmatch(name) and not _is_own_descriptor(value, qualname):
                captured[name] = self._capture_data(name, value)
        return _build_patch(cls, self._drop_initialization_flags(captured))

    def _drop_initialization_flags(self, captured: dict[str, Any]) -> dict[str, Any]:
        """After `self.connection = connect(); self.ready = True`, the flag is false where the connection is missing."""
        unsent = {name for name, value in captured.items() if value is _NOT_SENT}
        flags: set[str] = set()
        for function in self._reach.definitions if unsent else ():
            if isinstance(function, FunctionType) and any(value is True for value in function.__code__.co_consts):
                stored = set(find_operands(function, "STORE_ATTR", "STORE_GLOBAL"))
                flags |= stored if stored & unsent and function.__name__ != "__init__" else set()
        return {name: value for name, value in captured.items() if not (value is True and name in flags)}

    def _capture_member(self, module_name: str, qualname: str, value: Any) -> Any:
        """A function that is still under its own name stays the worker's: a copy would have separate globals."""
        function = _get_function(value)
        if function and not is_defined_in_script(function):
            if function.__code__.co_filename == "<string>":  # generated, as for a dataclass
                return _build_patch(value, self._capture_defaults(function)) if function is value else _NOT_SENT
            is_library_method = "." in qualname and self._reach.is_library(function.__module__)
            if function.__qualname__ == qualname and (function.__module__ == module_name or is_library_method):
                return self._patch_function(module_name, qualname, value)
            if is_library_method and isinstance(value, classmethod | property):
                return _NOT_SENT  # added by a library's base class
        return self._capture_value(value)

    def _patch_function(self, module_name: str, qualname: str, value: Any) -> Patch:
        parts: dict[str, Any] = {}
        for name in _FUNCTION_ATTRIBUTES:
            if (inner := getattr(value, name, None)) is not None:
                parts[name] = self._capture_member(module_name, qualname, inner)
        if isinstance(value, FunctionType) and id(value) not in self._in_progress:
            self._in_progress.add(id(value))
            parts |= {name: self._capture_data(name, item) for name, item in _drop_reserved(vars(value)).items()}
            if not self._reach.is_library(value.__globals__.get("__name__")):
                parts |= self._capture_defaults(value)
                cells = (self._patch_cell(module_name, qualname, cell) for cell in value.__closure__ or ())
                parts["__closure__"] = _build_patch((), items=dict(enumerate(cells)))
            self._in_progress.remove(id(value))
        return _build_patch(value, parts)

    def _capture_defaults(self, function: FunctionType) -> dict[str, Any]:
        """A default often is one of the module's values, which are replaced."""
        defaults = {"__defaults__": function.__defaults__, "__kwdefaults__": function.__kwdefaults__}
        return self._keep_picklable({name: values for name, values in defaults.items() if values})

    def _patch_cell(self, module_name: str, qualname: str, cell: CellType) -> Any:
        with suppress(ValueError):  # an empty cell
            return _build_patch(
                cell, {"cell_contents": self._capture_member(module_name, qualname, cell.cell_contents)}
            )
        return _NOT_SENT

    def _capture_data(self, name: str, value: Any) -> Any:
        """Frameworks keep their registries on the user's classes, so a library's object is sent only if it is read."""
        is_plain = type(value).__module__ == "builtins" or is_transparent(value)
        return self._capture_value(value) if is_plain or self._reach.is_mentioned(name) else _NOT_SENT

    def _capture_value(self, value: Any) -> Any:
        """The value, or else a patch with its picklable parts. For a lock, the worker's own is the right one."""
        if self._reach.is_picklable(value):
            return value
        if id(value) in self._in_progress:
            return _NOT_SENT
        self._in_progress.add(id(value))
        try:
            if isinstance(value, dict | list):
                items = value if isinstance(value, dict) else dict(enumerate(value))
                keys = filter(self._reach.is_picklable, items)
                return _build_patch(value, items={key: self._capture_value(items[key]) for key in keys})
            if isinstance(value, FunctionType | type | ModuleType) or not is_transparent(value):
                return _NOT_SENT
            captured = {name: self._capture_value(item) for name, item in attributes(value).items()}
            return _build_patch(value, self._drop_initialization_flags(captured))
        finally:
            self._in_progress.remove(id(value))


def _get_function(value: Any) -> FunctionType | None:
    """The function itself, or the one inside a property, a class method or a cache."""
    if isinstance(value, FunctionType):
        return value
    if isinstance(value, property):
        return _get_function(value.fget)
    is_wrapper = isinstance(value, staticmethod | classmethod) or hasattr(type(value), "cache_info")
    return _get_function(value.__wrapped__) if is_wrapper else None


def _is_own_descriptor(value: Any, qualname: str) -> bool:
    """False for a callable that is defined elsewhere, such as `np.mean`."""
    is_foreign = callable(value) and getattr(value, "__qualname__", qualname) != qualname
    return hasattr(type(value), "__get__") and not is_foreign


def _build_patch(
    target: object, values: Mapping[str, Any] | None = None, items: Mapping[Any, Any] | None = None
) -> Patch:
    sent = ({key: value for key, value in (part or {}).items() if value is not _NOT_SENT} for part in (values, items))
    return Patch(get_signature(target), *sent)


def _drop_reserved(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not name.startswith("__")}


def _is_imported(cls: type) -> bool:
    return cls.__module__ != "__main__" and cls.__module__ in sys.modules and "<locals>" not in cls.__qualname__
