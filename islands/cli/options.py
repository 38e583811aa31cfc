"""Options that several commands can share. Those that `optimize` has too reach the command under its names."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

COUNT = click.IntRange(min=1)
FOLDS = click.IntRange(min=2)
PATH = click.Path(path_type=Path)
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d+(?:\.\d+)?)([smhd]|$)"


def _seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    amounts = re.findall(_AMOUNT, text) if re.fullmatch(f"(?:{_AMOUNT})+", text) else []
    seconds = sum(float(number) * _SECONDS_IN[unit or "s"] for number, unit in amounts)
    # 1h30 could mean minutes or seconds.
    if not seconds or (len(amounts) > 1 and text[-1].isdigit()):
        raise click.BadParameter(f"{text!r} is not a positive length of time, such as 90s, 10m, 1h30m or 2d.")
    return seconds


def _not_zero(_context: click.Context, _option: click.Parameter, workers: int) -> int:
    if workers == 0:
        raise click.BadParameter("give 1 or more, or -1 for this rank's share of the cores.")
    return workers


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")

quiet_option = click.option("--quiet", is_flag=True, help="Show no progress.")

run_dir_option = click.option(
    "--run-dir", type=PATH, metavar="DIR", help="The run folder: by default, one in runs/ for each command."
)

date_order_option = click.option(
    "--date-order", type=click.Choice(["day-first", "month-first"]), help="How to read a date like 01/02/2024."
)

budget_options = together(
    click.option("--evaluations", "max_evaluations", type=COUNT, metavar="N", help="Trials in all, resumes included."),
    click.option("--time", "max_time", callback=_seconds, metavar="TIME", help="Stop after this long, such as 10m."),
    click.option("--patience", type=COUNT, metavar="N", help="Stop after N trials without an improvement."),
)

limit_options = together(
    budget_options, click.option("--target", type=float, metavar="SCORE", help="Stop once a score is this good.")
)

# What `tune` and `rules` learn from, and on which rows they are judged.
learning_options = together(
    click.argument("data", type=PATH),
    click.option("--target", required=True, metavar="COLUMN", help="The column to predict."),
    click.option("--drop", multiple=True, metavar="COLUMN", help="Do not learn from this column. Repeatable."),
    click.option("--group-column", metavar="COLUMN", help="Never split up rows that agree in this column."),
    click.option("--time-column", metavar="COLUMN", help="Always test on rows that are later in this column."),
    date_order_option,
    click.option(
        "--test-size",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        metavar="SHARE",
        help="The share of rows held out for the test: 0.2 by default.",
    ),
    click.option("--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", help="For splits and search: 0 by default."),
    run_dir_option,
)

resource_options = together(
    click.option(
        "--workers",
        default=1,
        callback=_not_zero,
        metavar="N",
        help="Trials at once on each rank: 1 by default, -1 for its share of the cores.",
    ),
    click.option("--threads", type=COUNT, metavar="N", help="Threads per trial, as OMP_NUM_THREADS and the like."),
    click.option("--gpus-per-worker", type=click.IntRange(min=0), metavar="N", help="GPUs that each trial sees."),
    click.option("--timeout", callback=_seconds, metavar="TIME", help="Kill a trial that takes longer."),
    click.option("--memory-limit", metavar="SIZE", help="Kill a trial that uses more memory, such as 4GB."),
)
