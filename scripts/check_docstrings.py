"""Check that every public name has a numpydoc docstring that matches its signature."""

import inspect
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from typing import Any

from numpydoc.docscrape import get_doc_object
from numpydoc.validate import validate

PUBLIC_MODULES = (
    "islands",
    "islands.tables",
    "islands.analysis.plots",
    "islands.operators.selection",
    "islands.operators.crossover",
    "islands.operators.mutation",
)
SUMMARY_CODES = {"GL08", "SS01"}
CALLABLE_CODES = SUMMARY_CODES | {"PR01", "PR02", "PR03", "PR04", "PR07", "RT01"}


def find_members(cls: type) -> Iterator[tuple[str, Any]]:
    """Yield the public methods and properties that islands defines. An override inherits an islands docstring."""
    for name in dir(cls):
        if name.startswith("_"):
            continue
        definitions = [get_function(vars(base)[name]) for base in cls.__mro__ if name in vars(base)]
        if definitions and is_islands_function(definitions[0]):
            documented = (function for function in definitions if is_islands_function(function) and function.__doc__)
            yield name, next(documented, definitions[0])


def get_function(member: Any) -> Any:
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, cached_property) else inspect.unwrap(member)


def is_islands_function(value: Any) -> bool:
    return inspect.isfunction(value) and value.__module__.startswith("islands.")


def find_errors(name: str, value: Any, codes: set[str] = CALLABLE_CODES) -> Iterator[str]:
    for code, message in validate(get_doc_object(value))["errors"]:
        if code in codes:
            yield f"{name}: {code} {message}"
    if inspect.isclass(value):
        for member_name, function in find_members(value):
            is_property = isinstance(inspect.getattr_static(value, member_name), property | cached_property)
            yield from find_errors(f"{name}.{member_name}", function, SUMMARY_CODES if is_property else CALLABLE_CODES)


def main() -> None:
    modules = map(import_module, PUBLIC_MODULES)
    exports = [(f"{module.__name__}.{name}", getattr(module, name)) for module in modules for name in module.__all__]
    if errors := [error for name, value in exports for error in find_errors(name, value)]:
        sys.exit("\n".join(errors))
    print(f"The docstrings of {len(exports)} public functions and classes are valid.")


if __name__ == "__main__":
    main()
