"""Writes DEAP individuals to a journal as plain values, so that reading one back runs no code."""

from __future__ import annotations

import array
import ast
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import gp

from islands.exceptions import RunFolderError
from islands.space import Params
from islands.tuning.tree_nodes import TreeNodes, create_ephemeral
from islands.tuning.typed_literals import TypedLiterals, get_attributes

# The journals of version 0.1 have untyped literals: the contents under "", and each attribute under its name.
TYPED_KEY = "<typed>"


class IndividualForm:
    """`examples` show which classes to rebuild. Call `check_storable` before `store` and `restore`."""

    names: Sequence[str] = ()

    def __init__(self, examples: Sequence[Any], tree_nodes: TreeNodes) -> None:
        self._example = examples[0]
        self._tree_nodes = tree_nodes
        self._literals = TypedLiterals(examples, tree_nodes)

    def params(self, genome: Any) -> Params:
        return {}

    def stored_params(self, genome: Any) -> Params:
        return {}

    def store(self, genome: Any) -> dict[str, str]:
        attributes = {}
        for name, value in get_attributes(genome).items():
            try:
                attributes[name] = self._literals.encode(value)
            except (TypeError, RecursionError):
                # An annotation, such as a fitted model, must not stop the run.
                message = f"The individuals' attribute {name!r} cannot be stored, so it is missing after a resume."
                warnings.warn(message, stacklevel=1)
        try:
            return {TYPED_KEY: repr(self._literals.encode_instance(genome, attributes))}
        except TypeError as error:
            raise _build_storage_error(error) from None

    def restore(self, stored: dict[str, str]) -> Any:
        parts = {name: _read_literal(text) for name, text in stored.items()}
        try:
            individual = self._literals.decode(parts[TYPED_KEY]) if TYPED_KEY in parts else self._restore_untyped(parts)
        except ValueError as error:
            raise RunFolderError(f"An individual in run_dir cannot be restored with this toolbox: {error}.") from None
        if not hasattr(individual, "fitness"):
            individual.fitness = type(self._example.fitness)()
        return individual

    def check_storable(self) -> None:
        try:
            self._literals.register_example_classes()
        except (TypeError, RecursionError) as error:
            raise _build_storage_error(error) from None

    def _restore_untyped(self, parts: dict[str, Any]) -> Any:
        individual = self._rebuild(self._example, parts.pop(""))
        for name, value in parts.items():
            setattr(individual, name, self._rebuild(getattr(self._example, name, None), value))
        return individual

    def _rebuild(self, example: Any, value: Any) -> Any:
        if isinstance(example, gp.PrimitiveTree):
            nodes = zip(self._tree_nodes.resolve_names([name for name, *_ in value]), value, strict=True)
            return type(example)([create_ephemeral(node, *rest) if rest else node for node, (_, *rest) in nodes])
        if isinstance(example, np.ndarray):
            values = np.array(value)
            # The example's dtype must not truncate the floats that an operator put in place of integers.
            if example.dtype.kind in "fcO" or np.array_equal(values.astype(example.dtype), values):
                values = np.array(value, dtype=example.dtype)
            return values if type(example) is np.ndarray else type(example)(values)
        if type(example) is array.array:
            return array.array(example.typecode, value)
        return type(example)(value) if isinstance(example, list | set | dict | array.array) else value


def _build_storage_error(error: Exception) -> ValueError:
    return ValueError(
        f"run_dir cannot be used, because these individuals cannot be stored ({error}). Containers, arrays and "
        "instances of your own classes can be if they hold such values, and trees whose primitive set the toolbox uses."
    )


class _Floats(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node


def _read_literal(text: str) -> Any:
    """`repr` writes infinities and NaN as bare names."""
    return ast.literal_eval(_Floats().visit(ast.parse(text, mode="eval")))
