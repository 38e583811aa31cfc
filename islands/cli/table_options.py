"""The options that say how to read a table. A command gets them as one argument, `table`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from islands.cli.options import together
from islands.tables import TableOptions

_ROWS = click.IntRange(min=0)
_OPTIONS = together(
    click.option("--delimiter", metavar="CHAR", help="What separates cells, such as ';' or tab. Detected by default."),
    click.option("--decimal", metavar="MARK", help="The decimal mark, point or comma. Detected by default."),
    click.option("--encoding", default="utf-8", metavar="NAME", help="If not UTF-8: windows-1252, utf-16, ..."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    click.option("--header-row", type=_ROWS, metavar="N", help="The line with the column names, or 0 if none has."),
    click.option("--unit-rows", type=_ROWS, metavar="N", help="Leave out N rows below the header, such as units."),
    click.option("--footer-rows", type=_ROWS, metavar="N", help="Leave out the last N rows, such as totals."),
    click.option("--pad-short-rows", is_flag=True, help="Take the cells that a short row lacks as missing."),
    click.option("--missing", multiple=True, metavar="TEXT", help="Another marker of a missing value. Repeatable."),
    click.option("--not-missing", multiple=True, metavar="TEXT", help="Keep a marker such as NA as text. Repeatable."),
    click.option("--text-column", "text_columns", multiple=True, metavar="NAME", help="Read as text. Repeatable."),
    click.option(
        "--number-column", "number_columns", multiple=True, metavar="NAME", help="Read as numbers. Repeatable."
    ),
)


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(command)
    def with_table(*arguments: Any, **given: Any) -> Any:
        table = TableOptions(**{field.name: given.pop(field.name) for field in fields(TableOptions)})
        return command(*arguments, table=table, **given)

    return _OPTIONS(with_table)
