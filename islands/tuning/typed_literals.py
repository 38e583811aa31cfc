"""Encodes an individual as Python literals that record its types: dtypes, classes and tree nodes' signatures.

Builtin scalars and lists stand for themselves. Any other value becomes a tuple that starts with a tag.
Decoding imports nothing and calls no constructor: it instantiates only classes that the program's individuals use.
"""

from __future__ import annotations

import array
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np
from deap import base, creator, gp

from islands.runs.reachability import is_library
from islands.tuning.tree_nodes import TreeNodes, create_ephemeral, get_signature, get_type_name

_SCALAR_TYPES = frozenset({type(None), bool, int, float, str, bytes})
_COLLECTION_TYPES: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_CONTAINER_TYPES = (list, dict, np.ndarray, array.array, *_COLLECTION_TYPES.values())


class TypedLiterals:
    """The classes in `examples` and in `deap.creator` can be encoded. Any other raises TypeError."""

    def __init__(self, examples: Sequence[Any], tree_nodes: TreeNodes) -> None:
        self._tree_nodes = tree_nodes
        self._examples = examples
        created = [cls for cls in vars(creator).values() if isinstance(cls, creator.MetaCreator)]
        self._classes = {get_type_name(cls): cls for cls in (gp.PrimitiveTree, *created)}
        # These two are stored by role, so that the program may rename them.
        self._roles = {type(examples[0]): "<individual>", type(examples[0].fitness): "<fitness>"}
        self._classes |= {role: cls for cls, role in self._roles.items()}
        self._accepts_new_classes = False

    def register_example_classes(self) -> None:
        self._accepts_new_classes = True
        try:
            self.encode(list(self._examples))
        finally:
            self._accepts_new_classes = False

    def encode(self, value: Any) -> Any:
        cls = type(value)
        if cls in _SCALAR_TYPES:
            return value
        if cls in _CONTAINER_TYPES:
            return self._encode_contents(value)
        if cls is complex:
            return "complex", value.real, value.imag
        if isinstance(value, np.generic):
            return "scalar", self._encode_contents(np.asarray(value))
        if isinstance(value, gp.Primitive | gp.Terminal):
            return self._encode_node(value)
        if isinstance(value, Enum):
            return "enum", self._get_class_name(cls), value.name
        return self.encode_instance(value, {name: self.encode(item) for name, item in get_attributes(value).items()})

    def encode_instance(self, value: Any, encoded_attributes: dict[str, Any]) -> Any:
        is_container = isinstance(value, _CONTAINER_TYPES) and not isinstance(value, defaultdict)
        if not (is_container or isinstance(value, base.Fitness) or _is_plain_object(value)):
            raise TypeError(f"one holds a {type(value).__name__}")
        contents = self._encode_contents(value) if is_container else None
        return "instance", self._get_class_name(type(value)), contents, encoded_attributes

    def decode(self, encoded: Any) -> Any:
        if type(encoded) is not tuple:
            return list(map(self.decode, encoded)) if type(encoded) is list else encoded
        match encoded:
            case "node", signature:
                return self._tree_nodes.get_node(signature)
            case "ephemeral", signature, value:
                return create_ephemeral(self._tree_nodes.get_node(signature), self.decode(value))
            case "terminal", value, is_symbolic, type_name:
                return gp.Terminal(self.decode(value), is_symbolic, self._tree_nodes.types[type_name])
            case "instance", class_name, contents, attributes:
                instance = _create_instance(self._get_class(class_name), self.decode(contents))
                for name, value in attributes.items():
                    vars(instance)[name] = self.decode(value)
                return instance
            case "enum", class_name, name:
                return self._get_class(class_name)[name]
            case "dict", keys, values:
                return dict(zip(self.decode(keys), self.decode(values), strict=True))
            case "ndarray", dtype, shape, items:
                return np.fromiter(self.decode(items), dtype=dtype, count=len(items)).reshape(shape)
            case "scalar", contents:
                return self.decode(contents)[()]
            case "array", typecode, items:
                return array.array(typecode, items)
            case "complex", real, imaginary:
                return complex(real, imaginary)
        tag, items = encoded
        return _COLLECTION_TYPES[tag](self.decode(items))

    def _encode_contents(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype.names:
                raise TypeError("one holds a structured array")
            return "ndarray", value.dtype.str, value.shape, self.encode(value.ravel().tolist())
        if isinstance(value, array.array):
            return "array", value.typecode, value.tolist()
        if isinstance(value, dict):
            return "dict", self.encode(list(value)), self.encode(list(value.values()))
        items = list(map(self.encode, value))
        return next(((tag, items) for tag, cls in _COLLECTION_TYPES.items() if isinstance(value, cls)), items)

    def _encode_node(self, node: Any) -> Any:
        is_ephemeral = isinstance(type(node), gp.MetaEphemeral)
        if (signature := get_signature(type(node) if is_ephemeral else node)) in self._tree_nodes:
            return ("ephemeral", signature, self.encode(node.value)) if is_ephemeral else ("node", signature)
        # from_string and the semantic operators create terminals outside the primitive set.
        if type(node) is gp.Terminal and get_type_name(node.ret) in self._tree_nodes.types:
            return "terminal", self.encode(node.value), node.conv_fct is str, get_type_name(node.ret)
        raise TypeError(f"the tree node {node.name!r} is in no primitive set of the toolbox")

    def _get_class_name(self, cls: type) -> str:
        name = self._roles.get(cls) or get_type_name(cls)
        if self._accepts_new_classes:
            self._classes.setdefault(name, cls)
        if name not in self._classes:
            raise TypeError(f"one holds a {cls.__name__}, and the initial population holds none")
        return name

    def _get_class(self, name: str) -> Any:
        if name not in self._classes:
            raise ValueError(f"the class {name} is neither in deap.creator nor in the initial population")
        return self._classes[name]


def get_attributes(value: Any) -> dict[str, Any]:
    return getattr(value, "__dict__", {})


def _is_plain_object(value: Any) -> bool:
    """Whether it is of a user's class, and has all its state in `__dict__`."""
    classes = type(value).__mro__[:-1]
    is_user_class = all(isinstance(cls, creator.MetaCreator) or not is_library(cls.__module__) for cls in classes)
    return hasattr(value, "__dict__") and is_user_class and not any(vars(cls).get("__slots__") for cls in classes)


def _create_instance(cls: Any, contents: Any) -> Any:
    if contents is None:
        return object.__new__(cls)
    if isinstance(contents, np.ndarray):
        return contents.view(cls)
    if isinstance(contents, array.array):
        return array.array.__new__(cls, contents.typecode, contents)
    container_type: Any = type(contents)
    if isinstance(contents, tuple | frozenset):
        return container_type.__new__(cls, contents)
    instance = container_type.__new__(cls)
    if isinstance(contents, dict):
        # An OrderedDict records its order in __setitem__.
        for key, value in contents.items():
            instance[key] = value
    else:
        container_type.__init__(instance, contents)
    return instance
