"""Python literals, in which a journal stores the values that JSON would change. Parsing one runs no code."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

LITERAL_KEY = "$literal"
_CONSTRUCTORS: dict[str, Any] = {kind.__name__: kind for kind in (complex, frozenset, range, set, slice)}
_CONTAINERS: dict[type, Any] = {ast.Tuple: tuple, ast.List: list, ast.Set: set}
# Python limits the number of digits in a decimal integer, but not in a hexadecimal one.
_MAX_DECIMAL_BITS = 2000


def format_literal(value: Any) -> str:
    """The string from which `parse_literal` rebuilds `value`. NumPy scalars become Python's.

    Raises ValueError if `value` is or contains any other object.
    """
    if isinstance(value, np.number | np.bool_ | np.str_ | np.bytes_) and not isinstance(value, np.timedelta64):
        value = value.item()
    value_type = type(value)
    if value_type is int and value.bit_length() > _MAX_DECIMAL_BITS:
        return hex(value)
    if value is None or value_type in (bool, int, float, str, bytes, range):
        return repr(value)
    if value_type is complex:
        return f"complex({value.real!r}, {value.imag!r})"
    if value_type is slice:
        return f"slice{format_literal((value.start, value.stop, value.step))}"
    if value_type is dict:
        return "{" + ", ".join(f"{format_literal(key)}: {format_literal(item)}" for key, item in value.items()) + "}"
    if value_type is list:
        return f"[{', '.join(map(format_literal, value))}]"
    if value_type is tuple:
        return f"({', '.join(map(format_literal, value))}{',' * (len(value) == 1)})"
    if value_type in (set, frozenset):
        return f"{value_type.__name__}([{', '.join(sorted(map(format_literal, value)))}])"
    raise ValueError(f"A {value_type.__name__} has no literal.")


def parse_literal(text: str) -> Any:
    """Raises ValueError if `text` is no literal."""
    try:
        return _evaluate_node(ast.parse(text, mode="eval").body)
    except (TypeError, SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"Not a literal: {error}") from None


def _evaluate_node(node: Any) -> Any:
    match node:
        case ast.Name("inf" | "nan"):
            return float(node.id)
        case ast.UnaryOp(ast.USub(), ast.Name("inf")):
            return -math.inf
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return _CONTAINERS[type(node)](map(_evaluate_node, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_evaluate_node, keys), map(_evaluate_node, values), strict=True))
        case ast.Call(ast.Name(name), arguments, []) if name in _CONSTRUCTORS:
            values = [_evaluate_node(argument) for argument in arguments]
            if any(isinstance(value, range) for value in values):
                raise ValueError("A range is not expanded, since it can have any length.")
            return _CONSTRUCTORS[name](*values)
    return ast.literal_eval(node)


def is_json_scalar(value: Any) -> bool:
    """Whether a journal's JSON returns `value` unchanged."""
    value_type = type(value)
    if value_type is float:
        return math.isfinite(value)
    if value_type is str:
        return value.isascii() or value.encode(errors="replace").decode() == value
    return value is None or value_type is bool or (value_type is int and -(2**63) <= value < 2**63)


def encode_value(value: Any) -> Any:
    """`value` as JSON, in which a part that JSON would change is `{"$literal": ...}`."""
    if is_json_scalar(value):
        return value
    if isinstance(value, np.ndarray | np.generic) and not isinstance(value, np.longdouble):
        return encode_value(value.tolist())
    if isinstance(value, list):
        return [encode_value(item) for item in value]
    if isinstance(value, Mapping):
        # `str(key)` of an enum's member can be its name.
        value = {str.__str__(key) if isinstance(key, str) else key: item for key, item in value.items()}
        if all(type(key) is str and is_json_scalar(key) and key != LITERAL_KEY for key in value):
            return {key: encode_value(item) for key, item in value.items()}
    return {LITERAL_KEY: format_literal(value)}


def decode_value(value: Any) -> Any:
    if isinstance(value, list):
        return [decode_value(item) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get(LITERAL_KEY), str):
        return parse_literal(value[LITERAL_KEY])
    return {key: decode_value(item) for key, item in value.items()}
