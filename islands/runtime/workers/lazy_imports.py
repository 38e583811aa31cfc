"""Follows the imports inside a function, also through the user's modules that have not been imported yet."""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType

from islands.runs.reachability import code_objects, is_library, source_file


def find_imports(code: CodeType, package: str | None, visited: set[str]) -> Iterator[tuple[str, CodeType | None]]:
    """Yield each module that is not in `visited`, with its code if it is not loaded. Nothing is executed."""
    for name in _read_imports(code, package):
        if name in visited:
            continue
        visited.add(name)
        if name in sys.modules:
            yield name, None
        elif not is_library(name) and (module_code := _compile_module(name)):
            yield name, module_code
            is_package = module_code.co_filename.endswith("__init__.py")
            yield from find_imports(module_code, name if is_package else name.rpartition(".")[0], visited)


def _read_imports(code: CodeType, package: str | None) -> Iterator[str]:
    """`from a.b import c` gives a, a.b and a.b.c, which may be no module."""
    for inner in code_objects(code):
        steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(ImportError):  # a relative import outside a package
                    parts = resolve_name("." * level.argval + step.argval, package).split(".")
                    yield from (".".join(parts[: index + 1]) for index in range(len(parts)))
                    yield from (".".join([*parts, member]) for member in members.argval or ())


def _compile_module(name: str) -> CodeType | None:
    file = source_file(name) or ""
    for path in (Path(file), Path(file.removesuffix(".py"), "__init__.py")) if file else ():
        with suppress(OSError, SyntaxError, ValueError):
            return compile(path.read_bytes(), path, "exec")
    return None
