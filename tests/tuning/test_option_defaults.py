from dataclasses import MISSING, fields
from inspect import signature

import pytest
from sklearn.linear_model import Ridge

from islands import IslandFeatureSelector, IslandSearchCV, Optimizer, Real, Strategy, compare, evolve, optimize
from islands.evolution.stopping import Limits
from islands.runtime.problem import Options, build_options
from islands.runtime.session import Session
from islands.runtime.workers.resources import Resources
from islands.tuning.search import Search
from tests.tuning.deap_programs import create_onemax_toolbox

FIELD_DEFAULTS = {
    field.name: field.default
    for cls in (Limits, Resources, Options)
    for field in fields(cls)
    if field.default is not MISSING
}
LIMITS = {"max_evaluations": 7, "max_time": 60.0, "target": 0.5, "patience": 3, "min_improvement": 0.1}
RESOURCES = {
    "workers": 2,
    "threads": 3,
    "gpus_per_worker": 0,
    "timeout": 9.0,
    "memory_limit": "1GB",
    "recycle_after": 4,
}
SESSION_OPTIONS = {"comm": "self", "seed": 5, "problem_id": "test", "run_dir": "run", "progress": False}
SCIKIT_LEARN_NAMES = {"max_evaluations": "n_iter", "workers": "n_jobs", "seed": "random_state", "progress": "verbose"}


def get_defaults(function):
    parameters = signature(function).parameters.values()
    return {parameter.name: parameter.default for parameter in parameters if parameter.default is not parameter.empty}


@pytest.mark.parametrize("front_end", [optimize, evolve, compare, Optimizer, IslandSearchCV, IslandFeatureSelector])
def test_signature_defaults_equal_the_class_defaults(front_end):
    expected = FIELD_DEFAULTS | get_defaults(Search) | ({"seed": 0} if front_end is compare else {})
    actual = {name: default for name, default in get_defaults(front_end).items() if name in expected}
    assert "islands" in actual or "comm" in actual
    assert actual == {name: expected[name] for name in actual}


def test_optimize_accepts_every_option():
    assert FIELD_DEFAULTS.keys() - get_defaults(optimize).keys() == {"failures"}


@pytest.mark.parametrize("front_end", [optimize, evolve, IslandSearchCV, IslandFeatureSelector])
def test_arguments_reach_the_session(front_end, monkeypatch):
    def raise_options(session, options):
        raise RuntimeError(options)

    monkeypatch.setattr(Session, "__init__", raise_options)
    is_estimator = isinstance(front_end, type)
    aliases = SCIKIT_LEARN_NAMES if is_estimator else {}
    accepted = {*signature(front_end).parameters, *(RESOURCES if front_end is evolve else ())}
    expected = {
        name: value
        for name, value in (LIMITS | RESOURCES | SESSION_OPTIONS).items()
        if aliases.get(name, name) in accepted
    }
    arguments = {aliases.get(name, name): value for name, value in expected.items()}
    space, data = {"alpha": Real(0, 1)}, ([[0.0], [1.0]], [0.0, 1.0])
    calls = {
        optimize: lambda: optimize(len, space, direction="minimize", **arguments),
        evolve: lambda: evolve(create_onemax_toolbox(), **arguments),
        IslandSearchCV: lambda: IslandSearchCV(Ridge(), space, **arguments).fit(*data),
        IslandFeatureSelector: lambda: IslandFeatureSelector(Ridge(), **arguments).fit(*data),
    }
    with pytest.raises(RuntimeError) as raised:
        calls[front_end]()
    (options,) = raised.value.args
    actual = vars(options) | vars(options.limits) | vars(options.resources)
    actual["callbacks"] = tuple(options.callbacks)
    assert {name: actual[name] for name in FIELD_DEFAULTS} == FIELD_DEFAULTS | expected


def test_strategy_signature_lists_its_fields():
    assert get_defaults(Strategy) == {field.name: field.default for field in fields(Strategy)}


def test_build_options_rejects_an_unknown_resource():
    with pytest.raises(TypeError, match="min_improvement"):
        build_options({}, min_improvement=0.1)


@pytest.mark.parametrize("islands", [0, None, True, 1.0])
def test_evolve_rejects_an_invalid_island_count(islands):
    with pytest.raises(ValueError, match="islands must be"):
        evolve(create_onemax_toolbox(), max_evaluations=1, workers=0, islands=islands)
