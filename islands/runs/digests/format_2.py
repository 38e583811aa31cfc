"""The current digests: those of format 1, extended by what it omits. Where it omits nothing, the two are equal.

Run directories store these digests, so a change here needs a new format.
"""

from __future__ import annotations

import os
import re
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from islands.runs import reachability
from islands.runs.digests import format_1
from islands.runs.digests.format_1 import PLAIN_TYPES, hash_blocks
from islands.runs.digests.omissions import find_data_omissions, find_object_omissions, is_estimator
from islands.runs.digests.usage import Usage, UsageAnalysis

_RESOURCE_PARAMETER = re.compile(r"(n_|num_|max_)?(workers|jobs)", re.I)


class Digester:
    """`base` must have digested the values first: its digests of cyclic values depend on the order of visits."""

    def __init__(self, base: format_1.Digester) -> None:
        self._base = base
        self._analysis = UsageAnalysis(base.reach.definitions)
        self._seen: dict[tuple[int, Usage], tuple[object, str]] = {}
        self._path_names = {name for segments in self._analysis.input_paths for name in segments}
        self._named_paths: defaultdict[str, set[str]] = defaultdict(set)

    def digest(self, value: object, usage: Usage) -> str:
        if isinstance(value, str | bytes | PurePath):
            return self._digest_string(value)
        # The base has the digest of a list of numbers in its cache.
        if isinstance(value, PLAIN_TYPES) or (type(value) is list and set(map(type, value)) <= {int, float}):
            return self._base.digest(value)
        key = id(value), usage
        if key not in self._seen:
            self._seen[key] = (value, "cycle")
            self._seen[key] = (value, self._compute_digest(value, usage))
        return self._seen[key][1]

    def digest_named(self, name: object, value: object, inherited: Usage = Usage.MENTIONED_KEYS) -> str:
        """The digest of a variable, an attribute or a dict's entry, by the way that the code uses `name`."""
        if isinstance(name, str) and name in self._path_names and isinstance(value, str | PurePath):
            self._named_paths[name].add(str(value))
        return self.digest(value, inherited | self._analysis.get_usage(name))

    def find_input_files(self) -> list[str]:
        """The existing files that the code reads by a constant path, or by one among the values digested so far."""
        paths = {
            str(Path(*segments))
            for names in self._analysis.input_paths
            for segments in product(*(self._named_paths.get(name, [name]) for name in names))
        }
        # Unlike `Path.is_file`, this accepts a string that is too long for a path. Kernel files change by themselves.
        return sorted(p for p in paths if os.path.isfile(p) and not p.startswith(("/dev/", "/proc/", "/sys/")))  # noqa: PTH113

    def _digest_string(self, value: str | bytes | PurePath) -> str:
        if isinstance(value, format_1.Digest):
            value = str(value)
        # Format 1 removes whatever resembles an address.
        return hash_blocks([ascii(value).encode()]) if " at 0x" in repr(value) else self._base.digest(value)

    def _compute_digest(self, value: Any, usage: Usage) -> str:
        if isinstance(value, FunctionType | partial):
            return hash_blocks(self._digest_variables(part).encode() for part in self._base.get_parts(value))
        if isinstance(value, CodeType | type | ModuleType):
            return self._hash_parts(self._base.get_parts(value), Usage.MENTIONED_KEYS)
        if (data_omissions := find_data_omissions(value)) is not None:
            # The base has hashed the values, which are not read a second time.
            return self._extend_digest(self._base.digest(value), list(data_omissions))
        if isinstance(value, Mapping) and value is not os.environ:
            text = self._hash_parts(self._digest_entries(value, usage), usage)
        elif isinstance(value, set | frozenset):
            text = self._hash_parts(sorted(self.digest(item, usage) for item in value), usage)
        elif is_estimator(value) and not isinstance(value, list | tuple):
            text = self._hash_parts(map(_remove_resource_parameters, self._base.get_parts(value)), Usage.ALL_KEYS)
        else:
            text = self._hash_parts(self._base.get_parts(value), _get_member_usage(value, usage))
        return self._extend_digest(text, find_object_omissions(value))

    def _digest_variables(self, part: object) -> str:
        """A function reads all its captured variables and keyword arguments, whatever their names."""
        if not isinstance(part, dict):
            return self.digest(part, Usage.MENTIONED_KEYS)
        entries = sorted(self._base.digest(name) + self.digest_named(name, item) for name, item in part.items())
        return self._hash_parts(entries, Usage.MENTIONED_KEYS)

    def _digest_entries(self, mapping: Mapping[Any, Any], usage: Usage) -> list[str]:
        entries = [
            self.digest(key, usage) + self.digest_named(key, item, usage & ~Usage.KEY_ORDER)
            for key, item in mapping.items()
            if usage or not self._base.is_search_option(key, item)
        ]
        return entries if Usage.KEY_ORDER in usage or isinstance(mapping, OrderedDict) else sorted(entries)

    def _hash_parts(self, parts: Iterable[object], usage: Usage) -> str:
        return hash_blocks(self.digest(part, usage).encode() for part in parts)

    def _extend_digest(self, text: str, omissions: list[object]) -> str:
        return self._hash_parts([text, *omissions], Usage.MENTIONED_KEYS) if omissions else text


def _get_member_usage(value: object, usage: Usage) -> Usage:
    if isinstance(value, list | tuple):
        return usage & ~Usage.KEY_ORDER
    if reachability.is_library(module := reachability.get_module_name(type(value))) and module not in (
        "argparse",
        "types",
    ):
        return Usage.ALL_KEYS
    # A library reads the keys of a dict that it is given, but not the fields of a settings object.
    return usage & Usage.ALL_KEYS


def _remove_resource_parameters(part: object) -> object:
    if not isinstance(part, Mapping):
        return part
    return {name: item for name, item in part.items() if not _RESOURCE_PARAMETER.fullmatch(name)}
