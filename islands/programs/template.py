"""A command line with placeholders, and the arguments that it becomes for one trial."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from islands.runs.current_trial import CurrentTrial
from islands.space import Params, Space
from islands.space.genes import Gene
from islands.space.parameters import Choice

_BRACES = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")
_TRIAL_FIELDS = {"trial.id": "id", "trial.seed": "seed", "trial.folder": "folder"}
_OPTION = re.compile(r"--?\w[\w.-]*")
# --degree={degree}, -d{degree} or degree={degree}
_NAMED_VALUE = re.compile(r"-|[\w.+/-]+=\S*$")
_LITERAL_BRACES = "For a literal brace, write {{ or }}."


class Template:
    """>>> Template(["./train", "--lr", "{lr}"], space).fill({"lr": 0.01}, trial)
    ['./train', '--lr', '0.01']

    Whatever could go wrong in filling it is refused here, before any trial is spent.
    """

    def __init__(self, words: Sequence[str], space: Space) -> None:
        self.words = tuple(words)
        used = [_placeholders(word, space.names) for word in words]
        if used[0]:
            raise ValueError(
                f"The program's name, {words[0]!r}, cannot hold a placeholder. "
                "Give the program and each argument as a word of its own, without quotes around the whole."
            )
        _check_parameters(space, set().union(*used))
        self.text_choices = [item for gene in space.genes for item in _choice_items(gene) if isinstance(item, str)]
        # By position, the conditional parameter without which a word is left out.
        self._needs: dict[int, str] = {}
        for gene in space.genes:
            for position, names in enumerate(used):
                if gene.conditions and gene.name in names:
                    span = self._span(position, gene.name, names - _TRIAL_FIELDS.keys())
                    self._needs |= dict.fromkeys(span, gene.name)

    def fill(self, params: Params, trial: CurrentTrial) -> list[str]:
        values = {name: getattr(trial, field) for name, field in _TRIAL_FIELDS.items()} | params
        kept = (word for at, word in enumerate(self.words) if at not in self._needs or self._needs[at] in params)
        return [argument for word in kept for argument in _fill(word, values)]

    def literal_words(self) -> list[str]:
        return [_fill(word, {})[0] for word in self.words if not any(_BRACES.findall(word))]

    def _span(self, position: int, name: str, parameters: set[str]) -> list[int]:
        """The words to leave out when `name` is inactive, if that does not change the meaning of the others."""
        word = self.words[position]
        if word == f"{{{name}}}" and position > 1 and _OPTION.fullmatch(self.words[position - 1]):
            return [position - 1, position]
        if parameters == {name} and _NAMED_VALUE.match(word):
            return [position]
        raise ValueError(
            f"{name} has a `when`, so some trials have no value for it, and {word!r} cannot safely be left out. "
            f"Give it an option of its own: --{name} {{{name}}}, --{name}={{{name}}} or {name}={{{name}}}."
        )


def _placeholders(word: str, parameters: Sequence[str]) -> set[str]:
    known = [*parameters, *_TRIAL_FIELDS]
    for match in _BRACES.finditer(word):
        if match[0] in ("{", "}"):
            raise ValueError(f"The argument {word!r} has an unmatched {match[0]}. {_LITERAL_BRACES}")
        if match[1] is not None and match[1] not in known:
            raise ValueError(f"Unknown placeholder {match[0]}. The valid ones are {_listed(known)}. {_LITERAL_BRACES}")
    return {match[1] for match in _BRACES.finditer(word) if match[1] is not None}


def _check_parameters(space: Space, used: set[str]) -> None:
    # A parameter that switches others on and off has an effect without being passed.
    switches = {space.genes[condition.parent].name for gene in space.genes for condition in gene.conditions}
    if unused := [name for name in space.names if name not in used | switches]:
        raise ValueError(
            f"The command never uses {_listed(unused)}, so searching it would change nothing. "
            "Add it to the command, or remove it from the space."
        )
    for gene in space.genes:
        for choice in gene.parameter.options if isinstance(gene.parameter, Choice) else ():
            if obstacle := next(filter(None, map(_obstacle, _items(choice))), None):
                raise ValueError(f"Parameter {gene.name!r}: the choice {choice!r} cannot be an argument. {obstacle}")


def _choice_items(gene: Gene) -> list[Any]:
    options = gene.parameter.options if isinstance(gene.parameter, Choice) else ()
    return [item for choice in options for item in _items(choice)]


def _obstacle(value: Any) -> str | None:
    if not isinstance(value, str | int | float):
        return "Write it as text, in quotes."
    try:
        return "It holds a NUL character." if b"\0" in os.fsencode(str(value)) else None
    except UnicodeEncodeError:
        return "This locale cannot encode it. Set LC_ALL=C.UTF-8."


def _fill(word: str, values: Mapping[str, Any]) -> list[str]:
    whole = _BRACES.fullmatch(word)
    if whole and whole[1] is not None:
        return _texts(values[whole[1]])
    return [_BRACES.sub(lambda match: match[0][0] if match[1] is None else ",".join(_texts(values[match[1]])), word)]


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(value: Any) -> list[str]:
    return [_text(item) for item in _items(value)]


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    # No exponent: argparse takes -1e-05 for an option.
    return np.format_float_positional(value, trim="0") if isinstance(value, float) else str(value)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"{{{name}}}" for name in names)
