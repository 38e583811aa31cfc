"""`islands doctor`: whether a search can use several ranks here, and if not, what to change."""

from __future__ import annotations

import json
import shlex

import click

from islands.cli.options import json_option
from islands.runtime.ranks.launcher import is_root


@click.command()
@click.option("--launcher", metavar="COMMAND", help="The launcher to try, with its options: by default, mpirun.")
@json_option
@click.pass_context
def doctor(context: click.Context, launcher: str | None, as_json: bool) -> None:
    """Check the MPI library, the launcher and core binding.

    It starts two ranks to see whether they find each other. Under a launcher, it checks the ranks that it is one of.
    It exits with 1 if it finds a problem.

    \b
    Example:
      islands doctor
      srun --mpi=pmi2 --nodes=2 islands doctor
    """
    from islands.cli.diagnosis import Level, diagnose

    findings = diagnose(shlex.split(launcher or ""))
    healthy = all(finding.level is not Level.PROBLEM for finding in findings.values())
    if is_root() and as_json:
        click.echo(json.dumps({"ok": healthy, **{name: finding._asdict() for name, finding in findings.items()}}))
    elif is_root():
        for name, finding in findings.items():
            text = finding.found + (f"\nFix: {finding.fix}" if finding.fix else "")
            click.echo(f"{finding.level:9}{name:10}" + text.replace("\n", "\n" + " " * 19))
    context.exit(0 if healthy else 1)
