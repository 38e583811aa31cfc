"""Reads from the user's source what it assigns: a value that was set cannot be told from a default otherwise."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from functools import lru_cache
from types import ModuleType
from typing import NamedTuple

_PER_PROCESS = re.compile(r"getpid|num_threads", re.IGNORECASE)
_PER_GPU = re.compile(r"cuda|gpu", re.IGNORECASE)


class Subscript(NamedTuple):
    key: object


AccessPath = tuple[str | Subscript, ...]
"""`a.b["c"]` is `("a", "b", Subscript("c"))`."""


def find_assigned_paths(module: ModuleType) -> set[AccessPath]:
    """Return what the module assigns through its imports, each from the top-level package on."""
    return {path for source in _get_sources(module) for path in _find_paths(source)}


def find_worker_specific_names(module: ModuleType, has_own_gpus: bool) -> set[str]:
    """Return the names that the module computes from its process's id, threads or GPUs."""
    return {
        name
        for source in _get_sources(module)
        for name, expression in _find_definitions(source)
        if _PER_PROCESS.search(expression) or (has_own_gpus and _PER_GPU.search(expression))
    }


def _get_sources(module: ModuleType) -> list[str]:
    if isinstance(cells := vars(module).get("_ih"), list):  # IPython's input history
        return ["\n".join(cell for cell in cells if _parse_source(cell).body)]
    try:
        return [inspect.getsource(module)]
    except (OSError, TypeError):
        return []


def _parse_source(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.Module([], [])


@lru_cache(maxsize=256)
def _find_paths(source: str) -> list[AccessPath]:
    nodes = list(ast.walk(_parse_source(source)))
    imports = dict(pair for node in nodes for pair in _read_import(node))
    targets = (node for node in nodes if isinstance(node, ast.Attribute | ast.Subscript))
    paths = (_read_path(node) for node in targets if isinstance(node.ctx, ast.Store))
    return [(*imports[path[0]].split("."), *path[1:]) for path in paths if path and path[0] in imports]


def _read_import(node: ast.AST) -> Iterator[tuple[object, str]]:
    for alias in node.names if isinstance(node, ast.Import) else ():
        package = alias.name.partition(".")[0]
        yield (alias.asname, alias.name) if alias.asname else (package, package)
    if isinstance(node, ast.ImportFrom) and not node.level:
        yield from ((alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names)


def _read_path(node: ast.AST) -> AccessPath | None:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (path := _read_path(node.value)):
        return (*path, node.attr)
    if isinstance(node, ast.Subscript) and (path := _read_path(node.value)):
        # With a computed key, the whole container counts as assigned.
        return (*path, Subscript(node.slice.value)) if isinstance(node.slice, ast.Constant) else path
    return None


@lru_cache(maxsize=256)
def _find_definitions(source: str) -> list[tuple[str, str]]:
    """Each name that is computed on import, with its expression."""
    definitions, pending = [], list[ast.AST](_parse_source(source).body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Assign | ast.AnnAssign) and not isinstance(node.value, ast.Constant | None):
            names = (n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
            definitions += [(name, ast.unparse(node.value)) for name in names]
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
            pending += ast.iter_child_nodes(node)
    return definitions
