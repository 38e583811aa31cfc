"""A user's table, as the rows to learn from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import pandas as pd

from islands.exceptions import build_value_error
from islands.models.columns import Kind, as_features, kind_of, reason_to_ignore
from islands.models.dates import read_dates
from islands.models.splits import Splitter
from islands.models.target import Choice, Target, Task, read_target
from islands.runs.fingerprint import Fingerprint, digest
from islands.tables import TableOptions, find_column, read_table, split_target
from islands.tables.names import matching_columns

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Dataset:
    """`kinds` are the columns that `X` is made from, and `ignored` says why each other one is left out."""

    X: pd.DataFrame
    target: Target
    splitter: Splitter
    kinds: dict[str, Kind]
    ignored: dict[str, str]
    rows_without_target: int
    date_order: str | None
    table: TableOptions

    def fingerprint(self) -> Fingerprint:
        target = self.target
        return {"the data": digest(self.X), "the target": digest([target.name, target.task, target.classes, target.y])}

    def facts(self) -> dict[str, Any]:
        return {
            "target": self.target.name,
            "task": self.target.task.value,
            "task_reason": self.target.reason,
            "classes": self.target.classes or None,
            "rows": len(self.X),
            "rows_without_target": self.rows_without_target,
            "columns": {name: kind.value for name, kind in self.kinds.items()},
            "ignored_columns": self.ignored,
            "split": self.splitter.description,
        }


@dataclass(frozen=True)
class Source:
    """The command line's words on the data."""

    data: Path
    table: TableOptions
    target: str
    drop: Sequence[str]
    group_column: str | None
    time_column: str | None
    date_order: str | None

    @classmethod
    def popped_from(cls, options: dict[str, Any]) -> Self:
        return cls(**{field.name: options.pop(field.name) for field in fields(cls)})

    def read(self, task: Choice | None) -> Dataset:
        if None not in (self.group_column, self.time_column):
            raise build_value_error("Rows are split by {group_column} or by {time_column}, not by both.")
        # As text, no cell of a dropped column is an error.
        unused = [name for name in self.drop if not matching_columns([self.time_column or ""], [name])]
        table = read_table(self.data, self.table, text_columns=unused)
        rest, column, rows_without_target = split_target(table, self.target)
        if len(rest) < FEWEST_ROWS:
            raise ValueError(f"{self.data} has {len(rest)} rows with a target, but at least {FEWEST_ROWS} are needed.")
        target = read_target(column, task)

        def find(name: str) -> str:
            if (found := find_column(table.columns, name)) == target.name:
                raise ValueError(f"{found!r} is the target, so it cannot also be dropped, or group or order the rows.")
            return found

        group, time = (name and find(name) for name in (self.group_column, self.time_column))
        ignored = dict.fromkeys(map(find, self.drop), "dropped") | ({group: "names the groups"} if group else {})
        date_order = self._convert_dates(rest, [name for name in rest if name not in ignored or name == time])
        declared = matching_columns(table.columns, self.table.number_columns)
        reasons_to_ignore = ((n, ignored.get(n) or reason_to_ignore(rest[n], n in declared)) for n in rest)
        ignored = {name: reason for name, reason in reasons_to_ignore if reason}
        strata = target.y if target.task is Task.CLASSIFICATION else None
        if group:
            splitter = Splitter.by_group(rest[group], strata)
        else:
            splitter = Splitter.by_time(rest[time]) if time else Splitter.at_random(len(rest), strata)
        kinds = {name: kind_of(rest[name]) for name in rest if name not in ignored}
        if not kinds:
            reasons = "".join(f" {name!r} is ignored ({reason})." for name, reason in ignored.items())
            raise ValueError(f"{self.data} has no column to learn from, besides the target.{reasons}")
        X = as_features(rest, kinds)
        return Dataset(X, target, splitter, kinds, ignored, rows_without_target, date_order, self.table)

    def _convert_dates(self, table: pd.DataFrame, names: Sequence[str]) -> str | None:
        """In place. Returns the order of day and month, as given or as the first such column shows it."""
        order, declared_text = self.date_order, matching_columns(table.columns, self.table.text_columns)
        for name in names:
            if name not in declared_text and (dates := read_dates(table[name], order)):
                table[name], order = dates.values, order or dates.order
        return order


def format_task(values: Mapping[str, Any]) -> str:
    classes = f" into {len(values['classes'])} classes" if values["classes"] else ""
    return f"{values['task']} of {values['target']!r}{classes} ({values['task_reason']})"
