"""Records the state of an object and of everything it holds, to detect changes and to undo them in place."""

from __future__ import annotations

import array
import pickle
import random
import re
import sys
import types
import weakref
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from functools import cache, partial
from itertools import chain
from numbers import Number
from operator import is_, methodcaller
from typing import Any, Protocol

import numpy as np

# `Snapshot.size` counts references. Comparing this many bytes takes about as long as comparing one.
BYTES_PER_REFERENCE = 256
# The same unit, for the fixed cost of comparing a tensor or a pickle.
CALL_SIZE = 200

_SCALAR_TYPES = frozenset({type(None), bool, int, float, complex, str, bytes})
_VALUE_TYPES = (*_SCALAR_TYPES, Number, range, slice, Enum, re.Pattern, np.generic)
_CODE_TYPES = (type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType, np.ufunc)
# These stand for something outside the object that holds them.
_REFERENCE_TYPES = (np.dtype, weakref.ref, types.MappingProxyType, np.memmap)
_STATELESS_TYPES = (*_VALUE_TYPES, *_CODE_TYPES, *_REFERENCE_TYPES)
# Dates, paths, loggers and the environment. They are named by module, because this package does no I/O.
_STATELESS_MODULES = frozenset({"datetime", "pathlib", "logging", "os"})
_CONTAINER_TYPES = (list, dict, set, deque, tuple, frozenset)
_GLOBAL_GENERATOR_IDS = {id(vars(random)["random"].__self__), id(vars(np.random.mtrand)["_rand"])}
_UNSET = object()


def is_stateless(value: object) -> bool:
    """Whether `value` certainly has no state that a `Snapshot` would record."""
    value_type: type = type(value)
    return all(map(is_stateless, value)) if type(value) is tuple else _is_stateless_type(value_type)


@cache
def _is_stateless_type(value_type: type) -> bool:
    modules = {str(base.__module__).partition(".")[0] for base in value_type.__mro__}
    return issubclass(value_type, _STATELESS_TYPES) or not modules.isdisjoint(_STATELESS_MODULES)


class _State(Protocol):
    def is_modified(self) -> bool: ...

    def restore(self) -> None: ...


class Snapshot:
    """`shared` maps ids to the objects that are left as they are: code, locks, files, and what holds a lock or a file.

    `is_plain_data` says that all the state is in lists, dicts and sets.
    """

    def __init__(self, root: object) -> None:
        self.shared: dict[int, object] = {}
        self.size = 0
        self._states: list[_State] = []
        self._containers: list[Any] = []
        self._dicts: list[dict[Any, Any]] = []
        seen, pending = set(), [root]
        while pending:
            if id(node := pending.pop()) not in seen:
                seen.add(id(node))
                pending += [child for child in self._record(node) if type(child) not in _SCALAR_TYPES]
        self.is_plain_data = not self._states
        self._states.append(containers := _Containers(self._containers, self._dicts))
        self.size += containers.size

    def is_modified(self) -> bool:
        return any(state.is_modified() for state in self._states)

    def restore(self) -> None:
        for state in self._states:
            if state.is_modified():
                state.restore()

    def _record(self, node: Any) -> Iterable[object]:
        """Record the state of `node` itself, and return the objects that it holds."""
        if type(node) in _CONTAINER_TYPES:
            return self._record_contents(node)
        if is_stateless(node) or _is_infrastructure(node) or _is_handle(node):
            self.shared[id(node)] = node
            return ()
        node_type: type = type(node)
        attributes = {name: _get_attribute(node, name) for name in _list_attribute_names(node_type)}
        values = [*attributes.values(), *getattr(node, "__dict__", {}).values()] if attributes else []
        holds_handle = any(map(_is_handle, values))
        if holds_handle or _has_native_state(node):
            with suppress(Exception):  # anything that pickle rejects is shared
                self._add_state(state := _Pickled(node), state.size)
                return ()
        if holds_handle or type(node) is object:
            self.shared[id(node)] = node
            return ()
        self._add_state(_Attributes(node, attributes), 1 + len(attributes))
        return [*attributes.values(), *self._record_contents(node)]

    def _record_contents(self, node: Any) -> Iterable[object]:
        if isinstance(node, dict):
            self._containers.append(node)
            self._dicts.append(node)
            return chain(node, node.values())
        if isinstance(node, _CONTAINER_TYPES):
            if not isinstance(node, tuple | frozenset):
                self._containers.append(node)
            return node
        if isinstance(node, np.ndarray) and node.dtype.hasobject:
            self._add_state(_ObjectArray(node), node.size)
            return np.asarray(node).flat
        if isinstance(node, np.ndarray) and node.flags.writeable:
            self._add_state(_Array(node), node.nbytes // BYTES_PER_REFERENCE)
        elif isinstance(node, bytearray | array.array):
            self._add_state(_Buffer(node), len(node))
        elif _is_tensor(node):
            self._add_state(_Tensor(node), CALL_SIZE + node.nbytes // BYTES_PER_REFERENCE)
            return [node.grad] if node.is_leaf else []
        elif isinstance(node, partial):
            return node.func, node.args, node.keywords
        elif isinstance(node, np.random.Generator):
            return [node.bit_generator]
        return ()

    def _add_state(self, state: _State, size: int) -> None:
        self._states.append(state)
        self.size += size


class _Containers:
    """All the lists, sets, deques and dicts at once, so that a million of them are compared without a Python loop."""

    def __init__(self, containers: list[Any], dicts: list[dict[Any, Any]]) -> None:
        self._containers, self._dicts = containers, dicts
        self._lengths = list(map(len, containers))
        self._items, self._values = map(list, self._iterate_contents())
        self.size = len(containers) + len(self._items) + len(self._values)

    def is_modified(self) -> bool:
        items, values = self._iterate_contents()
        if list(map(len, self._containers)) != self._lengths:
            return True
        return not (all(map(is_, items, self._items)) and all(map(is_, values, self._values)))

    def restore(self) -> None:
        item_offset = value_offset = 0
        for container, length in zip(self._containers, self._lengths, strict=True):
            items = self._items[item_offset : item_offset + length]
            item_offset += length
            is_intact = len(container) == length and all(map(is_, container, items))
            if isinstance(container, dict):
                values = self._values[value_offset : value_offset + length]
                value_offset += length
                if not (is_intact and all(map(is_, container.values(), values))):
                    container.clear()
                    for key, value in zip(items, values, strict=True):
                        container[key] = value
            elif not is_intact:
                container.clear()
                (container.update if isinstance(container, set) else container.extend)(items)

    def _iterate_contents(self) -> tuple[Iterable[Any], Iterable[Any]]:
        return chain.from_iterable(self._containers), chain.from_iterable(map(methodcaller("values"), self._dicts))


class _Attributes:
    """The slots of an instance, and which dict is its `__dict__`."""

    def __init__(self, node: object, attributes: dict[str, Any]) -> None:
        self._node, self._attributes = node, attributes

    def is_modified(self) -> bool:
        return any(_get_attribute(self._node, name) is not value for name, value in self._attributes.items())

    def restore(self) -> None:
        for name, value in self._attributes.items():
            if value is not _UNSET:
                object.__setattr__(self._node, name, value)
            elif _get_attribute(self._node, name) is not _UNSET:
                object.__delattr__(self._node, name)


class _Buffer:
    def __init__(self, node: Any) -> None:
        self._node, self._saved = node, node[:]

    def is_modified(self) -> bool:
        return bool(self._node != self._saved)

    def restore(self) -> None:
        self._node[:] = self._saved


class _Array:
    """Compared as bytes: that treats NaN as equal to itself, and allocates nothing."""

    def __init__(self, node: np.ndarray[Any, Any]) -> None:
        self._node, self._shape = node, node.shape
        self._view = (node.T if node.flags.f_contiguous else node).view(np.ndarray)
        self._saved = bytearray(self._get_bytes())

    def is_modified(self) -> bool:
        return self._node.shape != self._shape or self._saved != self._get_bytes()

    def restore(self) -> None:
        self._view[...] = np.frombuffer(self._saved, self._view.dtype).reshape(self._view.shape)
        if self._node.shape != self._shape:
            self._node.resize(self._shape, refcheck=False)

    def _get_bytes(self) -> memoryview:
        return self._view.ravel().view(np.uint8).data


class _ObjectArray:
    def __init__(self, node: np.ndarray[Any, Any]) -> None:
        self._view = np.asarray(node)
        self._saved = self._view.copy()

    def is_modified(self) -> bool:
        return self._view.tobytes() != self._saved.tobytes()  # the addresses of the elements

    def restore(self) -> None:
        self._view[...] = self._saved


class _Tensor:
    """`Module.to` assigns to `data`, and a write through `data` leaves the version counter unchanged."""

    def __init__(self, node: Any) -> None:
        self._node, self._data, self._saved = node, node.data, node.data.clone()
        self._requires_grad, self._grad = node.requires_grad, node.grad if node.is_leaf else None

    def is_modified(self) -> bool:
        node = self._node
        if node.requires_grad != self._requires_grad or (node.is_leaf and node.grad is not self._grad):
            return True
        return not (node.data_ptr() == self._data.data_ptr() and node.data.equal(self._saved))

    def restore(self) -> None:
        self._node.data = self._data.copy_(self._saved)
        if self._node.is_leaf:
            self._node.grad = self._grad
            self._node.requires_grad_(self._requires_grad)


class _Pickled:
    """State that only the pickle protocol exposes, as that of a DataFrame or a random generator."""

    def __init__(self, node: Any) -> None:
        self._node, self._set_state = node, node.__setstate__
        self._pickle, buffers = self._dump_state()
        self._buffers = list(map(bytearray, buffers))
        self.size = CALL_SIZE + len(self._pickle) // 8 + sum(map(len, buffers)) // BYTES_PER_REFERENCE

    def is_modified(self) -> bool:
        try:
            return (self._pickle, self._buffers) != self._dump_state()
        except Exception:  # it could be pickled before
            return True

    def restore(self) -> None:
        self._set_state(pickle.loads(self._pickle, buffers=map(bytearray, self._buffers)))

    def _dump_state(self) -> tuple[bytes, list[Any]]:
        buffers: list[pickle.PickleBuffer] = []
        state = self._node.__reduce_ex__(5)[2]
        if state is None:
            raise TypeError("The object has no state for __setstate__.")
        return pickle.dumps(state, 5, buffer_callback=buffers.append), [buffer.raw() for buffer in buffers]


def _is_tensor(node: object) -> bool:
    return "torch" in sys.modules and isinstance(node, sys.modules["torch"].Tensor)


def _is_infrastructure(node: object) -> bool:
    """A choice may refer to a global generator, or back to the `Optimizer`. Restoring those would rewind the search."""
    is_ours = str(type(node).__module__).startswith("islands.") and not hasattr(node, "get_params")
    return is_ours or id(node) in _GLOBAL_GENERATOR_IDS


def _is_handle(node: object) -> bool:
    """Whether pickle rejects `node` itself, as it does a lock, a file or a connection."""
    if isinstance(node, (*_CONTAINER_TYPES, np.ndarray)) or is_stateless(node) or _is_tensor(node):
        return False
    try:
        node.__reduce_ex__(5)
    except Exception:
        return True
    return False


def _has_native_state(node: object) -> bool:
    """Whether it has a `__setstate__`, and its attributes may not be all of its state."""
    node_type: Any = type(node)
    if not hasattr(node_type, "__setstate__") or isinstance(node, (*_CONTAINER_TYPES, np.ndarray, partial)):
        return False
    is_python_class = node_type.__new__ is object.__new__ and isinstance(node_type.__setstate__, types.FunctionType)
    return not _is_tensor(node) and (not is_python_class or hasattr(node_type, "__deepcopy__"))


@cache
def _list_attribute_names(node_type: type) -> list[str]:
    slotted = (vars(base) for base in node_type.__mro__ if "__slots__" in vars(base))
    slots = [name for members in slotted for name in members if isinstance(members[name], types.MemberDescriptorType)]
    return [*slots, "__dict__"] if node_type.__dictoffset__ else slots


def _get_attribute(node: object, name: str) -> Any:
    try:
        return object.__getattribute__(node, name)
    except AttributeError:
        return _UNSET
