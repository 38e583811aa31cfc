"""Updates an object that a worker has created for itself on import, where it cannot be replaced by a copy."""

from __future__ import annotations

from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple


class Patch(NamedTuple):
    """A value of `attributes` or `items` replaces the worker's, unless it is a `Patch`, which updates it."""

    signature: str
    attributes: Mapping[str, Any]
    items: Mapping[Any, Any]


def get_signature(value: object) -> str:
    if isinstance(value, list):
        return f"list of length {len(value)}"
    return value.__code__.co_qualname if isinstance(value, FunctionType) else type(value).__qualname__


def apply_patch(target: Any, patch: Patch, location: str) -> None:
    """`location` is the expression for `target`."""
    if target is None or (isinstance(target, list) and not target):
        return  # created on first use, which the worker does for itself
    if get_signature(target) != patch.signature:
        raise TypeError(
            f"The script has replaced {location} with a value ({patch.signature}) that cannot be sent to a worker. "
            "Replace it inside the objective, or when its module is imported."
        )
    for name, value in patch.attributes.items():
        if isinstance(value, Patch):
            # `getattr` on a class would call the descriptor that is to be patched.
            current = vars(target).get(name) if isinstance(target, type) else getattr(target, name, None)
            apply_patch(current, value, f"{location}.{name}")
        elif name == "registry" and isinstance(target, FunctionType) and hasattr(target, "dispatch"):
            for cls, implementation in value.items():  # `singledispatch` exposes only a read-only view
                vars(target)["register"](cls, implementation)
        elif isinstance(target, ModuleType):
            vars(target)[name] = value
        else:
            # The base implementation, which frozen dataclasses and enums do not intercept.
            (type if isinstance(target, type) else object).__setattr__(target, name, value)
    for key, value in patch.items.items():
        if not isinstance(value, Patch):
            target[key] = value
        elif key in (target if isinstance(target, dict) else range(len(target))):
            apply_patch(target[key], value, f"{location}[{key!r}]")
