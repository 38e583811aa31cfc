"""`islands status`: where a run stands, read from its folder alone."""

from __future__ import annotations

from pathlib import Path

import click

from islands.cli.options import json_option
from islands.runtime.ranks.launcher import is_root


@click.command()
@click.argument("run_dir", type=click.Path(path_type=Path))
@json_option
@click.option("--field", "fields", multiple=True, metavar="KEY", help="Print only this JSON key's value. Repeatable.")
def status(run_dir: Path, as_json: bool, fields: tuple[str, ...]) -> None:
    """Show a run's state, its trials and the best so far.

    It only reads, so it is safe on a live run, and it needs no MPI.

    \b
    Example:
      islands status runs/train
      islands status runs/train --field best_score
    """
    from islands.analysis.aliases import load_as_shown
    from islands.cli import summary
    from islands.runs.run_directory import RunFolder
    from islands.runtime.summary import summarize

    if not is_root():
        return
    result, folder = load_as_shown(run_dir), RunFolder(run_dir)
    calls = folder.calls()
    values = summarize(result, run_dir, calls[-1].details.get("max_evaluations") if calls else None)
    # This reads the journals again, which a finished run can be spared.
    values["pending_steps"] = 0 if values["state"] == "finished" else sum(map(len, folder.replay().steps.values()))
    if unknown := [field for field in fields if field not in values]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(values)}.", param_hint="--field")
    chosen = {field: values[field] for field in fields}
    if as_json:
        click.echo(summary.as_json(chosen or values))
    elif chosen:
        click.echo("\n".join(value if isinstance(value, str) else summary.as_json(value) for value in chosen.values()))
    else:
        click.echo(summary.as_text(values))
