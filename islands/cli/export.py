"""`islands export`: a run's trials as a table."""

from __future__ import annotations

from pathlib import Path

import click

from islands.cli.options import PATH
from islands.runtime.ranks.launcher import is_root


@click.command()
@click.argument("run_dir", type=PATH)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv or .parquet file to write. By default CSV goes to standard output.",
)
def export(run_dir: Path, output: Path | None) -> None:
    """Write a run's trials as CSV or Parquet, one row each.

    It only reads the run, so it is safe on a live one, and it needs no MPI.

    \b
    Example:
      islands export runs/train -o trials.csv
      islands export runs/train -o trials.parquet
    """
    from islands.analysis.aliases import load_as_shown
    from islands.runs.run_directory import RunFolder
    from islands.tables import write_table

    if not is_root():
        return
    if output and output.expanduser().exists():
        folder = RunFolder(run_dir).path.resolve()
        if output.expanduser().resolve().is_relative_to(folder):
            raise click.BadParameter(f"{output} is a file of the run folder. Choose another.", param_hint="--output")
    trials = load_as_shown(run_dir).trials
    write_table(trials, output)
    if output:
        click.echo(f"Wrote {len(trials):,} {'trial' if len(trials) == 1 else 'trials'} to {output}.", err=True)
