"""Finding a column by the name that a person typed."""

from __future__ import annotations

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_NAMES_SHOWN = 12


def find_column(columns: Iterable[str], name: str, *, noun: str = "column") -> str:
    """Find the column called `name`: exactly, or else ignoring letter case, extra spaces and Unicode form.

    Parameters
    ----------
    columns : iterable of str
        The names to search.
    name : str
        The name as the user typed it.
    noun : str, default "column"
        What the error message calls an item of `columns`.

    Returns
    -------
    str
        The matching item of `columns`.

    Raises
    ------
    ValueError
        If no column matches, or several do.
    """
    columns = list(columns)
    matches = matching_columns(columns, [name])
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(f"{name!r} could be any of the {noun}s {listed(matches)}. Type one of them exactly.")
    by_key = {_key(column): column for column in columns}
    if close := difflib.get_close_matches(_key(name), by_key):
        raise ValueError(f"There is no {noun} {name!r}. Did you mean {' or '.join(repr(by_key[c]) for c in close)}?")
    raise ValueError(f"There is no {noun} {name!r}. The {noun}s are {listed(columns)}.")


def matching_columns(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """Every column that one of `names` could mean. A name may match none."""
    alike = defaultdict(list)
    for column in columns:
        alike[_key(column)].append(column)
    matches = []
    for name in names:
        candidates = alike[_key(name)]
        matches += [name] if name in candidates else candidates
    return matches


def needed_columns(columns: Sequence[str], names: Collection[str] | None) -> list[str]:
    """The columns that `names` mean, in the table's order, or all of them for None."""
    if names is None:
        return list(columns)
    matches = set(matching_columns(columns, names))
    present = set(map(_key, matches))
    if absent := [name for name in names if _key(name) not in present]:
        raise ValueError(f"the table lacks {listed(absent)}. It has {listed(columns)}.")
    return [column for column in columns if column in matches]


def split_target(table: pd.DataFrame, target: str) -> tuple[pd.DataFrame, pd.Series, int]:
    """Split a table into features and target, dropping the rows whose target is missing.

    Parameters
    ----------
    table : pandas.DataFrame
        The table, which is not modified.
    target : str
        The name of the target column, matched as in `find_column`.

    Returns
    -------
    X : pandas.DataFrame
        The other columns, with a new index from 0.
    y : pandas.Series
        The target. It has dtype int64 if it held floats that are all integers.
    dropped_row_count : int
        The number of rows without a target.

    Raises
    ------
    ValueError
        If `target` matches no single column, is the only column, or is missing in every row.
    """
    name = find_column(table.columns, target)
    if len(table.columns) == 1:
        raise ValueError(f"The table has no column to learn from, only the target {name!r}.")
    labelled = table[table[name].notna()].reset_index(drop=True)
    if labelled.empty:
        raise ValueError(f"The target {name!r} is missing in every row.")
    y = labelled.pop(name)
    # Missing cells made floats of whole numbers, and a class should be 1, not 1.0.
    if y.dtype.kind == "f" and (y.abs() < 2**53).all() and (y % 1 == 0).all():
        y = y.astype("int64")
    return labelled, y, len(table) - len(labelled)


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(map(quoted, names[:_NAMES_SHOWN])) + (f" and {rest:,} more" if rest > 0 else "")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
