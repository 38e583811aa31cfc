"""The work of `islands predict`: a saved model's answer for each row of a table."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from islands.exceptions import build_value_error
from islands.models import persistence
from islands.models.columns import Kind, as_features
from islands.models.dates import read_dates
from islands.tables import TableOptions, find_column, read_table
from islands.tables.names import listed, matching_columns


def predictions(
    run_dir: Path, data: Path, options: TableOptions, date_order: str | None, keep: Sequence[str], probabilities: bool
) -> pd.DataFrame:
    card, model = persistence.load(run_dir)
    if probabilities and not (card.classes and hasattr(model, "predict_proba")):
        reason = "its kind of model gives none" if card.classes else "it predicts a number, not a class"
        raise build_value_error("{probabilities} cannot be used with the model in {}: {}.", run_dir, reason)
    kinds = {name: Kind(kind) for name, kind in card.columns.items()}
    numbers = [name for name, kind in kinds.items() if kind is Kind.NUMBER]
    # As text, a kept column is copied as it is written.
    copied = [name for name in keep if not matching_columns(numbers, [name])]
    text = [name for name, kind in kinds.items() if kind is not Kind.NUMBER] + copied
    options = replace(
        options, missing=(*card.missing, *options.missing), not_missing=(*card.not_missing, *options.not_missing)
    )
    table = read_table(data, options, text_columns=text, number_columns=numbers, only=[*kinds, *keep])
    X = as_features(_matched(table, kinds, date_order or card.date_order), kinds)
    _warn_of_unseen(X, card.categories)
    # Rules know their labels, and a pipeline only their places.
    labels = np.array(card.classes, dtype=object) if card.classes and card.file == persistence.PICKLE else None
    answers = {"prediction": model.predict(X) if labels is None else labels[model.predict(X)]}
    if probabilities:
        shares = model.predict_proba(X).T
        classes = model.classes_ if labels is None else labels[model.classes_]
        answers |= {f"probability_{label}": share for label, share in zip(classes, shares, strict=True)}
    kept = {found: table[found].array for found in (find_column(table.columns, name) for name in keep)}
    if clash := kept.keys() & answers.keys():
        raise build_value_error("{keep} would clash with the output's own column of that name.", keep=[clash.pop()])
    return pd.DataFrame(kept | answers).infer_objects()


def _matched(table: pd.DataFrame, kinds: Mapping[str, Kind], date_order: str | None) -> pd.DataFrame:
    """The model's columns, under its names."""
    found = {name: name if name in table else find_column(table.columns, name) for name in kinds}
    counts = Counter(found.values())
    if absent := [name for name, column in found.items() if name != column and counts[column] > 1]:
        raise ValueError(f"The table lacks {listed(absent)}. The model has columns that differ only in letter case.")
    columns = {name: table[column] for name, column in found.items()}
    return pd.DataFrame({n: _dates(c, date_order) if kinds[n] is Kind.DATE else c for n, c in columns.items()})


def _warn_of_unseen(X: pd.DataFrame, categories: Mapping[str, Sequence[str]]) -> None:
    for name, known in categories.items():
        unseen = X[name][X[name].notna() & ~X[name].isin(known)]
        if len(unseen):
            values = listed(list(unseen.unique()))
            warnings.warn(f"In {len(unseen):,} rows, {name!r} has a value unseen in training: {values}.", stacklevel=2)


def _dates(column: pd.Series, order: str | None) -> pd.Series:
    if dates := read_dates(column, order):
        return dates.values
    if column.count():
        raise ValueError(f"The column {column.name!r} held dates in training. Write all of them like 2024-12-31.")
    return pd.to_datetime(column)
