import numpy as np
import pandas as pd
import pytest

from tests.rules.factories import quick


def make_categories(rng, row_count):
    return pd.DataFrame(rng.choice(list("abcdefgh"), (row_count, 15)))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("seed", range(5))
def test_random_rare_class_gets_no_rule(seed, class_weight):
    rng = np.random.default_rng(seed)
    model = quick(class_weight=class_weight).fit(make_categories(rng, 400), rng.random(400) < 0.04)
    assert [(rule.conditions, rule.prediction) for rule in model.rules_] == [((), False)]


@pytest.mark.parametrize("seed", range(3))
def test_noise_does_not_make_a_majority_of_a_local_minority(seed):
    rng = np.random.default_rng(seed)
    X = make_categories(rng, 1000)
    y = rng.random(1000) < np.where(X[0] == "a", 0.3, 0.02)
    assert len(quick().fit(X, y).rules_) == 1
    assert quick(class_weight="balanced").fit(X, y).predict(X)[X[0] == "a"].mean() > 0.7


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("seed", range(3))
def test_rare_class_with_a_noisy_categorical_pattern_keeps_its_rule(seed, class_weight):
    rng = np.random.default_rng(seed)
    X = make_categories(rng, 3000)
    pattern = (X[0] == "a") & X[1].isin(["a", "b"])
    y = rng.random(3000) < np.where(pattern, 0.85, 0.003)
    predicted = quick(class_weight=class_weight).fit(X[:1000], y[:1000]).predict(X[1000:])
    assert predicted[pattern[1000:]].mean() > 0.8
    assert predicted[~pattern[1000:]].mean() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_ten_rows_with_an_exact_numeric_pattern_keep_their_rule(seed):
    X = np.random.default_rng(seed).random((500, 8))
    y = np.minimum(X[:, 0], X[:, 1]).argsort().argsort() >= 490
    assert quick().fit(X, y).predict(X)[y].mean() >= 0.8


def test_rare_class_without_a_pattern_leaves_the_rules_of_other_classes():
    rng = np.random.default_rng(0)
    X = make_categories(rng, 500)
    expected = np.where(X[0] < "d", "low", "high")
    model = quick().fit(X, np.where(rng.random(500) < 0.04, "rare", expected))
    assert model.predict(X).tolist() == expected.tolist()
