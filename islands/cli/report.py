"""`islands report`: a run as one HTML file."""

from __future__ import annotations

from pathlib import Path

import click

from islands.cli.options import PATH
from islands.runtime.ranks.launcher import is_root


@click.command()
@click.argument("run_dir", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="By default RUN_DIR/report.html.")
def report(run_dir: Path, output: Path | None) -> None:
    """Write a run's plots and failures as one HTML file.

    The file opens offline, and its path is printed. It is safe on a live run, and it needs no MPI.

    \b
    Example:
      islands report runs/train
      islands report runs/train --output train.html
    """
    if not is_root():
        return
    from islands.analysis.report import write_report

    click.echo(click.format_filename(write_report(run_dir, output or run_dir / "report.html")))
