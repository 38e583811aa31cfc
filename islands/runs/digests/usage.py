"""Finds out from bytecode how the user's code uses its variables, attributes and constant keys.

The analysis goes by name and ignores control flow. It decides only whether the key order of a dict, its keys that
resemble search options, and the content of a named file belong to the problem.
"""

from __future__ import annotations

import dis
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Flag, auto
from types import CodeType, FunctionType
from typing import NamedTuple

from islands.runs import reachability

Operand = tuple[str, ...]
"""The last name of an expression, such as `path` for `args.path`, or a string constant.

Several names are the segments of a path, or dicts that were merged.
"""

_IGNORED_OPNAMES = ("PUSH_NULL", "PRECALL", "KW_NAMES", "EXTENDED_ARG", "NOP", "MAKE_FUNCTION", "FORMAT_SIMPLE")
_LOAD_OPNAMES = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_FAST", "LOAD_CONST", "LOAD_SMALL_INT")
_CONSUMING_OPNAMES = ("GET_ITER", "UNPACK_SEQUENCE", "LIST_EXTEND")
_STORE_OPNAMES = ("STORE_FAST", "STORE_DEREF", "STORE_GLOBAL", "STORE_ATTR")
_ITERATION = re.compile(
    r"GET_ITER|UNPACK_SEQUENCE|LIST_EXTEND|list|tuple|iter|enumerate|zip|map|reversed|join|DataFrame|Series|concat"
)
_ORDER_INDEPENDENT = ("sorted", "set", "frozenset", "sum", "len", "min", "max", "dict")
_DICT_VIEWS = ("keys", "values", "items")
_COPY_CONSTRUCTORS = ("dict", "Namespace", "SimpleNamespace")
_CONVERSIONS = ("Path", "str", "fspath", "copy", "deepcopy", "vars", "asdict", "join", *_COPY_CONSTRUCTORS)
_LOGGING = re.compile(r"p?print|debug|info|warning|error|log(_\w+)?|init|dumps?|repr|isinstance|len")
_FILE_READ = re.compile(r"open|read_\w+|load|loadtxt|loadmat|load_\w+|genfromtxt|fromfile|imread")
_FILE_WRITE = re.compile(r"(write|save|dump|to_|copy|move)\w*|touch|unlink|remove|rename|replace")
_WRITE_MODE = re.compile(r"[wax][bt+]*|r[bt]?\+[bt]?")


class Usage(Flag):
    """How code reads a container. With no flag, it reads only the keys that it mentions."""

    MENTIONED_KEYS = 0
    ALL_KEYS = auto()
    KEY_ORDER = auto()
    PASSED_TO_LIBRARY = auto()


class _Operation(NamedTuple):
    """`name` is a callee or an opname. `receiver` is the object whose method is called, or a store's target."""

    name: str
    arguments: list[Operand]
    receiver: Operand = ()
    enclosing_names: frozenset[str] = frozenset()


class UsageAnalysis:
    """`input_paths` are the expressions that name a file which `definitions` read and never write."""

    def __init__(self, definitions: Iterable[FunctionType | type]) -> None:
        functions = [definition for definition in definitions if isinstance(definition, FunctionType)]
        codes = [code for function in functions for code in reachability.code_objects(function.__code__)]
        operations = [operation for code in codes for operation in _trace_operations(code)]
        self._parameters = {_get_callee_name(code): _get_parameter_names(code) for code in codes}
        self._usages: defaultdict[object, Usage] = defaultdict(lambda: Usage.MENTIONED_KEYS)
        # Repeated, so that the usage of a parameter reaches the arguments of its function.
        while sum(map(self._record_usage, operations)):
            pass
        self.input_paths = _find_input_paths(operations)

    def get_usage(self, name: object) -> Usage:
        return self._usages.get(name, Usage.MENTIONED_KEYS) if isinstance(name, str) else Usage.MENTIONED_KEYS

    def _record_usage(self, operation: _Operation) -> bool:
        """Returns whether a usage has changed."""
        is_changed = False
        if not any(map(_LOGGING.fullmatch, {operation.name, *operation.enclosing_names})):
            for operand, usage in self._classify_operands(operation):
                for name in operand:
                    is_changed |= usage not in self._usages[name]
                    self._usages[name] |= usage
        return is_changed

    def _classify_operands(self, operation: _Operation) -> Iterable[tuple[Operand, Usage]]:
        name, arguments = operation.name, operation.arguments
        is_ordered = operation.enclosing_names.isdisjoint(_ORDER_INDEPENDENT)
        iteration = Usage.ALL_KEYS | Usage.KEY_ORDER if is_ordered else Usage.ALL_KEYS
        if name in self._parameters:
            return zip(arguments, map(self.get_usage, self._parameters[name]), strict=False)
        if name in _STORE_OPNAMES:
            return [(arguments[0], self.get_usage(operation.receiver[0]))]
        if name in _DICT_VIEWS:
            return [(operation.receiver, iteration)]
        # The method `map` of a Series looks up keys.
        if _ITERATION.fullmatch(name) and not (name == "map" and len(arguments) == 1):
            return [(argument, iteration) for argument in arguments]
        if name in ("DICT_MERGE", "BINARY_SUBSCR"):
            return [(arguments[0], Usage.ALL_KEYS)]
        return [(argument, Usage.PASSED_TO_LIBRARY) for argument in arguments if name and name not in _CONVERSIONS]


def _get_callee_name(code: CodeType) -> str:
    return code.co_qualname.removesuffix(".__init__").rpartition(".")[2]


def _get_parameter_names(code: CodeType) -> list[str]:
    return [name for name in code.co_varnames[: code.co_argcount] if name not in ("self", "cls")]


def _find_input_paths(operations: list[_Operation]) -> set[Operand]:
    read_paths, written_paths = set(), set()
    for name, arguments, receiver, _ in operations:
        has_write_mode = name == "open" and any(_WRITE_MODE.fullmatch("".join(operand)) for operand in arguments)
        if has_write_mode or _FILE_WRITE.fullmatch(name):
            written_paths.update([receiver, *arguments])
        elif _FILE_READ.fullmatch(name):
            read_paths.update([receiver, *arguments[:1]])
    return read_paths - written_paths - {()}


class _StackEntry(NamedTuple):
    operand: Operand = ()
    receiver: Operand = ()
    is_constant: bool = False
    is_merged: bool = False


def _join_path(entries: list[_StackEntry]) -> Operand:
    """The segments of concatenated strings, if a constant among them has a slash. Otherwise they are no path."""
    has_slash = any(entry.is_constant and "/" in "".join(entry.operand) for entry in entries)
    if not has_slash or not all(entry.operand for entry in entries):
        return ()
    return (*entries[0].operand, *(name.lstrip("/") for entry in entries[1:] for name in entry.operand))


def _trace_operations(code: CodeType) -> Iterator[_Operation]:
    """Simulates the stack within one expression. An instruction that is not modelled clears it."""
    stack: list[_StackEntry] = []

    def pop_entry() -> _StackEntry:
        return stack.pop() if stack else _StackEntry()

    def build_operation(name: str, arguments: list[Operand], receiver: Operand = ()) -> _Operation:
        return _Operation(name, arguments, receiver, frozenset(n for entry in stack for n in entry.operand))

    def discard_entries(count: int) -> Iterator[_Operation]:
        """The use of a discarded dict is unknown, so it can read every key of those that were merged into it."""
        for _ in range(count):
            if (entry := pop_entry()).is_merged:
                yield build_operation("DICT_MERGE", [entry.operand])

    def is_copy_constructor(index: int) -> bool:
        return len(stack) >= -index and "".join(stack[index].operand) in _COPY_CONSTRUCTORS

    for instruction in dis.get_instructions(code):
        opname, value = instruction.opname, instruction.argval
        if opname.startswith(_LOAD_OPNAMES):
            is_constant = not opname.startswith(_LOAD_OPNAMES[:4])
            # Python 3.13 loads two local variables with one instruction.
            names = value if isinstance(value, tuple) and not is_constant else [value]
            stack += [_StackEntry((name,) if isinstance(name, str) else (), (), is_constant) for name in names]
        elif opname in ("LOAD_ATTR", "LOAD_METHOD"):
            receiver = pop_entry().operand
            stack.append(_StackEntry(receiver if value == "__dict__" else (value,), receiver))
        elif opname == "BINARY_SUBSCR" or (opname == "BINARY_OP" and instruction.argrepr == "[]"):
            key, container = pop_entry(), pop_entry()
            if not key.is_constant:
                yield build_operation("BINARY_SUBSCR", [container.operand])
            stack.append(_StackEntry(key.operand if key.is_constant else ()))
        elif opname == "BINARY_OP" and instruction.argrepr != "+":
            right, left = pop_entry(), pop_entry()
            is_merged = instruction.argrepr in ("|", "|=")
            operand = left.operand + right.operand if is_merged or instruction.argrepr == "/" else ()
            stack.append(_StackEntry(operand, is_merged=is_merged))
        elif opname in ("DICT_MERGE", "DICT_UPDATE"):
            stack.append(_StackEntry(pop_entry().operand + pop_entry().operand, is_merged=True))
        elif opname == "CALL_FUNCTION_EX" and is_copy_constructor(-3):
            stack[-3:] = [_StackEntry(stack[-2].operand + stack[-1].operand, is_merged=True)]
        elif opname == "BUILD_TUPLE" and value == 1 and is_copy_constructor(-2):
            continue
        elif opname == "BUILD_STRING" or opname == "BINARY_OP":
            entries = [pop_entry() for _ in range(value if opname == "BUILD_STRING" else 2)]
            stack.append(_StackEntry(_join_path(entries[::-1])))
        elif opname in _STORE_OPNAMES:
            if opname == "STORE_ATTR":
                pop_entry()
            yield build_operation(opname, [pop_entry().operand], (value,))
        elif opname in ("CALL", "CALL_KW"):
            if opname == "CALL_KW":
                pop_entry()
            arguments = [pop_entry().operand for _ in range(value)][::-1]
            callee = pop_entry()
            name = "".join(callee.operand)
            yield build_operation(name, arguments, callee.receiver)
            converted = sum(arguments, ()) or callee.receiver
            stack.append(_StackEntry(converted if name in _CONVERSIONS else (), is_merged=name in _COPY_CONSTRUCTORS))
        elif opname == "RETURN_VALUE":
            yield build_operation("DICT_MERGE", [pop_entry().operand])
        elif opname in _CONSUMING_OPNAMES:
            yield build_operation(opname, [pop_entry().operand])
        elif opname.startswith("BUILD_"):
            yield from discard_entries(1 - dis.stack_effect(instruction.opcode, instruction.arg))
            stack.append(_StackEntry())
        elif opname not in _IGNORED_OPNAMES and (opname, instruction.arg) != ("FORMAT_VALUE", 0):
            yield from discard_entries(len(stack))
