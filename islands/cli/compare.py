"""`islands compare`: run a study from a file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from islands.cli.options import COUNT, PATH, json_option, quiet_option, resource_options


@click.command()
@click.argument("study_file", type=PATH, metavar="STUDY.toml")
@click.option("--data", type=PATH, metavar="FILE", help="The table to use in place of the study's.")
@click.option("--only", multiple=True, metavar="NAME", help="Run only this strategy. It can be repeated.")
@click.option("--repeats", type=COUNT, metavar="N", help="Runs of each strategy, in place of the study's.")
@click.option("--evaluations", type=COUNT, metavar="N", help="Trials in each run, in place of the study's.")
@resource_options
@click.option("--run-dir", type=PATH, metavar="DIR", help="For the runs and results: by default, runs/STUDY.")
@click.option("--problem-id", metavar="NAME", help="Resume even though the problem seems to have changed.")
@quiet_option
@json_option
def compare(
    study_file: Path,
    data: Path | None,
    only: tuple[str, ...],
    repeats: int | None,
    evaluations: int | None,
    run_dir: Path | None,
    quiet: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare search strategies on one problem.

    Each worker of each rank takes one run at a time. The same command resumes, and works under mpirun and srun.
    Tables and plots go into the run folder.

    \b
    Example:
      mpirun -n 8 islands compare study.toml --repeats 30
    """
    from islands.analysis.comparison.compare import compare as run_study
    from islands.analysis.comparison.study_file import read_study
    from islands.cli import study_summary, summary
    from islands.runtime.ranks.connect import connect
    from islands.runtime.ranks.rank_group import Team

    run_dir = run_dir or Path("runs", study_file.stem)
    with Team(connect(None)) as team:
        study = team.everywhere(lambda: read_study(study_file, data, only, repeats, evaluations))
        comparison = run_study(**study, run_dir=run_dir, progress=not quiet, **options)
        files = team.on_root(lambda: comparison.save(run_dir))
    if team.is_root:
        fields = study_summary.summarize(comparison, files)
        click.echo(summary.as_json(fields) if as_json else study_summary.as_text(comparison, files))
