"""`islands run`: tune a program in any language."""

from __future__ import annotations

from typing import Any

import click

from islands.cli.options import PATH, json_option, limit_options, quiet_option, resource_options, run_dir_option
from islands.runtime.ranks.launcher import is_root


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--space", "space_file", type=PATH, required=True, metavar="FILE", help="The search space, in TOML.")
@click.option("--direction", type=click.Choice(["minimize", "maximize"]), required=True, help="Which way is better.")
@limit_options
@resource_options
@run_dir_option
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="With one worker, a seeded run repeats exactly.")
@click.option("--warm-start", type=PATH, metavar="DIR", help="Begin with the best points of this other run.")
@click.option("--problem-id", metavar="NAME", help="Resume even though the command or its files have changed.")
@quiet_option
@json_option
@click.argument("command", nargs=-1, required=True, metavar="-- PROGRAM [ARGUMENT]...")
def run(as_json: bool, **options: Any) -> None:
    """Tune a program in any language.

    Each trial runs PROGRAM, without a shell, with a value in place of each {name} in its arguments. The last line
    that it prints is its score. The same command resumes a stopped run, and works under mpirun and srun.

    \b
    Example:
      echo 'lr = { real = [1e-4, 1e-1], log = true }' > space.toml
      islands run --space space.toml --direction minimize --evaluations 100 \\
          -- ./train --lr {lr}
    """
    if options["max_evaluations"] is None and options["max_time"] is None:
        raise click.UsageError("No limit given: pass --evaluations, --time or both, before the program.")
    from islands.cli import summary
    from islands.programs.program_search import ProgramSearch
    from islands.runtime.result import Interrupted, NoResultError, Result
    from islands.runtime.summary import summarize

    search = ProgramSearch(**options)

    def show(result: Result | None) -> None:
        if result and is_root():
            values = summarize(result, search.run_dir, options["max_evaluations"])
            click.echo(summary.as_json(values) if as_json else summary.as_text(values))

    try:
        show(search.run())
    except Interrupted as stop:
        show(stop.result)
        raise
    except NoResultError as error:
        if as_json:
            show(error.result)
        raise click.ClickException(str(error)) from None
