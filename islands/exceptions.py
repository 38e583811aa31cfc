"""The exceptions that any package may raise, and messages that record which arguments they name."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from string import Formatter
from typing import NamedTuple


class LaunchError(RuntimeError):
    """Raised when MPI or a worker process cannot be started, or the launcher does not match the MPI library."""


class ProblemMismatchError(ValueError):
    """Raised when two ranks, or a run directory and the current call, describe different problems."""


class RunFolderError(OSError):
    """Raised when a run directory is in use, or cannot be read or written."""


class DamagedFileError(RunFolderError):
    """A metadata file is empty, truncated or has values of the wrong type."""


class RemoteError(RuntimeError):
    """A worker or another rank raised an exception, whose traceback is in the message."""


class ProgramError(RuntimeError):
    """An external program gave no score. The trial records the message without a traceback.

    The first line states the cause, and indented lines quote the program's error output.
    """


class Argument(NamedTuple):
    """A Python argument that a message names, with a value unless `value` is None."""

    name: str
    value: object = None

    def render(self, flags: Mapping[str, str] | None) -> str:
        if not flags or self.name not in flags:
            return self.name if self.value is None else f"{self.name}={self.value!r}"
        if self.value is None or self.value is True:
            return flags[self.name]
        values = self.value if isinstance(self.value, list) else [self.value]
        return " ".join(f"{flags[self.name]} {shlex.quote(str(value))}" for value in values)


class Message(str):
    """The text of an error or a warning, which names Python arguments. `format_message` builds it."""

    parts: Sequence[str | Argument] = ()
    is_optional = False

    def render(self, flags: Mapping[str, str] | None) -> str:
        """Return the text for a command whose `flags` map argument names to flags, or for Python if that is None."""
        names = {part.name for part in self.parts if isinstance(part, Argument)}
        if self.is_optional and flags is not None and not names <= flags.keys():
            return ""
        return "".join(part.render(flags) if isinstance(part, Message | Argument) else part for part in self.parts)


def format_message(template: str, /, *values: object, **arguments: object) -> Message:
    """Fill the `{}` fields of `template` with `values`. A named field is an argument, with its value in `arguments`.

    `template` must be a literal: users' text goes into `values`, which are never parsed. A value can be a `Message`,
    an `Argument` or an exception, whose arguments are kept.

    >>> message = format_message("{} has no header. Give {header_row}.", "a.csv", header_row=0)
    >>> message, message.render({"header_row": "--header-row"})
    ('a.csv has no header. Give header_row=0.', 'a.csv has no header. Give --header-row 0.')
    """
    formatter, remaining_values = Formatter(), iter(values)
    parts: list[str | Argument] = []
    for literal, name, format_spec, conversion in formatter.parse(template):
        parts.append(literal)
        if name:
            parts.append(Argument(name, arguments.get(name)))
        elif name is not None:
            value = formatter.convert_field(next(remaining_values), conversion)
            if isinstance(value, Exception):
                value = value.args[0] if value.args and isinstance(value.args[0], Message) else str(value)
            parts.append(value if isinstance(value, Message | Argument) else format(value, format_spec or ""))
    message = Message("".join(part.render(None) if isinstance(part, Argument) else part for part in parts))
    message.parts = parts
    return message


def format_advice(template: str, /, **arguments: object) -> Message:
    """Like `format_message`, for a sentence that a command omits unless it has a flag for each argument."""
    message = format_message(template, **arguments)
    message.is_optional = True
    return message


def join_messages(separator: str, messages: Sequence[object]) -> Message:
    return format_message(separator.join(["{}"] * len(messages)), *messages)


def build_value_error(template: str, /, *values: object, **arguments: object) -> ValueError:
    """Return a `ValueError` with the message of `format_message`."""
    return ValueError(format_message(template, *values, **arguments))
