"""Carries to a worker what the script has changed in libraries: their global settings, and assigned attributes."""

from __future__ import annotations

import importlib
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from islands.runs.reachability import is_library
from islands.runtime.workers.assignments import AccessPath, Subscript

# What a script assigns in these belongs to its own process.
_PROCESS_PACKAGES = ("sys", "os", "mpi4py", "islands", "logging", "warnings", "multiprocessing", "__main__")


class _Setting(NamedTuple):
    module: str
    get: Callable[[Any], Any]
    set: Callable[[Any, Any], object]


def _bind_accessors(module: str, getter: str, setter: str) -> _Setting:
    return _Setting(module, lambda m: getattr(m, getter)(), lambda m, value: getattr(m, setter)(value))


def _bind_options(module: str, getter: str, setter: str) -> _Setting:
    return _Setting(module, lambda m: getattr(m, getter)(), lambda m, value: getattr(m, setter)(**value))


def _get_pandas_options(pandas: Any) -> dict[str, Any]:
    groups = {group: getattr(pandas.options, group) for group in ("mode", "future", "compute")}
    with warnings.catch_warnings(action="ignore"):  # some are deprecated
        return {f"{group}.{name}": getattr(options, name) for group, options in groups.items() for name in dir(options)}


def _set_pandas_options(pandas: Any, options: Mapping[str, Any]) -> None:
    current = _get_pandas_options(pandas)
    for name, value in options.items():
        if value != current[name]:
            pandas.set_option(name, value)


def _get_decimal_settings(decimal: Any) -> dict[str, Any]:
    context = decimal.getcontext()
    return {name: getattr(context, name) for name in ("prec", "rounding", "Emin", "Emax")}


_SETTINGS = {
    "recursion limit": _bind_accessors("sys", "getrecursionlimit", "setrecursionlimit"),
    "integer digits": _bind_accessors("sys", "get_int_max_str_digits", "set_int_max_str_digits"),
    "locale": _Setting("locale", lambda m: m.setlocale(m.LC_ALL), lambda m, value: m.setlocale(m.LC_ALL, value)),
    "csv field size": _bind_accessors("csv", "field_size_limit", "field_size_limit"),
    "decimal context": _Setting("decimal", _get_decimal_settings, lambda m, value: m.setcontext(m.Context(**value))),
    "start method": _Setting(
        "multiprocessing",
        lambda m: m.get_start_method(allow_none=True),
        lambda m, value: m.set_start_method(value, force=True),
    ),
    "numpy errors": _bind_options("numpy", "geterr", "seterr"),
    "pandas": _Setting("pandas", _get_pandas_options, _set_pandas_options),
    "sklearn": _bind_options("sklearn", "get_config", "set_config"),
    "matplotlib backend": _Setting("matplotlib", lambda m: m.rcParams._get("backend"), lambda m, value: m.use(value)),
    # Its `nthread` depends on the worker's cores.
    "xgboost": _Setting("xgboost", lambda m: m.get_config()["verbosity"], lambda m, v: m.set_config(verbosity=v)),
    "torch dtype": _Setting(
        "torch",
        lambda m: str(m.get_default_dtype()).removeprefix("torch."),
        lambda m, value: m.set_default_dtype(getattr(m, value)),
    ),
    "torch device": _Setting("torch", lambda m: m.get_default_device().type, lambda m, v: m.set_default_device(v)),
    "torch gradients": _bind_accessors("torch", "is_grad_enabled", "set_grad_enabled"),
    "torch precision": _bind_accessors("torch", "get_float32_matmul_precision", "set_float32_matmul_precision"),
    "torch determinism": _bind_accessors("torch", "get_deterministic_debug_mode", "set_deterministic_debug_mode"),
    "jax x64": _Setting("jax", lambda m: m.config.jax_enable_x64, lambda m, v: m.config.update("jax_enable_x64", v)),
}


def capture_settings() -> dict[str, Any]:
    values = {}
    for name, setting in _SETTINGS.items():
        # Another version of the library may lack the setting, and PyTorch's getter raises if two of its APIs were used.
        with suppress(KeyError, AttributeError, RuntimeError):
            value = setting.get(sys.modules[setting.module])
            if type(value) is not object:  # Matplotlib's marker for a backend that it has yet to choose
                values[name] = value
    return values


def restore_settings(values: Mapping[str, Any], required_packages: Collection[str]) -> None:
    for name, value in values.items():
        setting = _SETTINGS[name]
        if _is_in_use(setting.module, required_packages):
            module = importlib.import_module(setting.module)
            if setting.get(module) != value:
                setting.set(module, value)


def is_assignment_sent(path: AccessPath) -> bool:
    package = str(path[0])
    return package in sys.modules and package not in _PROCESS_PACKAGES and is_library(package)


def read_path(path: AccessPath) -> Iterator[Any]:
    """Yield the value at `path`, or nothing if the assignment has not been executed."""
    with suppress(AttributeError, LookupError, TypeError):
        yield _follow_path(path, import_missing=False)


def restore_assignments(values: Mapping[AccessPath, Any], required_packages: Collection[str]) -> None:
    for path, value in values.items():
        if _is_in_use(str(path[0]), required_packages):
            owner, last = _follow_path(path[:-1], import_missing=True), path[-1]
            if isinstance(last, Subscript):
                owner[last.key] = value
            else:
                setattr(owner, last, value)


def _follow_path(path: AccessPath, import_missing: bool) -> Any:
    value: Any = importlib.import_module(str(path[0]))
    for step in path[1:]:
        if isinstance(step, Subscript):
            value = value[step.key]
        elif import_missing and not hasattr(value, step):
            value = importlib.import_module(f"{value.__name__}.{step}")
        else:
            value = getattr(value, step)
    return value


def _is_in_use(package: str, required_packages: Collection[str]) -> bool:
    """A worker must not import a large library only to configure it."""
    return package in sys.modules or package in required_packages or package in sys.stdlib_module_names
