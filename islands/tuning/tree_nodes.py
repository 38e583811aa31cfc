"""The nodes of the primitive sets that a toolbox uses, indexed so that stored trees can be rebuilt from them."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from deap import base, gp

from islands.runs import reachability

Signature = tuple[str, ...]


class TreeNodes:
    """A node is a `gp.Primitive`, a `gp.Terminal` or the class of an ephemeral constant. Names need not be unique."""

    def __init__(self, toolbox: base.Toolbox) -> None:
        primitive_sets = list(_find_primitive_sets([toolbox], {}))
        groups = [group for pset in primitive_sets for group in (*pset.primitives.values(), *pset.terminals.values())]
        self._by_signature = {get_signature(node): node for group in groups for node in group}
        self._by_name: dict[str, list[Any]] = {}
        for node in self._by_signature.values():
            self._by_name.setdefault(node.name, []).append(node)
        self._root_types = [*(pset.ret for pset in primitive_sets), object]
        node_types = [cls for pset in primitive_sets for cls in (*pset.primitives, *pset.terminals)]
        self.types = {get_type_name(cls): cls for cls in (object, bool, int, float, str, *node_types)}
        self._has_ephemerals = any(isinstance(node, gp.MetaEphemeral) for node in self._by_signature.values())

    def __contains__(self, signature: Signature) -> bool:
        return signature in self._by_signature

    def get_node(self, signature: Signature) -> Any:
        if signature in self._by_signature:
            return self._by_signature[signature]
        # An argument keeps its name when `renameArguments` changes how it prints.
        (node,) = self._get_nodes_named(signature[0])
        return node

    def resolve_names(self, names: Sequence[str]) -> list[Any]:
        """The nodes of a tree that was stored by `names` alone. The parent's argument type selects among namesakes."""
        candidates = list(map(self._get_nodes_named, names))

        @cache
        def parse_subtree(start: int, expected_type: type) -> dict[int, list[Any]]:
            """For each index at which a well-typed subtree from `start` can end, the nodes of one such subtree."""
            subtrees: dict[int, list[Any]] = {}
            nodes = [node for node in candidates[start] if issubclass(node.ret, expected_type)]
            for node in sorted(nodes, key=lambda node: node.ret is not expected_type):
                prefixes = {start + 1: [node]}
                for argument_type in getattr(node, "args", ()):
                    prefixes = {
                        end: prefix + subtree
                        for index, prefix in prefixes.items()
                        if index < len(names)
                        for end, subtree in parse_subtree(index, argument_type).items()
                    }
                subtrees = prefixes | subtrees
            return subtrees

        if any(len(nodes) > 1 for nodes in candidates):
            for root_type in self._root_types:
                if tree := parse_subtree(0, root_type).get(len(names)):
                    return tree
        return [nodes[-1] for nodes in candidates]

    def relink_ephemerals(self, values: Iterable[Any]) -> None:
        """Give the ephemeral constants in `values` this process's classes.

        Unpickling creates a new class, whose nodes equal no local node and whose function has a copy of its state.
        """
        for value in values if self._has_ephemerals else ():
            if isinstance(value, list | tuple):
                self.relink_ephemerals(value)
            elif isinstance(type(value), gp.MetaEphemeral):
                value.__class__ = self._by_signature.get(get_signature(type(value)), type(value))

    def _get_nodes_named(self, name: str) -> list[Any]:
        if name not in self._by_name:
            raise ValueError(f"the tree node {name!r} is in no primitive set of the toolbox")
        return self._by_name[name]


def get_signature(node: Any) -> Signature:
    """The name, the return type, and either the argument types or how a terminal prints."""
    if isinstance(node, gp.Primitive):
        return node.name, get_type_name(node.ret), f"({', '.join(map(get_type_name, node.args))})"
    return node.name, get_type_name(node.ret), *(() if isinstance(node, gp.MetaEphemeral) else [node.format()])


def get_type_name(cls: type) -> str:
    return getattr(cls, "__qualname__", None) or repr(cls)


def create_ephemeral(ephemeral_class: Any, value: Any) -> Any:
    node = object.__new__(ephemeral_class)
    node.value = value
    return node


def _find_primitive_sets(values: Iterable[Any], visited: dict[int, Any]) -> Iterator[gp.PrimitiveSetTyped]:
    """Search the operators' bound arguments, and the globals and closures that the user's functions read."""
    for value in values:
        if id(value) in visited:
            continue
        visited[id(value)] = value
        if isinstance(value, gp.PrimitiveSetTyped):
            yield value
        elif isinstance(value, base.Toolbox):
            yield from _find_primitive_sets(vars(value).values(), visited)
        elif isinstance(value, partial):
            yield from _find_primitive_sets([value.func, *value.args, *value.keywords.values()], visited)
        elif inspect.ismethod(value):
            attributes = getattr(value.__self__, "__dict__", {})
            yield from _find_primitive_sets([value.__func__, *attributes.values()], visited)
        elif inspect.isfunction(value):
            captured = {} if reachability.is_library(value.__module__) else reachability.captures(value)
            yield from _find_primitive_sets([*captured.values(), getattr(value, "__wrapped__", None)], visited)
        elif isinstance(value, list | tuple | dict):
            items = value.values() if isinstance(value, dict) else value
            # Only the first item is tested, because this may be a large data set.
            if isinstance(first := next(iter(items), None), gp.PrimitiveSetTyped) or callable(first):
                yield from _find_primitive_sets(items, visited)
