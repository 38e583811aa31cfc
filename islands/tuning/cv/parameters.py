"""Compares a space with the estimator's own parameters, before anything is fitted."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import product
from typing import Any

from sklearn import clone

from islands.space import Genome, Params, Space
from islands.space.genes import Gene
from islands.space.parameters import Choice, Parameter
from islands.space.projection import project
from islands.tuning.cv.aliases import find_overriding_names, get_alias_table

MISSPELLING_SIMILARITY = 0.9


def check_names(estimator: Any, space: Space) -> None:
    """Raise ValueError for a name that is invalid for every choice of nested estimators that the space allows."""
    for gene, centre in zip(space.genes, space.centre, strict=True):
        name, value = gene.name, gene.parameter.value(centre)
        if name is None or any(_accepts_name(model, name, value) for model in _build_models(estimator, space, gene)):
            continue
        known = sorted({other for model in _build_models(estimator, space, gene) for other in model.get_params()})
        close = get_close_matches(name, known, n=1) or [other for other in known if other.endswith(f"__{name}")]
        hint = f"Did you mean {close[0]!r}?" if close else f"It has: {', '.join(known)}."
        raise ValueError(f"Invalid parameter {name!r} for estimator {type(estimator).__name__}. {hint}")


def own_settings(estimator: Any, space: Space) -> list[Genome]:
    """The estimator's settings where they lie in the space, and the middle of the range where they do not.

    Of a list of dicts it takes the one that holds most of them. Empty if the space holds none.
    """
    projection = project(space, estimator.get_params(), nearest=False)
    return [projection.genome] if projection.kept else []


def apply_params(estimator: Any, params: Params) -> Any:
    """Return a clone of `estimator` with clones of `params`, which may be estimators too."""
    return clone(estimator).set_params(**clone(params, safe=False))


def find_overridden_names(estimator: Any, space: Space) -> list[str]:
    """Return the names in `space` that can have no effect, because the estimator sets an alias of theirs."""
    names = {
        gene.name
        for gene in space.genes
        if gene.name
        and any(_find_overriding_paths(model, gene.name) for model in _build_models(estimator, space, gene))
    }
    return sorted(names)


def add_overriding_aliases(estimator: Any, params: Params, names: Collection[str]) -> Params:
    """Return `params`, and the value of each of `names` under every alias that would otherwise override it."""
    if not (searched := [name for name in names if name in params]):
        return params
    model = apply_params(estimator, params)
    aliases = {alias: params[name] for name in searched for alias in _find_overriding_paths(model, name)}
    return params | {alias: value for alias, value in aliases.items() if alias not in params}


def get_siblings(space: Space, gene: Gene) -> dict[str, Gene]:
    """Return the genes of the same dict by name. Those of the other dicts in a list are never active with `gene`."""
    branch = gene.conditions[:1] if space.genes[0].name is None else ()
    return {other.name: other for other in space.genes if other.name and other.conditions[: len(branch)] == branch}


def get_values(parameter: Parameter) -> list[Any]:
    """Return the listed choices, or the two ends of a range."""
    if isinstance(parameter, Choice) and not isinstance(parameter.options, range):
        return list(parameter.options)
    return [parameter.value(end) for end in parameter.bounds()]


def _build_models(estimator: Any, space: Space, gene: Gene) -> Iterator[Any]:
    """Yield `estimator` with each combination of the choices that replace the nested estimator of `gene`."""
    siblings = get_siblings(space, gene)
    settings = [
        # A conditional parameter may also be unset.
        [{name: value} for value in get_values(other.parameter)] + [{}] * bool(other.parameter.when)
        for name, other in siblings.items()
        if _can_replace_owner(name, other.parameter, gene.name or "")
    ]
    if not settings:
        yield estimator
        return
    for combination in product(*settings):
        # An invalid name among these is reported for its own gene.
        with suppress(ValueError, AttributeError):
            yield apply_params(estimator, {name: value for setting in combination for name, value in setting.items()})


def _can_replace_owner(name: str, parameter: Parameter, nested_name: str) -> bool:
    """Whether `name` is a step that contains `nested_name`, or a list of named steps such as `Pipeline.steps`."""
    if nested_name.startswith(f"{name}__"):
        return True
    prefix = "".join(name.rpartition("__")[:2])
    if not nested_name.startswith(prefix) or "__" not in nested_name.removeprefix(prefix):
        return False
    lists = (value for value in get_values(parameter) if isinstance(value, list | tuple))
    return any(isinstance(item, list | tuple) for items in lists for item in items)


def _get_owner(model: Any, name: str) -> tuple[Any, str]:
    """Return the nested estimator that `name` addresses, or None, and the last component of `name`."""
    path, _, local_name = name.rpartition("__")
    return model.get_params().get(path) if path else model, local_name


def _find_overriding_paths(model: Any, name: str) -> list[str]:
    owner, local_name = _get_owner(model, name)
    return [name.removesuffix(local_name) + alias for alias in find_overriding_names(owner, local_name)]


def _accepts_name(model: Any, name: str, value: Any) -> bool:
    """`set_params` may accept names that `get_params` does not list."""
    if name in model.get_params():
        return True
    try:
        apply_params(model, {name: value})
    except (ValueError, AttributeError):
        return False
    return not _is_misspelled(*_get_owner(model, name))


def _is_misspelled(owner: Any, name: str) -> bool:
    """LightGBM and XGBoost ignore an unknown name. No native name that their tables lack resembles a listed one."""
    table = get_alias_table(owner)
    if not table or name in table:
        return False
    return bool(get_close_matches(name, owner.get_params(), cutoff=MISSPELLING_SIMILARITY))
