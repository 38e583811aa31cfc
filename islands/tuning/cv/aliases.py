"""LightGBM and XGBoost have several names for one parameter, and ignore all but one of those that are set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

_XGBOOST_NAMES = (
    ("learning_rate", "eta"),
    ("reg_lambda", "lambda"),
    ("reg_alpha", "alpha"),
    ("min_split_loss", "gamma"),
    ("seed", "random_state"),
)
# LightGBM's estimators pass these two as fallbacks, which every alias overrides.
_LIGHTGBM_FALLBACKS = ("n_estimators", "objective")


def get_alias_table(model: Any) -> Mapping[str, Sequence[str]]:
    """Map each name to all the names of its parameter, in descending precedence. Empty for other libraries."""
    libraries = {cls.__module__.partition(".")[0] for cls in type(model).__mro__}
    if "lightgbm" in libraries:
        return _load_lightgbm_table()
    return {name: names for names in _XGBOOST_NAMES for name in names} if "xgboost" in libraries else {}


def find_overriding_names(model: Any, name: str) -> list[str]:
    """Return the aliases of `name` that are set on `model` and take precedence over it."""
    names = get_alias_table(model).get(name, [name])
    if not (preceding := names[: names.index(name)]):
        return []
    settings = model.get_params()
    return [alias for alias in preceding if settings.get(alias) is not None]


@cache
def _load_lightgbm_table() -> dict[str, list[str]]:
    """It lists every LightGBM parameter, including those without an alias."""
    from lightgbm.basic import _ConfigAliases

    groups = _ConfigAliases._get_all_param_aliases().values()
    return {name: sorted(names, key=_LIGHTGBM_FALLBACKS.__contains__) for names in groups for name in names}
