"""Spaces mean what they mean to scikit-learn's `ParameterSampler`."""

import enum
from collections import Counter, UserList, deque

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterGrid, ParameterSampler

from islands import IslandSearchCV, Optimizer, load_run, optimize
from islands.space import Space
from islands.space.grid import grid_points

SPARSE = stats.rv_discrete(values=([1, 10, 100], [0.8, 0.15, 0.05]))
FRACTIONS = stats.rv_discrete(values=([0.1, 0.5, 1.0], [0.1, 0.2, 0.7]))
HISTOGRAM = stats.rv_histogram(([3, 0, 1], [0.0, 1.0, 2.0, 3.0]), density=False)


class Sampler:
    def __init__(self, draw):
        self.draw = draw

    def rvs(self, *, random_state):
        return self.draw(random_state)


class RoundedLogUniform:
    """Its quantiles are floats, and its draws are integers."""

    ppf, cdf = staticmethod(stats.loguniform(1, 50).ppf), staticmethod(stats.loguniform(1, 50).cdf)

    def rvs(self, **options):
        return int(self.ppf(options["random_state"].rand()))


class DrawsOnly(stats.rv_continuous):
    def _rvs(self, size=None, random_state=None):
        return random_state.exponential(size=size)


class EvenNumbers(stats.rv_discrete):
    def _pmf(self, k):
        return (k % 2 == 0) / 5


SCALAR_SPECS = {
    "unfrozen norm": stats.norm,
    "unfrozen uniform": stats.uniform,
    "shifted poisson": stats.poisson(3, loc=-10),
    "poisson with a fractional loc": stats.poisson(3, loc=0.5),
    "shifted randint": stats.randint(0, 5, loc=3),
    "huge randint": stats.randint(0, 2**62),
    "skellam": stats.skellam(4, 2),
    "values": SPARSE,
    "shifted values": SPARSE(loc=2),
    "values shifted by a fraction": SPARSE(0.5),
    "fractional values": FRACTIONS,
    "frozen fractional values": FRACTIONS(),
    "histogram": HISTOGRAM,
    "frozen histogram": HISTOGRAM(scale=2),
    "cauchy": stats.cauchy(),
    "overflowing pareto": stats.pareto(0.012),
    "light zipf": stats.zipf(3),
    "heavy zipf": stats.zipf(1.3),
    "yulesimon": stats.yulesimon(0.3),
    "numerical ppf": stats.foldnorm(2),
    "zero scale": stats.uniform(3, 0),
    "pmf with gaps": EvenNumbers(a=0, b=8),
    "subclass without a pdf": DrawsOnly(),
    "rounded draws": RoundedLogUniform(),
    "skewed draws": Sampler(lambda rng: int(rng.geometric(0.7))),
    "repeated values": [5, 1, 5, 5, 5, 2],
    "huge range": range(10**18),
    "descending range": range(10**6, 0, -7),
    "series": pd.Series([4, 1, 2]),
}


def sample_space(spec, count):
    space = Space({"x": spec})
    return [space.decode(genome)["x"] for genome in space.sample(count, np.random.default_rng(0)).tolist()]


def sample_sklearn(spec, count):
    # With only lists, it would sample without replacement.
    sampler = ParameterSampler({"x": spec, "other": Sampler(lambda rng: 0)}, count, random_state=1)
    return [params["x"] for params in sampler]


def ask_values(spec, count, **options):
    optimizer, values = Optimizer({"x": spec, "y": stats.uniform()}, direction="maximize", seed=0, **options), []
    for _ in range(count):
        trial = optimizer.ask()
        values.append(trial.params["x"])
        optimizer.tell(trial, trial.params["y"])
    return values


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize("name", SCALAR_SPECS)
def test_samples_have_the_distribution_and_type_of_parameter_sampler(name):
    actual, expected = sample_space(SCALAR_SPECS[name], 2000), sample_sklearn(SCALAR_SPECS[name], 400)
    assert stats.ks_2samp(np.array(actual, float), np.array(expected, float), method="asymp").statistic < 0.09
    assert {isinstance(value, float) for value in actual} == {isinstance(value, float) for value in expected}


@pytest.mark.parametrize("strategy", [{"screening": False}, {"screening": False, "mutate": "per_gene"}])
@pytest.mark.parametrize(
    ("spec", "is_in_support"),
    [
        (SPARSE(loc=2), lambda value: value in (3, 12, 102)),
        (EvenNumbers(a=0, b=8), lambda value: value in (0, 2, 4, 6, 8)),
        (HISTOGRAM, lambda value: 0 <= value <= 1 or 2 <= value <= 3),
        (range(10**18), lambda value: 0 <= value < 10**18),
    ],
)
def test_bred_values_are_in_the_support(spec, is_in_support, strategy):
    assert all(map(is_in_support, ask_values(spec, 150, strategy=strategy)))


def test_distribution_with_gaps_is_exhausted_after_its_values():
    options = {"direction": "minimize", "max_evaluations": 9, "workers": 0, "progress": False}
    assert sorted(optimize(lambda _: 0, {"x": SPARSE(loc=2)}, **options).trials.param_x) == [3, 12, 102]


@pytest.mark.parametrize(
    "spec",
    [
        stats.dirichlet([1, 2, 3]),
        stats.multivariate_normal([0, 5]),
        stats.multinomial(4, [0.2, 0.8]),
        stats.norm([0, 5], 1),
        stats.randint(np.array([0, 10]), np.array([3, 13])),
        Sampler(lambda rng: (rng.randint(3), 7 if rng.rand() < 0.9 else 0)),
    ],
)
def test_vector_draws_have_the_shape_and_mean_of_parameter_sampler(spec):
    actual, expected = np.array(sample_space(spec, 600)), np.array(sample_sklearn(spec, 600))
    assert actual.shape == expected.shape
    assert actual.mean(axis=0) == pytest.approx(expected.mean(axis=0), abs=0.3)
    assert np.shape(ask_values(spec, 12)) == (12, *expected.shape[1:])


def test_skewed_draws_of_objects_keep_their_frequencies():
    model = Ridge()
    counts = Counter(sample_space(Sampler(lambda rng: [model, "a", None][rng.choice(3, p=[0.8, 0.15, 0.05])]), 1000))
    assert [counts[model], counts["a"], counts[None]] == pytest.approx([800, 150, 50], abs=45)


@pytest.mark.parametrize(
    "values",
    [
        [None],
        [np.nan, None, np.inf, -np.inf, 1.0],
        (0.1, 0.9),
        [np.float32(0.5), np.int8(3), np.True_, np.str_("a")],
        ["read at 0x10", "read at 0x20"],
        deque([(1,), (1, 2)]),
        UserList([[1], [1, 2]]),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[ns]"),
        np.array([None, {"a": 1}], dtype=object),
        b"ab",
    ],
)
def test_choices_equal_those_of_parameter_grid(values):
    space = Space({"x": values})
    genomes = grid_points(space, {})
    assert [repr(space.decode(genome)) for genome in genomes] == list(map(repr, ParameterGrid({"x": values})))
    assert [space.encode(space.decode(genome)) for genome in genomes] == genomes


class Name(enum.StrEnum):
    ALPHA = "alpha"


@pytest.mark.parametrize("name", [np.str_("alpha"), Name.ALPHA])
def test_str_subclass_is_a_parameter_name(tmp_path, name):
    search = IslandSearchCV(Ridge(), [{name: (0.5, 2.0)}, {}], cv=2, n_jobs=0, run_dir=tmp_path, racing=False)
    search.fit(np.eye(6), np.arange(6))
    for points in (search.cv_results_["params"], load_run(next(tmp_path.rglob("run.json")).parent).params):
        assert sorted(params.get("alpha", 0) for params in points) == [0, 0.5, 2.0]
