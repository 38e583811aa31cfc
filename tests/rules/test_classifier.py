from itertools import product

import numpy as np
import pandas as pd
import pytest
from deap import base, tools
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from islands import RuleSetClassifier
from tests.rules.factories import follow, loans, quick


@parametrize_with_checks([quick(population_size=3, generations=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_recovers_planted_rules_with_their_statistics():
    X, y = loans()
    model = RuleSetClassifier(random_state=0).fit(X, y)
    granted, refused = (y == "grant").sum(), (y == "refuse").sum()
    assert str(model.rules_).splitlines()[0] == (
        f"0: IF income > 45 AND owner = True THEN 'grant'  [coverage {granted}, precision 100%]"
    )
    assert sorted(rule.coverage for rule in model.rules_) == sorted([granted, refused, len(y) - granted - refused])
    assert model.score(*loans(seed=1)) == 1


@pytest.mark.parametrize(("columns", "relevant"), [(2, [0, 1]), (8, [1, 4, 6])])
def test_it_finds_conditions_that_pay_only_together(columns, relevant):
    X = np.array(list(product([0, 1], repeat=columns)))
    y = X[:, relevant].sum(axis=1) % 2
    model = RuleSetClassifier(random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert len(model.rules_) <= 5


def test_noise_earns_no_rule():
    rng = np.random.default_rng(0)
    assert len(quick().fit(rng.random((500, 6)), rng.integers(2, size=500)).rules_) == 1


def test_smoothing_does_not_blur_a_small_sharp_rule():
    X = np.random.default_rng(0).random((5400, 8))
    y = ((X[:, 0] > 0.7) & (X[:, 1] < 0.4)) | ((X[:, 2] > 0.4) & (X[:, 2] < 0.48))
    assert quick().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.97


def test_it_generalizes_on_real_data():
    assert cross_val_score(quick(), *load_wine(return_X_y=True), cv=3).mean() > 0.85


def test_it_finds_the_columns_that_matter_in_a_wide_table():
    X = np.random.default_rng(0).integers(2, size=(300, 200))
    model = quick(generations=20).fit(X, X[:, 7] & X[:, 150])
    assert {condition.column for rule in model.rules_ for condition in rule.conditions} == {7, 150}


@pytest.mark.parametrize("options", [{}, {"fitness": "accuracy"}, {"strata": 3}])
def test_the_slides_preset_learns(options):
    X, y = loans()
    model = quick("slides", population_size=100, generations=60, **options).fit(X, y)
    assert model.score(X, y) > (y == "review").mean() + 0.2
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()


def test_strata_still_give_the_exact_model():
    assert quick(strata=3).fit(*loans(6000)).score(*loans(seed=1)) == 1


def test_the_seed_decides_the_model_and_the_order_of_rows_does_not():
    X, y = load_wine(return_X_y=True)
    assert quick().fit(X, y).rules_ == quick().fit(X[::-1], y[::-1]).rules_
    assert quick("slides").fit(X, y).rules_ != quick("slides", random_state=1).fit(X, y).rules_


def test_max_rules_and_simplicity_shorten_the_list():
    X, y = loans()
    assert [len(quick(max_rules=most).fit(X, y).rules_) for most in (1, 2, 9)] == [1, 2, 3]
    assert len(quick(simplicity=1000).fit(X, y).rules_) == 1


def test_weights_bring_out_a_rare_class():
    X = pd.DataFrame({"flag": ["on"] * 200 + ["off"] * 800})
    y = np.arange(1000) < 60
    assert not quick().fit(X, y).predict(X).any()
    balanced = quick(class_weight="balanced").fit(X, y)
    assert balanced.predict(X).sum() == 200
    assert {(rule.coverage, rule.precision) for rule in balanced.rules_} == {(200, 0.3), (800, 1)}
    for scale in (1e-6, 1, 1e6):
        assert quick().fit(X, y, sample_weight=np.where(y, 15, 1) * scale).predict(X).sum() == 200


def test_a_class_of_weight_zero_is_never_predicted():
    X, y = loans()
    predicted = quick(class_weight={"refuse": 0}).fit(X, y).predict(X)
    assert "refuse" not in predicted
    assert (predicted == y)[y != "refuse"].all()


def test_stock_deap_operators_replace_ours():
    calls = []

    def shuffle(individual):
        calls.append(len(individual))
        individual.reverse()
        return (individual,)

    toolbox = base.Toolbox()
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mutate", shuffle)
    assert quick(toolbox=toolbox).fit(*loans()).score(*loans(seed=1)) > 0.9
    assert len(calls) >= 5 * 6


def odd_table(rng, rows, extra=()):
    def draw(*values, dtype=object):
        return pd.Series([values[i] for i in rng.integers(len(values), size=rows)], dtype=dtype)

    return pd.DataFrame(
        {
            "AND": draw("a AND b", "it's", 'say "x"', "two\nlines", "missing", "", None, np.nan, *extra),
            "a b\n'c'": draw(1, "1", 2.5, "True", "1, 2}", *extra),
            "count": draw(1, 2, 3, 10**9, pd.NA, dtype="Int64"),
            "flag": draw(True, False, pd.NA, dtype="boolean"),
            "größe": draw("x", "y ", None, *extra, dtype="category"),
            "text": draw("p", "q", pd.NA, *extra, dtype="string"),
            7: draw(-np.inf, 0.1, 0.1 + 1e-16, 1e-300, 1e300, np.inf, np.nan, dtype=float),
            "7": draw(*np.linspace(-1, 1, 70), *[np.nan] * len(extra), dtype="float32"),
        }
    )


@pytest.mark.parametrize("preset", ["default", "slides"])
@pytest.mark.parametrize("seed", range(3))
def test_printed_and_stored_rules_predict_what_predict_does(preset, seed):
    rng = np.random.default_rng(seed)
    X, fresh = odd_table(rng, 200), odd_table(rng, 200, extra=["unseen"])
    y = rng.choice(["THEN", "no\nway", "1"], 200)
    model = quick(preset, simplicity=0.05, max_rules=25, generations=2, random_state=seed).fit(X, y)
    assert len(model.rules_) > 5
    coverage = np.bincount(model.apply(X), minlength=len(model.rules_))
    assert [rule.coverage for rule in model.rules_] == coverage.tolist()
    read = [follow(str(model.rules_), row) for row in fresh.to_dict("records")]
    for one in (model, RuleSetClassifier.from_json(model.to_json())):
        for table in (fresh, fresh[fresh.columns[::-1]], fresh.to_numpy()):
            assert list(zip(one.apply(table), one.predict(table), strict=True)) == read


@pytest.mark.parametrize("name", odd_table(np.random.default_rng(0), 1).columns)
def test_every_odd_value_can_be_told_from_the_others(name):
    X = odd_table(np.random.default_rng(0), 1500)[[name]]
    y = X[name].gt(0.3) if name == "7" else pd.factorize(X[name])[0]
    assert quick(bins=100, generations=30).fit(X, y).score(X, y) == 1


def test_intervals_from_pandas_cut_are_categories():
    X = pd.DataFrame({"band": pd.cut(np.arange(90), 3)})
    y = X["band"].cat.codes == 1
    assert RuleSetClassifier.from_json(quick().fit(X, y).to_json()).score(X, y) == 1


def test_a_list_of_mixed_rows_keeps_its_numbers():
    model = quick().fit([[n, "a"] for n in range(40)], [n > 19 for n in range(40)])
    assert model.predict([[-5, "a"], [19.5 + 3, "b"]]).tolist() == [False, True]


@pytest.mark.parametrize("y", [["only"] * 5, ["a", "b", "b", "b", "a"]])
def test_with_nothing_to_learn_the_default_rule_is_all(y):
    model = quick().fit(pd.DataFrame({"same": [1] * 5, "empty": [None] * 5}), y)
    assert [(rule.conditions, rule.prediction) for rule in model.rules_] == [((), y[1])]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([f"id{n}" for n in range(3000)], "3000 distinct values in 3000 rows, like an identifier"),
        ([f"zip{n // 3}" for n in range(3000)], "1000 distinct values, like an identifier"),
        (range(3000), "numbers the rows, like an identifier"),
    ],
)
def test_an_identifier_is_named_and_earns_no_rule(values, message):
    X, y = loans(3000)
    with pytest.warns(UserWarning, match=f"'key'.*{message}"):
        model = quick().fit(X.assign(key=values), y)
    assert len(model.rules_) == 3


X, Y = loans(300)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y": X["noise"]}, "continuous"),
        ({"y": X["noise"].astype(object)}, "continuous"),
        ({"y": np.arange(300)}, "300 classes in 300 rows"),
        ({"y": [np.nan, *Y[1:]]}, "missing labels .* in 1 of"),
        ({"y": pd.Series([pd.NA] + [1] * 299, dtype="Int64")}, "missing labels"),
        ({"y": [1, "1"] * 150}, "mixed"),
        ({"y": Y[1:]}, "300 rows, but y has 299"),
        ({"X": X.assign(day=pd.Timestamp(0))}, "'day' holds datetime"),
        ({"X": X[["job", "job"]]}, "more than one column named 'job'"),
        ({"X": X[[]]}, "0 columns"),
        ({"sample_weight": ["heavy"] * 300}, "sample_weight must contain numbers"),
        ({"sample_weight": -np.ones(300)}, "not negative"),
        ({"sample_weight": np.full(300, np.nan)}, "finite"),
    ],
)
def test_bad_data_is_refused_with_its_cause(given, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(**{"X": X, "y": Y} | given)


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "fast"},
        {"fitness": "f1"},
        {"max_rules": 0},
        {"simplicity": -1},
        {"bins": 1000},
        {"generations": 1.5},
        {"class_weight": "even"},
        {"class_weight": {"grant": -1}},
        {"arities": [1]},
        {"comm": "world"},
        {"toolbox": "default"},
        {"max_rules": True},
        {"simplicity": "1"},
        {"class_weight": {"grant": "2"}},
        {"class_weight": {"grant": [1, 2]}},
        {"random_state": "0"},
        {"random_state": 1.5},
        {"random_state": True},
        {"random_state": -1},
        {"arities": "23"},
        {"arities": []},
        {"migration": 1},
    ],
)
@pytest.mark.parametrize("y", [Y, ["grant"] * 300], ids=["three classes", "one class"])
def test_a_bad_option_is_named(options, y):
    with pytest.raises(ValueError, match=next(iter(options))):
        quick().set_params(**options).fit(X, y)


def test_predict_refuses_other_columns_and_text_for_numbers():
    model = quick().fit(X, Y)
    with pytest.raises(ValueError, match="income"):
        model.predict(X.drop(columns="income"))
    with pytest.raises(ValueError, match="'income' must hold numbers"):
        model.predict(X.assign(income="high"))
    with pytest.raises(ValueError, match="has the columns"):
        quick().fit(X.set_axis([4, 5, 6, 7], axis=1), Y).predict(X.set_axis([5, 6, 7, 8], axis=1))
