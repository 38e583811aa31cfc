"""Restricts the fit parameters that refer to the columns of X to a subset of those columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing


def select_param_columns(params: Mapping[str, Any], X: Any, columns: NDArray[np.intp]) -> dict[str, Any]:
    """Return `params` for a fit on `columns` of `X`. The names are LightGBM's, XGBoost's and scikit-learn's."""
    column_count = X.shape[1]

    def select_columns(table: Any) -> Any:
        table = table if hasattr(table, "shape") else np.asarray(table)
        if table.shape[1:] != (column_count,):
            return table
        return _safe_indexing(table.tocsr() if hasattr(table, "tocsr") else table, columns, axis=1)

    def convert_value(name: str, value: Any) -> Any:
        if value is None or isinstance(value, str):
            return value
        match name.rpartition("__")[2]:
            case "eval_set" if isinstance(value, tuple) and hasattr(value[0], "shape"):
                return select_columns(value[0]), *value[1:]
            case "eval_set":
                return [(select_columns(table), *rest) for table, *rest in value]
            case "eval_X" if isinstance(value, tuple):
                return tuple(map(select_columns, value))
            case "eval_X" | "X_val":
                return select_columns(value)
            case "feature_weights" | "feature_name" if len(value) == column_count:
                return _safe_indexing(value, columns)
            case "categorical_feature":
                names = params.get(name.replace("categorical_feature", "feature_name"), "auto")
                names = list(getattr(X, "columns", ()) if isinstance(names, str) else names)
                indices = [names.index(feature) if isinstance(feature, str) else feature for feature in value]
                return np.flatnonzero(np.isin(columns, indices)).tolist()
        return value

    return {name: convert_value(name, value) for name, value in params.items()}
