"""`islands predict`: apply a saved model to new rows."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from islands.cli.options import PATH, date_order_option, json_option
from islands.cli.table_options import table_options
from islands.runtime.ranks.launcher import is_root

if TYPE_CHECKING:
    from islands.tables import TableOptions


@click.command()
@click.argument("run_dir", type=PATH)
@click.argument("data", type=PATH)
@click.option("--output", "-o", type=PATH, metavar="FILE", help="A CSV or Parquet file, in place of standard output.")
@click.option("--probabilities", is_flag=True, help="Add each class's probability.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Copy this column, such as an id. Repeatable.")
@date_order_option
@table_options
@json_option
def predict(
    run_dir: Path,
    data: Path,
    output: Path | None,
    probabilities: bool,
    keep: tuple[str, ...],
    date_order: str | None,
    table: TableOptions,
    as_json: bool,
) -> None:
    """Predict each row of a table, with the model that `tune` or `rules` saved.

    Columns are matched by name. A tuned model is a pickle, and loading it runs code: use only run folders that you
    trust.

    \b
    Example:
      islands predict houses new.csv --keep id --output prices.csv
    """
    if output and output.exists() and data.exists() and output.samefile(data):
        raise click.UsageError(f"--output would overwrite the input, {data}.")
    if not is_root():
        return
    from islands.cli import summary
    from islands.models.prediction import predictions
    from islands.tables import write_table

    answers = predictions(run_dir, data, table, date_order, keep, probabilities)
    if output or not as_json:
        write_table(answers, output)
    if as_json:
        rows = summary.as_rows(answers)
        click.echo(summary.as_json({"rows": len(rows), "predictions": rows}))
