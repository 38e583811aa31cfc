"""The entry point: it runs a command, and turns its errors into one message and an exit status."""

from __future__ import annotations

import signal
import sys
import time
import warnings

import click

from islands.cli.compare import compare
from islands.cli.doctor import doctor
from islands.cli.export import export
from islands.cli.predict import predict
from islands.cli.report import report
from islands.cli.rules import rules
from islands.cli.run import run
from islands.cli.status import status
from islands.cli.tune import tune
from islands.exceptions import LaunchError, format_message
from islands.runtime.ranks.launcher import is_root, launch

FAILED, BAD_INPUT, CTRL_C = 1, 2, 130
# A launcher kills the job when any rank fails, and the root may not have printed the reason yet.
ROOT_HEAD_START = 2.0


class _BadInputError(click.ClickException):
    exit_code = BAD_INPUT


@click.group(
    commands=[compare, doctor, export, predict, report, rules, run, status, tune],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="islands-hpo")
def islands() -> None:
    """Tune hyperparameters on evolutionary islands, from a laptop to an MPI cluster.

    \b
    Example:
      islands tune data.csv --target price
      islands run --space space.toml --direction minimize --evaluations 100 \\
          -- ./train --lr {lr}
    """


def main() -> None:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # Outside standalone mode, click returns the status that a command exits with.
            exit_status = islands.main(prog_name="islands", standalone_mode=False)
    except click.Abort:
        exit_status = CTRL_C
    except Exception as error:
        failure = _as_failure(error)
        if is_root():
            failure.show()
        exit_status = failure.exit_code
    if exit_status in (FAILED, BAD_INPUT) and launch().size > 1:
        # Dying of the launcher's signal would replace this exit status.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(0 if is_root() else ROOT_HEAD_START)
    sys.exit(exit_status)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    if is_root():
        click.echo(f"Warning: {_format_with_flags(message)}", err=True)


def _format_with_flags(error: Exception | str) -> str:
    """Replace each Python argument that the message names with the running command's option of that name."""
    command = next((islands.commands[word] for word in sys.argv[1:] if word in islands.commands), islands)
    flags = {str(option.name): option.opts[-1] for option in command.params if isinstance(option, click.Option)}
    return format_message("{}", error).render(flags)


def _as_failure(error: Exception) -> click.ClickException:
    """Any other kind of exception is a bug, and keeps its traceback."""
    if isinstance(error, click.ClickException):
        return error
    if not isinstance(error, ValueError | OSError | LaunchError):
        raise error
    message = _format_with_flags(error)
    return click.ClickException(message) if isinstance(error, LaunchError) else _BadInputError(message)
