"""The pipeline step that turns features into a matrix. It is fitted anew on each fold's training rows."""

from __future__ import annotations

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder

from islands.models.columns import plain_categories
from islands.models.target import Task


def encoder(X: pd.DataFrame, task: Task, for_trees: bool, seed: int) -> ColumnTransformer:
    """Trees split a category's code as well as its indicators, and several times as fast."""
    plain = list(plain_categories(X))
    varied = [name for name in X if X[name].dtype == object and name not in plain]
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1)
    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer(
        [
            ("numbers", make_pipeline(imputer, StandardScaler()), [name for name in X if X[name].dtype != object]),
            ("categories", codes if for_trees else indicators, plain),
            ("many_categories", make_pipeline(_target_encoder(task, seed), StandardScaler()), varied),
        ]
    )


def _target_encoder(task: Task, seed: int) -> TargetEncoder:
    means = TargetEncoder(target_type="continuous" if task is Task.REGRESSION else "auto")
    # scikit-learn 1.9 replaced `shuffle` and `random_state` by a splitter.
    if means.get_params().get("shuffle") is True:
        return means.set_params(random_state=seed)
    return means.set_params(cv=KFold(shuffle=True, random_state=seed))
