"""`islands tune`: from a table to a tuned model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from islands.cli.options import (
    FOLDS,
    PATH,
    budget_options,
    json_option,
    learning_options,
    quiet_option,
    resource_options,
)
from islands.cli.table_options import table_options

if TYPE_CHECKING:
    from islands.runtime.summary import Summary

DEFAULT_EVALUATIONS = 50
_SEARCH_OPTIONS = ("max_time", "patience", "threads", "gpus_per_worker", "timeout", "memory_limit")


@click.command()
@learning_options
@click.option("--model", "models", multiple=True, metavar="NAME", help="See above. Give several to choose among them.")
@click.option("--space", "space_file", type=PATH, metavar="FILE", help="A space in TOML, in place of the built-in one.")
@click.option("--task", type=click.Choice(["classification", "regression"]), help="By default, as the target suggests.")
@click.option("--scoring", metavar="NAME", help="A scikit-learn metric: by default, accuracy or r2.")
@click.option("--folds", type=FOLDS, default=5, metavar="N", help="Folds of the cross-validation: 5 by default.")
@click.option("--nested", is_flag=True, help="Test by nested cross-validation, which takes a search per fold more.")
@budget_options
@resource_options
@table_options
@quiet_option
@json_option
def tune(as_json: bool, workers: int, max_evaluations: int | None, **options: Any) -> None:
    """Tune a model on a table, test it on unseen rows, and save it.

    DATA is a CSV, Parquet or Excel file. Without --evaluations or --time, it tries 50 settings. The same command
    resumes a stopped run, and works under mpirun and srun.

    The models are boosting (the default), linear, elastic-net, svm, knn, tree, random-forest, extra-trees,
    gradient-boosting, mlp, lightgbm and xgboost. `auto` chooses among several. With --space, any estimator's import
    path will do.

    \b
    Example:
      islands tune houses.csv --target price --run-dir houses
      islands tune churn.csv --target left --model auto --time 10m --workers -1
    """
    from islands.cli import model_summary, summary
    from islands.models.dataset import Source
    from islands.models.model_resolution import allow_own_modules
    from islands.models.signal_handling import StopAtOnce
    from islands.models.tuning import Request, Tuning
    from islands.runtime.ranks.connect import connect
    from islands.runtime.ranks.rank_group import Team
    from islands.runtime.result import Interrupted, NoResultError

    if options["nested"] and options["test_size"]:
        raise click.UsageError("--nested tests on each fold in turn, so it takes no --test-size.")
    search = {name: options.pop(name) for name in _SEARCH_OPTIONS}
    unlimited = not (max_evaluations or search["max_time"])
    search |= {"n_jobs": workers, "n_iter": DEFAULT_EVALUATIONS if unlimited else max_evaluations}
    request = Request(source=Source.popped_from(options), search=search, until_perfect=unlimited, **options)
    # On every rank, as each unpickles the model that the root has found.
    allow_own_modules()

    with StopAtOnce() as stop, Team(connect(None)) as team:

        def show(values: Summary) -> None:
            if team.is_root:
                click.echo(summary.as_json(values) if as_json else model_summary.tuning(values))

        tuning = team.on_root(lambda: Tuning(request))
        try:
            show(tuning.run(team, stop))
        except Interrupted as stopped:
            show(tuning.summarize(stopped.result))
            raise
        except NoResultError as error:
            if as_json and error.result:
                show(tuning.summarize(error.result))
            raise click.ClickException(str(error)) from None
