"""`islands rules`: from a table to a few IF-THEN rules."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from islands.cli.options import COUNT, FOLDS, json_option, learning_options, quiet_option
from islands.cli.table_options import table_options


@click.command()
@learning_options
@click.option("--folds", type=FOLDS, metavar="N", help="Test by cross-validation, in place of held-out rows.")
@click.option("--max-rules", type=COUNT, default=100, metavar="N", help="The most rules, the last ELSE included.")
@click.option(
    "--simplicity",
    type=click.FloatRange(min=0, min_open=True),
    default=1.0,
    metavar="PRICE",
    help="The price of a rule: 1 by default, 2 for fewer rules, 0.5 for more.",
)
@click.option("--balanced", is_flag=True, help="Let each class weigh the same, so that a rare one gets rules too.")
@table_options
@quiet_option
@json_option
def rules(
    folds: int | None,
    test_size: float | None,
    run_dir: Path | None,
    seed: int | None,
    max_rules: int,
    simplicity: float,
    balanced: bool,
    quiet: bool,
    as_json: bool,
    **source: Any,
) -> None:
    """Learn IF-THEN rules from a table, test them on unseen rows, and save them.

    DATA is a CSV, Parquet or Excel file, and the target holds classes. The first rule that matches a row decides it.
    Under mpirun and srun, each rank is an island.

    \b
    Example:
      islands rules patients.csv --target diagnosis --run-dir diagnosis
    """
    if folds and test_size:
        raise click.UsageError("--folds tests on each fold in turn, so it takes no --test-size.")
    from islands.cli import model_summary, summary
    from islands.models.dataset import Source
    from islands.models.rule_learning import RuleLearning
    from islands.models.signal_handling import StopAtOnce
    from islands.runtime.ranks.connect import connect
    from islands.runtime.ranks.rank_group import Team

    settings = {
        "max_rules": max_rules,
        "simplicity": simplicity,
        "class_weight": "balanced" if balanced else None,
        "random_state": seed or 0,
    }
    with StopAtOnce(), Team(connect(None)) as team:
        learning = team.on_root(lambda: RuleLearning(Source(**source), settings, folds, test_size, run_dir))
        values = learning.run(team, quiet)
        if team.is_root:
            click.echo(summary.as_json(values) if as_json else model_summary.rules(values))
